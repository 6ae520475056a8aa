"""The folders of a mailbox, and the copies that lie in them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from spamfilter.store.bulk import among
from spamfilter.store.database import Transaction
from spamfilter.store.imap.schema import copies, deliveries, folders
from spamfilter.store.schema import messages
from spamfilter.terms import now

# Why a copy is queued: for the first sync, as it has just come, or as its folder was renumbered,
# renamed or newly found.
FIRST, NEW, AGAIN = "first", "new", "again"
NewUids = Mapping[int, datetime | None]  # each with its time of arrival, if that is known


class Folder(NamedTuple):
    """A row of `imap_folders`: a folder that is synced."""

    id: int
    name: str
    place: str
    uidvalidity: int
    next_uid: int


class Copy(NamedTuple):
    """A row of `imap_copies`: a message as it lies in one folder."""

    folder: Folder
    uid: int
    delivery: str | None
    flagged_deleted: bool


class QueuedCopy(NamedTuple):
    """A copy that is still to be fetched."""

    uid: int
    queue: str
    arrived_at: datetime | None
    new_since: datetime
    drops: int
    dropped_at: datetime | None


_COPIES = sa.select(*copies.c[Copy._fields[1:]]).order_by(copies.c.uid)
_DELIVERED = copies.join(folders).join(
    deliveries,
    (deliveries.c.mailbox_id == folders.c.mailbox_id) & (deliveries.c["key"] == copies.c.delivery),
)
_WAITING = sa.and_(copies.c.queue.is_not(None), ~copies.c.flagged_deleted)


def listed(tx: Transaction, mailbox_id: int) -> list[Folder]:
    """Return a mailbox's synced folders."""
    query = sa.select(*(folders.c[name] for name in Folder._fields)).order_by(folders.c.id)
    return [Folder(*row) for row in tx.rows(query.where(folders.c.mailbox_id == mailbox_id))]


def add(tx: Transaction, mailbox_id: int, **values: object) -> int:
    """Store a folder, and return its id."""
    row = folders.insert().values(account_id=tx.account_id, mailbox_id=mailbox_id, **values)
    return int(tx.execute(row.returning(folders.c.id)).scalar_one())


def advance(tx: Transaction, folder_id: int, next_uid: int) -> None:
    """Record that all UIDs below `next_uid` have been listed."""
    tx.execute(folders.update().where(folders.c.id == folder_id).values(next_uid=next_uid))


def remove(tx: Transaction, folder_id: int) -> None:
    """Delete a folder with its copies."""
    tx.execute(folders.delete().where(folders.c.id == folder_id))


def copies_in(tx: Transaction, folder: Folder) -> list[Copy]:
    """Return a folder's copies, in order of UID."""
    return [Copy(folder, *row) for row in tx.rows(_COPIES.where(copies.c.folder_id == folder.id))]


def copies_of(tx: Transaction, mailbox_id: int, keys: Iterable[str]) -> dict[str, list[Copy]]:
    """Return the copies of these deliveries by key, with an empty list for any other."""
    query = _COPIES.add_columns(*folders.c[Folder._fields]).join(folders)
    query = query.where(folders.c.mailbox_id == mailbox_id, among(tx, copies.c.delivery, keys))
    found = defaultdict(list)
    for uid, key, flagged_deleted, *folder in tx.rows(query):
        found[key].append(Copy(Folder(*folder), uid, key, flagged_deleted))
    return found


def stored_in(
    tx: Transaction,
    folder: Folder,
    uids: Iterable[int] | None = None,
    *conditions: sa.ColumnElement[bool],
) -> dict[int, int]:
    """Return, by UID, the ids of the stored messages that are followed in a folder."""
    query = (
        sa.select(copies.c.uid, messages.c.id)
        .select_from(_DELIVERED)
        .join(messages, tx.owns(messages) & (messages.c.identity == deliveries.c.identity))
        .where(copies.c.folder_id == folder.id, ~copies.c.flagged_deleted)
        .where(*conditions)
        .where(sa.true() if uids is None else among(tx, copies.c.uid, uids))
    )
    return dict(tx.rows(query.order_by(copies.c.uid)))


def with_events(tx: Transaction, mailbox_id: int) -> set[str]:
    """Return the names of the folders that hold a delivery with a pending event."""
    query = sa.select(folders.c.name).distinct().select_from(_DELIVERED)
    pending = deliveries.c.mailbox_id == mailbox_id, deliveries.c.pending_event.is_not(None)
    return set(tx.execute(query.where(*pending)).scalars())


def other_junk_marks(
    tx: Transaction, folder_id: int, marked: Iterable[int]
) -> dict[int, bool | None]:
    """Return the junk marks that are on record, by UID, where `marked` says otherwise."""
    differs = copies.c.marked_junk.is_distinct_from(among(tx, copies.c.uid, marked).self_group())
    query = sa.select(copies.c.uid, copies.c.marked_junk).where(copies.c.folder_id == folder_id)
    return dict(tx.rows(query.where(copies.c.queue.is_(None), differs)))


def set_junk_marks(
    tx: Transaction, folder_id: int, uids: Iterable[int], marked: Iterable[int]
) -> None:
    """Record which of these copies are marked as junk."""
    rows = copies.update().where(copies.c.folder_id == folder_id, among(tx, copies.c.uid, uids))
    tx.execute(rows.values(marked_junk=among(tx, copies.c.uid, marked)))


def waiting(tx: Transaction, folder_id: int) -> list[QueuedCopy]:
    """Return the copies that are still to be fetched, in order of UID."""
    query = sa.select(*copies.c[QueuedCopy._fields]).order_by(copies.c.uid)
    rows = tx.rows(query.where(copies.c.folder_id == folder_id, _WAITING))
    return [QueuedCopy(*row) for row in rows]


def count_waiting(tx: Transaction, mailbox_id: int) -> int:
    """Return how many of a mailbox's copies are still to be fetched."""
    query = sa.select(sa.func.count()).select_from(copies.join(folders))
    return int(tx.execute(query.where(folders.c.mailbox_id == mailbox_id, _WAITING)).scalar_one())


def enqueue(
    tx: Transaction, folder_id: int, arrivals: NewUids, reason: str, new_since: datetime
) -> None:
    """Add copies that are still to be fetched."""
    shared = {"account_id": tx.account_id, "folder_id": folder_id, "flagged_deleted": False}
    row = copies.insert().values(**shared, queue=reason, new_since=new_since)
    if arrivals:
        tx.execute(row, [{"uid": uid, "arrived_at": time} for uid, time in arrivals.items()])


def note_drop(tx: Transaction, folder_id: int, uids: Iterable[int]) -> None:
    """Record that the connection was lost while these copies were being fetched."""
    rows = copies.update().where(copies.c.folder_id == folder_id, among(tx, copies.c.uid, uids))
    tx.execute(rows.values(drops=copies.c.drops + 1, dropped_at=now()))


def dequeue(tx: Transaction, folder_id: int, keys: Mapping[int, str | None]) -> None:
    """Record which delivery each UID is a copy of. None leaves the copy out of the sync."""
    copy = (copies.c.folder_id == folder_id) & (copies.c.uid == sa.bindparam("key"))
    if rows := [{"key": uid, "delivery": key} for uid, key in keys.items()]:
        tx.execute(copies.update().where(copy).values(queue=None), rows)


def leave_out_copies_of(tx: Transaction, folder_id: int, keys: Iterable[str]) -> None:
    """Leave a folder's copies of these deliveries out of the sync."""
    theirs = copies.c.folder_id == folder_id, among(tx, copies.c.delivery, keys)
    tx.execute(copies.update().where(*theirs).values(delivery=None))


def set_flagged(
    tx: Transaction, folder_id: int, uids: Iterable[int], flagged: Iterable[int]
) -> None:
    """Record which of these copies are flagged as deleted."""
    rows = copies.update().where(copies.c.folder_id == folder_id, among(tx, copies.c.uid, uids))
    tx.execute(rows.values(flagged_deleted=among(tx, copies.c.uid, flagged)))


def remove_copies(tx: Transaction, folder_id: int, uids: Iterable[int]) -> None:
    """Delete the copies with these UIDs."""
    tx.execute(
        copies.delete().where(copies.c.folder_id == folder_id, among(tx, copies.c.uid, uids))
    )
