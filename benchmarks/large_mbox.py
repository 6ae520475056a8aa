"""Peak memory of `spamfilter import`, with its workers, on a large mbox. Linux only."""

import argparse
import json
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import cycle
from pathlib import Path

from benchmarks.common import SPAMFILTER, corpus, missed_target, print_table
from spamfilter.importers import Mail, read_corpus

MB = 1024 * 1024
TARGET_MB = 500
SEPARATOR = b"From sender@example.org Mon Mar  2 09:00:00 2026\n"


def write_mbox(folder: Path, path: Path, size: float) -> int:
    """Repeat the corpus, with a Message-ID and a last line that make each copy a new message."""
    messages = [entry.raw for entry in read_corpus(folder) if isinstance(entry, Mail)]
    escaped = [re.sub(rb"(?m)^(?=>*From )", b">", raw) for raw in messages]
    with path.open("wb") as mbox:
        for count, raw in enumerate(cycle(escaped), 1):
            mbox.write(SEPARATOR + b"Message-ID: <%d@example.org>\n" % count)
            mbox.write(raw + b"\ncopy%d\n\n" % count)
            if mbox.tell() >= size:
                return count
    raise SystemExit(f"{folder} holds no mail.")


def resident_bytes(pid: int) -> int:
    """Of a process and all its descendants. Pages that they share count once for each."""
    total = 0
    with suppress(OSError):  # it may end at any moment
        total += int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * resource.getpagesize()
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            total += sum(resident_bytes(int(child)) for child in children.read_text().split())
    return total


def peak_bytes(command: list[str]) -> int:
    peak = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, resident_bytes(process.pid), high_water_mark(process.pid))
            time.sleep(0.05)
    if process.returncode:
        raise SystemExit(f"The import failed with status {process.returncode}.")
    return peak


def high_water_mark(pid: int) -> int:
    """The kernel's own record, which no spike between two samples escapes."""
    with suppress(OSError):
        if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
            return int(found[1]) * 1024
    return 0


def stored_messages() -> int:
    return int(json.loads(subprocess.check_output([SPAMFILTER, "stats", "--json"]))["messages"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=1024)
    size = parser.parse_args().megabytes
    folder = corpus("spamassassin")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SPAMFILTER_HOME"] = str(Path(scratch, "home"))
        os.environ.pop("SPAMFILTER_DATABASE", None)
        mbox = Path(scratch, "large.mbox")
        written = write_mbox(folder, mbox, size * MB)
        subprocess.run([SPAMFILTER, "train", folder], check=True, stdout=subprocess.DEVNULL)
        before = stored_messages()
        started = time.perf_counter()
        peak = peak_bytes([SPAMFILTER, "import", str(mbox)]) / MB
        seconds = time.perf_counter() - started
        stored = stored_messages() - before
    heading = ("Messages written", "Stored", "Seconds", "Peak MB of all processes")
    row = (f"{written:,}", f"{stored:,}", f"{seconds:.0f}", f"{peak:.0f}")
    print_table(f"Importing an mbox of {size:,g} MB", heading, [row])
    if stored != written:
        sys.exit("The import must store every message.")
    if peak >= TARGET_MB:
        missed_target(f"The import must take under {TARGET_MB} MB.")


if __name__ == "__main__":
    main()
