"""Speed beside bogofilter and a scikit-learn pipeline, and growth at ten times the mail.

python -m benchmarks.speed [--rounds 3] [--times 10]
"""

import argparse
import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.common import SPAMFILTER, Cost, corpus, index, measure, p95, print_table
from spamfilter import SpamFilter

LONG_WORD = re.compile(rb"(?<= )[a-z]{7,}(?= )")
SINGLE_MESSAGES = 500


def spamfilter(folder, home):
    return [measure([SPAMFILTER, job, folder], home=home) for job in ("train", "classify")]


def bogofilter(folder, home):
    def run(option, labels):
        files = "".join(f"{file}\n" for label, file in index(folder) if label in labels)
        return measure(["bogofilter", "-C", "-d", home, "-b", option], given=files.encode())

    home.mkdir()
    spam, ham = run("-s", ["spam"]), run("-n", ["ham"])
    training = Cost(spam.seconds + ham.seconds, max(spam.megabytes, ham.megabytes))
    return [training, run("-TT", ["spam", "ham"])]


def pipeline(folder, home):
    home.mkdir()
    command = [sys.executable, "-m", "benchmarks.pipeline"]
    return [measure([*command, job, folder, home / "model"]) for job in ("train", "classify")]


FILTERS = {"spamfilter": spamfilter, "bogofilter": bogofilter, "scikit-learn": pipeline}


def variant(raw, number):
    """A new message with long words of its own, so that the vocabulary keeps growing."""
    header, gap, body = raw.partition(b"\n\n")
    return header + gap + LONG_WORD.sub(rb"\g<0>%d" % number, body) + b"\n%d\n" % number


def multiplied(folder, times, target):
    target.mkdir()
    with (target / "index").open("w") as listing:
        for label, file in index(folder):
            for number in range(times):
                name = f"{number}-{file.parent.name}-{file.name}"
                (target / name).write_bytes(variant(file.read_bytes(), number))
                print(label, name, file=listing)
    return target


def side_by_side(folder, scratch, rounds):
    """The filters take turns, so that a busy moment slows them all."""
    costs = {who: [] for who in FILTERS}
    for turn in range(rounds):
        for who, run in FILTERS.items():
            costs[who].append(run(folder, scratch / f"{who}{turn}"))
    medians = {
        who: [statistics.median_low(job) for job in zip(*runs, strict=True)]
        for who, runs in costs.items()
    }
    rows = [
        [
            job,
            *(f"{medians[who][place].seconds:.2f} s" for who in FILTERS),
            f"{medians['spamfilter'][place].seconds / medians['bogofilter'][place].seconds:.2f}",
        ]
        for place, job in enumerate(("train", "classify"))
    ]
    title = f"{len(index(folder)):,} files, whole process, median of {rounds}"
    print_table(title, ["Job", *FILTERS, "spamfilter / bogofilter"], rows)
    return medians["spamfilter"]


def one_at_a_time(folder, home):
    """Of messages that the store has not seen."""
    mail = index(folder)
    stride = max(1, len(mail) // SINGLE_MESSAGES)
    mail = [(label, variant(file.read_bytes(), 99)) for label, file in mail[::stride]]
    cold = [measure([SPAMFILTER, "classify", "-"], home=home, given=raw) for _, raw in mail[::50]]
    classifying, labelling = [], []
    with SpamFilter.open(f"sqlite:///{home}/spamfilter.db") as spam_filter:
        for label, raw in mail:
            started = time.perf_counter()
            spam_filter.classify(raw)
            classified = time.perf_counter()
            spam_filter.learn(raw, label)
            classifying.append(classified - started)
            labelling.append(time.perf_counter() - classified)
    return p95(classifying), p95(labelling), statistics.median(cost.seconds for cost in cold)


def footprint(folder, home, costs):
    training, classifying = costs
    size = (home / "spamfilter.db").stat().st_size / 2**20
    classify_one, label_one, cold = one_at_a_time(folder, home)
    return {
        "train, s": training.seconds,
        "train, peak MB": training.megabytes,
        "classify all, s": classifying.seconds,
        "classify all, peak MB": classifying.megabytes,
        "store, MB": size,
        "classify one, p95 ms": classify_one,
        "label one, p95 ms": label_one,
        "classify one from a cold start, s": cold,
    }


def main(rounds, times):
    folder = corpus("spamassassin")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        small = footprint(folder, scratch / "spamfilter0", side_by_side(folder, scratch, rounds))
        more = multiplied(folder, times, scratch / "more")
        large = footprint(folder, scratch / "large", spamfilter(more, scratch / "large"))
    rows = [
        [k, f"{small[k]:,.2f}", f"{large[k]:,.2f}", f"{large[k] / small[k]:.1f}"] for k in small
    ]
    sizes = (f"{len(index(folder)) * factor:,} messages" for factor in (1, times))
    print_table(f"Growth at {times} times the mail", ["", *sizes, "Ratio"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--times", type=int, default=10)
    main(**vars(parser.parse_args()))
