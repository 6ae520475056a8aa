"""Servers that a benchmark starts on loopback, and stops again."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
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


@contextmanager
def dask_cluster(workers: int) -> Iterator[str]:
    """Yields the address of a scheduler with so many workers, each a process of one thread."""
    from distributed import LocalCluster

    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            scheduler_port=0,
            dashboard_address="127.0.0.1:0",
            local_directory=folder,
        ) as cluster,
    ):
        yield cluster.scheduler_address
