"""Speed beside bogofilter, a scikit-learn pipeline and a baseline, and at ten times the mail.

python -m benchmarks.speed [--corpus modern] [--rounds 3] [--times 10] [--against VENV]
"""

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks.common import Cost, add_against, corpus, index, measure, p95, print_table, versions

LONG_WORD = re.compile(rb"(?<= )[a-z]{7,}(?= )")
SINGLE_MESSAGES, COLD_STARTS, MESSAGES_A_TURN = 500, 25, 25


def spamfilter(programs, folder, home):
    jobs = ("train", "classify")
    return [measure([programs / "spamfilter", job, folder], home=home) for job in jobs]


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


def side_by_side(ours, folder, scratch, rounds):
    """The filters take turns, so that a busy moment slows them all."""
    filters = {who: partial(spamfilter, programs) for who, programs in ours.items()}
    filters |= {"bogofilter": bogofilter, "scikit-learn": pipeline}
    costs = {who: [] for who in filters}
    for turn in range(rounds):
        for who, run in filters.items():
            costs[who].append(run(folder, scratch / f"{who}{turn}"))
    medians = {
        who: [statistics.median_low(job) for job in zip(*runs, strict=True)]
        for who, runs in costs.items()
    }
    rows = [
        [
            job,
            *(f"{medians[who][place].seconds:.2f} s" for who in filters),
            f"{medians['spamfilter'][place].seconds / medians['bogofilter'][place].seconds:.2f}",
        ]
        for place, job in enumerate(("train", "classify"))
    ]
    title = f"{len(index(folder)):,} files, whole process, median of {rounds}"
    print_table(title, ["Job", *filters, "spamfilter / bogofilter"], rows)
    return medians


def unseen_mail(folder, target):
    mail = index(folder)
    target.mkdir()
    for number, (label, file) in enumerate(mail[:: max(1, len(mail) // SINGLE_MESSAGES)]):
        (target / str(number)).write_bytes(variant(file.read_bytes(), 99))
        yield label, target / str(number)


def cold_starts(stores, mail):
    """The median seconds of `filter` with each store, in turns."""
    turns = [
        [
            measure([programs / "spamfilter", "filter"], home=home, given=file.read_bytes()).seconds
            for programs, home in stores
        ]
        for _, file in mail[:: max(len(mail) // COLD_STARTS, 20)]
    ]
    return list(map(statistics.median, zip(*turns, strict=True)))


def one_at_a_time(stores, mail):
    """The p95 of classifying and of labelling with each store, whose processes take turns."""
    script, pipes = Path(__file__).with_name("singles.py"), subprocess.PIPE
    times = [[] for _ in stores]
    with ExitStack() as stack:
        commands = ([programs / "python", "-P", script, home] for programs, home in stores)
        started = (
            subprocess.Popen(each, stdin=pipes, stdout=pipes, text=True) for each in commands
        )
        processes = list(map(stack.enter_context, started))
        for start in range(0, len(mail), MESSAGES_A_TURN):
            lines = [f"{label} {file}\n" for label, file in mail[start : start + MESSAGES_A_TURN]]
            for process, its_times in zip(processes, times, strict=True):
                print("".join(lines), end="", file=process.stdin, flush=True)
                its_times += (map(float, process.stdout.readline().split()) for _ in lines)
    return [list(map(p95, zip(*its_times, strict=True))) for its_times in times]


def footprints(stores, costs, mail):
    """Rows with a figure for each store."""
    sizes = [(home / "spamfilter.db").stat().st_size / 1e6 for _, home in stores]
    cold = cold_starts(stores, mail)
    classify_one, label_one = zip(*one_at_a_time(stores, mail), strict=True)
    training, classifying = zip(*costs, strict=True)
    figures = {
        "train, s": [cost.seconds for cost in training],
        "train, peak MB": [cost.megabytes for cost in training],
        "classify all, s": [cost.seconds for cost in classifying],
        "classify all, peak MB": [cost.megabytes for cost in classifying],
        "store, MB": sizes,
        "classify one, p95 ms": classify_one,
        "label one, p95 ms": label_one,
        "filter from a cold start, s": cold,
    }
    return [
        [name, f"{first:,.2f}", *(f"{other:,.2f} ({other / first:.2f})" for other in others)]
        for name, (first, *others) in figures.items()
    ]


def main(mail, rounds, times, against):
    folder, ours = corpus(mail), versions(against)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        medians = side_by_side(ours, folder, scratch, rounds)
        stores = {who: (programs, scratch / f"{who}0") for who, programs in ours.items()}
        costs = [medians[who] for who in ours]
        if times > 1:
            more, programs = multiplied(folder, times, scratch / "more"), ours["spamfilter"]
            stores[f"{times} times the mail"] = programs, scratch / "large"
            costs.append(spamfilter(programs, more, scratch / "large"))
        unseen = list(unseen_mail(folder, scratch / "unseen"))
        rows = footprints(list(stores.values()), costs, unseen)
    print_table("Each figure, and its ratio to the first column's", ["", *stores], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--corpus", dest="mail", choices=("spamassassin", "modern"), default="spamassassin"
    )
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--times", type=int, default=10)
    add_against(parser)
    main(**vars(parser.parse_args()))
