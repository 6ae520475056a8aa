"""Token texts and their dense ids."""

import json
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from spamfilter.store.bulk import among
from spamfilter.store.database import Transaction
from spamfilter.store.schema import accounts, tokens

Ids = NDArray[np.int64]

# The id of every token that is not in the vocabulary. It is never learned.
UNKNOWN = 0

# The texts travel as one JSON array, and the answer as one string of place << 32 | id:
# a Python object per row would cost more than the look-up.
LOOK_UP = {
    "sqlite": """
        SELECT group_concat(wanted.key << 32 | tokens.id) FROM json_each(:texts) AS wanted
        CROSS JOIN tokens ON tokens.account_id = :account AND tokens.text = wanted.value""",
    "postgresql": """
        SELECT string_agg(((place - 1) << 32 | (
            SELECT id FROM tokens WHERE account_id = :account AND text = value))::text, ',')
        FROM json_array_elements_text(CAST(:texts AS json)) WITH ORDINALITY AS t(value, place)""",
}
INSERT = {
    "sqlite": """
        INSERT INTO tokens (account_id, text, id)
        SELECT :account, value, :first + key FROM json_each(:texts)""",
    "postgresql": """
        INSERT INTO tokens (account_id, text, id) SELECT :account, value, :first + place - 1
        FROM json_array_elements_text(CAST(:texts AS json)) WITH ORDINALITY AS t(value, place)""",
}
# No token holds a line break. Both aggregates see the rows in the same order.
WHOLE = {
    "sqlite": """
        SELECT group_concat(text, char(10)), group_concat(id) FROM tokens
        WHERE account_id = :account""",
    "postgresql": """
        SELECT string_agg(text, chr(10)), string_agg(id::text, ',') FROM tokens
        WHERE account_id = :account""",
}


def size(tx: Transaction) -> int:
    """One more than the highest id ever given."""
    query = sa.select(accounts.c.next_token_id).where(accounts.c.id == tx.account_id)
    return int(tx.execute(query).scalar_one())


def look_up(tx: Transaction, texts: Sequence[str]) -> Ids:
    ids = np.full(len(texts), UNKNOWN)
    if answer := _run(tx, LOOK_UP, texts).scalar():
        found = np.fromstring(answer, np.int64, sep=",")
        ids[found >> 32] = found & 0xFFFFFFFF
    return ids


def look_up_or_add(tx: Transaction, texts: Sequence[str]) -> Ids:
    """`texts` are distinct. New ones are numbered in order, so a message's own lie together."""
    ids = look_up(tx, texts)
    new = np.flatnonzero(ids == UNKNOWN)
    if len(new):
        first = size(tx)
        ids[new] = np.arange(first, first + len(new))
        _run(tx, INSERT, [texts[place] for place in new.tolist()], first=first)
        mine = accounts.update().where(accounts.c.id == tx.account_id)
        tx.execute(mine.values(next_token_id=first + len(new)))
    return ids


def whole(tx: Transaction) -> dict[str, int]:
    texts, ids = tx.rows(sa.text(WHOLE[tx.connection.dialect.name]).params(account=tx.account_id))[
        0
    ]
    return dict(zip(texts.split("\n"), json.loads(f"[{ids}]"), strict=True)) if ids else {}


def texts_of(tx: Transaction, ids: Iterable[int]) -> dict[int, str]:
    """One pass over the vocabulary: an index by id would double its size, for a rare need."""
    wanted = among(tx, tokens.c.id, ids)
    return dict(tx.rows(sa.select(tokens.c.id, tokens.c.text).where(tx.owns(tokens), wanted)))


def pages(tx: Transaction, page_size: int = 50_000) -> Iterator[Sequence[tuple[str, int]]]:
    """All (text, id) pairs, in the order of their texts."""
    query = sa.select(tokens.c.text, tokens.c.id).where(tx.owns(tokens)).order_by(tokens.c.text)
    last = ""
    while page := tx.rows(query.where(tokens.c.text > last).limit(page_size)):
        yield page
        last = page[-1].text


def remove(tx: Transaction, ids: Iterable[int]) -> None:
    tx.execute(tokens.delete().where(tx.owns(tokens), among(tx, tokens.c.id, ids)))


def _run(
    tx: Transaction, statements: dict[str, str], texts: Sequence[str], **more: int
) -> sa.CursorResult[str]:
    parameters = {"account": tx.account_id, "texts": json.dumps(texts, ensure_ascii=False), **more}
    return tx.execute(sa.text(statements[tx.connection.dialect.name]), parameters)
