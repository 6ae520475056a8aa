"""Accounts and their settings."""

from random import SystemRandom
from typing import Any, NamedTuple

import sqlalchemy as sa

from spamfilter.store import site_values
from spamfilter.store.database import ACCOUNT, Transaction
from spamfilter.store.schema import accounts
from spamfilter.terms import NOBODY

NAMES = sa.select(accounts.c.name, accounts.c.id).order_by(accounts.c.name)
SETTINGS = sa.select(accounts.c.settings).where(accounts.c.id == ACCOUNT)
SCORED_UNDER = sa.select(accounts.c.scored_under).where(accounts.c.id == ACCOUNT)
STAMP = sa.text("SELECT stamp FROM accounts WHERE id = :account")
RESTAMP = sa.text("UPDATE accounts SET stamp = :stamp WHERE id = :account")
LAYERS = sa.select(
    site_values.query(site_values.DEFAULTS).scalar_subquery(), SETTINGS.scalar_subquery()
)


class Access(NamedTuple):
    """What an account may do."""

    is_operator: bool
    is_disabled: bool


ACCESS = sa.select(*accounts.c[Access._fields]).where(accounts.c.id == ACCOUNT)


def ids_by_name(connection: sa.Connection) -> dict[str, int]:
    """Return every account's id, in the order of their names."""
    return {row.name: row.id for row in Transaction(connection, NOBODY).run(NAMES)}


def held_ids(tx: Transaction) -> list[int]:
    """Return every account's id, and keep each from being removed until the transaction ends."""
    ids = sa.select(accounts.c.id).order_by(accounts.c.id)
    return list(tx.execute(ids.with_for_update(read=True, key_share=True)).scalars())


def create(connection: sa.Connection, name: str) -> Transaction:
    """Add an account, and return the transaction as its own."""
    row = accounts.insert().values(name=name, settings={}, next_token_id=1)
    return Transaction(connection, connection.execute(row.returning(accounts.c.id)).scalar_one())


def delete(tx: Transaction) -> None:
    """Delete the account. Every table follows by cascade, and the search index at a scrub."""
    tx.execute(accounts.delete().where(accounts.c.id == tx.account_id))


def stamp(tx: Transaction) -> int | None:
    """Return the number that stands for the present state of the account's tokens and model."""
    rows = tx.run(STAMP)
    return rows[0][0] if rows else None


def restamp(tx: Transaction) -> None:
    """Note that the tokens or the model changed.

    The stamp is random, so that no other state gets it if this transaction is rolled back.
    """
    tx.run(RESTAMP, stamp=SystemRandom().getrandbits(63))


def scored_under(tx: Transaction) -> str:
    """Return the note of the site settings that the account's stored verdicts follow."""
    return next((row.scored_under for row in tx.run(SCORED_UNDER)), "")


def value(tx: Transaction, column: str) -> Any:
    """Return a column of the account's row, or None if the account was removed."""
    return tx.execute(sa.select(accounts.c[column]).where(accounts.c.id == tx.account_id)).scalar()


def setting_layers(tx: Transaction) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the site's defaults and the account's own settings, in one query."""
    ((inherited, own),) = tx.run(LAYERS)
    return inherited or {}, own or {}


def access(tx: Transaction) -> Access:
    """Return what the account may do. One that was removed may do nothing."""
    return next(map(Access._make, tx.run(ACCESS)), Access(False, True))


def change(tx: Transaction, **values: object) -> None:
    """Set columns of the account's row."""
    tx.execute(accounts.update().where(accounts.c.id == tx.account_id).values(**values))
