"""The nightly job: retrain and reclassify every account."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from spamfilter.app import reclassifying, retraining
from spamfilter.app.accounts import Account, Store
from spamfilter.app.progress import Progress, silent
from spamfilter.errors import SpamFilterError
from spamfilter.store import runs
from spamfilter.store.locks import lock


@dataclass(frozen=True)
class Outcome:
    account: Account
    figures: dict[str, Any]
    error: str | None


def run(store: Store, *, workers: int = 1, progress: Progress = silent) -> list[Outcome]:
    """One account's failure does not stop the others."""
    with lock(store.database, "nightly", wait=False):
        return list(_each(store, workers, progress))


def _each(store: Store, workers: int, progress: Progress) -> Iterator[Outcome]:
    for account in store.accounts():
        clock, figures, error = time.monotonic(), {}, None
        with account.write() as tx:
            run_id = runs.begin(tx, "nightly")
        try:
            with account.job():
                retraining.rebuild(account, workers, progress)
                done = reclassifying.rescore_all(account, progress)
            seconds = time.monotonic() - clock
            figures = {"rescored": done.rescored, "changed": done.changed, "seconds": seconds}
        except SpamFilterError as fault:
            error = str(fault)
        with account.write() as tx:
            runs.finish(tx, run_id, figures, error)
        yield Outcome(account, figures, error)
