"""The index of each message's words: FTS5 on SQLite, a GIN index on PostgreSQL.

FTS5 keeps no copy of the words beside its index. So a deleted message's entries stay until a scrub,
and are never found, as its id is not given again.
"""

import json
import string
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import isqrt
from typing import Any

import sqlalchemy as sa

from spamfilter.store.bulk import execute_many
from spamfilter.store.database import Transaction
from spamfilter.store.schema import messages

# The index is not in the schema's metadata, because each database needs its own kind of table.
message_words = sa.table(
    "message_words", sa.column("rowid", sa.Integer), sa.column("words", sa.Text)
)

_ID = message_words.c.rowid
_IDS = sa.select(_ID)

MIN_PREFIX_LENGTH = 3
MAX_NEXT_LETTERS = 50
WALKED_PER_SORT = 16  # A page counts 1,000 results, and reading a row costs 60 steps of a walk.
MATCHES_PER_LOOK_UP = 400  # Asking about one message takes as long as reading this many matches.
SAMPLE = 1000  # the newest matches, which tell how common a word is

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


def few(tx: Transaction, matches: sa.Select[int]) -> list[int] | None:
    """Return the ids that `matches` selects, or None if walking a list is quicker than sorting.

    Sorting takes longer with more matches, and a walk with fewer, so they meet at a square root.
    """
    most = isqrt(WALKED_PER_SORT * _last_id(tx))
    found = tx.execute(matches.limit(most + 1)).scalars().all()
    return list(found) if len(found) <= most else None


def matching(tx: Transaction, starts: Iterable[str], words: Iterable[str] = ()) -> sa.Select[int]:
    """Select the ids, in any account, of the mail with all these `starts` of words and `words`."""
    if not (terms := _terms(starts, words)):
        return _IDS.where(sa.false())
    if tx.on_sqlite:
        choices = (
            [f'"{term}"', *(_longer(tx, term) if is_start else ())] for term, is_start in terms
        )
        return _match(" AND ".join(f"({' OR '.join(each)})" for each in choices))
    wanted = " & ".join(f"'{term}':*" if is_start else f"'{term}'" for term, is_start in terms)
    indexed = "array_to_tsvector(array_remove(string_to_array(words, ' '), ''))"
    return _IDS.where(sa.text(f"{indexed} @@ CAST(:wanted AS tsquery)").bindparams(wanted=wanted))


def rows_to_try(tx: Transaction, starts: Sequence[str], words: Sequence[str], wanted: int) -> int:
    """Return how many messages should hold so many matches, or 0 if `matching` is quicker.

    Asking FTS5 about single messages pays only for words that much of a large store has.
    """
    if not (tx.on_sqlite and _terms(starts, words)):
        return 0
    newest_first = matching(tx, (), [*starts, *words]).order_by(_ID.desc())
    sampled, last = tx.execute(newest_first.offset(SAMPLE).limit(1)).scalar(), _last_id(tx)
    share = SAMPLE / (last - sampled) if sampled and sampled < last else 0
    return round(2 * wanted / share) if share**2 * last > wanted * MATCHES_PER_LOOK_UP else 0


def first_matching(
    tx: Transaction, ids: Sequence[int], starts: Sequence[str], words: Sequence[str], wanted: int
) -> list[int]:
    """Return the first so many of these ids that `matching` would select, asking about each."""
    key = sa.func.json_each(json.dumps(ids)).table_valued("value").c.value
    query = sa.select(key)
    for term, is_start in _terms(starts, words):
        has_it: sa.ColumnElement[bool] = _match(f'"{term}"').where(key == _ID).exists()
        if is_start and (longer := _longer(tx, term)):
            has_it |= key.in_(_match(" OR ".join(longer)))
        query = query.where(has_it)
    return list(tx.execute(query.limit(wanted)).scalars())


def _terms(starts: Iterable[str], words: Iterable[str]) -> list[tuple[str, bool]]:
    """Return each term to look up, and whether a longer word matches it too."""
    starts, words = (
        " ".join(each).translate(_BLANK_PUNCTUATION).split() for each in (starts, words)
    )
    return [(s, len(s) >= MIN_PREFIX_LENGTH) for s in starts] + [(word, False) for word in words]


def _match(expression: str) -> sa.Select[int]:
    return _IDS.where(sa.literal_column("message_words").op("MATCH")(expression))


def _longer(tx: Transaction, start: str) -> list[str]:
    """Return FTS5's queries for the longer words with this start: one for each next letter.

    FTS5 gathers every match of a start before it gives the first, but reads those of a whole word
    only as far as they are needed. Most matches are of the whole word, so it is asked for apart.
    """
    _open_entries(tx.connection)
    first_from = f"SELECT term FROM {_ENTRIES} WHERE term >= ? LIMIT 1"
    queries: list[str] = []
    bound = f"{start}0"  # No character of a word comes before "0".
    for _ in range(MAX_NEXT_LETTERS):
        word = tx.connection.exec_driver_sql(first_from, (bound,)).scalar()
        if not (word and word.startswith(start)):
            return queries
        queries.append(f'"{word[: len(start) + 1]}"*')
        bound = word[: len(start) + 1] + chr(sys.maxunicode)
    return [f'"{start}"*']


def _last_id(tx: Transaction) -> int:
    return tx.execute(sa.select(sa.func.max(messages.c.id))).scalar() or 0


def _command(connection: sa.Connection, name: str) -> None:
    connection.exec_driver_sql("INSERT INTO message_words (message_words) VALUES (?)", (name,))


def _open_entries(connection: sa.Connection) -> None:
    view = "fts5vocab(main, message_words, instance)"
    connection.exec_driver_sql(f"CREATE VIRTUAL TABLE IF NOT EXISTS {_ENTRIES} USING {view}")
