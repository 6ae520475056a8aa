"""The folders of a mailbox, and the copies that lie in them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import sqlalchemy as sa

from spamfilter.store.bulk import among, execute_many
from spamfilter.store.database import Transaction
from spamfilter.store.imap.schema import imap_copies as copies
from spamfilter.store.imap.schema import imap_folders as folders


class Folder(NamedTuple):
    id: int
    name: str
    place: str
    uidvalidity: int
    next_uid: int


class Copy(NamedTuple):
    folder_id: int
    uid: int
    queue: str | None
    delivery: str | None
    flagged_deleted: bool


_COPIES = sa.select(*(copies.c[name] for name in Copy._fields)).order_by(copies.c.uid)
_WAITING = sa.and_(copies.c.queue.is_not(None), ~copies.c.flagged_deleted)


def listed(tx: Transaction, mailbox_id: int) -> list[Folder]:
    query = sa.select(*(folders.c[name] for name in Folder._fields)).order_by(folders.c.id)
    return [Folder(*row) for row in tx.rows(query.where(folders.c.mailbox_id == mailbox_id))]


def add(tx: Transaction, mailbox_id: int, **values: object) -> int:
    row = folders.insert().values(account_id=tx.account_id, mailbox_id=mailbox_id, **values)
    return int(tx.execute(row.returning(folders.c.id)).scalar_one())


def advance(tx: Transaction, folder_id: int, next_uid: int) -> None:
    tx.execute(folders.update().where(folders.c.id == folder_id).values(next_uid=next_uid))


def remove(tx: Transaction, folder_id: int) -> None:
    tx.execute(folders.delete().where(folders.c.id == folder_id))


def copies_in(tx: Transaction, folder_id: int) -> list[Copy]:
    return [Copy(*row) for row in tx.rows(_COPIES.where(copies.c.folder_id == folder_id))]


def copies_of(tx: Transaction, mailbox_id: int, digests: Iterable[str]) -> dict[str, list[Copy]]:
    query = _COPIES.join(folders).where(folders.c.mailbox_id == mailbox_id)
    found = defaultdict(list)
    for row in tx.rows(query.where(among(tx, copies.c.delivery, digests))):
        found[row.delivery].append(Copy(*row))
    return found


def waiting(tx: Transaction, folder_id: int) -> dict[int, str]:
    """Why each UID is to be fetched."""
    query = sa.select(copies.c.uid, copies.c.queue).order_by(copies.c.uid)
    return dict(tx.rows(query.where(copies.c.folder_id == folder_id, _WAITING)))


def count_waiting(tx: Transaction, mailbox_id: int) -> int:
    query = sa.select(sa.func.count()).select_from(copies.join(folders))
    return int(tx.execute(query.where(folders.c.mailbox_id == mailbox_id, _WAITING)).scalar_one())


def enqueue(tx: Transaction, folder_id: int, uids: Iterable[int], reason: str) -> None:
    execute_many(
        tx,
        "INSERT INTO imap_copies (folder_id, uid, account_id, queue, flagged_deleted) "
        "VALUES (?, ?, ?, ?, FALSE)",
        [(folder_id, uid, tx.account_id, reason) for uid in uids],
    )


def dequeue(tx: Transaction, folder_id: int, deliveries: Mapping[int, str | None]) -> None:
    """Note what each UID is a copy of; None leaves it out."""
    sql = "UPDATE imap_copies SET queue = NULL, delivery = ? WHERE folder_id = ? AND uid = ?"
    execute_many(tx, sql, [(digest, folder_id, uid) for uid, digest in deliveries.items()])


def set_flagged(tx: Transaction, folder_id: int, flagged: Mapping[int, bool]) -> None:
    sql = "UPDATE imap_copies SET flagged_deleted = ? WHERE folder_id = ? AND uid = ?"
    execute_many(tx, sql, [(flag, folder_id, uid) for uid, flag in flagged.items()])


def remove_copies(tx: Transaction, folder_id: int, uids: Iterable[int]) -> None:
    tx.execute(
        copies.delete().where(copies.c.folder_id == folder_id, among(tx, copies.c.uid, uids))
    )
