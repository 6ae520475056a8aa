"""Retrains and refreshes in the background: one thread for each account that has work."""

import logging
import threading
import time
from collections import Counter
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any

from flask import Blueprint, Flask, current_app, g, redirect, url_for
from flask.typing import ResponseReturnValue

from spamfilter.app.accounts import Account
from spamfilter.app.model import reclassify
from spamfilter.app.model.reclassify import reclassify_account
from spamfilter.app.model.retrain import retrain_account
from spamfilter.app.progress import Progress
from spamfilter.errors import SpamFilterError, for_log
from spamfilter.web.context import wants_json

blueprint = Blueprint("jobs", __name__)
log = logging.getLogger(__name__)

# A refresh waits for a pause in the labelling, but not for ever.
QUIET_SECONDS, MAX_WAIT_SECONDS = 0.5, 5.0
# After a refresh, the next waits this many times as long as it took.
REST_FACTOR = 3


@dataclass(frozen=True)
class JobStatus:
    state: str = "idle"  # "waiting" or "running" while there is work
    kind: str | None = None  # "retrain" or "refresh", while there is work
    stage: str | None = None
    done: int = 0
    total: int | None = None
    finished: int = 0  # jobs so far; when it rises, stored verdicts may have changed
    changed: int = 0  # verdicts, by the last job
    error: str | None = None  # of the last job
    last_retrain: dict[str, Any] | None = None  # what the last one that was asked for changed

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


@dataclass
class _Queue:
    status: JobStatus = field(default_factory=JobStatus)
    thread: threading.Thread | None = None
    wanted: str | None = None
    first_asked: float = 0
    last_asked: float = 0
    rested_at: float = 0
    patience: float = 1

    def due_at(self) -> float:
        if self.wanted == "retrain":
            return 0
        quiet_at = min(
            self.last_asked + self.patience * QUIET_SECONDS,
            self.first_asked + self.patience * MAX_WAIT_SECONDS,
        )
        return max(quiet_at, self.rested_at)


class _ClosingError(Exception):
    """Ends a job between two transactions. The live model stays as it was."""


class Jobs:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._queues: dict[int, _Queue] = {}
        self._hurried = 0
        self._closed = False

    def retrain(self, account: Account) -> None:
        """Retrain, then reclassify, as soon as the store's job lock is free."""
        self._ask(account, "retrain")

    def refresh(self, account: Account, patience: float = 1) -> None:
        """Soon, retrain if that is due and reclassify. Many calls make one run.

        `patience` stretches the wait. Of the calls that share a run, the least patient counts.
        """
        self._ask(account, "refresh", patience)

    def status(self, account: Account) -> JobStatus:
        with self._changed:
            queue = self._queues.get(account.id) or _Queue()
            if queue.wanted and queue.status.state == "idle":
                return replace(queue.status, state="waiting", kind=queue.wanted)
            return queue.status

    def join(self, timeout: float | None = None) -> None:
        """Do what is waiting without its delay, and return when all is done."""
        with self._changed:
            self._hurried += 1
            self._changed.notify_all()
            queues = self._queues.values()
            self._changed.wait_for(lambda: not any(queue.thread for queue in queues), timeout)
            self._hurried -= 1

    def close(self, timeout: float = 10) -> None:
        """Drop what is waiting, and stop what is running at its next report of progress."""
        self._closed = True
        self.join(timeout)

    def _ask(self, account: Account, kind: str, patience: float = 1) -> None:
        with self._changed:
            queue = self._queues.setdefault(account.id, _Queue())
            queue.last_asked = time.monotonic()
            if queue.wanted is None:
                queue.first_asked, queue.patience = queue.last_asked, patience
            queue.patience = min(queue.patience, patience)
            if queue.wanted != "retrain":  # which does all that a refresh does
                queue.wanted = kind
            if queue.thread is None:
                # A daemon, as it may be waiting for another process's lock when this one ends.
                queue.thread = threading.Thread(
                    target=self._serve, args=(account, queue), name="job", daemon=True
                )
                queue.thread.start()
            self._changed.notify_all()

    def _serve(self, account: Account, queue: _Queue) -> None:
        while kind := self._next(queue):
            started = time.thread_time()
            outcome = _run(account, kind, partial(self._report, queue))
            rest = REST_FACTOR * (time.thread_time() - started) if kind == "refresh" else 0
            with self._changed:
                before = queue.status
                idle = JobStatus(finished=before.finished + 1, last_retrain=before.last_retrain)
                queue.status, queue.rested_at = replace(idle, **outcome), time.monotonic() + rest

    def _next(self, queue: _Queue) -> str | None:
        """Wait until the wanted job is due. With none wanted, the thread's work is over."""
        with self._changed:
            while queue.wanted and not (self._hurried or self._closed):
                if (delay := queue.due_at() - time.monotonic()) <= 0:
                    break
                self._changed.wait(delay)
            kind, queue.wanted = None if self._closed else queue.wanted, None
            if kind:
                queue.status = replace(queue.status, state="running", kind=kind, error=None)
            else:
                queue.thread = None
                self._changed.notify_all()
            return kind

    def _report(self, queue: _Queue, stage: str, done: int, total: int | None) -> None:
        if self._closed:
            raise _ClosingError
        with self._changed:
            queue.status = replace(queue.status, stage=stage, done=done, total=total)


def _run(account: Account, kind: str, progress: Progress) -> dict[str, Any]:
    """Returns the fields of Status that the job settles."""
    try:
        if kind == "refresh":
            return {"changed": reclassify.refresh(account, progress=progress).changed}
        retrained = retrain_account(account, progress=progress)
        done = reclassify_account(account, progress=progress)
    except _ClosingError:
        return {}
    except SpamFilterError as error:
        return {"error": str(error)}
    except Exception as fault:
        log.error("The %s of account %r failed. %s", kind, account.name, for_log(fault))
        return {"error": f"The {kind} failed. Try again; the server's log has the details."}
    moves = Counter((change.old_verdict, change.new_verdict) for change in done.changes)
    report = asdict(retrained) | {
        "rescored": done.rescored,
        "changed": done.changed,
        "moves": [{"from": old, "to": new, "messages": n} for (old, new), n in moves.most_common()],
    }
    return {"changed": done.changed, "last_retrain": report}


def of(app: Flask) -> Jobs:
    jobs: Jobs = app.extensions["jobs"]
    return jobs


def refresh(account: Account, patience: float = 1) -> None:
    """For views, after labels, uploads and changed settings. It returns at once."""
    of(current_app).refresh(account, patience)


@blueprint.get("/jobs")
def status() -> dict[str, Any]:
    return of(current_app).status(g.account).as_json()


@blueprint.post("/retrain")
def retrain() -> ResponseReturnValue:
    of(current_app).retrain(g.account)
    return (status(), 202) if wants_json() else redirect(url_for("model.page"), 303)
