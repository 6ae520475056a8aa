"""Choosing what to delete, by sender, by age or by identity: stored mail and records alike."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from spamfilter.app.accounts.accounts import Account
from spamfilter.app.messages.delete import delete_messages
from spamfilter.mail.domains import normal_address
from spamfilter.store import lists, messages, pending
from spamfilter.store.database import Transaction
from spamfilter.store.deliveries import records
from spamfilter.store.pending import Work
from spamfilter.terms import NOBODY


class Selection(NamedTuple):
    """What a delete would remove."""

    message_ids: list[int]
    record_ids: list[int]


def by_sender_and_age(
    account: Account,
    patterns: Sequence[str],
    before: datetime | None,
    *,
    with_unowned: bool = False,
) -> Selection:
    """Select what came from one of some addresses or @domains, and before a time, if given.

    `with_unowned` adds the records of mail for recipients who have no account.
    """
    with account.read() as tx:
        ids = [key for key, sender in lists.senders(tx, before) if _is_from(sender, patterns)]
        owners = [tx, Transaction(tx.connection, NOBODY)] if with_unowned else [tx]
        recorded = (row for owner in owners for row in records.senders(owner, before))
        return Selection(ids, [key for key, sender in recorded if _is_from(sender, patterns)])


def by_identity(account: Account, identities: Iterable[str], *, with_unowned: bool) -> Selection:
    """Select the messages with these identities, and their records, whether stored or not."""
    wanted = list(identities)
    with account.read() as tx:
        owners = [tx, Transaction(tx.connection, NOBODY)] if with_unowned else [tx]
        record_ids = [key for owner in owners for key in records.ids_of(owner, wanted)]
        return Selection(list(messages.find(tx, wanted).values()), record_ids)


def delete_selection(account: Account, selection: Selection) -> int:
    """Delete what was selected, and return how many messages. A `refresh` removes the traces."""
    if selection.record_ids:
        with account.write() as tx:
            records.delete(tx, selection.record_ids)
            records.delete(Transaction(tx.connection, NOBODY), selection.record_ids)
            pending.mark(tx, Work.DELETE_TOKENS)  # which ends with a scrub
    return delete_messages(account, selection.message_ids)


def _is_from(sender: str, patterns: Sequence[str]) -> bool:
    """Return whether an address fits a pattern. As in rules, a domain covers its subdomains."""
    address = normal_address(sender)
    return not patterns or any(
        address.endswith((each, f".{each[1:]}")) if each.startswith("@") else address == each
        for each in patterns
    )
