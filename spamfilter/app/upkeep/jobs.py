"""Retrains and refreshes in the background: one thread for each account that has work."""

import logging
import threading
import time
from collections import Counter
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any

from spamfilter.app import staleness
from spamfilter.app.accounts.accounts import Account
from spamfilter.app.learning import retrain
from spamfilter.app.learning.track_record import last_retrain
from spamfilter.app.progress import Progress
from spamfilter.app.upkeep.reclassify import QUICKLY_RECLASSIFIED
from spamfilter.app.upkeep.refresh import refresh
from spamfilter.app.worker import STOP_SECONDS, Worker
from spamfilter.errors import SpamFilterError, for_log
from spamfilter.store import messages

log = logging.getLogger(__name__)

# A refresh waits for a pause in the labelling, but for no longer than MAX_PAUSES such pauses.
PAUSE_SECONDS, MAX_PAUSES = 0.5, 10
# After a refresh, the next waits this many times as long as it took.
REST_FACTOR = 3
MAX_CHANGES_NAMED = 100
MAX_JOBS_AT_ONCE = 4  # each holds a whole model in memory


@dataclass(frozen=True)
class JobStatus:
    """How an account's background work stands, as the API gives it."""

    state: str = "idle"  # "waiting" or "running" while there is work
    kind: str | None = None  # "retrain" or "refresh", while there is work
    stage: str | None = None
    done: int = 0
    total: int | None = None
    finished: int = 0  # jobs so far; when it rises, stored verdicts may have changed
    changed: int = 0  # verdicts, by the last job
    error: str | None = None  # of the last job
    last_retrain: dict[str, Any] | None = None  # what the last one that was asked for changed


@dataclass
class _Queue:
    status: JobStatus = field(default_factory=JobStatus)
    worker: Worker | None = None
    next_kind: str | None = None
    first_asked: float = 0
    last_asked: float = 0
    pause: float = 0
    rested_at: float = 0

    def due_at(self) -> float:
        paused_at = min(self.last_asked + self.pause, self.first_asked + MAX_PAUSES * self.pause)
        return 0 if self.next_kind == "retrain" else max(paused_at, self.rested_at)


def pause_for(account: Account) -> float:
    """Return how many seconds without a label a refresh of this account should wait for."""
    if retrain.is_due(account):
        return PAUSE_SECONDS
    with account.read() as tx:
        # Reclassifying holds up labels, so with much mail it waits for a longer pause.
        to_rescore = messages.count(tx) if staleness.marks(tx).everything else 0
    return PAUSE_SECONDS * max(to_rescore / QUICKLY_RECLASSIFIED, 1)


class Jobs:
    """One process's background work. It has no thread while no account has work."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._turns = threading.Semaphore(MAX_JOBS_AT_ONCE)
        self._queues: dict[int, _Queue] = {}
        self._closed = False

    def retrain(self, account: Account) -> None:
        """Retrain, then reclassify, as soon as the account's job lock is free."""
        self._ask(account, "retrain", 0)

    def refresh(self, account: Account, pause: float | None = None) -> None:
        """Refresh after a pause in the calls. Many make one run; the shortest pause counts."""
        self._ask(account, "refresh", pause_for(account) if pause is None else pause)

    def follow_up(self, account: Account) -> None:
        """Refresh, if a change has left the account any work."""
        if account.needs_refresh():
            self.refresh(account)

    def status(self, account: Account) -> JobStatus:
        """Return how the account's work stands."""
        with self._lock:
            queue = self._queues.get(account.id) or _Queue()
            if queue.next_kind and queue.status.state == "idle":
                return replace(queue.status, state="waiting", kind=queue.next_kind)
            return queue.status

    def wait(self, account: Account, timeout: float) -> None:
        """Return when the account has no work left, or after that many seconds."""
        with self._lock:
            worker = self._queues.get(account.id, _Queue()).worker
        if worker:
            worker.join(timeout)

    def close(self, timeout: float = STOP_SECONDS) -> None:
        """Leave what is waiting, and stop what is running at its next report of progress."""
        self._closed = True
        with self._lock:
            workers = [queue.worker for queue in self._queues.values() if queue.worker]
        for worker in workers:
            worker.stop()
        for worker in workers:
            worker.join(timeout)

    def _ask(self, account: Account, kind: str, pause: float) -> None:
        with self._lock:
            queue = self._queues.setdefault(account.id, _Queue())
            queue.last_asked = time.monotonic()
            if queue.next_kind is None:
                queue.first_asked, queue.pause = queue.last_asked, pause
            queue.pause = min(queue.pause, pause)
            if queue.next_kind != "retrain":  # which does all that a refresh does
                queue.next_kind = kind
            if queue.worker:
                queue.worker.wake()
            elif not self._closed:
                queue.worker = Worker("job", partial(self._step, account, queue)).start()

    def _step(self, account: Account, queue: _Queue, worker: Worker) -> float | None:
        with self._lock:
            if not (kind := queue.next_kind):
                queue.worker = None
                return None
            if (delay := queue.due_at() - time.monotonic()) > 0:
                return delay
            queue.next_kind = None
            queue.status = replace(queue.status, state="running", kind=kind, error=None)

        def report(stage: str, done: int, total: int | None) -> None:
            worker.raise_if_stopped()
            queue.status = replace(queue.status, stage=stage, done=done, total=total)

        started = time.thread_time()
        with self._turns:
            outcome = _run(account, kind, report)
        rest = REST_FACTOR * (time.thread_time() - started) if kind == "refresh" else 0
        queue.rested_at = time.monotonic() + rest
        idle = JobStatus(finished=queue.status.finished + 1, last_retrain=queue.status.last_retrain)
        queue.status = replace(idle, **outcome)
        return 0


def _run(account: Account, kind: str, progress: Progress) -> dict[str, Any]:
    """Do the job, and return the fields of JobStatus that it settles."""
    try:
        retrained, done, warning = refresh(
            account, force_retrain=kind == "retrain", progress=progress
        )
    except Exception as fault:
        log.error("The %s of account %r failed. %s", kind, account.name, for_log(fault))
        unforeseen = f"The {kind} failed. Try again; the server's log has the details."
        return {"error": str(fault) if isinstance(fault, SpamFilterError) else unforeseen}
    if warning:
        log.warning("%s", warning)
    if not (retrained and kind == "retrain"):
        return {"changed": done.changed}
    moves = Counter((change.old_verdict, change.verdict) for change in done.changes)
    last = last_retrain(account)
    report = asdict(retrained) | {
        "finished_at": last and last.finished_at and last.finished_at.isoformat(),
        "changed_ids": [change.id for change in done.changes[:MAX_CHANGES_NAMED]],
        "rescored": done.rescored,
        "changed": done.changed,
        "moves": [{"from": old, "to": new, "messages": n} for (old, new), n in moves.most_common()],
    }
    return {"changed": done.changed, "last_retrain": report}
