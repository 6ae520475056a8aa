"""Erasing an account's rows."""

import sqlalchemy as sa

from spamfilter.store.database import Transaction
from spamfilter.store.schema import accounts, messages
from spamfilter.store.search import message_words


def remove_account(tx: Transaction) -> None:
    """Every table follows by cascade, except SQLite's search index, which can have no key."""
    its_messages = sa.select(messages.c.id).where(tx.owns(messages))
    tx.execute(message_words.delete().where(message_words.c.rowid.in_(its_messages)))
    tx.execute(accounts.delete().where(accounts.c.id == tx.account_id))
