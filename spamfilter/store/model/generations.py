"""Model generations, and their counts and corrections in blocks of consecutive token ids.

A row per token would make a retrain write, and a reclassify read, millions of rows.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, fields
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa

from spamfilter.errors import NotFoundError
from spamfilter.store.accounts import restamp
from spamfilter.store.bulk import execute_many
from spamfilter.store.database import ACCOUNT, Transaction
from spamfilter.store.faults import decoding, unreadable
from spamfilter.store.model.packing import (
    INTEGER,
    Array,
    compress,
    decompress,
    from_planes,
    to_planes,
)
from spamfilter.store.schema import accounts, model_blocks, models, training_records
from spamfilter.terms import now

BLOCK = 32
BLOCKS_PER_PAGE = 1024
CORRECTION_TYPE = np.dtype("<f8")
PLANE_BYTES = BLOCK * 4  # a token has two kinds of count in each of two classes
_PLANES_BY_SIZE = {planes * PLANE_BYTES: planes for planes in (1, 2, 3, 4)}
_NO_CORRECTION = compress(bytes(BLOCK * 2 * CORRECTION_TYPE.itemsize))


@dataclass
class Generation:
    """One build of an account's model: its settings and totals, without its blocks."""

    fingerprint: str
    stemming: bool
    alpha: float
    retrain_due: bool
    calibration: dict[str, float]
    totals: dict[str, Any]
    histogram: bytes
    id: int = 0


class Blocks(NamedTuple):
    """The counts and corrections of some blocks of token ids."""

    numbers: Array  # (blocks,), ascending
    counts: Array  # (blocks × BLOCK, 3, 2): occurrences, messages, left out; each ham then spam
    correction: Array  # (blocks × BLOCK, 2)

    @property
    def token_ids(self) -> Array:
        """The token id of each row of `counts` and `correction`."""
        return np.ravel(self.numbers[:, None] * BLOCK + np.arange(BLOCK))


LIVE = sa.select(*(models.c[field.name] for field in fields(Generation))).where(
    models.c.account_id == ACCOUNT, models.c.live
)
CHANGE = models.update().where(models.c.account_id == ACCOUNT, models.c.id == sa.bindparam("model"))
READ_BLOCKS = {
    "sqlite": sa.text("""
        SELECT block, counts, correction, left_out FROM json_each(:blocks)
        CROSS JOIN model_blocks ON model_id = :model AND block = value"""),
    "postgresql": sa.text("""
        SELECT block, counts, correction, left_out FROM model_blocks
        WHERE block = ANY(translate(:blocks, '[]', '{}')::integer[]) AND model_id = :model"""),
}
NEXT_BLOCKS = sa.text("""
    SELECT block, counts, correction, left_out FROM model_blocks
    WHERE model_id = :model AND block > :last ORDER BY block LIMIT :limit""")
WRITE_BLOCK = """
    INSERT INTO model_blocks (model_id, account_id, block, counts, correction, left_out)
    VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (model_id, block) DO UPDATE
    SET counts = excluded.counts, correction = excluded.correction, left_out = excluded.left_out"""


def live(tx: Transaction) -> Generation:
    """Return the generation that the account classifies with."""
    with decoding("The model"):
        rows = tx.run(LIVE)
    if not rows:
        if tx.rows(sa.select(accounts.c.id).where(accounts.c.id == tx.account_id)):
            raise unreadable("The model")
        raise NotFoundError("This account was removed. See `spamfilter account list`.")
    return Generation(*rows[0])


def live_id(tx: Transaction) -> int:
    """Return the live generation's id, or 0 while a repair has left none."""
    return tx.execute(sa.select(models.c.id).where(tx.owns(models), models.c.live)).scalar() or 0


def live_since(tx: Transaction) -> datetime:
    """Return when the live generation was built."""
    query = sa.select(models.c.created_at).where(tx.owns(models), models.c.live)
    return tx.execute(query).scalar() or now()


def create(tx: Transaction, generation: Generation) -> None:
    """Add a generation that is not yet live, and give it its id."""
    values = asdict(generation) | {"account_id": tx.account_id, "live": False}
    del values["id"]
    generation.id = tx.execute(models.insert().returning(models.c.id), values).scalar_one()


def update(tx: Transaction, generation: Generation) -> None:
    """Store the fields of a generation that labelling changes."""
    changing = ("retrain_due", "totals", "histogram")
    tx.run(CHANGE, model=generation.id, **{name: getattr(generation, name) for name in changing})


def make_live(tx: Transaction, model_id: int) -> None:
    """Make a generation the live one, and retire all others."""
    tx.execute(models.update().where(tx.owns(models)).values(live=models.c.id == model_id))
    restamp(tx)


def retired(tx: Transaction) -> list[int]:
    """Return the ids of generations that were replaced, or that a killed retrain left behind."""
    return list(tx.execute(sa.select(models.c.id).where(tx.owns(models), ~models.c.live)).scalars())


def delete_page(tx: Transaction, model_id: int) -> bool:
    """Delete a page of a retired generation, so no writer waits long. Return whether it is gone."""
    for table, key in ((model_blocks, "block"), (training_records, "message_id")):
        its_rows = table.c.model_id == model_id
        page = sa.select(table.c[key]).where(its_rows).limit(BLOCKS_PER_PAGE)
        if tx.execute(table.delete().where(its_rows, table.c[key].in_(page))).rowcount:
            return False
    tx.execute(models.delete().where(tx.owns(models), models.c.id == model_id))
    return True


def read_blocks(tx: Transaction, model_id: int, numbers: Array) -> Blocks:
    """Return the blocks with these numbers. One that was never written is all zeros."""
    wanted = numbers.tolist()
    query = READ_BLOCKS[tx.connection.dialect.name]
    rows = tx.run(query, blocks=json.dumps(wanted), model=model_id)
    found = {row[0]: row for row in rows}
    return _unpack(
        [
            found.get(number) or (number, bytes(PLANE_BYTES), _NO_CORRECTION, None)
            for number in wanted
        ]
    )


def all_blocks(tx: Transaction, model_id: int) -> Iterator[Blocks]:
    """Yield a generation's stored blocks in order, a page at a time."""
    last = -1
    while page := tx.run(NEXT_BLOCKS, model=model_id, last=last, limit=BLOCKS_PER_PAGE):
        yield _unpack(page)
        last = page[-1][0]


def write_blocks(tx: Transaction, model_id: int, blocks: Blocks) -> None:
    """Store blocks, in place of any with the same numbers.

    The view word_counts reads the first two kinds of count, so those are not compressed: they are
    as many byte planes as the block's largest count needs.
    """
    kinds = _kinds(blocks.counts)
    both = np.column_stack([kinds[0], kinds[1]]).view(INTEGER).reshape(-1, PLANE_BYTES)
    used = 1 + np.searchsorted([1 << 8, 1 << 16, 1 << 24], both.view("<u4").max(axis=1), "right")
    planes = to_planes(both, used.max())
    starts = np.arange(len(used)) * planes[0].size
    data, ends = planes.tobytes(), starts + used * PLANE_BYTES
    counts = [data[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]
    correction = blocks.correction.astype(CORRECTION_TYPE, copy=False).reshape(-1, BLOCK * 2)
    left_out = kinds[2].reshape(-1, BLOCK)
    packed_left_out: list[bytes | None] = [None] * len(counts)
    for place in np.flatnonzero(left_out.any(axis=1)).tolist():
        packed_left_out[place] = left_out[place].tobytes()
    columns = blocks.numbers.tolist(), counts, map(compress, correction), packed_left_out
    rows = [(model_id, tx.account_id, *row) for row in zip(*columns, strict=True)]
    execute_many(tx, WRITE_BLOCK, rows)
    restamp(tx)


def _kinds(counts: Array) -> Array:
    """Return a view, shape (3, tokens), that copies a token's two classes as one number."""
    return counts.astype(INTEGER, copy=False).view(np.int64).reshape(-1, 3).T


@decoding("The model")
def _unpack(rows: Sequence[Sequence[Any]]) -> Blocks:
    numbers, counted, correction, left_out = zip(*rows, strict=True)
    tokens, none = len(numbers) * BLOCK, bytes(BLOCK * 2 * INTEGER.itemsize)
    used = max(_PLANES_BY_SIZE[size] for size in set(map(len, counted)))
    planes = b"".join([block.ljust(used * PLANE_BYTES, b"\0") for block in counted])
    both = from_planes(np.frombuffer(planes, np.uint8).reshape(len(numbers), used, PLANE_BYTES))
    counts = np.zeros((tokens, 3, 2), INTEGER)
    kinds = _kinds(counts)
    kinds[0], kinds[1] = both.view(np.int64).reshape(tokens, 2).T
    if any(left_out):
        kinds[2] = np.frombuffer(b"".join(block or none for block in left_out), np.int64)
    values = np.frombuffer(bytearray().join(decompress(correction)), CORRECTION_TYPE)
    return Blocks(np.array(numbers, np.int64), counts, values.reshape(tokens, 2))
