"""What troubleshooting would look at first. Every check only reads, and asks no server."""

import shutil
from typing import Literal, NamedTuple

from spamfilter.app import staleness
from spamfilter.app.accounts.accounts import DEFAULT_ACCOUNT, Account, Store
from spamfilter.app.learning.stats import account_stats, labels_to_ask_for
from spamfilter.app.scoring.servers import trusted_servers
from spamfilter.app.scoring.verdicts import MIN_LABELS
from spamfilter.app.upkeep import nights
from spamfilter.formatting import counted
from spamfilter.mail.authentication import verification
from spamfilter.store import addresses, repairs
from spamfilter.store.imap import mailboxes
from spamfilter.store.senders import claims
from spamfilter.terms import Verification

MIN_FREE_BYTES = 100 << 20
COPIES_OF_THE_STORE = 2  # a backup, and the copy that rewriting the file after a delete makes


class Finding(NamedTuple):
    """One check's result. A warning holds the filter back; a problem is something that failed."""

    check: str
    level: Literal["ok", "warning", "problem"]
    text: str
    remedy: str | None = None


def accounts_in_use(store: Store) -> list[Account]:
    """Return all accounts but an unused `default` beside others, which any command may make."""
    accounts = store.accounts()
    in_use = [each for each in accounts if each.name != DEFAULT_ACCOUNT or _is_in_use(each)]
    return in_use or accounts or [store.account()]


def _is_in_use(account: Account) -> bool:
    with account.read() as tx:
        if mailboxes.listed(tx) or account.name in addresses.by_account(tx.connection):
            return True
    return account_stats(account).messages > 0


def check_labels(account: Account) -> Finding:
    """Check that there are labels enough, and that none is left out as doubtful."""
    stats = account_stats(account)
    text = f"{stats.spam:,} spam and {counted(stats.ham, 'good message')} are labelled."
    if labels_to_ask_for(account):
        text += f" The filter decides nothing until it has {MIN_LABELS} of each."
        remedy = "Label mail in the inbox, or run `spamfilter train --spam PATH --ham PATH`."
        return Finding("labels", "warning", text, remedy)
    if stats.left_out:
        text += f" The filter leaves out {counted(stats.left_out, 'doubtful label')}."
        return Finding("labels", "warning", text, "Go through Labels to review in the inbox.")
    return Finding("labels", "ok", text)


def check_verdicts(account: Account) -> Finding:
    """Check that the model and the stored verdicts follow the latest labels and settings."""
    if account_stats(account).retrain_due:
        text = "Verdicts are stale: a retrain is due, after new labels, settings or an upgrade."
        return Finding("verdicts", "warning", text, "Run `spamfilter retrain`.")
    with account.read() as tx:
        marks, is_reconfigured = staleness.marks(tx), staleness.is_reconfigured(tx)
    if marks.everything or marks.near or is_reconfigured:
        text = "Verdicts are stale: stored mail has not been scored since the last change."
        return Finding("verdicts", "warning", text, "Run `spamfilter reclassify`.")
    if marks.lagging:
        text = "The verdicts near a cut-off are up to date. The others follow at night."
        return Finding("verdicts", "ok", text)
    return Finding("verdicts", "ok", "The stored verdicts are up to date.")


def check_nightly(store: Store, account: Account) -> Finding:
    """Check that the last nightly run took place, finished and did no harm."""
    alert = nights.alert(account, scheduled=store.config.nightly_at is not None)
    last = next(iter(nights.recent(account, 1)), None)
    text = "No nightly run has been made yet."
    if last:
        text = f"The last nightly run began on {last.started_at:%Y-%m-%d at %H:%M} UTC."
    if alert is None:
        return Finding("nightly", "ok", text)
    if alert.kind == "worse":
        remedy = "Run `spamfilter report`, and undo any wrong labels on the Nightly page."
        return Finding("nightly", "warning", f"{text} It scored clearly worse.", remedy)
    if last and last.error:
        remedy = "Put that right, then run `spamfilter nightly`."
        return Finding("nightly", "problem", f"{text} It failed: {last.error}", remedy)
    remedy = "Leave `spamfilter serve` running, or have cron run `spamfilter nightly`."
    return Finding("nightly", "problem", f"{text} A night was missed.", remedy)


def check_senders(account: Account) -> Finding:
    """Check that some server is trusted to verify senders, and that it has verified any."""
    servers = trusted_servers(account)
    remedy = (
        "Set trusted_authserv in config.toml to the name that begins the topmost "
        "Authentication-Results header of your mail."
    )
    if not servers.names:
        text = "No server is trusted to verify senders, so a forged address cannot be noticed."
        return Finding("senders", "warning", text, remedy)
    with account.read() as tx:
        verified = sum(
            row.messages
            for row in claims.result_counts(tx)
            if verification(row.results, servers.names) == Verification.VERIFIED
        )
    text = f"{', '.join(servers.names)} verified the sender of {counted(verified, 'message')}."
    if not verified and account_stats(account).messages:
        return Finding("senders", "warning", text, remedy)
    return Finding("senders", "ok", text)


def check_disk(store: Store) -> Finding:
    """Check the free space beside the SQLite file, or else in the data folder."""
    file = store.database.file
    folder = file.parent if file else store.config.make_home()
    files = [file, file.with_name(f"{file.name}-wal")] if file else []
    free = shutil.disk_usage(folder).free
    size = sum(each.stat().st_size for each in files if each.exists())
    text = f"{free >> 20:,} MB are free in {folder}."
    text += f" The store takes {size / 2**20:,.1f} MB." if file else " PostgreSQL's is not checked."
    needed = MIN_FREE_BYTES + COPIES_OF_THE_STORE * size
    if free >= needed and file and (kept := repairs.kept_files(file)):
        text += f" A repair kept {', '.join(map(str, kept))}, with mail that no delete reaches."
        return Finding("disk", "warning", text, "Remove that once you have all that you need.")
    if free >= needed:
        return Finding("disk", "ok", text)
    remedy = f"Free space until there are {needed >> 20:,} MB, for new mail and a backup."
    return Finding("disk", "problem" if free < MIN_FREE_BYTES else "warning", text, remedy)
