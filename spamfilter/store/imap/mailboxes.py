"""The IMAP mailboxes that accounts have added."""

from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from spamfilter.store.database import Transaction
from spamfilter.store.imap.schema import imap_mailboxes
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
    chosen: dict[str, str]
    plan: list[dict[str, Any]]
    confirmed: bool
    moving: bool
    obstacle: str | None
    first_action: int | None
    created_at: datetime
    asked_at: datetime | None
    learned_at: datetime | None
    synced_at: datetime | None
    error: str | None


def listed(tx: Transaction) -> list[MailboxRecord]:
    query = sa.select(*(imap_mailboxes.c[column.name] for column in fields(MailboxRecord)))
    rows = tx.rows(query.where(tx.owns(imap_mailboxes)).order_by(imap_mailboxes.c.id))
    return [MailboxRecord(*row) for row in rows]


def confirmed(connection: sa.Connection) -> dict[int, str]:
    """Of all accounts: the account's name by the mailbox's id."""
    query = sa.select(imap_mailboxes.c.id, accounts.c.name).join(accounts)
    return {row.id: row.name for row in connection.execute(query.where(imap_mailboxes.c.confirmed))}


def add(tx: Transaction, **values: object) -> int:
    row = imap_mailboxes.insert().values(account_id=tx.account_id, **values)
    return int(tx.execute(row.returning(imap_mailboxes.c.id)).scalar_one())


def change(tx: Transaction, mailbox_id: int, **values: object) -> None:
    row = imap_mailboxes.update().where(tx.owns(imap_mailboxes), imap_mailboxes.c.id == mailbox_id)
    tx.execute(row.values(**values))


def remove(tx: Transaction, mailbox_id: int) -> None:
    """Its folders, copies and deliveries go with it."""
    row = imap_mailboxes.delete().where(tx.owns(imap_mailboxes), imap_mailboxes.c.id == mailbox_id)
    tx.execute(row)
