"""The nightly job: verify, retrain and reclassify every account, back up, and record the night."""

import logging
import tempfile
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import asdict, dataclass
from datetime import datetime
from functools import partial
from pathlib import Path

from spamfilter.app.accounts.accounts import Account, Store
from spamfilter.app.backup import rotation
from spamfilter.app.damage.faults import Check
from spamfilter.app.delivery.records import delete_expired_records
from spamfilter.app.digest.sending import send_due_digests
from spamfilter.app.files import remove_leftovers
from spamfilter.app.learning import retrain, site_model
from spamfilter.app.messages.delete import delete_messages, delete_unused_tokens, expired_messages
from spamfilter.app.nightly import report, token_shifts
from spamfilter.app.parallel import in_processes
from spamfilter.app.progress import Progress, silent
from spamfilter.app.upkeep import nights
from spamfilter.app.upkeep.cluster import Cluster
from spamfilter.app.upkeep.nights import Figures
from spamfilter.app.upkeep.reclassify import reclassify_all
from spamfilter.app.upkeep.remote import RemoteAccount
from spamfilter.errors import DamageError, SpamFilterError, for_log
from spamfilter.store import history, maintenance, runs
from spamfilter.store.locks import lock
from spamfilter.store.nightly import verdict_changes
from spamfilter.terms import now

log = logging.getLogger(__name__)

MIN_ACCOUNTS_TO_SPREAD = 5  # fewer are each given all the workers in turn
NO_BACKUP = "No backup was made, as the store is damaged; `spamfilter check` says where."


@dataclass
class NightOutcome:
    """How one account's night went."""

    account: Account
    figures: Figures
    error: str | None = None
    run_id: int | None = None  # if this process began the night
    is_sound: bool = False  # it was verified, and no damage was found


def run(
    store: Store,
    accounts: Sequence[Account] | None = None,
    *,
    workers: int = 1,
    progress: Progress = silent,
    cluster: Cluster | None = None,
) -> list[NightOutcome]:
    """Run the job now, for these accounts or for all. A second such call raises BusyError.

    If a server is running the job, this waits for it, and takes its outcomes as its own.
    """
    asked_at = now()
    with lock(store.database, "nightly", wait=False), nights.under_way(store.database):
        wanted = store.accounts() if accounts is None else accounts
        return run_under_way(store, wanted, asked_at, workers, progress, cluster)


def run_under_way(
    store: Store,
    accounts: Sequence[Account],
    asked_at: datetime,
    workers: int,
    progress: Progress,
    cluster: Cluster | None = None,
) -> list[NightOutcome]:
    """Verify the database, build the site model, give each account a night, scrub, and back up.

    An account whose night has ended since `asked_at` is not given another.
    The caller holds `nights.under_way`. One account's failure does not stop the others.
    """
    _remove_leftovers(store)
    check = Check(quick=True, progress=progress)
    errors = check.database(store)  # of the whole store, so every account's night reports them
    is_damaged = bool(errors)
    try:
        due = {account.id for account in accounts if not _ended_since(account, asked_at)}
        if due:
            site_model.rebuild(store, due, progress)
    except Exception as fault:
        errors.append(f"The site model was not rebuilt. {_reason_for(fault)}")
    outcomes = _nights_on_workers(accounts, asked_at, workers, progress, cluster)
    for account in accounts[len(outcomes) :]:
        outcomes.append(_night(account, check, asked_at, workers))
    if warning := maintenance.scrub_if_due(store.database, at_night=True):
        log.warning("%s", warning)
    if folder := store.config.backup_folder:
        sound = [outcome.account for outcome in outcomes if outcome.is_sound]
        others = [account for account in store.accounts() if account not in sound]
        errors += [NO_BACKUP] if is_damaged else _back_up(store, folder, others, check)
    for outcome in outcomes if errors else ():
        _add_error(outcome, " ".join(errors))
    send_due_digests(store, accounts)
    return outcomes


def _remove_leftovers(store: Store) -> None:
    """Remove the copies of mail that a killed backup, repair, restore or upload left."""
    file, backups = store.database.file, store.config.backup_folder
    folders = store.config.home, file and file.resolve().parent, backups and backups.expanduser()
    for folder in {*filter(None, folders), Path(tempfile.gettempdir())}:
        remove_leftovers(folder)


def _ended_since(account: Account, moment: datetime) -> NightOutcome | None:
    """Return the outcome of the account's last night, if that ended since the moment."""
    with account.read() as tx:
        for last in runs.recent(tx, nights.KIND, 1):
            if last.finished_at and last.finished_at >= moment:
                return NightOutcome(account, Figures(**last.figures), last.error)
    return None


def _back_up(store: Store, folder: Path, unverified: Sequence[Account], check: Check) -> list[str]:
    """Make tonight's backup if these accounts are sound too. Return what went wrong."""
    try:
        if any(map(check.account, unverified)):
            return [NO_BACKUP]
        rotation.back_up(store, folder.expanduser(), store.config.backups_kept, check.progress)
    except Exception as fault:
        return [f"The backup failed. {_reason_for(fault)}"]
    return []


def _add_error(outcome: NightOutcome, error: str) -> None:
    """Add a failure of the whole store to an account's night."""
    outcome.error = f"{outcome.error} {error}" if outcome.error else error
    if outcome.run_id is not None:
        with suppress(SpamFilterError), outcome.account.write() as tx:
            runs.finish(tx, outcome.run_id, asdict(outcome.figures), outcome.error)


def _nights_on_workers(
    accounts: Sequence[Account],
    asked_at: datetime,
    workers: int,
    progress: Progress,
    cluster: Cluster | None,
) -> list[NightOutcome]:
    """Spread a site's accounts over the cluster, or else over processes.

    Return the outcomes of the first accounts: of all, unless they are too few or the workers fail.
    """
    outcomes: list[NightOutcome] = []

    def report_progress() -> None:
        progress("Going through the accounts", len(outcomes), len(accounts))

    work = partial(_night_in_worker, asked_at)
    if cluster:
        tasks = [cluster.submit(partial(work, silent), account) for account in accounts]
        results = (wait() for wait in tasks)
    elif workers > 1 and len(accounts) >= MIN_ACCOUNTS_TO_SPREAD:
        remotes = list(map(RemoteAccount.of, accounts))
        results = in_processes(work, remotes, workers, report_progress)
    else:
        return outcomes
    try:
        with closing(results):
            for account, night in zip(accounts, results, strict=True):
                outcomes.append(NightOutcome(account, *night))
                report_progress()
    except SpamFilterError as error:
        log.warning("The remaining accounts get their nights one after another. %s", error)
    return outcomes


def _night_in_worker(
    asked_at: datetime, progress: Progress, remote: RemoteAccount
) -> tuple[Figures, str | None, int | None, bool]:
    """Return the fields of the account's NightOutcome, but the first."""
    progress("Starting", 0, None)  # which raises if the job was stopped while this one waited
    with remote.opened() as account:
        night = _night(account, Check(quick=True, progress=progress), asked_at, 1)
    return night.figures, night.error, night.run_id, night.is_sound


def _night(account: Account, check: Check, asked_at: datetime, workers: int) -> NightOutcome:
    figures, clock, progress = Figures(), time.monotonic(), check.progress
    outcome = NightOutcome(account, figures)
    try:
        if ended := _ended_since(account, asked_at):
            return ended
        with account.write() as tx:
            run_id = outcome.run_id = runs.begin(tx, nights.KIND)
            runs.keep_newest(tx, nights.KIND, nights.KEPT)
            verdict_changes.delete_without_run(tx)
        try:
            if faults := check.account(account):  # a retrain would learn the damage, and hide it
                raise DamageError(" ".join(faults))
            outcome.is_sound = True
            with account.job():
                figures.erased = _delete_expired(account)  # first, as it may unlearn mail
                _retrain(account, figures, workers, progress)
                _reclassify(account, run_id, figures, progress)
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
        baseline, last_action = nights.baseline_for(tx, figures), history.latest(tx, None, 1)
    if baseline and last_action and nights.clearly_worse(figures, baseline):
        figures.worse_than = asdict(baseline) | {"last_action": last_action[0].id}


def _reclassify(account: Account, run_id: int, figures: Figures, progress: Progress) -> None:
    figures.rescored = reclassify_all(account, progress).rescored
    with account.write() as tx:
        figures.changed = verdict_changes.take(tx, run_id)
    with account.retraining():  # so that none of these messages is deleted meanwhile
        with account.read() as tx:
            rescues, figures.to_rescue = verdict_changes.to_rescue(tx, report.MAX_TO_RESCUE)
            others, _ = verdict_changes.others(tx, run_id, report.MAX_CHANGES)
        token_shifts.record(account, run_id, rescues + others)


def _delete_expired(account: Account) -> int:
    delete_expired_records(account)
    settings = account.settings()
    expired = expired_messages(account, settings)
    return delete_messages(account, expired, keep_labelled=not settings.retention_labelled)
