"""The sockets that servers listen on."""

import errno
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from spamfilter.errors import SpamFilterError


def address_options(port: int) -> list[click.Parameter]:
    """Return --host and --port, for a server that listens on this port by default."""
    ports, text = click.IntRange(0, 65535), "The port to listen on; 0 takes any free one."
    return [
        click.Option(["--host"], default="127.0.0.1", help="The address to listen on."),
        click.Option(["--port"], type=ports, default=port, help=text),
    ]


def listen(host: str, port: int) -> socket.socket:
    """Return a listening TCP socket, or raise an error that names the remedy."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host.strip("[]"), port), family=family)
    except (OSError, TypeError) as error:  # A name that cannot be encoded raises TypeError.
        reason = {
            errno.EADDRINUSE: f"Port {port} is in use. Stop the program that has it, or choose "
            "another with --port.",
            errno.EACCES: f"This user may not open port {port}. Choose one above 1023 with --port.",
        }.get(
            getattr(error, "errno", 0),
            f"Cannot listen on {host!r}. Give --host an address of this machine, "
            "such as 127.0.0.1.",
        )
        raise SpamFilterError(reason) from error


@contextmanager
def listen_on_file(path: Path, mode: int) -> Iterator[socket.socket]:
    """Listen on a Unix socket, and delete its file afterwards."""
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            if _is_abandoned(path):
                path.unlink()
            listener.bind(str(path))
            path.chmod(mode)
        except OSError as error:
            reason = "it is in use" if error.errno == errno.EADDRINUSE else error.strerror or error
            raise SpamFilterError(
                f"Cannot listen on {path}: {reason}. "
                "Give --socket a short, unused path in a folder that you can write to."
            ) from error
        try:
            listener.listen()
            yield listener
        finally:
            path.unlink(missing_ok=True)


def _is_abandoned(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        return path.is_socket() and probe.connect_ex(str(path)) == errno.ECONNREFUSED
