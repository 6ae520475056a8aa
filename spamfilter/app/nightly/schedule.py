"""Run the nightly job at a local time, and once after a missed night."""

import logging
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta

from spamfilter.app.accounts.accounts import Account, Store
from spamfilter.app.nightly import job
from spamfilter.app.progress import Progress, silent
from spamfilter.app.upkeep import nights
from spamfilter.app.worker import Worker
from spamfilter.errors import BusyError
from spamfilter.store import runs
from spamfilter.terms import now

log = logging.getLogger(__name__)

POLL_SECONDS = 20.0  # one long sleep would not count the hours that a laptop is shut
LONG_AGO = datetime.min.replace(tzinfo=UTC)


def last_due(at: time, moment: datetime) -> datetime:
    """Return the latest time, up to `moment`, when the local clock showed or jumped over `at`."""
    today = moment.astimezone().date()
    times = (datetime.combine(today - timedelta(days=back), at).timestamp() for back in range(3))
    return datetime.fromtimestamp(next(t for t in times if t <= moment.timestamp()), UTC)


class Schedule:
    """One server's watch for the time of the nightly job."""

    def __init__(self, store: Store, at: time, workers: int = 1) -> None:
        self._store, self._at, self._workers = store, at, workers
        self._made_at, self._tried_at = now(), LONG_AGO

    def step(self, worker: Worker) -> float:
        """Run the job if it is due, as a worker's step."""
        self.run_if_due(worker.raise_if_stopped)
        return POLL_SECONDS

    def run_if_due(self, progress: Progress = silent) -> None:
        """Run the job unless some process has since it was last due. A failure waits a night."""
        due = last_due(self._at, now())
        if self._tried_at >= due:
            return
        # While another process runs the job, the next poll asks again.
        with suppress(BusyError), nights.under_way(self._store.database, wait=False):
            accounts = self._store.accounts()
            last_runs = filter(None, map(_last_run_at, accounts))
            is_due, self._tried_at = min(last_runs, default=self._made_at) < due, due
            if not is_due:
                return
            for outcome in job.run_under_way(self._store, accounts, now(), self._workers, progress):
                if outcome.error:
                    log.error("The night of %r failed: %s", outcome.account.name, outcome.error)


def _last_run_at(account: Account) -> datetime | None:
    """Return when its last night began.

    One that was cut off does not count, unless it is the second: it may be what kills the server.
    """
    with account.read() as tx:
        latest = runs.recent(tx, nights.KIND, 2)
    if not latest:
        return None
    first_cut_off = not latest[0].finished_at and all(run.finished_at for run in latest[1:])
    return LONG_AGO if first_cut_off else latest[0].started_at
