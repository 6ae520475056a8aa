"""The nightly job: retrain and reclassify every account, and record the night for its report."""

import logging
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta

from spamfilter.app.accounts import Account, Store
from spamfilter.app.messages.delete import delete_messages, delete_unused_tokens
from spamfilter.app.model import retrain
from spamfilter.app.model.reclassify import BatchRunner, in_this_process, reclassify_all
from spamfilter.app.nightly import report, status, token_shifts
from spamfilter.app.nightly.status import Figures
from spamfilter.app.progress import Progress, silent
from spamfilter.app.site import model as site_model
from spamfilter.errors import SpamFilterError, for_log
from spamfilter.store import history, maintenance, messages, runs
from spamfilter.store.locks import lock
from spamfilter.store.nightly import verdict_changes
from spamfilter.terms import now

log = logging.getLogger(__name__)


@dataclass
class NightOutcome:
    """How one account's night went."""

    account: Account
    figures: Figures
    error: str | None = None


def run(
    store: Store,
    accounts: Sequence[Account] | None = None,
    *,
    workers: int = 1,
    progress: Progress = silent,
    runner: BatchRunner = in_this_process,
) -> list[NightOutcome]:
    """Run the job now, for these accounts or for all. A second such call raises BusyError.

    If a server is running the job, this waits for it, and takes its outcomes as its own.
    """
    asked_at = now()
    with lock(store.database, "nightly", wait=False), status.under_way(store.database):
        wanted = store.accounts() if accounts is None else accounts
        return run_under_way(store, wanted, asked_at, workers, progress, runner)


def run_under_way(
    store: Store,
    accounts: Sequence[Account],
    asked_at: datetime,
    workers: int,
    progress: Progress,
    runner: BatchRunner = in_this_process,
) -> list[NightOutcome]:
    """Build the site model, give each account a night, and then scrub the store.

    An account whose night has ended since `asked_at` is not given another.
    The caller holds `status.under_way`. One account's failure does not stop the others.
    """
    site_error = None
    try:
        due = {account.id for account in accounts if not _ended_since(account, asked_at)}
        if due:
            site_model.rebuild(store, due, progress)
    except Exception as fault:
        site_error = f"The site model was not rebuilt. {_reason_for(fault)}"
    outcomes = [
        _night(account, asked_at, site_error, workers, progress, runner) for account in accounts
    ]
    if warning := maintenance.scrub_if_due(store.database, at_night=True):
        log.warning("%s", warning)
    return outcomes


def _ended_since(account: Account, moment: datetime) -> NightOutcome | None:
    """Return the outcome of the account's last night, if that ended since the moment."""
    with account.read() as tx:
        for last in runs.recent(tx, status.KIND, 1):
            if last.finished_at and last.finished_at >= moment:
                return NightOutcome(account, Figures(**last.figures), last.error)
    return None


def _night(
    account: Account,
    asked_at: datetime,
    site_error: str | None,
    workers: int,
    progress: Progress,
    runner: BatchRunner,
) -> NightOutcome:
    figures, clock = Figures(), time.monotonic()
    outcome = NightOutcome(account, figures, site_error)
    try:
        if ended := _ended_since(account, asked_at):
            return ended
        with account.write() as tx:
            run_id = runs.begin(tx, status.KIND)
            runs.keep_newest(tx, status.KIND, status.KEPT)
            verdict_changes.delete_without_run(tx)
        try:
            with account.job():
                _retrain(account, figures, workers, progress)
                _reclassify(account, run_id, figures, progress, runner)
                figures.erased = _delete_expired(account)
                delete_unused_tokens(account)
        except Exception as fault:
            outcome.error = _reason_for(fault)
        figures.seconds = time.monotonic() - clock
        with account.write() as tx:
            runs.finish(tx, run_id, asdict(figures), outcome.error)
    except Exception as fault:  # the night cannot even be recorded
        outcome.error = outcome.error or _reason_for(fault)
    return outcome


def _reason_for(fault: Exception) -> str:
    """Return a sentence for the report. An unforeseen fault is also logged."""
    if isinstance(fault, SpamFilterError):
        return str(fault)
    log.error("The nightly job failed. %s", for_log(fault))
    kind = type(fault).__name__
    return f"Something unforeseen went wrong ({kind}); the log says where. Run `spamfilter check`."


def _retrain(account: Account, figures: Figures, workers: int, progress: Progress) -> None:
    done = retrain.rebuild(account, workers, progress)
    figures.labelled, figures.mistakes = done.spam + done.ham, done.mistakes
    figures.left_out = done.left_out
    with account.read() as tx:
        baseline, last_action = status.baseline_for(tx, figures), history.latest(tx, None, 1)
    if baseline and last_action and status.clearly_worse(figures, baseline):
        figures.worse_than = asdict(baseline) | {"last_action": last_action[0].id}


def _reclassify(
    account: Account, run_id: int, figures: Figures, progress: Progress, runner: BatchRunner
) -> None:
    figures.rescored = reclassify_all(account, progress, runner).rescored
    with account.write() as tx:
        figures.changed = verdict_changes.take(tx, run_id)
    with account.retraining():  # so that none of these messages is deleted meanwhile
        with account.read() as tx:
            rescues, figures.to_rescue = verdict_changes.to_rescue(tx, report.MAX_TO_RESCUE)
            others, _ = verdict_changes.others(tx, run_id, report.MAX_CHANGES)
        token_shifts.record(account, run_id, rescues + others)


def _delete_expired(account: Account) -> int:
    if not (days := account.settings().retention_days):
        return 0
    with account.read() as tx:
        expired = messages.unlabelled_before(tx, now() - timedelta(days=days))
    return delete_messages(account, expired, keep_labelled=True)
