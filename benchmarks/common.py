"""What the benchmarks share: the corpora, the two command lines, clocks and tables."""

import argparse
import hashlib
import os
import re
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, NoReturn

from filelock import FileLock

from tests.support.corpora import CHECKOUT, data_folder

UNPACKED = CHECKOUT / "build" / "corpora"
BASELINE = CHECKOUT / "build" / "baseline"
MAIL_CORPORA = ("spamassassin", "enron1", "enron2", "enron4", "enron5")
SPAMFILTER = str(Path(sys.executable).with_name("spamfilter"))
USUAL = ["accuracy", "few_labels", "untidy", "speed"]
ALL = [
    *USUAL,
    "modern",
    "season",
    "parsing",
    "reclassify",
    "inbox",
    "spamd",
    "hostile",
    "large_mbox",
    "ablation",
    "site",
    "senders",
    "impersonation",
    "nightly",
]
MISSED_TARGET = 3  # the exit status of a benchmark that worked, but was too slow or too large


def data_file(name: str) -> Path:
    """Return a file of the data folder, or exit if it is missing."""
    path = data_folder() / name
    if not path.exists():
        sys.exit(f"{path} is missing. Run `make data`, or set SPAMFILTER_BENCH_DATA to its folder.")
    return path


def corpus(name: str) -> Path:
    """Return the folder of one of MAIL_CORPORA, which is unpacked when it is first wanted."""
    archive = data_file(f"{name.rstrip('0123456789')}.tar.xz")
    # Named by its contents, so that another data folder's mail is never taken for this one's.
    folder = UNPACKED / hashlib.sha256(archive.read_bytes()).hexdigest()[:16]
    UNPACKED.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            with tarfile.open(archive) as files:
                files.extraction_filter = getattr(tarfile, "data_filter", None)  # since 3.11.4
                files.extractall(draft := folder.with_suffix(".partial"))
            draft.rename(folder)
    return folder / name


def index(folder: Path) -> list[tuple[str, Path]]:
    """A corpus's (label, file) pairs, in arrival order."""
    lines = (line.split(maxsplit=1) for line in (folder / "index").read_text().splitlines())
    return [(label, folder / name) for label, name in lines]


def add_against(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--against",
        type=Path,
        default=BASELINE if BASELINE.exists() else None,
        metavar="VENV",
        help="another version's virtual environment; by default that of `make baseline`, if made",
    )


def versions(against: Path | None) -> dict[str, Path]:
    """The folder of each version's `python` and `spamfilter`, by its name in the tables."""
    other = {"baseline": against.absolute() / "bin"} if against else {}
    return {"spamfilter": Path(sys.executable).parent, **other}


def environment(home: Path | None) -> dict[str, str]:
    """The variables of a process that has `home` as its data folder."""
    variables = os.environ | ({"SPAMFILTER_HOME": str(home)} if home else {})
    variables.pop("SPAMFILTER_DATABASE", None)
    return variables


def processes_of(group: int) -> Iterator[tuple[Path, list[str]]]:
    """Each process of a group: its folder in /proc, and the fields of `stat` after its name."""
    for file in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            fields = file.read_text().rpartition(")")[2].split()
            if int(fields[2]) == group:
                yield file.parent, fields


def cpu_seconds(group: int) -> float:
    """Of a process group, with the children that it has waited for."""
    ticks = sum(sum(map(int, fields[11:15])) for _, fields in processes_of(group))
    return ticks / os.sysconf("SC_CLK_TCK")


def proc_total(group: int, file: str, name: str) -> int:
    """The sum, over a process group, of a figure in one of the files of /proc/PID."""
    texts = ((folder / file).read_text() for folder, _ in processes_of(group))
    return sum(
        int(figure) for text in texts for figure in re.findall(rf"(?m)^{name}:\s+(\d+)", text)
    )


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # the peak resident memory of its largest process


def measure(
    command: Sequence[str | Path], *, home: Path | None = None, given: bytes = b"", **variables: str
) -> Cost:
    """Run a whole process on `given`, with `home` as the data folder, and discard its output."""
    settings = environment(home) | variables
    with tempfile.TemporaryFile() as source, tempfile.TemporaryDirectory() as scratch:
        source.write(given)
        source.seek(0)
        # GNU time, because a child of this process would inherit its peak memory.
        timed = ["time", "--quiet", "-f", "%M", "-o", f"{scratch}/peak", *command]
        started = time.perf_counter()
        ended = subprocess.run(
            timed, stdin=source, env=settings, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        )
        seconds = time.perf_counter() - started
        kilobytes = int(Path(scratch, "peak").read_text())
    # bogofilter's exit status is its verdict; 3 is its error.
    if ended.returncode > (2 if command[0] == "bogofilter" else 0):
        sys.exit(f"{command[0]} failed: {ended.stderr.decode()}")
    return Cost(seconds, kilobytes / 1024)


def p95(seconds: Iterable[float]) -> float:
    """In milliseconds."""
    return 1000 * statistics.quantiles(seconds, n=20)[-1]


def print_table(title: str, heading: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n")
    for row in (heading, ["---"] * len(heading), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def missed_target(message: str) -> NoReturn:
    """Exit with a status that tells a missed target from a fault."""
    print(message, file=sys.stderr)
    sys.exit(MISSED_TARGET)
