"""Clients for the tests: one of our own, and a real daemon to point them at."""

import socket
import subprocess
import sys
from contextlib import contextmanager
from typing import NamedTuple

PATIENCE = 60


class Answer(NamedTuple):
    status: str
    headers: list[str]
    body: bytes


def request(verb, message=b"", *headers, version="1.5", length=True):
    lines = [f"{verb} SPAMC/{version}", *headers]
    if length:
        lines.append(f"Content-length: {len(message)}")
    return "\r\n".join([*lines, "", ""]).encode() + message


def connect(port):
    return socket.create_connection(("127.0.0.1", port), PATIENCE)


def read_all(connection):
    with connection.makefile("rb") as stream:
        return stream.read()


def exchange(port, sent):
    with connect(port) as connection:
        connection.sendall(sent)
        connection.shutdown(socket.SHUT_WR)
        return read_all(connection)


def ask(port, *arguments, **options):
    head, _, body = exchange(port, request(*arguments, **options)).partition(b"\r\n\r\n")
    status, *headers = head.decode().splitlines()
    return Answer(status, headers, body)


@contextmanager
def daemon(*arguments, server="spamd"):
    """A server as a process. Yields it, and the address that it announced."""
    command = [sys.executable, "-m", "spamfilter", server, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, process.stdout.readline().removeprefix("Listening on ").strip()
        finally:
            process.terminate()
