"""Accounts and their settings."""

from typing import Any

import sqlalchemy as sa

from spamfilter.store.database import Transaction
from spamfilter.store.schema import accounts

SETTINGS = sa.select(accounts.c.settings).where(accounts.c.id == sa.bindparam("account"))


def ids_by_name(connection: sa.Connection) -> dict[str, int]:
    rows = connection.execute(sa.select(accounts.c.name, accounts.c.id).order_by(accounts.c.name))
    return {row.name: row.id for row in rows}


def create(connection: sa.Connection, name: str) -> Transaction:
    row = accounts.insert().values(name=name, settings={}, next_token_id=1)
    return Transaction(connection, connection.execute(row.returning(accounts.c.id)).scalar_one())


def settings(tx: Transaction) -> dict[str, Any]:
    return tx.execute(SETTINGS, {"account": tx.account_id}).scalar() or {}


def save_settings(tx: Transaction, values: dict[str, Any]) -> None:
    tx.execute(accounts.update().where(accounts.c.id == tx.account_id).values(settings=values))
