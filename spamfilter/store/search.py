"""The index of each message's words: FTS5 on SQLite, a GIN index on PostgreSQL."""

import string
from collections.abc import Iterable, Mapping

import sqlalchemy as sa

from spamfilter.store.bulk import among, execute_rows
from spamfilter.store.database import Transaction
from spamfilter.store.schema import messages

# Not in the schema's metadata, because each database needs its own kind of table.
message_words = sa.table(
    "message_words", sa.column("rowid", sa.Integer), sa.column("words", sa.Text)
)

MIN_PREFIX_LENGTH = 3

# Without punctuation both databases split words alike, and no query holds an operator.
_BLANK_PUNCTUATION = str.maketrans(dict.fromkeys(string.punctuation, " "))


def add(tx: Transaction, words_by_message: Mapping[int, str]) -> None:
    """Index each message's words, which have spaces between them and no ASCII punctuation."""
    execute_rows(tx, message_words.insert(), ("rowid", "words"), words_by_message.items())


def delete(tx: Transaction, message_ids: Iterable[int]) -> None:
    """Delete messages from the index."""
    tx.execute(message_words.delete().where(among(tx, message_words.c.rowid, message_ids)))


def lacks_any(tx: Transaction) -> bool:
    """Return whether any of the account's messages is missing from the index."""
    is_indexed = sa.exists().where(message_words.c.rowid == messages.c.id)
    return bool(tx.rows(sa.select(messages.c.id).where(tx.owns(messages), ~is_indexed).limit(1)))


def matching(tx: Transaction, words: Iterable[str]) -> sa.Select[int]:
    """Select the ids, in any account, of messages with all these words, whole or as prefixes."""
    terms = " ".join(words).translate(_BLANK_PUNCTUATION).split()
    query = sa.select(message_words.c.rowid)
    if not terms:
        return query.where(sa.false())
    if tx.on_sqlite:
        wanted = " ".join(f'"{t}"*' if len(t) >= MIN_PREFIX_LENGTH else f'"{t}"' for t in terms)
        return query.where(sa.literal_column("message_words").op("MATCH")(wanted))
    wanted = " & ".join(f"'{t}':*" if len(t) >= MIN_PREFIX_LENGTH else f"'{t}'" for t in terms)
    indexed = "array_to_tsvector(array_remove(string_to_array(words, ' '), ''))"
    return query.where(sa.text(f"{indexed} @@ CAST(:wanted AS tsquery)").bindparams(wanted=wanted))
