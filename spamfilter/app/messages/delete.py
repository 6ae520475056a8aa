"""Deleting mail, so that nothing of it stays in the store."""

from collections.abc import Iterable
from datetime import timedelta

import numpy as np

from spamfilter.app import staleness
from spamfilter.app.accounts.accounts import Account
from spamfilter.app.accounts.settings import Settings
from spamfilter.app.learning.labels import NO_LABEL, Action, apply_labels
from spamfilter.app.parallel import batched
from spamfilter.store import history, messages, pending
from spamfilter.store.database import Transaction
from spamfilter.store.deliveries import records
from spamfilter.store.model import vectors, vocabulary
from spamfilter.store.pending import Work
from spamfilter.store.senders import facts
from spamfilter.terms import ActionKind, now

TOKENS_A_COMMIT = 20_000


def delete_messages(
    account: Account, message_ids: Iterable[int], *, keep_labelled: bool = False
) -> int:
    """Unlearn and delete messages, and return how many. The next `refresh` removes their traces."""
    action, deleted = Action(ActionKind.DELETE), 0
    with account.retraining():
        for page in batched(list(dict.fromkeys(message_ids))):
            with account.write() as tx:
                states = messages.states(tx, page)
                ids = [key for key, state in states.items() if not (keep_labelled and state.label)]
                apply_labels(tx, action, dict.fromkeys(ids, NO_LABEL))
                erase(tx, ids)
                if facts.exist(tx):  # this mail may have shown that a domain normally verifies
                    staleness.mark_near(tx)
            deleted += len(ids)
    return deleted


def erase(tx: Transaction, message_ids: list[int]) -> None:
    """Delete messages that no model has learned, with their records and history."""
    records.delete_of_messages(tx, message_ids)
    messages.delete(tx, message_ids)
    history.delete_empty_actions(tx)
    pending.mark(tx, Work.DELETE_TOKENS)


def count_stored(account: Account, message_ids: Iterable[int], *, labelled: bool = False) -> int:
    """Return how many of these messages are stored, or how many of them are labelled."""
    with account.read() as tx:
        return len((messages.labelled if labelled else messages.states)(tx, message_ids))


def expired_messages(account: Account, settings: Settings) -> list[int]:
    """Return the ids of the messages that are past these settings' retention period."""
    if not settings.retention_days:
        return []
    start = now() - timedelta(days=settings.retention_days)
    with account.read() as tx:
        return messages.stored_before(tx, start, labelled_too=settings.retention_labelled)


def delete_unused_tokens(account: Account) -> bool:
    """After a delete, remove the tokens that no stored message holds. Return whether it did.

    The caller holds the account's job lock. All mail is read before the write lock is taken.
    """
    with account.read() as tx:
        if not (marked_at := pending.marks(tx).get(Work.DELETE_TOKENS)):
            return False
        last_read, (keys, ids) = messages.last_id(tx), vocabulary.whole(tx)
        is_used = np.zeros(vocabulary.size(tx), bool)
        for used in vectors.all_token_ids(tx):
            is_used[used] = True
    for page in batched(np.flatnonzero(~is_used[ids]).tolist(), TOKENS_A_COMMIT):
        with account.write() as tx:
            for used in vectors.all_token_ids(tx, after=last_read):  # mail that came meanwhile
                is_used[used[used < len(is_used)]] = True
            vocabulary.delete(tx, keys[page][~is_used[ids[page]]].tolist())
    with account.write() as tx:
        pending.clear(tx, Work.DELETE_TOKENS, marked_at)
        pending.mark(tx, Work.SCRUB)
    return True
