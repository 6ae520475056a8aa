"""Each message's token ids, counts and layout, packed as little-endian integers."""

import struct
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import sqlalchemy as sa

from spamfilter.store.bulk import among, execute_many, rows_among
from spamfilter.store.database import ACCOUNT, Transaction
from spamfilter.store.faults import unreadable
from spamfilter.store.model.packing import Array, StoredVector
from spamfilter.store.schema import messages, vectors

PAGE = 1000
ID_TYPE = np.dtype("<i4")
COUNT_TYPES = {width: np.dtype(f"<u{width}") for width in (1, 2, 4)}
LAYOUT = struct.Struct("<3I")
NO_LAYOUT = bytes(LAYOUT.size)
PACKED = sa.select(*vectors.c["message_id", "ids", "counts", "layout"]).where(
    vectors.c.account_id == ACCOUNT, vectors.c.fingerprint == sa.bindparam("fingerprint")
)


def unpack(ids: bytes, counts: bytes, layout: bytes | None) -> StoredVector:
    """Return a vector. The ratio of the first two lengths gives a count's width."""
    width = ID_TYPE.itemsize * len(counts) // len(ids) if ids else 1
    layout = layout or NO_LAYOUT
    fits = len(ids) * width == len(counts) * ID_TYPE.itemsize and len(layout) == LAYOUT.size
    if width not in COUNT_TYPES or not fits:
        raise unreadable("The list of a message's tokens")
    return (
        np.frombuffer(ids, ID_TYPE),
        np.frombuffer(counts, COUNT_TYPES[width]),
        LAYOUT.unpack(layout),
    )


def add(tx: Transaction, fingerprint: str, by_message: Mapping[int, StoredVector]) -> None:
    """Store each message's vector, the counts as narrow as their largest allows."""
    rows = []
    for message_id, (ids, counts, layout) in by_message.items():
        narrow = COUNT_TYPES[np.min_scalar_type(counts.max(initial=0)).itemsize]
        packed = (
            ids.astype(ID_TYPE).tobytes(),
            counts.astype(narrow).tobytes(),
            LAYOUT.pack(*layout),
        )
        rows.append((message_id, fingerprint, tx.account_id, *packed))
    columns = "message_id, fingerprint, account_id, ids, counts, layout"
    execute_many(tx, f"INSERT INTO vectors ({columns}) VALUES (?, ?, ?, ?, ?, ?)", rows)


def replace(tx: Transaction, fingerprint: str, message_id: int, vector: StoredVector) -> None:
    """Store another vector in place of a message's."""
    its_own = vectors.c.message_id == message_id, vectors.c.fingerprint == fingerprint
    tx.execute(vectors.delete().where(tx.owns(vectors), *its_own))
    add(tx, fingerprint, {message_id: vector})


def of(tx: Transaction, fingerprint: str, message_ids: Iterable[int]) -> dict[int, StoredVector]:
    """Return the vectors of these messages, by message id."""
    rows = rows_among(tx, PACKED, vectors.c.message_id, message_ids, fingerprint=fingerprint)
    return {message_id: unpack(*packed) for message_id, *packed in rows}


def all_token_ids(tx: Transaction, after: int = 0) -> Iterator[Array]:
    """Yield the ids in every vector of the messages with ids above `after`, a page at a time."""
    query = sa.select(vectors.c.ids).where(tx.owns(vectors))
    later = sa.select(messages.c.id).where(tx.owns(messages), messages.c.id > after)
    mine = tx.execute(later).scalars().all()
    for start in range(0, len(mine), PAGE):
        page = among(tx, vectors.c.message_id, mine[start : start + PAGE])
        yield np.frombuffer(b"".join(tx.execute(query.where(page)).scalars()), ID_TYPE)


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
