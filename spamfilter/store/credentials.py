"""Password hashes and bearer tokens' digests."""

from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from spamfilter.store.database import Transaction
from spamfilter.store.schema import accounts, api_tokens


class PasswordRecord(NamedTuple):
    """An account's password hash, if it has one, and when the account was made."""

    password_hash: str | None
    created_at: datetime


class Token(NamedTuple):
    """What is shown of a bearer token."""

    id: int
    name: str
    created_at: datetime


def password_record(tx: Transaction) -> PasswordRecord | None:
    """Return the account's password record, or None once the account is deleted."""
    query = sa.select(accounts.c.password_hash, accounts.c.created_at)
    row = tx.execute(query.where(accounts.c.id == tx.account_id)).first()
    return None if row is None else PasswordRecord(row.password_hash, row.created_at)


def set_password_hash(tx: Transaction, password_hash: str) -> None:
    """Store the hash of the account's new password."""
    row = accounts.update().where(accounts.c.id == tx.account_id)
    tx.execute(row.values(password_hash=password_hash))


def add_token(tx: Transaction, name: str, digest: str) -> None:
    """Store a bearer token's digest under a name."""
    tx.execute(api_tokens.insert().values(account_id=tx.account_id, name=name, digest=digest))


def tokens(tx: Transaction) -> list[Token]:
    """Return the account's bearer tokens, oldest first."""
    query = sa.select(*(api_tokens.c[name] for name in Token._fields)).where(tx.owns(api_tokens))
    return [Token(*row) for row in tx.rows(query.order_by(api_tokens.c.id))]


def remove_token(tx: Transaction, token_id: int) -> None:
    """Delete a bearer token."""
    tx.execute(api_tokens.delete().where(tx.owns(api_tokens), api_tokens.c.id == token_id))


def token_owner(connection: sa.Connection, digest: str) -> tuple[int, str] | None:
    """Return the id and name of the account that has a token with this digest."""
    query = sa.select(accounts.c.id, accounts.c.name).join(api_tokens)
    row = connection.execute(query.where(api_tokens.c.digest == digest)).first()
    return None if row is None else (row.id, row.name)
