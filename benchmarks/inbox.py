"""How quickly the inbox answers with many stored messages.

    python -m benchmarks.inbox [--messages N] [--requests N] [--home FOLDER]

The mail is generated: small, distinct messages of about 120 words with a Zipf vocabulary, half of
them labelled. Requests go through the whole Flask app, without a socket. A label is timed
with the page that it leads to. Labels come at a quick person's pace, with the background
reclassifying that they ask for left to its own timing.
"""

import argparse
import os
import random
import statistics
import tempfile
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from functools import partial
from itertools import accumulate

from benchmarks.common import p95, print_table
from spamfilter.app.accounts import Store
from spamfilter.app.messages import lists
from spamfilter.app.messages.add import add_mail
from spamfilter.app.model.check import account_stats
from spamfilter.app.refresh import refresh
from spamfilter.importers import Mail
from spamfilter.web import create_app
from spamfilter.web.auth import sign_in
from spamfilter.web.views import jobs

WORDS, SENTENCES, SENDERS = 30_000, 3000, 5000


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
        yield Mail(str(number), (head + ".\n".join(lines)).encode(), label if number % 2 else None)


def fill(account, size):
    if account_stats(account).messages < size:
        add_mail(account, generated_mail(size), source="corpus")
    refresh(account)


def requests(client, account, size):
    """By name, functions that each make one request."""
    rng, words = random.Random(3), vocabulary()
    counts = lists.page(account, "all").counts

    def listing(name):
        return lambda: client.get(f"/?list={name}&at={rng.randrange(counts[name] + 1)}")

    def search(query):
        return lambda: client.get("/", query_string={"q": query()})

    return {
        **{f"list {name}, any page": listing(name) for name in lists.LISTS},
        "search, a rare word": search(lambda: rng.choice(words[1000:])),
        "search, a common word": search(lambda: rng.choice(words[:50])),
        "search, two words": search(lambda: " ".join(rng.sample(words[:1000], 2))),
        "search, a sender": search(lambda: f"from:desk{rng.randrange(SENDERS)}@example.org"),
        "open": lambda: client.get(f"/messages/{rng.randint(1, size)}"),
    }


def timed(request):
    started = time.perf_counter()
    answer = request()
    if answer.status_code != 200:
        raise SystemExit(f"{answer.request.url} answered {answer.status}")
    return time.perf_counter() - started


def label_times(client, account, repeats):
    """Work through Unsure at a person's pace."""
    rng, seconds = random.Random(4), []
    for _ in range(repeats):
        time.sleep(rng.uniform(0, 1))
        rows = lists.page(account, "unsure").rows or lists.page(account, "spam").rows
        form = {"message_id": rows[0].id, "label": rng.choice(("spam", "ham")), "open": 1}
        seconds.append(timed(partial(client.post, "/label", data=form, follow_redirects=True)))
    return seconds


def measure(store, size, repeats):
    account, app = store.account(), create_app(store)
    app.config["WTF_CSRF_METHODS"] = ()
    client = app.test_client()
    client.get(sign_in.owner_link(app, account), follow_redirects=True)
    with closing(jobs.of(app)):
        times = {
            name: [timed(request) for _ in range(repeats)]
            for name, request in requests(client, account, size).items()
        }
        times["label"] = label_times(client, account, repeats)
    print_table(
        f"The inbox with {size:,} stored messages",
        ("Request", "Median (ms)", "p95 (ms)"),
        [
            (name, round(1000 * statistics.median(seconds)), round(p95(seconds)))
            for name, seconds in times.items()
        ],
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--messages", type=int, default=100_000)
    parser.add_argument("--requests", type=int, default=200, help="of each kind")
    parser.add_argument("--home", help="keep the store in this scratch folder, to use it again")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SPAMFILTER_HOME"] = arguments.home or scratch
        os.environ.pop("SPAMFILTER_DATABASE", None)
        with Store.open() as store:
            fill(store.account(), arguments.messages)
            measure(store, arguments.messages, arguments.requests)


if __name__ == "__main__":
    main()
