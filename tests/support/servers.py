"""Ports on loopback, and a private PostgreSQL server. The benchmarks use these too."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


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


def wait_for_port(process, port):
    deadline = time.monotonic() + 60
    while not is_listening(port):
        assert process.poll() is None and time.monotonic() < deadline, "the server did not start"
        time.sleep(0.03)


@contextmanager
def postgresql(*settings: str) -> Iterator[str]:
    """Yields the URL of a new server, without a database's name. `settings` are its options."""
    in_debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    programs = Path(in_debian[-1] if in_debian else program("initdb")).parent
    user = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root
    port = free_port()
    with tempfile.TemporaryDirectory(prefix="postgresql-") as folder:
        if user:
            shutil.chown(folder, user)

        def run(name: str, *arguments: str) -> None:
            command = [programs / name, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "--no-sync", "--auth=trust", "--username=test", "-E", "UTF8", "--no-locale")
        options = f"-h 127.0.0.1 -p {port} -k {folder} {' '.join(settings)}"
        run("pg_ctl", "start", "--wait", "--log", f"{folder}/log", "-o", options)
        try:
            yield f"postgresql://test@127.0.0.1:{port}"
        finally:
            run("pg_ctl", "stop", "--mode=immediate")
