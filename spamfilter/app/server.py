"""What every long-running server does besides serving: pending work, and the nightly job.

Any number may run on one store. Each piece of work is done once, by whichever gets its lock first.
"""

import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime

from spamfilter.app import staleness
from spamfilter.app.accounts.accounts import Store
from spamfilter.app.nightly.schedule import Schedule
from spamfilter.app.upkeep.jobs import Jobs, pause_for
from spamfilter.app.upkeep.reclassify import mark_if_reconfigured
from spamfilter.app.worker import Worker

POLL_SECONDS = 0.5
MIN_PAUSE_SECONDS = 2.0  # several polls, or another process's labels would always seem to pause
RETRY_SECONDS = 300.0  # for work that failed


@contextmanager
def running(store: Store, jobs: Jobs | None = None, workers: int = 1) -> Iterator[None]:
    """Keep the store up to date in the background, through these `jobs` or its own."""
    with ExitStack() as stack:
        jobs = stack.enter_context(closing(jobs or Jobs()))
        stack.enter_context(Worker("upkeep", _PendingWork(store, jobs).step))
        if store.config.nightly_at is not None:
            schedule = Schedule(store, store.config.nightly_at, workers)
            stack.enter_context(Worker("nightly job", schedule.step))
        yield


class _PendingWork:
    """Asks for a refresh of each account whose work was marked anew, by any process."""

    def __init__(self, store: Store, jobs: Jobs) -> None:
        self._store, self._jobs = store, jobs
        self._seen: dict[int, datetime] = {}
        self._retry_at = 0.0
        self._has_started = False

    def step(self, _: Worker) -> float:
        if not self._has_started:  # settings are read once, so once is enough
            for account in self._store.accounts():
                mark_if_reconfigured(account)
            self._has_started = True
        marks = staleness.accounts_with_work(self._store.database)
        if time.monotonic() > self._retry_at:
            self._seen, self._retry_at = {}, time.monotonic() + RETRY_SECONDS
        new = {key for key, marked_at in marks.items() if marked_at != self._seen.get(key)}
        for account in self._store.accounts() if new else ():
            if account.id in new:
                self._jobs.refresh(account, max(pause_for(account), MIN_PAUSE_SECONDS))
        self._seen = marks
        return POLL_SECONDS
