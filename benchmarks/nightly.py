"""A site's nightly job as its accounts grow in number: in one process, in two, and on Dask.

python -m benchmarks.nightly [--accounts N ...] [--messages N] [--postgresql]

Each account has its own draw of spamassassin, half of it labelled. The site model is off.
"""

import argparse
import os
import random
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks.common import SPAMFILTER, corpus, index, measure, print_table
from benchmarks.servers import dask_cluster
from spamfilter.app.accounts.accounts import Store
from spamfilter.app.messages.add import add_mail
from spamfilter.importers import Mail
from tests.support.servers import postgresql

WORKERS = 2


def add_accounts(url, number, messages):
    mail = index(corpus("spamassassin"))
    with Store.open(url) as store:
        for place in range(len(store.accounts()), number):
            drawn = enumerate(random.Random(place).sample(mail, messages))
            mails = [
                Mail("", file.read_bytes(), label if n % 2 else None) for n, (label, file) in drawn
            ]
            add_mail(store.add_account(f"user{place}"), mails)


def main(accounts, messages, on_postgresql):
    with ExitStack() as stack:
        home = os.environ["SPAMFILTER_HOME"] = stack.enter_context(tempfile.TemporaryDirectory())
        url = f"sqlite:///{home}/site.db"
        ways = {"One process": (1,), f"{WORKERS} processes": (WORKERS,)}
        if on_postgresql:
            url = f"{stack.enter_context(postgresql())}/postgres"
            address = stack.enter_context(dask_cluster(WORKERS))
            ways[f"{WORKERS} Dask workers"] = 1, "--scheduler", address
        run, rows = partial(measure, home=Path(home), SPAMFILTER_DATABASE=url), []
        for number in sorted(accounts):
            add_accounts(url, number, messages)
            seconds = [
                run([SPAMFILTER, "nightly", *options], SPAMFILTER_WORKERS=str(workers)).seconds
                for workers, *options in ways.values()
            ]
            rows.append((number, *(f"{each:.1f} ({each / number:.2f})" for each in seconds)))
    title = f"A night in seconds (and for one account), with {messages:,} messages in each"
    print_table(title, ("Accounts", *ways), rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--accounts", type=int, nargs="+", default=[50, 100, 200])
    parser.add_argument("--messages", type=int, default=200, help="in each account")
    parser.add_argument("--postgresql", action="store_true", dest="on_postgresql")
    main(**vars(parser.parse_args()))
