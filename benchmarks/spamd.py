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
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from benchmarks.common import SPAMFILTER, corpus, index, p95, print_table

TARGET = 10
TURNS = 5
START_SECONDS = 120
VERDICT = re.compile(rb"-?\d+\.\d/5\.0\n")


class Server(NamedTuple):
    port: int
    group: int  # of its processes
    log: Path


class Turn(NamedTuple):
    seconds: float
    cpu_seconds: float
    waits: Sequence[float]
    failed: int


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
def running(command: Sequence[str], port: int, log: Path) -> Iterator[Server]:
    """Yields once it answers."""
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
        yield Server(port, server.pid, log)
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


def load(server: Server, files: Sequence[Path], clients: int) -> Turn:
    def check(file: Path) -> tuple[float, bool]:
        started = time.perf_counter()
        with file.open("rb") as message:
            ended = subprocess.run(spamc(server.port, "-c"), stdin=message, capture_output=True)
        answered = ended.returncode in (0, 1) and VERDICT.fullmatch(ended.stdout)
        return time.perf_counter() - started, not answered

    with ThreadPoolExecutor(clients) as pool:
        cpu, started = cpu_seconds(server.group), time.perf_counter()
        waits, failures = zip(*pool.map(check, files), strict=True)
        elapsed = time.perf_counter() - started
    return Turn(elapsed, cpu_seconds(server.group) - cpu, waits, sum(failures))


def take_turns(servers: Sequence[Server], files: Sequence[Path], clients: int) -> list[Run]:
    """So that a busy moment of the machine slows them both."""
    for server in servers:
        load(server, files[: 2 * clients], clients)  # warms its workers
    rounds = [[load(s, files[turn::TURNS], clients) for s in servers] for turn in range(TURNS)]
    return list(map(summed, servers, zip(*rounds, strict=True)))


def summed(server: Server, turns: Sequence[Turn]) -> Run:
    waits = [wait for turn in turns for wait in turn.waits]
    # Mail that passes through unchecked looks like ham to spamc, and shows only in the log.
    unchecked = server.log.read_text(errors="replace").count("passed through unchecked")
    return Run(
        len(waits) / sum(turn.seconds for turn in turns),
        p95(waits),
        1000 * sum(turn.cpu_seconds for turn in turns) / len(waits),
        sum(turn.failed for turn in turns) + unchecked,
    )


def ours(scratch: Path, learned: Sequence[tuple[str, Path]]) -> AbstractContextManager[Server]:
    os.environ["SPAMFILTER_HOME"] = str(scratch / "home")
    os.environ.pop("SPAMFILTER_DATABASE", None)
    for number, (label, file) in enumerate(learned):
        (scratch / "learned" / label).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, scratch / "learned" / label / f"{number}.eml")
    subprocess.run([SPAMFILTER, "train", scratch / "learned"], check=True, capture_output=True)
    port = free_port()
    return running([SPAMFILTER, "spamd", "--port", str(port)], port, scratch / "spamfilter.log")


def theirs(scratch: Path, clients: int) -> AbstractContextManager[Server]:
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
    return running(command, port, scratch / "spamassassin.log")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--learn", type=int, default=3000, help="messages to learn first")
    parser.add_argument("--messages", type=int, default=1500, help="other messages to check")
    parser.add_argument("--clients", type=int, default=8)
    parser.add_argument("--alone", action="store_true", help="leave SpamAssassin out")
    options = parser.parse_args()
    mail = index(corpus("spamassassin"))
    learned, unseen = mail[::2], [file for _, file in mail[1::2]]
    learned = learned[:: max(1, len(learned) // options.learn)][: options.learn]
    files = unseen[:: max(1, len(unseen) // options.messages)][: options.messages]
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        servers = {"spamfilter": stack.enter_context(ours(Path(scratch), learned))}
        if not options.alone:
            servers["SpamAssassin"] = stack.enter_context(theirs(Path(scratch), options.clients))
        measured = take_turns(list(servers.values()), files, options.clients)
    runs = dict(zip(servers, measured, strict=True))
    print_table(
        f"spamc with {options.clients} clients, {len(files):,} messages ({len(learned):,} learned)",
        ("Server", "Messages/s", "p95, ms", "Server CPU a message, ms", "Failed"),
        (
            (name, f"{run.per_second:.1f}", f"{run.p95_ms:.0f}", f"{run.cpu_ms:.1f}", run.failed)
            for name, run in runs.items()
        ),
    )
    if failed := runs["spamfilter"].failed:
        sys.exit(f"spamfilter failed to check {failed} messages.")
    if options.alone:
        return
    ratio = runs["spamfilter"].per_second / runs["SpamAssassin"].per_second
    print(f"\nThroughput: {ratio:.1f} times SpamAssassin's (target: {TARGET}).")


if __name__ == "__main__":
    main()
