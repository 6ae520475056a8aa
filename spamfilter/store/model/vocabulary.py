"""Tokens: each has a text, a 64-bit key made from the text, and a dense id."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from spamfilter.store.accounts import restamp
from spamfilter.store.bulk import among, execute_many
from spamfilter.store.database import Transaction
from spamfilter.store.schema import tokens

Int64s = NDArray[np.int64]

# The id of every token that is not in the vocabulary. It is never learned.
UNKNOWN = 0

# Numbers travel as one string each way: a Python object per row would cost more than the query.
# A look-up answers with place << 32 | id.
LOOK_UP = {
    "sqlite": sa.text("""
        SELECT group_concat(wanted.key << 32 | tokens.id) FROM json_each(:keys) AS wanted
        CROSS JOIN tokens ON tokens.account_id = :account AND tokens.key = wanted.value"""),
    "postgresql": sa.text("""
        SELECT string_agg(((place - 1) << 32 | (
            SELECT id FROM tokens WHERE account_id = :account AND key = value::bigint))::text, ',')
        FROM json_array_elements_text(CAST(:keys AS json)) WITH ORDINALITY AS t(value, place)"""),
}
WHOLE = {
    "sqlite": sa.text("""
        SELECT group_concat(key), group_concat(id) FROM tokens WHERE account_id = :account"""),
    "postgresql": sa.text("""
        SELECT string_agg(key::text, ','), string_agg(id::text, ',')
        FROM tokens WHERE account_id = :account"""),
}
SIZE = sa.text("SELECT next_token_id FROM accounts WHERE id = :account")
GROW = sa.text("UPDATE accounts SET next_token_id = :size WHERE id = :account")
INSERT = "INSERT INTO tokens (account_id, key, text, id)"
INSERT_ARRAYS = sa.text(f"""{INSERT} SELECT :account, *
    FROM unnest(CAST(:keys AS bigint[]), CAST(:texts AS text[]), CAST(:ids AS integer[]))""")


def size(tx: Transaction) -> int:
    """Return one more than the highest id ever given."""
    ((next_id,),) = tx.run(SIZE)
    return int(next_id)


def look_up(tx: Transaction, keys: Int64s) -> Int64s:
    """Return the id of each key, or UNKNOWN."""
    distinct, places = np.unique(keys, return_inverse=True)  # Sorted keys read pages in order.
    (found,) = _numbers(tx, LOOK_UP, keys=json.dumps(distinct.tolist()))
    ids = np.full(len(distinct), UNKNOWN)
    ids[found >> 32] = found & 0xFFFFFFFF
    return ids.take(places)


def whole(tx: Transaction) -> tuple[Int64s, Int64s]:
    """Return all keys, sorted, and their ids."""
    keys, ids = _numbers(tx, WHOLE)
    order = keys.argsort(kind="stable")
    return keys[order], ids[order]


def add(tx: Transaction, keys: Int64s, texts: list[str], ranks: Int64s) -> Int64s:
    """Give new tokens the next ids, in the order of their `ranks`, which count from 0."""
    first = size(tx)
    ids = first + ranks
    if tx.on_sqlite:
        rows = zip(keys.tolist(), texts, ids.tolist(), strict=True)
        execute_many(tx, f"{INSERT} VALUES ({tx.account_id:d}, ?, ?, ?)", rows)
    else:
        tx.run(INSERT_ARRAYS, keys=keys.tolist(), texts=texts, ids=ids.tolist())
    tx.run(GROW, size=first + len(keys))
    restamp(tx)
    return ids


def texts_of(tx: Transaction, ids: Iterable[int]) -> dict[int, str]:
    """Return these tokens' texts, by id. It scans the vocabulary, which has no index by id."""
    wanted = among(tx, tokens.c.id, ids)
    return dict(tx.rows(sa.select(tokens.c.id, tokens.c.text).where(tx.owns(tokens), wanted)))


def texts_with_keys(tx: Transaction, keys: Iterable[int]) -> dict[int, str]:
    """Return the texts, by id, of the tokens that have these keys."""
    wanted = among(tx, tokens.c.key, keys)
    return dict(tx.rows(sa.select(tokens.c.id, tokens.c.text).where(tx.owns(tokens), wanted)))


def pages(tx: Transaction) -> Iterator[Sequence[Any]]:
    """Yield all (text, id) pairs in the order of their texts, a page at a time."""
    query = sa.select(tokens.c.text, tokens.c.id).where(tx.owns(tokens)).order_by(tokens.c.text)
    with tx.execute(query.execution_options(yield_per=50_000)) as result:
        yield from result.partitions()


def delete(tx: Transaction, keys: Iterable[int]) -> None:
    """Delete the tokens with these keys."""
    tx.execute(tokens.delete().where(tx.owns(tokens), among(tx, tokens.c.key, keys)))
    restamp(tx)


def _numbers(tx: Transaction, queries: dict[str, sa.TextClause], **more: str) -> list[Int64s]:
    """Run a query of one row, and return each column's comma-separated numbers as an array."""
    (row,) = tx.run(queries[tx.connection.dialect.name], **more)
    return [np.fromstring(column or "", np.int64, sep=",") for column in row]
