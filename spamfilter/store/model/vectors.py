"""Each message's token ids, counts and layout."""

import struct
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise, starmap

import numpy as np
import sqlalchemy as sa

from spamfilter.store.bulk import among, execute_many, rows_among
from spamfilter.store.database import ACCOUNT, Transaction
from spamfilter.store.faults import decoding
from spamfilter.store.model.packing import Array, StoredVector, pack_integers, unpack_integers
from spamfilter.store.schema import messages, vectors

PAGE = 1000
LAYOUT = struct.Struct("<5I")
NO_ATTACHED = bytes(8)  # the last two numbers of most layouts, which are then not stored
PACKED = sa.select(*vectors.c["message_id", "ids", "counts", "layout"]).where(
    vectors.c.account_id == ACCOUNT, vectors.c.fingerprint == sa.bindparam("fingerprint")
)


@decoding("The list of a message's tokens")
def unpack(
    ids: Sequence[bytes], counts: Sequence[bytes] | None, layouts: Sequence[bytes]
) -> tuple[Array, Array, Array, Array]:
    """Return the ids, counts, bounds and layouts of a Batch. Without `counts`, those are empty."""
    all_ids, bounds = unpack_integers(ids)
    all_counts, its_bounds = (all_ids[:0], bounds) if counts is None else unpack_integers(counts)
    if not np.array_equal(bounds, its_bounds):
        raise ValueError("ids and counts differ in number")
    in_a_row = b"".join([one + NO_ATTACHED if len(one) == 12 else one for one in layouts])
    all_layouts = np.frombuffer(in_a_row, "<u4").reshape(len(ids), 5)
    return all_ids, all_counts, bounds, all_layouts.astype(np.intp)


def add(tx: Transaction, fingerprint: str, by_message: Mapping[int, StoredVector]) -> None:
    """Store each message's vector."""
    rows = [
        (key, fingerprint, tx.account_id, *map(pack_integers, (ids, counts)), _packed(layout))
        for key, (ids, counts, layout) in by_message.items()
    ]
    columns = "message_id, fingerprint, account_id, ids, counts, layout"
    execute_many(tx, f"INSERT INTO vectors ({columns}) VALUES (?, ?, ?, ?, ?, ?)", rows)


def _packed(layout: tuple[int, ...]) -> bytes:
    return LAYOUT.pack(*layout).removesuffix(NO_ATTACHED)


def replace(tx: Transaction, fingerprint: str, message_id: int, vector: StoredVector) -> None:
    """Store another vector in place of a message's."""
    its_own = vectors.c.message_id == message_id, vectors.c.fingerprint == fingerprint
    tx.execute(vectors.delete().where(tx.owns(vectors), *its_own))
    add(tx, fingerprint, {message_id: vector})


def of(tx: Transaction, fingerprint: str, message_ids: Iterable[int]) -> dict[int, StoredVector]:
    """Return the vectors of these messages, by message id."""
    rows = rows_among(tx, PACKED, vectors.c.message_id, message_ids, fingerprint=fingerprint)
    if not rows:
        return {}
    found, *columns = zip(*rows, strict=True)
    ids, counts, bounds, layouts = unpack(*columns)
    spans = starmap(slice, pairwise(bounds.tolist()))
    return {
        key: (ids[span], counts[span], tuple(layout))
        for key, span, layout in zip(found, spans, layouts.tolist(), strict=True)
    }


def all_token_ids(tx: Transaction, after: int = 0) -> Iterator[Array]:
    """Yield the ids in every vector of the messages with ids above `after`, a page at a time."""
    query = sa.select(vectors.c.ids).where(tx.owns(vectors))
    later = sa.select(messages.c.id).where(tx.owns(messages), messages.c.id > after)
    mine = tx.execute(later).scalars().all()
    for start in range(0, len(mine), PAGE):
        page = among(tx, vectors.c.message_id, mine[start : start + PAGE])
        with decoding("The list of a message's tokens"):
            ids, _ = unpack_integers(tx.execute(query.where(page)).scalars())
        yield ids


def lacking(tx: Transaction, fingerprint: str, after: int = 0) -> list[int]:
    """Return the messages, with ids above `after`, that have no vector with this fingerprint."""
    has_one = sa.exists().where(
        vectors.c.message_id == messages.c.id, vectors.c.fingerprint == fingerprint
    )
    query = sa.select(messages.c.id).where(tx.owns(messages), messages.c.id > after, ~has_one)
    return list(tx.execute(query.order_by(messages.c.id)).scalars())


def outdated(tx: Transaction, fingerprint: str) -> list[int]:
    """Return the messages that still have a vector with another fingerprint."""
    query = sa.select(messages.c.id).join(vectors)
    other = vectors.c.fingerprint != fingerprint
    return list(tx.execute(query.where(tx.owns(messages), other)).scalars())


def keep_only(tx: Transaction, fingerprint: str, message_ids: Iterable[int]) -> None:
    """Delete these messages' vectors of every other fingerprint."""
    these = among(tx, vectors.c.message_id, message_ids)
    other = vectors.c.fingerprint != fingerprint
    tx.execute(vectors.delete().where(tx.owns(vectors), these, other))
