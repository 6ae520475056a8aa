"""Servers that a benchmark starts on loopback, and stops again."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from benchmarks.common import environment

START_SECONDS = 120


class Server(NamedTuple):
    port: int
    groups: Sequence[int]  # of its processes
    log: Path


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def program(name: str) -> str:
    if not (found := shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")):
        sys.exit(f"{name} is missing. Install Debian's package of that name.")
    return found


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running(
    command: Sequence[str | Path], port: int, log: Path, home: Path | None = None
) -> Iterator[Server]:
    """Yields once it listens."""
    with log.open("wb") as output:
        server = subprocess.Popen(
            command, env=environment(home), stdout=output, stderr=output, start_new_session=True
        )
    try:
        deadline = time.monotonic() + START_SECONDS
        while not is_listening(port):
            if server.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"{command[0]} did not start: {log.read_text()}")
            time.sleep(0.2)
        yield Server(port, [server.pid], log)
    finally:
        server.terminate()
        server.wait()
