"""The index of each message's words: FTS5 on SQLite, a GIN index on PostgreSQL.

FTS5 keeps no copy of the words beside its index. So a deleted message's entries stay until a scrub,
and are never found, as its id is not given again.
"""

import string
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from spamfilter.store.bulk import execute_many
from spamfilter.store.database import Transaction
from spamfilter.store.schema import messages

# The index is not in the schema's metadata, because each database needs its own kind of table.
message_words = sa.table(
    "message_words", sa.column("rowid", sa.Integer), sa.column("words", sa.Text)
)

MIN_PREFIX_LENGTH = 3

# Without punctuation both databases split words alike, and no query holds an operator.
_BLANK_PUNCTUATION = str.maketrans(dict.fromkeys(string.punctuation, " "))
_ENTRIES = "temp.search_entries"  # a row for each word (term) of each message (doc)


def add(tx: Transaction, words_by_message: Mapping[int, str]) -> None:
    """Index each message's words: distinct, in lower case, between spaces, with no punctuation."""
    rows = words_by_message.items()
    execute_many(tx, "INSERT INTO message_words (rowid, words) VALUES (?, ?)", rows)


def clear(connection: sa.Connection) -> None:
    """Empty the index of every account."""
    if connection.dialect.name == "sqlite":
        _command(connection, "delete-all")
    else:
        connection.execute(message_words.delete())


def purge(connection: sa.Connection) -> None:
    """Take the words of deleted messages out of SQLite's index."""
    deleted = sa.select(message_words.c.rowid).where(
        message_words.c.rowid.not_in(sa.select(messages.c.id))
    )
    if connection.scalar(deleted.limit(1)) is None:
        return
    _open_entries(connection)
    connection.exec_driver_sql(f"""
        CREATE TABLE temp.deleted_words AS SELECT doc, group_concat(term, ' ') AS words
        FROM (SELECT doc, term FROM {_ENTRIES} UNION ALL SELECT rowid, '' FROM message_words)
        WHERE doc NOT IN (SELECT id FROM messages) GROUP BY doc""")
    connection.exec_driver_sql("""
        INSERT INTO message_words (message_words, rowid, words)
        SELECT 'delete', doc, words FROM temp.deleted_words""")
    connection.exec_driver_sql("DROP TABLE temp.deleted_words")
    _command(connection, "optimize")  # FTS5 keeps deleted words until its segments are merged


def lacks_any(connection: sa.Connection) -> bool:
    """Return whether any message is missing from the index."""
    is_indexed = sa.exists().where(message_words.c.rowid == messages.c.id)
    return connection.scalar(sa.select(messages.c.id).where(~is_indexed).limit(1)) is not None


def all_words(connection: sa.Connection) -> Iterator[Sequence[Any]]:
    """Yield pages of (message id, words) for all that SQLite's index holds."""
    _open_entries(connection)
    query = f"""
        SELECT doc, coalesce(group_concat(term, ' '), '')
        FROM (SELECT doc, term FROM {_ENTRIES} UNION ALL SELECT rowid, NULL FROM message_words)
        GROUP BY doc"""
    yield from connection.exec_driver_sql(query).partitions(1000)


def few(
    tx: Transaction, starts: Sequence[str], words: Sequence[str], most: int
) -> list[int] | None:
    """Return the ids that `matching` selects, or None if there are more than `most`."""
    # A search for whole words stops at its limit, while one for their starts first finds all.
    for query in (matching(tx, (), [*starts, *words]), matching(tx, starts, words)):
        found = tx.execute(query.limit(most + 1)).scalars().all()
        if len(found) > most:
            return None
    return list(found)


def matching(tx: Transaction, starts: Iterable[str], words: Iterable[str] = ()) -> sa.Select[int]:
    """Select the ids, in any account, of the mail with all these `starts` of words and `words`."""
    starts, words = (
        " ".join(each).translate(_BLANK_PUNCTUATION).split() for each in (starts, words)
    )
    terms = [(start, len(start) >= MIN_PREFIX_LENGTH) for start in starts]
    terms += [(word, False) for word in words]
    query = sa.select(message_words.c.rowid)
    if not terms:
        return query.where(sa.false())
    if tx.on_sqlite:
        wanted = " ".join(f'"{term}"*' if is_start else f'"{term}"' for term, is_start in terms)
        return query.where(sa.literal_column("message_words").op("MATCH")(wanted))
    wanted = " & ".join(f"'{term}':*" if is_start else f"'{term}'" for term, is_start in terms)
    indexed = "array_to_tsvector(array_remove(string_to_array(words, ' '), ''))"
    return query.where(sa.text(f"{indexed} @@ CAST(:wanted AS tsquery)").bindparams(wanted=wanted))


def _command(connection: sa.Connection, name: str) -> None:
    connection.exec_driver_sql("INSERT INTO message_words (message_words) VALUES (?)", (name,))


def _open_entries(connection: sa.Connection) -> None:
    view = "fts5vocab(main, message_words, instance)"
    connection.exec_driver_sql(f"CREATE VIRTUAL TABLE IF NOT EXISTS {_ENTRIES} USING {view}")
