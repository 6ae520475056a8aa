"""The state of every account at once, for operators and monitors. It holds nothing of any mail."""

from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from spamfilter.store.deliveries.schema import delivery_records, digests
from spamfilter.store.imap.schema import mailboxes
from spamfilter.store.schema import Moment, accounts, password_links, runs


class AccountState(NamedTuple):
    """How an account is doing."""

    name: str
    created_at: datetime
    is_operator: bool
    is_disabled: bool
    has_password: bool
    link_expires_at: datetime | None
    delivered_at: datetime | None
    good_night_at: datetime | None  # the end of its last night without an error
    night_error: str | None  # of its last night that ended
    synced_at: datetime | None  # of the mailbox that has waited longest
    sync_error: str | None
    digest_error: str | None


class NightRow(NamedTuple):
    """One account's nightly run."""

    account: str
    started_at: datetime
    finished_at: datetime | None
    error: str | None


def states(connection: sa.Connection, night_kind: str) -> list[AccountState]:
    """Return every account's state, in the order of their names."""

    def its(table: sa.Table, value: Any, *conditions: Any) -> sa.Select[Any]:
        return sa.select(value).where(table.c.account_id == accounts.c.id, *conditions)

    ended = runs.c.kind == night_kind, runs.c.finished_at.is_not(None)
    synced_at = sa.func.coalesce(mailboxes.c.synced_at, mailboxes.c.created_at, type_=Moment)
    looked_up = (
        its(password_links, password_links.c.expires_at),
        its(delivery_records, sa.func.max(delivery_records.c.delivered_at)),
        its(runs, sa.func.max(runs.c.finished_at), *ended, runs.c.error.is_(None)),
        its(runs, runs.c.error, *ended).order_by(runs.c.id.desc()).limit(1),
        its(mailboxes, sa.func.min(synced_at), mailboxes.c.confirmed),
        its(mailboxes, sa.func.max(mailboxes.c.error)),
        its(digests, digests.c.error),
    )
    query = sa.select(
        *accounts.c[AccountState._fields[:4]],
        accounts.c.password_hash.is_not(None),
        *(each.scalar_subquery() for each in looked_up),
    )
    return list(map(AccountState._make, connection.execute(query.order_by(accounts.c.name))))


def nights(connection: sa.Connection, night_kind: str, limit: int) -> list[NightRow]:
    """Return the latest nightly runs of all accounts, newest first."""
    query = sa.select(accounts.c.name, *runs.c[NightRow._fields[1:]]).join_from(runs, accounts)
    query = query.where(runs.c.kind == night_kind).order_by(runs.c.id.desc()).limit(limit)
    return list(map(NightRow._make, connection.execute(query)))
