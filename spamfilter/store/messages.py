"""Stored messages, with their labels and verdicts."""

import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import repeat
from typing import Any, NamedTuple

import sqlalchemy as sa

from spamfilter.store import list_sizes
from spamfilter.store.bulk import among, execute_many, rows_among
from spamfilter.store.database import ACCOUNT, Transaction
from spamfilter.store.faults import is_damage, unreadable
from spamfilter.store.history import label_in_bulk
from spamfilter.store.schema import contents, is_labelled, message_date, messages, vectors
from spamfilter.terms import Label, LabelSource

WITH_BYTES = (
    sa.select(messages.c.identity, messages.c.size, contents.c.compressed)
    .join_from(messages, contents)
    .where(messages.c.id == sa.bindparam("id"), messages.c.account_id == sa.bindparam("account"))
    .where(contents.c.account_id == messages.c.account_id)
)


class State(NamedTuple):
    """A message's label and verdict."""

    label: str | None
    label_source: str | None
    verdict: str
    score: float
    in_bulk: bool


class Labelled(NamedTuple):
    """A labelled message, with what decides its place in a retrain."""

    id: int
    label: str
    arrived_at: datetime | None
    identity: str
    in_bulk: bool
    is_lone: bool  # It was only kept, and its sender has no other good mail.


IDENTITIES = sa.select(messages.c.identity, messages.c.id).where(messages.c.account_id == ACCOUNT)
STATES = sa.select(messages.c.id, *messages.c[State._fields[:-1]], label_in_bulk).where(
    messages.c.account_id == ACCOUNT
)
_OTHER = messages.alias()
_SAME_SENDER = sa.exists().where(
    _OTHER.c.account_id == messages.c.account_id,
    _OTHER.c.sender_address == messages.c.sender_address,
    _OTHER.c.sender_address != "",
    _OTHER.c.id != messages.c.id,
)
_NO_OTHER_GOOD_MAIL = ~_SAME_SENDER.where(_OTHER.c.label == Label.HAM.value)
_IS_LONE = sa.case(
    (messages.c.label_source == LabelSource.KEPT.value, _NO_OTHER_GOOD_MAIL), else_=sa.false()
)
LABELLED = sa.select(*messages.c[Labelled._fields[:-2]], label_in_bulk, _IS_LONE)
TO_RESCORE = (
    sa.select(*messages.c["id", "label", "verdict", "score"], *vectors.c["ids", "counts", "layout"])
    .join(vectors)
    .where(messages.c.account_id == ACCOUNT, vectors.c.fingerprint == sa.bindparam("fingerprint"))
)
COMPRESSED = sa.select(contents.c.compressed).where(
    contents.c.account_id == ACCOUNT, contents.c.message_id == sa.bindparam("message")
)
ADD = messages.insert()
ADD_CONTENTS = "INSERT INTO contents (account_id, message_id, compressed) VALUES (?, ?, ?)"


def find(tx: Transaction, identities: Iterable[str]) -> dict[str, int]:
    """Return the ids of the stored messages that have these identities, by identity."""
    return dict(rows_among(tx, IDENTITIES, messages.c.identity, identities))


def add(tx: Transaction, rows: Sequence[dict[str, Any]], compressed: Sequence[bytes]) -> list[int]:
    """Store messages, each a row of `messages` with its compressed bytes, and return their ids."""
    if rows:
        tx.execute(ADD, [{"account_id": tx.account_id, **row} for row in rows])
    found = find(tx, (row["identity"] for row in rows))
    ids = [found[row["identity"]] for row in rows]
    execute_many(tx, ADD_CONTENTS, zip(repeat(tx.account_id), ids, compressed))
    return ids


def raw(tx: Transaction, message_id: int) -> bytes | None:
    """Return a message's original bytes, or None if it is not stored."""
    found = tx.run(COMPRESSED, message=message_id)
    try:
        return zlib.decompress(found[0].compressed) if found else None
    except zlib.error:
        raise unreadable(f"Message {message_id}", "Run `spamfilter check`.") from None


def passing_checksum(tx: Transaction) -> set[int]:
    """Return the messages whose bytes pass zlib's checksum and have their size, in one sweep."""
    query = sa.select(messages.c.id, messages.c.size, contents.c.compressed)
    query = query.join_from(messages, contents).where(tx.owns(messages), tx.owns(contents))
    passing = set()
    with tx.execute(query.execution_options(yield_per=8)) as rows:  # one may take megabytes
        for row in rows:
            with suppress(zlib.error, TypeError):
                if len(zlib.decompress(row.compressed)) == row.size:
                    passing.add(row.id)
    return passing


def with_bytes(
    tx: Transaction, message_ids: Iterable[int]
) -> Iterator[tuple[int, str, int, bytes | None]]:
    """Yield each message's id, identity, size and original bytes, or None if those are damaged."""
    for message_id in message_ids:
        wanted = {"id": message_id, "account": tx.account_id}
        try:
            row = tx.execute(WITH_BYTES, wanted).one()
            yield message_id, row.identity, row.size, zlib.decompress(row.compressed)
        except (zlib.error, TypeError, sa.exc.NoResultFound):
            yield message_id, "", 0, None
        except sa.exc.DBAPIError as error:
            # PostgreSQL cannot go on with a transaction after an error.
            if not (tx.on_sqlite and is_damage(error)):
                raise
            yield message_id, "", 0, None


def states(tx: Transaction, ids: Iterable[int]) -> dict[int, State]:
    """Return the labels and verdicts of these messages, by id."""
    rows = rows_among(tx, STATES, messages.c.id, ids)
    return {message_id: State(*state) for message_id, *state in rows}


def identity(tx: Transaction, message_id: int) -> str:
    """Return a message's identity, or nothing if it is not stored."""
    query = sa.select(messages.c.identity).where(tx.owns(messages), messages.c.id == message_id)
    return tx.execute(query).scalar() or ""


def subjects(tx: Transaction, ids: Iterable[int]) -> dict[int, str]:
    """Return the subjects of these messages, by id."""
    query = sa.select(messages.c.id, messages.c.subject)
    return dict(tx.rows(query.where(tx.owns(messages), among(tx, messages.c.id, ids))))


def labelled(tx: Transaction, ids: Iterable[int] | None = None) -> list[Labelled]:
    """Return the labelled messages, of all or of those with these ids, in no particular order."""
    query = LABELLED if ids is None else LABELLED.where(among(tx, messages.c.id, ids))
    rows = tx.rows(query.where(tx.owns(messages), messages.c.label.is_not(None)))
    return [Labelled(*row) for row in rows]


def with_label(tx: Transaction, label: str, ids: Iterable[int] | None = None) -> list[int]:
    """Return the ids of the messages with this label, of all or of those with these ids."""
    query = sa.select(messages.c.id).where(
        tx.owns(messages), is_labelled, messages.c.label == label
    )
    query = query if ids is None else query.where(among(tx, messages.c.id, ids))
    return list(tx.execute(query).scalars())


def newest_labelled(tx: Transaction, label: str, limit: int) -> list[Labelled]:
    """Return the newest messages with this label."""
    query = LABELLED.where(tx.owns(messages), is_labelled, messages.c.label == label)
    rows = tx.rows(query.order_by(message_date.desc(), messages.c.id.desc()).limit(limit))
    return [Labelled(*row) for row in rows]


def as_labelled(tx: Transaction, labels: Mapping[int, str]) -> list[Labelled]:
    """Return these messages as `labelled` would, if they had these labels."""
    rows = tx.rows(LABELLED.where(tx.owns(messages), among(tx, messages.c.id, labels)))
    return [Labelled(*row)._replace(label=labels[row.id]) for row in rows]


def without_other_good_mail(tx: Transaction, ids: Collection[int]) -> list[int]:
    """Return those of these messages whose sender has no other among them, and no good label."""
    query = sa.select(messages.c.id).where(tx.owns(messages), among(tx, messages.c.id, ids))
    alone = _NO_OTHER_GOOD_MAIL, ~_SAME_SENDER.where(among(tx, _OTHER.c.id, ids))
    return list(tx.execute(query.where(*alone)).scalars())


def ids(tx: Transaction, origin: str | None = None) -> list[int]:
    """Return the ids of all messages, or of those with one origin, in ascending order."""
    query = sa.select(messages.c.id).where(tx.owns(messages)).order_by(messages.c.id)
    if origin:
        query = query.where(messages.c.origin == origin)
    return list(tx.execute(query).scalars().all())


def stored_before(tx: Transaction, moment: datetime, *, labelled_too: bool) -> list[int]:
    """Return the ids of the unlabelled messages, or of all, that were stored before a time.

    Their own dates do not count, as a sender chooses them and an archive is old when it comes.
    """
    old = sa.true() if labelled_too else messages.c.label.is_(None), messages.c.stored_at < moment
    return list(tx.execute(sa.select(messages.c.id).where(tx.owns(messages), *old)).scalars())


def count(tx: Transaction) -> int:
    """Return the number of stored messages."""
    return sum(list_sizes.of(tx).values())


def to_rescore(tx: Transaction, fingerprint: str, message_ids: Iterable[int]) -> Sequence[Any]:
    """Return each message's id, label, verdict and score, then its vector's three columns."""
    return rows_among(tx, TO_RESCORE, messages.c.id, message_ids, fingerprint=fingerprint)


def set_labels(tx: Transaction, labels: Iterable[tuple[str | None, str | None, int]]) -> None:
    """Store labels, given as rows of (label, source, message id)."""
    _update_each(tx, ("label", "label_source"), labels)


def set_verdicts(tx: Transaction, verdicts: Iterable[tuple[str, float, int]]) -> None:
    """Store verdicts, given as rows of (verdict, score, message id)."""
    _update_each(tx, ("verdict", "score"), verdicts)


def set_scores(tx: Transaction, scores: Iterable[tuple[float, int]]) -> None:
    """Store scores alone, which changes fewer indexes, given as rows of (score, message id)."""
    _update_each(tx, ("score",), scores)


def _update_each(tx: Transaction, columns: Sequence[str], rows: Iterable[tuple[Any, ...]]) -> None:
    """Set these columns from rows that hold their values and then the message's id."""
    if not (rows := list(rows)):
        return
    if tx.on_sqlite:
        changes = ", ".join(f"{name} = column{place}" for place, name in enumerate(columns, 1))
        # The sign keeps SQLite from starting at the account's messages.
        its_row = f"id = column{len(columns) + 1} AND +account_id = {tx.account_id:d}"
        new_rows = f"VALUES ({'?, ' * len(columns)}?)"
        execute_many(tx, f"UPDATE messages SET {changes} FROM ({new_rows}) WHERE {its_row}", rows)
    else:
        # On PostgreSQL, a statement for each row is several times slower than one for all.
        names = *columns, "id"
        arrays = [
            sa.literal(list(column), sa.ARRAY(messages.c[name].type))
            for name, column in zip(names, zip(*rows, strict=True), strict=True)
        ]
        new = sa.func.unnest(*arrays).table_valued(*names).render_derived()
        update = messages.update().where(tx.owns(messages), messages.c.id == new.c.id)
        tx.execute(update.values({name: new.c[name] for name in columns}))


def delete(tx: Transaction, message_ids: Iterable[int]) -> None:
    """Delete messages, and with them their contents, vectors, training records and history."""
    tx.execute(messages.delete().where(tx.owns(messages), among(tx, messages.c.id, message_ids)))


def last_id(tx: Transaction) -> int:
    """Return the highest id of a stored message, or 0."""
    return tx.execute(sa.select(sa.func.max(messages.c.id)).where(tx.owns(messages))).scalar() or 0
