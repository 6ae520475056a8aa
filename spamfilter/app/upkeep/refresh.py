"""What follows a change of labels or settings, whichever door it came through.

A change only marks its work in the store, in its own transaction, and so stays quick. `refresh`
does that work: at the end of a command, or in a running server's background.
"""

from typing import NamedTuple

from spamfilter.app.accounts.accounts import Account
from spamfilter.app.learning import retrain
from spamfilter.app.learning.retrain import Retrained
from spamfilter.app.messages.delete import delete_unused_tokens
from spamfilter.app.progress import Progress, silent
from spamfilter.app.upkeep.reclassify import Reclassified, reclassify_as_marked
from spamfilter.store import maintenance


class Refreshed(NamedTuple):
    """What a refresh did."""

    retrained: Retrained | None
    reclassified: Reclassified
    warning: str | None  # why traces of deleted mail are still in the store's files


def refresh(
    account: Account, *, force_retrain: bool = False, workers: int = 1, progress: Progress = silent
) -> Refreshed:
    """Retrain if that is due, reclassify if verdicts are stale, and scrub after a delete."""
    with account.job():  # whoever held the lock may have done it all, so it is asked afterwards
        must_retrain = force_retrain or retrain.is_due(account)
        retrained = retrain.rebuild(account, workers, progress) if must_retrain else None
        reclassified = reclassify_as_marked(account, progress)
        warning = None
        if delete_unused_tokens(account):
            warning = maintenance.scrub_if_due(account.database, at_night=False)
    return Refreshed(retrained, reclassified, warning)
