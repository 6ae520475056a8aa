"""How quickly the inbox answers with many stored messages, and what one label costs.

    python -m benchmarks.inbox [--messages N ...] [--requests N] [--keep FOLDER] [--against VENV]

The mail is generated: small, distinct messages of about 120 words with a Zipf vocabulary, half of
them labelled. Each store has its own `spamfilter serve`, and the servers take turns at each
request. The baseline gets the middle size.
"""

import argparse
import random
import re
import statistics
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from itertools import accumulate
from pathlib import Path

import requests

from benchmarks.common import (
    add_against,
    cpu_seconds,
    environment,
    measure,
    p95,
    print_table,
    proc_total,
    versions,
)

WORDS, SENTENCES, SENDERS = 30_000, 3000, 5000
LISTS = ("unsure", "spam", "ham", "labelled", "all", "review")
REQUESTS_PER_SLOW_ONE = 20
QUIET_SECONDS = 3  # longer than a server waits before it acts on a label


def vocabulary():
    rng = random.Random(1)
    letters = "etaoinshrdlucmfwypvbgk"
    return ["".join(rng.choices(letters, k=rng.randint(3, 9))) for _ in range(WORDS)]


def generated_mail(size):
    rng, words = random.Random(2), vocabulary()
    zipf = list(accumulate(1 / rank for rank in range(1, WORDS + 1)))
    pools = {
        name: [" ".join(rng.choices(words, cum_weights=zipf, k=12)) for _ in range(SENTENCES)]
        for name in ("spam", "ham", "both")
    }
    start = datetime(2020, 1, 1, tzinfo=UTC)
    for number in range(size):
        label = rng.choice(("spam", "ham"))
        telling = 0 if rng.random() < 0.05 else rng.randint(2, 8)
        lines = rng.sample(pools[label], telling) + rng.sample(pools["both"], 10 - telling)
        sender = rng.randrange(SENDERS)
        date = format_datetime(start + timedelta(minutes=rng.randrange(2_000_000)))
        head = (
            f"From: Desk {sender} <desk{sender}@example.org>\nTo: owner@example.org\nDate: {date}\n"
            f"Message-ID: <{number}@example.org>\nSubject: {lines[0][:40]}\n\n"
        )
        yield label if number % 2 else "unlabelled", head + ".\n".join(lines)


def fill(program, home, size):
    if home.exists():
        return
    with tempfile.TemporaryDirectory() as scratch:
        spam, ham, rest = files = [Path(scratch, name) for name in ("spam", "ham", "unlabelled")]
        with ExitStack() as stack:
            boxes = {file.name: stack.enter_context(file.open("w")) for file in files}
            for label, text in generated_mail(size):
                boxes[label].write(f"From desk Mon Mar  2 09:00:00 2026\n{text}\n\n")
        measure([program, "train", "--spam", spam, "--ham", ham], home=home)
        measure([program, "import", rest], home=home)


class Inbox:
    """A signed-in client of one server."""

    def __init__(self, server, size):
        self.group, self.size = server.pid, size
        self.address = server.stdout.readline().split()[-1].rstrip("/")
        self.session = requests.Session()
        self.session.trust_env = False  # so that no proxy is asked
        self.session.get(server.stdout.readline().split()[-1])
        page = self.get("/").text
        self.token = re.search(r'name="csrf_token" value="([^"]+)', page)[1]
        counts = re.findall(r'(?s)id="list-(\w+)".*?class="count">([\d,]+)', page)
        self.counts = {name: int(count.replace(",", "")) for name, count in counts}

    def get(self, path, **query):
        answer = self.session.get(self.address + path, params=query)
        answer.raise_for_status()
        return answer

    def next_to_label(self):
        pages = (self.get("/", list=name).text for name in ("unsure", "spam"))
        return next(filter(None, map(re.compile(r'<li data-id="(\d+)').search, pages)))[1]

    def label(self, message_id, label):
        """With the page that it leads to."""
        form = {"csrf_token": self.token, "message_id": message_id, "label": label, "open": 1}
        self.session.post(self.address + "/label", form).raise_for_status()

    def wait_until_quiet(self):
        while True:
            time.sleep(QUIET_SECONDS)
            if self.get("/jobs").json()["state"] == "idle":
                return


@contextmanager
def serving(program, home, size):
    variables = environment(home) | {"SPAMFILTER_NIGHTLY_AT": "off"}
    with subprocess.Popen(
        [program, "serve", "--port", "0"],
        env=variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        start_new_session=True,
    ) as server:
        try:
            inbox = Inbox(server, size)
            with inbox.session:
                yield inbox
        finally:
            server.terminate()


def kinds_of_request():
    """By name, functions of an inbox and a random generator that each make one request."""
    words = vocabulary()

    def listing(name):
        return lambda box, rng: box.get("/", list=name, at=int(rng.random() * box.counts[name]))

    def search(query):
        return lambda box, rng: box.get("/", q=query(rng))

    def preview(name, low, high):
        return lambda box, rng: box.get("/settings/preview", **{name: rng.uniform(low, high)})

    return {
        "the first page of a list": lambda box, rng: box.get("/", list=rng.choice(LISTS)),
        **{f"any page of {name}": listing(name) for name in LISTS},
        "search, a rare word": search(lambda rng: rng.choice(words[1000:])),
        "search, a common word": search(lambda rng: rng.choice(words[:50])),
        "search, two words": search(lambda rng: " ".join(rng.sample(words[:1000], 2))),
        "search, a sender": search(lambda rng: f"from:desk{rng.randrange(SENDERS)}@example.org"),
        "open a message": lambda box, rng: box.get(f"/messages/{int(rng.random() * box.size) + 1}"),
        "the Model page": lambda box, rng: box.get("/model"),
        "preview, another cut-off": preview("spam_cutoff", 0.9, 0.999),
        "preview, another smoothing": preview("alpha_adaptive", 0.01, 0.5),
    }


def timed(request, *arguments):
    started = time.perf_counter()
    request(*arguments)
    return time.perf_counter() - started


def request_times(inboxes, repeats):
    rows = []
    for name, request in kinds_of_request().items():
        number = max(repeats // REQUESTS_PER_SLOW_ONE, 2) if "preview" in name else repeats
        turns = [
            [timed(request, inbox, random.Random(f"{name}{turn}")) for inbox in inboxes.values()]
            for turn in range(number + 1)
        ]
        # The first turn warms the server up. Of a few turns, the slowest stands for the p95.
        figures = (min(p95(times), 1000 * max(times)) for times in zip(*turns[1:], strict=True))
        rows.append((name, *(f"{figure:,.0f}" for figure in figures)))
    print_table("Requests: p95 in ms", ("Request", *inboxes), rows)


def label_costs(inboxes, labels):
    """All that a server does for one label, from the request until it is idle again."""
    costs = {name: [] for name in inboxes}
    for turn in range(labels + 1):
        for name, inbox in inboxes.items():
            message_id = inbox.next_to_label()
            cpu, written = cpu_seconds(inbox.group), proc_total(inbox.group, "io", "wchar")
            wait = timed(inbox.label, message_id, ("spam", "ham")[turn % 2])
            inbox.wait_until_quiet()
            cpu = cpu_seconds(inbox.group) - cpu
            written = proc_total(inbox.group, "io", "wchar") - written
            costs[name].append((1000 * wait, 1000 * cpu, written / 1e6))
    rows = [
        (name, *(f"{statistics.median(column):,.1f}" for column in zip(*each[1:], strict=True)))
        for name, each in costs.items()
    ]
    heading = "Store", "The wait, ms", "Processor time in all, ms", "Written, MB"
    print_table(f"One label: the median of {labels}", heading, rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--messages", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--requests", type=int, default=60, help="of each kind")
    parser.add_argument("--labels", type=int, default=5)
    parser.add_argument("--keep", type=Path, help="a folder for the stores, to use them again")
    add_against(parser)
    options = parser.parse_args()
    sizes = sorted(options.messages)
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        inboxes = {}
        for who, folder in versions(options.against).items():
            for size in sizes if who == "spamfilter" else [statistics.median_high(sizes)]:
                home = (options.keep or Path(scratch)) / f"{who}-{size}"
                fill(folder / "spamfilter", home, size)
                inbox = stack.enter_context(serving(folder / "spamfilter", home, size))
                inboxes[f"{who}, {size:,}"] = inbox
        request_times(inboxes, options.requests)
        if options.labels:
            label_costs(inboxes, options.labels)


if __name__ == "__main__":
    main()
