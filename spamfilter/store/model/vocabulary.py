"""Tokens: each has a text, a 64-bit key made from the text, and a dense id."""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from spamfilter.store.accounts import restamp
from spamfilter.store.bulk import among, execute_many, execute_values, fetch
from spamfilter.store.database import Transaction
from spamfilter.store.schema import tokens

Int64s = NDArray[np.int64]

# The id of every token that is not in the vocabulary. It is never learned.
UNKNOWN = 0

# Numbers travel as one string each way: a Python object per row would cost more than the query.
# A look-up answers with place << 32 | id.
LOOK_UP = {
    "sqlite": """
        SELECT group_concat(wanted.key << 32 | tokens.id) FROM json_each(:keys) AS wanted
        CROSS JOIN tokens ON tokens.account_id = :account AND tokens.key = wanted.value""",
    "postgresql": """
        SELECT string_agg(((place - 1) << 32 | (
            SELECT id FROM tokens WHERE account_id = :account AND key = value::bigint))::text, ',')
        FROM json_array_elements_text(CAST(:keys AS json)) WITH ORDINALITY AS t(value, place)""",
}
WHOLE = {
    "sqlite": "SELECT group_concat(key), group_concat(id) FROM tokens WHERE account_id = :account",
    "postgresql": """
        SELECT string_agg(key::text, ','), string_agg(id::text, ',')
        FROM tokens WHERE account_id = :account""",
}
SIZE = "SELECT next_token_id FROM accounts WHERE id = ?"
GROW = "UPDATE accounts SET next_token_id = ? WHERE id = ?"
INSERT = "INSERT INTO tokens (account_id, key, text, id)"


def size(tx: Transaction) -> int:
    """Return one more than the highest id ever given."""
    ((next_id,),) = fetch(tx, SIZE, (tx.account_id,))
    return int(next_id)


def look_up(tx: Transaction, keys: Int64s) -> Int64s:
    """Return the id of each key, or UNKNOWN."""
    distinct, places = np.unique(keys, return_inverse=True)  # in the order of the table's pages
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
    columns = keys.tolist(), texts, (first + ranks).tolist()
    if tx.on_sqlite:
        execute_values(tx, f"{INSERT} VALUES {{}}", f"({tx.account_id:d}, ?, ?, ?)", columns)
    else:
        arrays = "unnest(?::bigint[], ?::text[], ?::integer[])"
        execute_many(tx, f"{INSERT} SELECT ?, * FROM {arrays}", [(tx.account_id, *columns)])
    execute_many(tx, GROW, [(first + len(keys), tx.account_id)])
    restamp(tx)
    return first + ranks


def texts_of(tx: Transaction, ids: Iterable[int]) -> dict[int, str]:
    """Return these tokens' texts, by id. It scans the vocabulary, which has no index by id."""
    wanted = among(tx, tokens.c.id, ids)
    return dict(tx.rows(sa.select(tokens.c.id, tokens.c.text).where(tx.owns(tokens), wanted)))


def texts_with_keys(tx: Transaction, keys: Iterable[int]) -> dict[int, str]:
    """Return the texts, by id, of the tokens that have these keys."""
    wanted = among(tx, tokens.c.key, keys)
    return dict(tx.rows(sa.select(tokens.c.id, tokens.c.text).where(tx.owns(tokens), wanted)))


def pages(tx: Transaction, page_size: int = 50_000) -> Iterator[Sequence[Any]]:
    """Yield all (text, id) pairs in the order of their texts, a page at a time."""
    query = sa.select(tokens.c.text, tokens.c.id).where(tx.owns(tokens)).order_by(tokens.c.text)
    with tx.execute(query.execution_options(yield_per=page_size)) as result:
        yield from result.partitions()


def delete(tx: Transaction, keys: Iterable[int]) -> None:
    """Delete the tokens with these keys."""
    tx.execute(tokens.delete().where(tx.owns(tokens), among(tx, tokens.c.key, keys)))
    restamp(tx)


@cache
def _statement(sql: str) -> sa.TextClause:
    return sa.text(sql)


def _numbers(tx: Transaction, queries: dict[str, str], **more: str) -> list[Int64s]:
    """Run a query of one row, and return each column's comma-separated numbers as an array."""
    query = _statement(queries[tx.connection.dialect.name])
    (row,) = tx.run(query, **more)
    return [np.fromstring(column or "", np.int64, sep=",") for column in row]
