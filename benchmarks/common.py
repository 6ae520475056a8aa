"""What the benchmarks share: the corpora, the two command lines, clocks and tables."""

import os
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

CHECKOUT = Path(__file__).resolve().parents[1]
ARCHIVES = Path(os.environ.get("SPAMFILTER_BENCH_DATA", CHECKOUT.parent / "shared" / "data"))
UNPACKED = CHECKOUT / "build" / "corpora"
MAIL_CORPORA = ("spamassassin", "enron1", "enron2", "enron4", "enron5")
SPAMFILTER = str(Path(sys.executable).with_name("spamfilter"))


def corpus(name: str) -> Path:
    """The folder of one of MAIL_CORPORA, unpacked when it is first wanted."""
    archive = ARCHIVES / f"{name.rstrip('0123456789')}.tar.xz"
    if not (UNPACKED / name).exists():
        if not archive.exists():
            sys.exit(f"{archive} is missing. Set SPAMFILTER_BENCH_DATA: see docs/benchmarks.md.")
        UNPACKED.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=UNPACKED) as draft, tarfile.open(archive) as files:
            files.extractall(draft, filter="data")
            for folder in Path(draft).iterdir():
                folder.rename(UNPACKED / folder.name)
    return UNPACKED / name


def index(folder: Path) -> list[tuple[str, Path]]:
    """A corpus's (label, file) pairs, in arrival order."""
    lines = (line.split(maxsplit=1) for line in (folder / "index").read_text().splitlines())
    return [(label, folder / name) for label, name in lines]


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # the peak resident memory of its largest process


def measure(command: Sequence[str | Path], *, home: Path | None = None, given: bytes = b"") -> Cost:
    """Run a whole process on `given`, with `home` as the data folder, and discard its output."""
    settings = os.environ | ({"SPAMFILTER_HOME": str(home)} if home else {})
    settings.pop("SPAMFILTER_DATABASE", None)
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
