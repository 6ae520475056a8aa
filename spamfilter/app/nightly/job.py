"""The nightly job: retrain and reclassify every account, and record the night for its report."""

import logging
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import timedelta

from spamfilter.app.accounts import Account, Store
from spamfilter.app.messages.delete import delete_messages
from spamfilter.app.model import reclassify, retrain
from spamfilter.app.model.reclassify import BatchRunner, in_this_process
from spamfilter.app.nightly import report, status, token_shifts
from spamfilter.app.nightly.status import Figures
from spamfilter.app.progress import Progress, silent
from spamfilter.errors import SpamFilterError, for_log
from spamfilter.store import messages, runs, timeline
from spamfilter.store.locks import lock
from spamfilter.store.nightly import verdict_changes
from spamfilter.terms import now

log = logging.getLogger(__name__)


@dataclass
class NightOutcome:
    account: Account
    figures: Figures
    error: str | None = None


def run(
    store: Store,
    accounts: Sequence[Account] | None = None,
    *,
    workers: int = 1,
    progress: Progress = silent,
    scoring: BatchRunner = in_this_process,
) -> list[NightOutcome]:
    """For these accounts, else for all. One account's failure does not stop the others."""
    with lock(store.database, "nightly", wait=False), status.under_way(store.database):
        chosen = store.accounts() if accounts is None else accounts
        return [_night(account, workers, progress, scoring) for account in chosen]


def _night(
    account: Account, workers: int, progress: Progress, scoring: BatchRunner
) -> NightOutcome:
    outcome, clock = NightOutcome(account, Figures()), time.monotonic()
    try:
        with account.write() as tx:
            run_id = runs.begin(tx, status.KIND)
            runs.keep_newest(tx, status.KIND, status.KEPT)
            verdict_changes.drop_without_run(tx)
        try:
            with account.job():
                _retrain(account, outcome.figures, workers, progress)
                _reclassify(account, run_id, outcome.figures, progress, scoring)
            outcome.figures.erased = _erase_expired(account)
        except Exception as fault:
            outcome.error = reason_for(fault)
        outcome.figures.seconds = time.monotonic() - clock
        with account.write() as tx:
            runs.finish(tx, run_id, asdict(outcome.figures), outcome.error)
    except Exception as fault:  # the night cannot even be recorded
        outcome.error = outcome.error or reason_for(fault)
    return outcome


def reason_for(fault: Exception) -> str:
    if isinstance(fault, SpamFilterError):
        return str(fault)
    log.error("The nightly job failed. %s", for_log(fault))
    kind = type(fault).__name__
    return f"Something unforeseen went wrong ({kind}); the log says where. Run `spamfilter check`."


def _retrain(account: Account, figures: Figures, workers: int, progress: Progress) -> None:
    done = retrain.rebuild(account, workers, progress)
    figures.labelled, figures.mistakes = done.spam + done.ham, done.mistakes
    with account.read() as tx:
        earlier, last_action = status.compared_with(tx, figures), timeline.latest(tx, None, 1)
    if earlier and last_action and status.clearly_worse(figures, earlier):
        figures.worse_than = asdict(earlier) | {"last_action": last_action[0].id}


def _reclassify(
    account: Account, run_id: int, figures: Figures, progress: Progress, scoring: BatchRunner
) -> None:
    figures.rescored = reclassify.rescore_all(account, progress, scoring).rescored
    with account.write() as tx:
        figures.changed = verdict_changes.take(tx, run_id)
    with account.read() as tx:
        rescues, figures.to_rescue = verdict_changes.to_rescue(tx, report.MAX_TO_RESCUE)
        others, _ = verdict_changes.others(tx, run_id, report.MAX_CHANGES)
    token_shifts.explain(account, run_id, rescues + others)


def _erase_expired(account: Account) -> int:
    if not (days := account.settings().retention_days):
        return 0
    with account.read() as tx:
        expired = messages.unlabelled_before(tx, now() - timedelta(days=days))
        last_night = runs.recent(tx, status.KIND, 2)[1:]
    # A night that ended badly may have erased its mail, but not yet the traces of it.
    if expired or any(run.error or not run.finished_at for run in last_night):
        return delete_messages(account, expired, keep_labelled=True)
    return 0
