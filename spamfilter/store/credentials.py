"""The hashes of passwords, bearer tokens, sessions and password links."""

import secrets
from collections.abc import Iterable
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from spamfilter.store.database import Transaction
from spamfilter.store.schema import accounts, api_tokens, password_links, sessions

_IS_ENABLED = ~accounts.c.is_disabled


class BrowserSession(NamedTuple):
    """What is shown of a session."""

    id: int
    browser: str
    address: str
    created_at: datetime


class Token(NamedTuple):
    """What is shown of a bearer token."""

    id: int
    name: str
    created_at: datetime


def add_token(tx: Transaction, name: str, secret_hash: str) -> None:
    """Store a bearer token's hash under a name."""
    row = api_tokens.insert().values(account_id=tx.account_id)
    tx.execute(row, {"name": name, "secret_hash": secret_hash})


def tokens(tx: Transaction) -> list[Token]:
    """Return the account's bearer tokens, oldest first."""
    query = sa.select(*(api_tokens.c[name] for name in Token._fields)).where(tx.owns(api_tokens))
    return [Token(*row) for row in tx.rows(query.order_by(api_tokens.c.id))]


def remove_token(tx: Transaction, token_id: int) -> bool:
    """Delete a bearer token, and return whether the account had it."""
    row = api_tokens.delete().where(tx.owns(api_tokens), api_tokens.c.id == token_id)
    return tx.execute(row).rowcount > 0


def end_tokens_and_digest_links(tx: Transaction) -> int:
    """Delete the account's bearer tokens, and begin a new series of links. Count the tokens."""
    its_row = accounts.update().where(accounts.c.id == tx.account_id)
    # After a restore, counting up would come to a series that has ended.
    tx.execute(its_row.values(link_series=secrets.randbits(31)))
    return tx.execute(api_tokens.delete().where(tx.owns(api_tokens))).rowcount


def token_owner(connection: sa.Connection, secret_hash: str) -> tuple[int, str] | None:
    """Return the id and name of the enabled account that has a token with this hash."""
    query = sa.select(accounts.c.id, accounts.c.name).join(api_tokens).where(_IS_ENABLED)
    row = connection.execute(query.where(api_tokens.c.secret_hash == secret_hash)).first()
    return None if row is None else (row.id, row.name)


def add_session(tx: Transaction, secret_hash: str, browser: str, address: str) -> None:
    """Store a session's hash, with where it began."""
    row = sessions.insert().values(account_id=tx.account_id)
    tx.execute(row, {"secret_hash": secret_hash, "browser": browser, "address": address})


def sessions_since(tx: Transaction, moment: datetime) -> list[BrowserSession]:
    """Return the account's sessions that began after a time, newest first."""
    query = sa.select(*sessions.c[BrowserSession._fields]).order_by(sessions.c.id.desc())
    rows = tx.rows(query.where(tx.owns(sessions), sessions.c.created_at > moment))
    return [BrowserSession(*row) for row in rows]


def remove_session(tx: Transaction, session_id: int) -> None:
    """Delete a session, if the account has it."""
    tx.execute(sessions.delete().where(tx.owns(sessions), sessions.c.id == session_id))


def remove_sessions(tx: Transaction, keep: Iterable[int] = ()) -> None:
    """Delete all the account's sessions but those with these ids."""
    tx.execute(sessions.delete().where(tx.owns(sessions), sessions.c.id.not_in(list(keep))))


def find_session(
    connection: sa.Connection, secret_hash: str, since: datetime
) -> tuple[int, int, str] | None:
    """Return a session's id, and its account's id and name, if it began after a time."""
    query = sa.select(sessions.c.id, accounts.c.id, accounts.c.name).join_from(sessions, accounts)
    is_live = sessions.c.secret_hash == secret_hash, sessions.c.created_at > since, _IS_ENABLED
    row: Any = connection.execute(query.where(*is_live)).first()
    return None if row is None else tuple(row)


def add_link(tx: Transaction, secret_hash: str, expires_at: datetime) -> None:
    """Store the hash of the account's password link, in place of an earlier one."""
    remove_link(tx)
    row = password_links.insert().values(account_id=tx.account_id)
    tx.execute(row, {"secret_hash": secret_hash, "expires_at": expires_at})


def remove_link(tx: Transaction) -> None:
    """Delete the account's password link, if it has one."""
    tx.execute(password_links.delete().where(tx.owns(password_links)))


def link_owner(connection: sa.Connection, secret_hash: str, at: datetime) -> tuple[int, str] | None:
    """Return the id and name of the enabled account whose link this is, unless it has expired."""
    query = sa.select(accounts.c.id, accounts.c.name).join(password_links).where(_IS_ENABLED)
    is_live = password_links.c.secret_hash == secret_hash, password_links.c.expires_at > at
    row = connection.execute(query.where(*is_live)).first()
    return None if row is None else (row.id, row.name)
