"""Throughput, delay and memory of spamd, beside a baseline, Rspamd and SpamAssassin.

Rspamd has only its Bayes classifier, on a Redis of its own, and learns the same mail as
spamfilter. SpamAssassin runs its local tests, without Bayes. All are on loopback.
"""

import argparse
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from benchmarks.common import (
    add_against,
    corpus,
    cpu_seconds,
    index,
    measure,
    p95,
    print_table,
    proc_total,
    versions,
)
from benchmarks.servers import Server, running
from tests.support.servers import free_port, program

TURNS = 5
SPAM_FIELD = re.compile(rb"\r\nSpam: \w+ ; (\S+) / (\S+)")
POINTS = re.compile(rb"(-?\d+\.\d)/(\d+\.0)\n")
OTHERS = ("Rspamd", "SpamAssassin")

# With no modules, Rspamd asks no other host. Its name server is a closed port on loopback.
RSPAMD_CONFIG = """
options {{
    filters = []; tempdir = "{folder}"; hs_cache_dir = "{folder}"; pidfile = "{folder}/pid";
    url_tld = "/usr/share/rspamd/effective_tld_names.dat";
    dns {{ nameserver = ["127.0.0.1:{unused_port}"]; }}
    disable_monitoring = true;
}}
logging {{ type = "console"; level = "warning"; }}
actions {{ reject = 3; }}
group "statistics" {{ symbols {{ BAYES_SPAM {{ weight = 5.1; }} BAYES_HAM {{ weight = -3; }} }} }}
classifier "bayes" {{
    tokenizer {{ name = "osb"; }}
    backend = "redis"; servers = "127.0.0.1:{redis_port}"; new_schema = true; min_tokens = 11;
    min_learns = {min_learns};
    statfile {{ symbol = "BAYES_HAM"; spam = false; }}
    statfile {{ symbol = "BAYES_SPAM"; spam = true; }}
}}
worker "normal" {{ bind_socket = "127.0.0.1:{port}"; count = {workers}; }}
worker "controller" {{ bind_socket = "127.0.0.1:{controller_port}"; secure_ip = "127.0.0.1"; }}
"""

Mail = Sequence[tuple[str, Path]]
Client = Callable[[int, Path], bool | None]


class Turn(NamedTuple):
    seconds: float
    cpu_seconds: float
    waits: Sequence[float]
    called_spam: int
    failed: int


def is_spam(answer: re.Match[bytes] | None) -> bool | None:
    """By the points and the threshold, since Rspamd 3.4 says "Spam: False" whatever they are."""
    return float(answer[1]) >= float(answer[2]) if answer else None


def through_spamc(port: int, file: Path) -> bool | None:
    """Whether the file is called spam, or None with no answer."""
    command = ["spamc", "-x", "-d", "127.0.0.1", "-p", str(port), "-s", "10000000", "-c"]
    with file.open("rb") as message:
        ended = subprocess.run(command, stdin=message, capture_output=True)
    return is_spam(POINTS.fullmatch(ended.stdout))


def over_a_socket(port: int, file: Path) -> bool | None:
    """The same as a mail server asks it, with no program to start for each message."""
    raw = file.read_bytes()
    head = b"CHECK SPAMC/1.5\r\nUser: mail\r\nContent-length: %d\r\n\r\n" % len(raw)
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(head + raw)
        with connection.makefile("rb") as reply:
            return is_spam(SPAM_FIELD.search(reply.read()))


CLIENTS = {"Over a socket": over_a_socket, "Through spamc": through_spamc}


@contextmanager
def spamfilter(command: Path, folder: Path, learned: Mail) -> Iterator[Server]:
    for number, (label, file) in enumerate(learned):
        (folder / "learned" / label).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, folder / "learned" / label / f"{number}.eml")
    home, port = folder / "home", free_port()
    measure([command, "train", folder / "learned"], home=home)
    with running([command, "spamd", "--port", str(port)], port, folder / "log", home) as server:
        yield server


@contextmanager
def rspamd(folder: Path, learned: Mail, min_learns: int = 200) -> Iterator[Server]:
    ports = {f"{name}port": free_port() for name in ("", "controller_", "redis_", "unused_")}
    least = min(min_learns, len(learned) // 10)  # 200 is its default
    config = RSPAMD_CONFIG.format(folder=folder, min_learns=least, workers=os.cpu_count(), **ports)
    (folder / "rspamd.conf").write_text(config)
    redis = [program("redis-server"), "--bind", "127.0.0.1", "--port", str(ports["redis_port"])]
    redis += ["--save", "", "--dir", str(folder)]
    command = [program("rspamd"), "--no-fork", "--insecure", "--config", folder / "rspamd.conf"]
    with (
        running(redis, ports["redis_port"], folder / "redis.log") as store,
        running(
            [*command, f"--var=DBDIR={folder}"], ports["controller_port"], folder / "log"
        ) as server,
    ):
        for wanted in ("spam", "ham"):
            files = [file for label, file in learned if label == wanted]
            learn = ["rspamc", "--connect", f"127.0.0.1:{ports['controller_port']}"]
            subprocess.run([*learn, f"learn_{wanted}", *files], capture_output=True)
        yield Server(ports["port"], [*server.groups, *store.groups], server.log)


@contextmanager
def spamassassin(folder: Path, clients: int) -> Iterator[Server]:
    port = free_port()
    command = [
        *(program("spamd"), "--local", f"--listen=127.0.0.1:{port}", "--nouser-config"),
        *(f"--{name}={clients}" for name in ("min-children", "max-children", "max-spare")),
        "--syslog=stderr",
        "--max-conn-per-child=100000",
        "--cf=use_bayes 0",  # untrained, it would only add work
        *(["--username=nobody"] if os.geteuid() == 0 else []),
    ]
    with running(command, port, folder / "log") as server:
        yield server


def load(server: Server, files: Sequence[Path], ask: Client, clients: int) -> Turn:
    def check(file: Path) -> tuple[float, bool | None]:
        started = time.perf_counter()
        answer = ask(server.port, file)
        return time.perf_counter() - started, answer

    with ThreadPoolExecutor(clients) as pool:
        cpu, started = sum(map(cpu_seconds, server.groups)), time.perf_counter()
        waits, answers = zip(*pool.map(check, files), strict=True)
        elapsed = time.perf_counter() - started
    cpu = sum(map(cpu_seconds, server.groups)) - cpu
    return Turn(elapsed, cpu, waits, answers.count(True), answers.count(None))


def take_turns(
    servers: Sequence[Server], files: Sequence[Path], ask: Client, clients: int
) -> list[Sequence[Turn]]:
    """So that a busy moment of the machine slows them all."""
    for server in servers:
        load(server, files[: 8 * clients], ask, clients)  # warms its workers
    rounds = [[load(s, files[turn::TURNS], ask, clients) for s in servers] for turn in range(TURNS)]
    return list(zip(*rounds, strict=True))


def figures(server: Server, turns: Sequence[Turn]) -> dict[str, float]:
    waits = [wait for turn in turns for wait in turn.waits]
    # Mail that passes through unchecked looks like ham to spamc, and shows only in the log.
    unchecked = server.log.read_text(errors="replace").count("passed through unchecked")
    return {
        "Messages/s": len(waits) / sum(turn.seconds for turn in turns),
        "p95, ms": p95(waits),
        "Server CPU a message, ms": 1000 * sum(turn.cpu_seconds for turn in turns) / len(waits),
        # Pages that its processes share are counted once.
        "Memory, MB": sum(proc_total(each, "smaps_rollup", "Pss") for each in server.groups) / 1024,
        "Called spam": sum(turn.called_spam for turn in turns),
        "Failed": sum(turn.failed for turn in turns) + unchecked,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", choices=("spamassassin", "modern"), default="spamassassin")
    parser.add_argument("--learn", type=int, default=3000, help="messages to learn first")
    parser.add_argument("--messages", type=int, default=1500, help="other messages to check")
    parser.add_argument("--clients", type=int, default=8)
    parser.add_argument("--others", nargs="*", choices=OTHERS, default=OTHERS, help="to run too")
    add_against(parser)
    options = parser.parse_args()
    mail = index(corpus(options.corpus))
    learned, unseen = mail[::2], [file for _, file in mail[1::2]]
    learned = learned[:: max(1, len(learned) // options.learn)][: options.learn]
    files = unseen[:: max(1, len(unseen) // options.messages)][: options.messages]
    with ExitStack() as stack:

        def folder() -> Path:
            return Path(stack.enter_context(tempfile.TemporaryDirectory()))

        started = {
            name: spamfilter(programs / "spamfilter", folder(), learned)
            for name, programs in versions(options.against).items()
        }
        if "Rspamd" in options.others:
            started["Rspamd"] = rspamd(folder(), learned)
        if "SpamAssassin" in options.others:
            started["SpamAssassin"] = spamassassin(folder(), options.clients)
        servers = list(map(stack.enter_context, started.values()))
        for how, ask in CLIENTS.items():
            turns = take_turns(servers, files, ask, options.clients)
            runs = dict(zip(started, map(figures, servers, turns), strict=True))
            print_table(
                f"{how}: {options.clients} clients, {len(files):,} messages",
                ("Server", *runs["spamfilter"]),
                ((name, *(f"{round(n, 1):g}" for n in run.values())) for name, run in runs.items()),
            )
            if failed := runs["spamfilter"]["Failed"]:
                sys.exit(f"spamfilter failed to check {failed} messages.")


if __name__ == "__main__":
    main()
