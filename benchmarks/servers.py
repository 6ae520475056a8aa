"""Servers that a benchmark starts on loopback, and stops again."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from benchmarks.common import environment
from tests.support.servers import is_listening

START_SECONDS = 120


class Server(NamedTuple):
    port: int
    groups: Sequence[int]  # of its processes
    log: Path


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
