"""Password hashes and bearer tokens' digests."""

from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from spamfilter.store.database import Transaction
from spamfilter.store.schema import accounts, api_tokens


class PasswordRecord(NamedTuple):
    password_hash: str | None
    created_at: datetime


class Token(NamedTuple):
    id: int
    name: str
    created_at: datetime


def login(tx: Transaction) -> PasswordRecord | None:
    """None once the account is removed."""
    query = sa.select(accounts.c.password_hash, accounts.c.created_at)
    row = tx.execute(query.where(accounts.c.id == tx.account_id)).first()
    return None if row is None else PasswordRecord(row.password_hash, row.created_at)


def set_password_hash(tx: Transaction, password_hash: str) -> None:
    row = accounts.update().where(accounts.c.id == tx.account_id)
    tx.execute(row.values(password_hash=password_hash))


def add_token(tx: Transaction, name: str, digest: str) -> None:
    tx.execute(api_tokens.insert().values(account_id=tx.account_id, name=name, digest=digest))


def tokens(tx: Transaction) -> list[Token]:
    query = sa.select(*(api_tokens.c[name] for name in Token._fields)).where(tx.owns(api_tokens))
    return [Token(*row) for row in tx.rows(query.order_by(api_tokens.c.id))]


def remove_token(tx: Transaction, token_id: int) -> None:
    tx.execute(api_tokens.delete().where(tx.owns(api_tokens), api_tokens.c.id == token_id))


def token_owner(connection: sa.Connection, digest: str) -> tuple[int, str] | None:
    """The account's id and name."""
    query = sa.select(accounts.c.id, accounts.c.name).join(api_tokens)
    row = connection.execute(query.where(api_tokens.c.digest == digest)).first()
    return None if row is None else (row.id, row.name)
