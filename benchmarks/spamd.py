"""Throughput through spamc: this spamd against SpamAssassin's, with its local tests only."""

import argparse
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from benchmarks.common import SPAMFILTER, corpus, index, p95, print_table

TARGET = 10
START_SECONDS = 120
VERDICT = re.compile(rb"-?\d+\.\d/5\.0\n")


class Run(NamedTuple):
    per_second: float
    p95_ms: float
    cpu_ms: float  # the server's, for one request
    failed: int


def spamc(port: int, *options: str) -> list[str]:
    return ["spamc", "-x", "-d", "127.0.0.1", "-p", str(port), "-s", "10000000", *options]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def running(command: Sequence[str], port: int, log: Path) -> Iterator[int]:
    """Yields the server's process group, once it answers."""
    with log.open("wb") as output:
        server = subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=output, start_new_session=True
        )
    try:
        deadline = time.monotonic() + START_SECONDS
        while subprocess.run(spamc(port, "-K"), capture_output=True).returncode:
            if server.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"{command[0]} did not start: {log.read_text()}")
            time.sleep(0.2)
        yield server.pid
    finally:
        server.terminate()
        server.wait()


def cpu_seconds(group: int) -> float:
    """Of a process group, with the children that it has waited for."""
    ticks = 0
    for file in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            fields = file.read_text().rpartition(")")[2].split()
            ticks += sum(map(int, fields[11:15])) if int(fields[2]) == group else 0
    return ticks / os.sysconf("SC_CLK_TCK")


def load(port: int, group: int, files: Sequence[Path], clients: int) -> Run:
    def check(file: Path) -> tuple[float, bool]:
        started = time.perf_counter()
        with file.open("rb") as message:
            ended = subprocess.run(spamc(port, "-c"), stdin=message, capture_output=True)
        answered = ended.returncode in (0, 1) and VERDICT.fullmatch(ended.stdout)
        return time.perf_counter() - started, not answered

    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(check, files[: 2 * clients]))  # warms each server's workers
        cpu, started = cpu_seconds(group), time.perf_counter()
        seconds, failures = zip(*pool.map(check, files), strict=True)
        elapsed, cpu = time.perf_counter() - started, cpu_seconds(group) - cpu
    return Run(len(files) / elapsed, p95(seconds), 1000 * cpu / len(files), sum(failures))


def ours(
    scratch: Path, learned: Sequence[tuple[str, Path]], files: Sequence[Path], clients: int
) -> Run:
    os.environ["SPAMFILTER_HOME"] = str(scratch / "home")
    os.environ.pop("SPAMFILTER_DATABASE", None)
    for number, (label, file) in enumerate(learned):
        (scratch / "learned" / label).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, scratch / "learned" / label / f"{number}.eml")
    subprocess.run([SPAMFILTER, "train", scratch / "learned"], check=True, capture_output=True)
    port, log = free_port(), scratch / "spamfilter.log"
    with running([SPAMFILTER, "spamd", "--port", str(port)], port, log) as group:
        run = load(port, group, files, clients)
    # Mail that passes through unchecked looks like ham to spamc, and shows only in the log.
    return run._replace(failed=run.failed + log.read_text().count("unchecked"))


def theirs(scratch: Path, files: Sequence[Path], clients: int) -> Run:
    program = shutil.which("spamd", path=f"{os.environ['PATH']}:/usr/sbin")
    if not program:
        sys.exit("SpamAssassin is missing. Install Debian's spamd and spamc packages.")
    port = free_port()
    command = [
        *(program, "--local", f"--listen=127.0.0.1:{port}", "--nouser-config", "--syslog=stderr"),
        *(f"--{name}={clients}" for name in ("min-children", "max-children", "max-spare")),
        "--max-conn-per-child=100000",
        "--cf=use_bayes 0",  # untrained, it would only add work
        *(["--username=nobody"] if os.geteuid() == 0 else []),
    ]
    with running(command, port, scratch / "spamassassin.log") as group:
        return load(port, group, files, clients)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--learn", type=int, default=3000, help="messages to learn first")
    parser.add_argument("--messages", type=int, default=1500, help="other messages to check")
    parser.add_argument("--clients", type=int, default=8)
    chosen = parser.parse_args()
    mail = index(corpus("spamassassin"))
    learned, unseen = mail[::2], [file for _, file in mail[1::2]]
    learned = learned[:: max(1, len(learned) // chosen.learn)][: chosen.learn]
    files = unseen[:: max(1, len(unseen) // chosen.messages)][: chosen.messages]
    with tempfile.TemporaryDirectory() as scratch:
        runs = {
            "spamfilter": ours(Path(scratch), learned, files, chosen.clients),
            "SpamAssassin": theirs(Path(scratch), files, chosen.clients),
        }
    print_table(
        f"spamc with {chosen.clients} clients, {len(files):,} messages ({len(learned):,} learned)",
        ("Server", "Messages/s", "p95, ms", "Server CPU a message, ms", "Failed"),
        (
            (name, f"{run.per_second:.1f}", f"{run.p95_ms:.0f}", f"{run.cpu_ms:.1f}", run.failed)
            for name, run in runs.items()
        ),
    )
    ratio = runs["spamfilter"].per_second / runs["SpamAssassin"].per_second
    print(f"\nThroughput: {ratio:.1f} times SpamAssassin's (target: {TARGET}).")


if __name__ == "__main__":
    main()
