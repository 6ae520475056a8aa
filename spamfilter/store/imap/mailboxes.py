"""The IMAP mailboxes that accounts have added."""

from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from spamfilter.store.database import Transaction
from spamfilter.store.imap.schema import mailboxes
from spamfilter.store.schema import accounts


@dataclass(frozen=True)
class MailboxRecord:
    """A row of `imap_mailboxes`, where the columns are explained."""

    id: int
    name: str
    host: str
    port: int
    starttls: bool
    username: str
    oauth: bool
    secret: str = field(repr=False)
    named_folders: dict[str, str]
    plan: list[dict[str, Any]]
    confirmed: bool
    moving: bool
    read_only_reason: str | None
    first_action: int | None
    created_at: datetime
    asked_at: datetime | None
    learned_at: datetime | None
    synced_at: datetime | None
    error: str | None
    oauth_provider: str | None
    ham_folders: list[str]
    brings_back: bool
    downloaded: dict[str, int]
    left_out_folders: dict[str, bool]


def listed(tx: Transaction) -> list[MailboxRecord]:
    """Return the account's mailboxes, oldest first."""
    query = sa.select(*(mailboxes.c[column.name] for column in fields(MailboxRecord)))
    rows = tx.rows(query.where(tx.owns(mailboxes)).order_by(mailboxes.c.id))
    return [MailboxRecord(*row) for row in rows]


def confirmed(connection: sa.Connection) -> dict[int, str]:
    """Return the account's name by mailbox id, for the mailboxes that are to be watched."""
    query = sa.select(mailboxes.c.id, accounts.c.name).join(accounts).where(~accounts.c.is_disabled)
    return {row.id: row.name for row in connection.execute(query.where(mailboxes.c.confirmed))}


def add(tx: Transaction, **values: object) -> int:
    """Store a mailbox, and return its id."""
    row = mailboxes.insert().values(account_id=tx.account_id, **values)
    return int(tx.execute(row.returning(mailboxes.c.id)).scalar_one())


def change(tx: Transaction, mailbox_id: int, **values: object) -> None:
    """Set these columns of a mailbox."""
    row = mailboxes.update().where(tx.owns(mailboxes), mailboxes.c.id == mailbox_id)
    tx.execute(row.values(**values))


def remove(tx: Transaction, mailbox_id: int) -> None:
    """Delete a mailbox with its folders, copies and deliveries."""
    row = mailboxes.delete().where(tx.owns(mailboxes), mailboxes.c.id == mailbox_id)
    tx.execute(row)
