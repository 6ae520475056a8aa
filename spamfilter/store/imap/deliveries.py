"""What is known of the mail that passed through a mailbox."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from spamfilter.store.bulk import among, insert
from spamfilter.store.database import Transaction
from spamfilter.store.imap.schema import deliveries, synced
from spamfilter.store.schema import actions, label_changes, messages
from spamfilter.terms import ActionKind, Label, LabelSource

FOUND, CHANGED = "found", "changed"  # pending events: first seen, or a copy came or went


@dataclass
class Delivery:
    """A row of `imap_deliveries`, and three facts of its message unless that was deleted."""

    key: str
    identity: str
    side: str | None
    folder: str | None
    first_side: str | None
    fingerprint: str | None
    size: int | None
    pending_event: str | None
    may_auto_move: bool
    handled_label: str | None
    move_target: str | None
    came_from: str | None
    move_in_progress: dict[str, Any] | None
    message_id: int | None
    person_label: str | None
    effective_class: str | None  # a person's label, else an inferred ham label, else the verdict

    def clear_target(self) -> None:
        """Leave it where it is: no move is due, and its verdict calls for none from now on."""
        self.move_target, self.may_auto_move = None, False


class Arrival(NamedTuple):
    """What is known of a delivery when a copy of it is fetched."""

    key: str
    identity: str
    side: str
    first_side: str
    may_auto_move: bool
    fingerprint: str
    size: int | None
    came_starred: bool


_COLUMNS = [column.name for column in fields(Delivery) if column.name in deliveries.c]
_PERSON_LABEL = sa.case((messages.c.label_source == LabelSource.PERSON, messages.c.label))
_HAM_LABEL = sa.case((messages.c.label == Label.HAM, messages.c.label))
_EFFECTIVE_CLASS = sa.func.coalesce(_PERSON_LABEL, _HAM_LABEL, messages.c.verdict)

# Conditions for `matching`.
HAS_EVENT = deliveries.c.pending_event.is_not(None)
UNDECIDED = deliveries.c.may_auto_move | deliveries.c.handled_label.is_distinct_from(_PERSON_LABEL)
TO_MOVE = deliveries.c.move_target.is_not(None)
CAME_STARRED = deliveries.c.came_starred
MOVING = deliveries.c.move_in_progress.is_not(None)


def arrived_since(time: datetime) -> sa.ColumnElement[bool]:
    """Return the condition that a delivery's message is stored, and arrived since then."""
    return messages.c.arrived_at >= time


def not_from(side: str) -> sa.ColumnElement[bool]:
    """Return the condition that a delivery was not last seen on that side."""
    return deliveries.c.side.is_distinct_from(side)


def of_messages(tx: Transaction, message_ids: Iterable[int]) -> sa.ColumnElement[bool]:
    """Return the condition that a delivery is of one of these stored messages."""
    return among(tx, messages.c.id, message_ids)


def matching(tx: Transaction, mailbox_id: int, condition: sa.ColumnElement[bool]) -> list[Delivery]:
    """Return a mailbox's deliveries that meet the condition."""
    columns = (deliveries.c[name] for name in _COLUMNS)
    query = sa.select(*columns, messages.c.id, _PERSON_LABEL, _EFFECTIVE_CLASS).outerjoin_from(
        deliveries, messages, tx.owns(messages) & (messages.c.identity == deliveries.c.identity)
    )
    rows = tx.rows(query.where(deliveries.c.mailbox_id == mailbox_id, condition))
    return [Delivery(*row) for row in rows]


def find(tx: Transaction, mailbox_id: int, keys: Iterable[str], by: str = "key") -> list[Delivery]:
    """Return a mailbox's deliveries with these keys, or `by` "identity" or "fingerprint"."""
    return matching(tx, mailbox_id, among(tx, deliveries.c[by], keys))


def add(tx: Transaction, mailbox_id: int, arrivals: Iterable[Arrival]) -> None:
    """Store the deliveries that are new. The others only take the fingerprint and size."""
    shared = {"account_id": tx.account_id, "mailbox_id": mailbox_id, "pending_event": FOUND}
    row = insert(tx, deliveries).values(shared)
    latest = {name: row.excluded[name] for name in ("fingerprint", "size")}
    row = row.on_conflict_do_update(index_elements=list(deliveries.primary_key), set_=latest)
    if rows := [arrival._asdict() for arrival in arrivals]:
        tx.execute(row, rows)


def note_event(tx: Transaction, mailbox_id: int, event: str, keys: Iterable[str | None]) -> None:
    """Record an event of the deliveries with these keys. Only FOUND replaces a pending one."""
    chosen = deliveries.c.mailbox_id == mailbox_id, among(tx, deliveries.c.key, filter(None, keys))
    rows = deliveries.update().where(*chosen, sa.true() if event == FOUND else ~HAS_EVENT)
    tx.execute(rows.values(pending_event=event))


def save(tx: Transaction, mailbox_id: int, changed: Iterable[Delivery]) -> None:
    """Write changed deliveries back."""
    state = [name for name in _COLUMNS if name not in ("key", "identity")]
    if rows := [{"saved": d.key} | {name: getattr(d, name) for name in state} for d in changed]:
        row = deliveries.c.mailbox_id == mailbox_id, deliveries.c.key == sa.bindparam("saved")
        tx.execute(deliveries.update().where(*row), rows)


def undone(tx: Transaction, message_ids: Iterable[int]) -> set[int]:
    """Return the messages whose last change of label was an undo or a redo."""
    change = label_changes.c
    last = sa.select(sa.func.max(change.id)).where(among(tx, change.message_id, message_ids))
    latest = change.id.in_(last.correlate(None).group_by(change.message_id))
    by_undo = actions.c.kind.in_([ActionKind.UNDO, ActionKind.REDO])
    query = sa.select(change.message_id).join(actions).where(latest, by_undo)
    return set(tx.execute(query).scalars())


def first_verdicts(tx: Transaction, message_ids: Iterable[int]) -> dict[int, str | None]:
    """Return the verdict that each message had before its first label, or else has now.

    It is None for one that came with a label and still has one, as in a first sync.
    """
    change = label_changes.c
    first = sa.select(change.verdict_before).where(change.message_id == messages.c.id)
    unlabelled = sa.case((messages.c.label.is_(None), messages.c.verdict))
    verdict = sa.func.coalesce(first.order_by(change.id).limit(1).scalar_subquery(), unlabelled)
    query = sa.select(messages.c.id, verdict).where(among(tx, messages.c.id, message_ids))
    return dict(tx.rows(query))


def ever_synced(tx: Transaction, identities: Iterable[str]) -> dict[str, bool]:
    """Return the identities that were ever synced, each with whether this filter junked it."""
    query = sa.select(synced.c.identity, synced.c.junked)
    return dict(tx.rows(query.where(tx.owns(synced), among(tx, synced.c.identity, identities))))


def note_synced(tx: Transaction, identities: Iterable[str]) -> None:
    """Record that these messages were synced, so that a deleted one is not stored again."""
    row = insert(tx, synced).values(account_id=tx.account_id).on_conflict_do_nothing()
    if rows := [{"identity": identity, "junked": False} for identity in identities]:
        tx.execute(row, rows)


def note_junked(tx: Transaction, identities: Iterable[str]) -> None:
    """Record that this filter moved these messages to Junk."""
    rows = synced.update().where(tx.owns(synced), among(tx, synced.c.identity, identities))
    tx.execute(rows.values(junked=True))
