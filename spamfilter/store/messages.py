"""Stored messages, with their labels and verdicts."""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from spamfilter.store.bulk import among, execute_many
from spamfilter.store.database import Transaction
from spamfilter.store.faults import unreadable
from spamfilter.store.schema import contents, messages, vectors

# A message's id, label, verdict and score, and its vector's packed ids and counts.
Scored = tuple[int, str | None, str, float, bytes, bytes]


class State(NamedTuple):
    label: str | None
    label_source: str | None
    verdict: str
    score: float


class Labelled(NamedTuple):
    id: int
    label: str
    arrived_at: datetime | None
    identity: str


def find(tx: Transaction, identities: Iterable[str]) -> dict[str, int]:
    query = sa.select(messages.c.identity, messages.c.id)
    wanted = among(tx, messages.c.identity, identities)
    return dict(tx.rows(query.where(tx.owns(messages), wanted)))


def add(
    tx: Transaction, rows: Sequence[Mapping[str, Any]], compressed: Sequence[bytes]
) -> list[int]:
    """Store new messages, each a row of `messages` with its compressed bytes. Returns their ids."""
    tx.execute(messages.insert().values(account_id=tx.account_id), rows)
    found = find(tx, (row["identity"] for row in rows))
    ids = [found[row["identity"]] for row in rows]
    execute_many(
        tx,
        "INSERT INTO contents (message_id, account_id, compressed) VALUES (?, ?, ?)",
        [
            (message_id, tx.account_id, data)
            for message_id, data in zip(ids, compressed, strict=True)
        ],
    )
    return ids


def raw(tx: Transaction, message_id: int) -> bytes | None:
    mine = sa.select(contents.c.compressed).where(tx.owns(contents))
    compressed = tx.execute(mine.where(contents.c.message_id == message_id)).scalar()
    try:
        return None if compressed is None else zlib.decompress(compressed)
    except zlib.error:
        raise unreadable(f"Message {message_id}") from None


def states(tx: Transaction, ids: Iterable[int]) -> dict[int, State]:
    query = sa.select(messages.c.id, *(messages.c[name] for name in State._fields))
    rows = tx.rows(query.where(tx.owns(messages), among(tx, messages.c.id, ids)))
    return {row[0]: State(*row[1:]) for row in rows}


def subjects(tx: Transaction, ids: Iterable[int]) -> dict[int, str]:
    query = sa.select(messages.c.id, messages.c.subject)
    return dict(tx.rows(query.where(tx.owns(messages), among(tx, messages.c.id, ids))))


def labelled(tx: Transaction) -> list[Labelled]:
    query = sa.select(*(messages.c[name] for name in Labelled._fields))
    rows = tx.rows(query.where(tx.owns(messages), messages.c.label.is_not(None)))
    return [Labelled(*row) for row in rows]


def ids(tx: Transaction, origin: str | None = None) -> list[int]:
    query = sa.select(messages.c.id).where(tx.owns(messages)).order_by(messages.c.id)
    if origin:
        query = query.where(messages.c.origin == origin)
    return list(tx.execute(query).scalars().all())


def count(tx: Transaction) -> int:
    return int(tx.execute(sa.select(sa.func.count()).where(tx.owns(messages))).scalar_one())


def to_rescore(tx: Transaction, fingerprint: str, message_ids: Iterable[int]) -> Sequence[Scored]:
    columns = messages.c.id, messages.c.label, messages.c.verdict, messages.c.score
    query = sa.select(*columns, vectors.c.ids, vectors.c.counts).join(vectors)
    chosen = among(tx, messages.c.id, message_ids)
    return tx.rows(query.where(tx.owns(messages), chosen, vectors.c.fingerprint == fingerprint))


def set_labels(tx: Transaction, labels: Iterable[tuple[str | None, str | None, int]]) -> None:
    """Rows of (label, source, id)."""
    sql = "UPDATE messages SET label = ?, label_source = ? WHERE id = ? AND account_id = ?"
    execute_many(tx, sql, [(*row, tx.account_id) for row in labels])


def set_verdicts(tx: Transaction, verdicts: Iterable[tuple[str, float, int]]) -> None:
    """Rows of (verdict, score, id)."""
    if not tx.on_sqlite:  # where a statement a row is several times slower
        sql = (
            "UPDATE messages SET verdict = new.verdict, score = new.score"
            " FROM unnest(%s::text[], %s::float8[], %s::int[]) AS new (verdict, score, id)"
            " WHERE messages.id = new.id AND account_id = %s"
        )
        columns = [list(column) for column in zip(*verdicts, strict=True)] or [[], [], []]
        tx.connection.exec_driver_sql(sql, (*columns, tx.account_id))
        return
    sql = "UPDATE messages SET verdict = ?, score = ? WHERE id = ? AND account_id = ?"
    execute_many(tx, sql, [(*row, tx.account_id) for row in verdicts])


def remove(tx: Transaction, message_ids: Iterable[int]) -> None:
    """Their contents, vectors, lessons and history go with them."""
    tx.execute(messages.delete().where(tx.owns(messages), among(tx, messages.c.id, message_ids)))


def last_id(tx: Transaction) -> int:
    return tx.execute(sa.select(sa.func.max(messages.c.id)).where(tx.owns(messages))).scalar() or 0
