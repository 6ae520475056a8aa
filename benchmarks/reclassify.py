"""Reclassify as a whole process: beside bogofilter, and as the store grows.

python -m benchmarks.reclassify [--messages N] [--labelled N] [--growth N ...] [--runs N]
"""

import argparse
import sqlite3
import statistics
import tempfile
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path

from benchmarks.common import SPAMFILTER, Cost, corpus, index, measure, print_table
from benchmarks.copies import grow


def write_files(folder, originals, number):
    """The originals over and over, each time with another last line, so that all are distinct."""
    folder.mkdir()
    files = [folder / f"{place:07}" for place in range(number)]
    for place, (file, (_, original)) in enumerate(zip(files, cycle(originals), strict=False)):
        file.write_bytes(original.read_bytes() + b"\ncopy%d\n" % (place // len(originals)))
    return files


def listed(files):
    return "".join(f"{file}\n" for file in files).encode()


def train_both(home, wordlist, folder, labelled):
    lines = (f"{label} {file.relative_to(folder)}\n" for label, file in labelled)
    (folder / "index").write_text("".join(lines))
    measure([SPAMFILTER, "train", folder], home=home)
    for wanted, flag in (("spam", "-s"), ("ham", "-n")):
        files = listed(file for label, file in labelled if label == wanted)
        measure(["bogofilter", "-C", "-d", wordlist, flag, "-b"], given=files)


def scores(home):
    with closing(sqlite3.connect(home / "spamfilter.db")) as store:
        return [score for (score,) in store.execute("SELECT score FROM messages ORDER BY id")]


def median(costs):
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def reclassify_twice(home):
    """After one more label, then with nothing new. Also the share that the first wrote."""
    news = b"Subject: minutes of meeting %d\n\nThanks for the notes.\n" % len(scores(home))
    measure([SPAMFILTER, "train", "--ham", "-"], home=home, given=news)
    before = scores(home)
    costs = [measure([SPAMFILTER, "reclassify"], home=home) for _ in range(2)]
    moved = sum(old != new for old, new in zip(before, scores(home), strict=True))
    return *costs, moved / len(before)


def beside_bogofilter(home, wordlist, files, runs):
    labelled, unchanged, moved, theirs = [], [], [], []
    for _ in range(runs):
        for results, result in zip(
            (labelled, unchanged, moved), reclassify_twice(home), strict=True
        ):
            results.append(result)
        command = ["bogofilter", "-C", "-d", wordlist, "-b", "-T"]
        theirs.append(measure(command, given=listed(files)))
    cases = {
        "bogofilter": median(theirs),
        f"after a label ({min(moved):.0%} of scores change)": median(labelled),
        "with nothing to write": median(unchanged),
    }
    baseline = median(theirs).seconds
    print_table(
        f"Rescoring {len(files):,} messages, median of {runs}",
        ["", "Seconds", "Times bogofilter's speed", "Peak MB"],
        [
            (name, f"{cost.seconds:.2f}", f"{baseline / cost.seconds:.1f}", f"{cost.megabytes:.0f}")
            for name, cost in cases.items()
        ],
    )


def growth(home, sizes):
    rows = []
    for size in sorted(sizes):
        grow(f"sqlite:///{home}/spamfilter.db", size)
        labelled, unchanged, _ = reclassify_twice(home)
        stored = len(scores(home))
        seconds = f"{labelled.seconds:.1f}", f"{labelled.seconds / stored * 1e5:.2f}"
        rows.append(
            (f"{stored:,}", *seconds, f"{unchanged.seconds:.1f}", f"{labelled.megabytes:.0f}")
        )
    heading = ["Messages", "Seconds after a label", "Per 100,000", "Nothing to write", "Peak MB"]
    print_table("Reclassifying as the store grows", heading, rows)
    print("\nThese stores were grown by copying stored rows and vectors under new identities,")
    print("without the mail's bytes, so the vocabulary does not grow with them.")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--messages", type=int, default=60_000)
    parser.add_argument("--labelled", type=int, default=6000)
    parser.add_argument("--growth", type=int, nargs="*", default=[100_000, 1_000_000])
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    originals = index(corpus("spamassassin"))
    with tempfile.TemporaryDirectory() as scratch:
        home, wordlist, mail = (Path(scratch, name) for name in ("home", "wordlist", "mail"))
        wordlist.mkdir()
        files = write_files(mail, originals, arguments.messages)
        labels = (label for label, _ in islice(originals, arguments.labelled))
        labelled = list(zip(labels, files, strict=False))
        train_both(home, wordlist, Path(scratch), labelled)
        measure([SPAMFILTER, "import", mail], home=home)
        beside_bogofilter(home, wordlist, files, arguments.runs)
        print(f"\nThe mail is the {len(originals):,} messages of the spamassassin corpus, repeated")
        print(f"with a distinct last line. Both filters learned the first {len(labelled):,}.")
        if arguments.growth:
            growth(home, arguments.growth)


if __name__ == "__main__":
    main()
