"""Run the nightly job at a local time, and once after a missed night."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, time, timedelta

from spamfilter.app.accounts import Account, Store
from spamfilter.app.nightly import job, status
from spamfilter.errors import BusyError
from spamfilter.store import runs
from spamfilter.terms import now

log = logging.getLogger(__name__)

POLL_SECONDS = 20.0  # one long sleep would not count the hours that a laptop is shut
STOP_SECONDS = 10
LONG_AGO = datetime.min.replace(tzinfo=UTC)


class _Stopping(BaseException):
    """Ends the job between two transactions, as Ctrl-C does."""


def last_due(at: time, moment: datetime) -> datetime:
    """The latest time, up to `moment`, when the local clock showed `at` or jumped over it."""
    today = moment.astimezone().date()
    times = (datetime.combine(today - timedelta(days=back), at).timestamp() for back in range(3))
    return datetime.fromtimestamp(next(t for t in times if t <= moment.timestamp()), UTC)


class Schedule:
    def __init__(self, store: Store, at: time, workers: int = 1) -> None:
        self._store, self._at, self._workers = store, at, workers
        self._made_at, self._tried_at = now(), LONG_AGO
        self._stop = threading.Event()

    def run_if_due(self) -> None:
        """Each due time is tried once, so a failure waits for the next night."""
        due = last_due(self._at, now())
        if self._tried_at >= due:
            return
        seen_to = filter(None, map(_seen_to_at, self._store.accounts()))
        is_due = min(seen_to, default=self._made_at) < due
        self._tried_at = due
        if is_due:
            with suppress(BusyError):  # another process is seeing to it
                for outcome in job.run(self._store, workers=self._workers, progress=self._on):
                    if outcome.error:
                        log.error("The night of %r failed: %s", outcome.account.name, outcome.error)

    def keep(self) -> None:
        with suppress(_Stopping):
            while not self._stop.is_set():
                try:
                    self.run_if_due()
                except Exception as fault:
                    log.error("The nightly job could not start: %s", job.reason_for(fault))
                self._stop.wait(POLL_SECONDS)

    def stop(self) -> None:
        self._stop.set()

    def _on(self, stage: str, done: int, total: int | None) -> None:
        if self._stop.is_set():
            raise _Stopping


def _seen_to_at(account: Account) -> datetime | None:
    """A night that was cut off is tried again, but only once: it may be what kills the server."""
    with account.read() as tx:
        latest = runs.recent(tx, status.KIND, 2)
    if not latest:
        return None
    first_cut_off = not latest[0].finished_at and all(run.finished_at for run in latest[1:])
    return LONG_AGO if first_cut_off else latest[0].started_at


@contextmanager
def running(store: Store, workers: int = 1) -> Iterator[None]:
    """Keep the operator's schedule, if there is one, in a thread."""
    if store.config.nightly_at is None:
        yield
        return
    schedule = Schedule(store, store.config.nightly_at, workers)
    # A daemon, as it may be waiting for another process's lock when this one ends.
    thread = threading.Thread(target=schedule.keep, name="nightly", daemon=True)
    thread.start()
    try:
        yield
    finally:
        schedule.stop()
        thread.join(STOP_SECONDS)
