"""The index of each message's words: FTS5 on SQLite, a GIN index on PostgreSQL.

FTS5 keeps no copy of the words beside its index. So a deleted message's entries stay until a scrub,
and are never found, as its id is not given again. And the index is verified against a checksum.
"""

import string
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import sqlalchemy as sa

from spamfilter.store.bulk import execute_many
from spamfilter.store.database import Transaction
from spamfilter.store.faults import is_damage
from spamfilter.store.schema import messages, search_checksums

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
    execute_many(
        tx,
        "INSERT INTO search_checksums (message_id, account_id, checksum) VALUES (?, ?, ?)",
        [(key, tx.account_id, _checksum(words)) for key, words in rows],
    )


def clear(connection: sa.Connection) -> None:
    """Empty the index of every account."""
    if connection.dialect.name == "sqlite":
        _command(connection, "delete-all")
    else:
        connection.execute(message_words.delete())
    connection.execute(search_checksums.delete())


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
    """Return whether any message was never indexed, or has lost its checksum."""
    is_indexed = sa.exists().where(
        search_checksums.c.message_id == messages.c.id, message_words.c.rowid == messages.c.id
    )
    return connection.scalar(sa.select(messages.c.id).where(~is_indexed).limit(1)) is not None


def is_sound(connection: sa.Connection) -> bool:
    """Return whether the words that FTS5 lists for each message have the message's checksum.

    Its own check would have to take the store's write lock.
    """
    if connection.dialect.name != "sqlite":
        return True
    rows = connection.execute(sa.select(*search_checksums.c["message_id", "checksum"])).all()
    ids, checksums = np.array(list(map(tuple, rows)), np.int64).reshape(-1, 2).T
    # The first and last places collect the ids of messages that are not stored.
    sums = np.zeros(ids.max(initial=0) + 2, np.int64)
    query = f"SELECT CAST(term AS BLOB), group_concat(doc) FROM {_ENTRIES} GROUP BY term"
    try:
        _open_entries(connection)
        for word, its_ids in connection.exec_driver_sql(query):
            sums[np.fromstring(its_ids, np.int64, sep=",").clip(0, len(sums) - 1)] += sum(
                word or b""
            )
    except sa.exc.DBAPIError as error:
        if is_damage(error):
            return False
        raise
    return np.array_equal(sums[ids], checksums)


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


def _checksum(words: str) -> int:
    """Return the sum of the bytes of the words, which no order of theirs changes."""
    return int(np.frombuffer(words.encode().replace(b" ", b""), np.uint8).sum())


def _command(connection: sa.Connection, name: str) -> None:
    connection.exec_driver_sql("INSERT INTO message_words (message_words) VALUES (?)", (name,))


def _open_entries(connection: sa.Connection) -> None:
    view = "fts5vocab(main, message_words, instance)"
    connection.exec_driver_sql(f"CREATE VIRTUAL TABLE IF NOT EXISTS {_ENTRIES} USING {view}")
