"""Deleting mail, so that nothing of it stays in the store."""

from collections.abc import Iterable

import numpy as np

from spamfilter.app.accounts import Account
from spamfilter.app.messages.labels import Action, SourcedLabel, apply_labels
from spamfilter.app.model import retrain
from spamfilter.app.model.update import MAX_SINGLE_CHANGES
from spamfilter.app.parallel import batched
from spamfilter.store import history, messages, search, upkeep
from spamfilter.store.database import Transaction
from spamfilter.store.model import vectors, vocabulary


def delete_messages(
    account: Account, message_ids: Iterable[int], *, keep_labelled: bool = False
) -> int:
    """Unlearn and erase. Returns how many messages there were. Takes time with the store's size."""
    ids = list(dict.fromkeys(message_ids))
    action, deleted = Action("delete", bulk=len(ids) > MAX_SINGLE_CHANGES), 0
    with account.job():  # a retrain must not lose the vectors that it is reading
        for page in batched(ids):
            with account.write() as tx:
                states = messages.states(tx, page)
                mine = [key for key, state in states.items() if not (keep_labelled and state.label)]
                apply_labels(tx, action, dict.fromkeys(mine, SourcedLabel(None, None)))
                search.remove(tx, mine)
                messages.remove(tx, mine)
            deleted += len(mine)
        if action.bulk and action.changed:
            retrain.rebuild(account)
        with account.write() as tx:
            history.drop_empty_actions(tx)
            _drop_unused_tokens(tx)
        upkeep.scrub(account.database)
    return deleted


def _drop_unused_tokens(tx: Transaction) -> None:
    used = np.zeros(vocabulary.size(tx), bool)
    for ids in vectors.all_token_ids(tx):
        used[ids] = True
    vocabulary.remove(tx, np.flatnonzero(~used).tolist())
