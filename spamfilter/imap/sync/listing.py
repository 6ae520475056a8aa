"""Keeping up with which UIDs each folder holds. New ones join a queue, which outlasts a kill."""

from collections.abc import Collection
from datetime import datetime, timedelta

from spamfilter.imap.mailboxes import Mailbox
from spamfilter.imap.places import OWN, SENT, FolderMap
from spamfilter.store.database import Transaction
from spamfilter.store.imap import deliveries, folders
from spamfilter.store.imap.deliveries import CHANGED
from spamfilter.store.imap.folders import NEW, Folder, NewUids
from spamfilter.store.imap.mailboxes import MailboxRecord

CLOCK_MARGIN = timedelta(days=1)  # for a server whose clock or time zone is wrong


def new_since(record: MailboxRecord) -> datetime:
    """Return the time before which mail is old: if it turns up only now, somebody moved it."""
    return (record.synced_at or record.created_at) - CLOCK_MARGIN


def unfollow_outdated(mailbox: Mailbox, folder_map: FolderMap) -> None:
    """Stop following the folders that are gone, or have another use now."""
    for folder in followed_folders(mailbox).values():
        if folder_map.places.get(folder.name) != folder.place:
            with mailbox.write() as tx:
                _unfollow(tx, mailbox, folder)


def followed_folders(mailbox: Mailbox) -> dict[str, Folder]:
    """Return the folders that are followed, by name."""
    with mailbox.account.read() as tx:
        return {folder.name: folder for folder in folders.listed(tx, mailbox.id)}


def followed(mailbox: Mailbox, folder: Folder) -> list[int]:
    """Return the UIDs that are followed in a folder."""
    with mailbox.account.read() as tx:
        return [copy.uid for copy in folders.copies_in(tx, folder)]


def start(
    mailbox: Mailbox,
    name: str,
    place: str,
    uidvalidity: int,
    next_uid: int,
    arrivals: NewUids,
    reason: str,
) -> Folder:
    """Follow these UIDs and all later ones, in place of any that were followed before."""
    with mailbox.write() as tx:
        for folder in folders.listed(tx, mailbox.id):
            if folder.name == name:
                _unfollow(tx, mailbox, folder)
        folder_id = folders.add(
            tx, mailbox.id, name=name, place=place, uidvalidity=uidvalidity, next_uid=next_uid
        )
        folders.enqueue(tx, folder_id, arrivals, reason, new_since(mailbox.record_in(tx)))
    return Folder(folder_id, name, place, uidvalidity, next_uid)


def update(
    mailbox: Mailbox, folder: Folder, present: Collection[int], flagged: Collection[int]
) -> None:
    """Record which UIDs a folder holds now, and which of them are flagged as deleted."""
    with mailbox.account.read() as tx:
        copies = folders.copies_in(tx, folder)
    new = [uid for uid in present if uid >= folder.next_uid]
    gone = [copy for copy in copies if copy.uid not in present]
    flipped = [copy for copy in copies if copy.flagged_deleted != (copy.uid in flagged)]
    if not (new or gone or flipped):
        return
    with mailbox.write() as tx:
        folders.enqueue(tx, folder.id, dict.fromkeys(new), NEW, new_since(mailbox.record_in(tx)))
        folders.advance(tx, folder.id, max(new) + 1 if new else folder.next_uid)
        folders.set_flagged(tx, folder.id, [*new, *(copy.uid for copy in flipped)], flagged)
        folders.remove_copies(tx, folder.id, (copy.uid for copy in gone))
        deliveries.note_event(tx, mailbox.id, CHANGED, (copy.delivery for copy in gone + flipped))


def leave_out(mailbox: Mailbox, folder: Folder, uids: Collection[int]) -> None:
    """Take these UIDs off the queue without storing their mail."""
    if uids:
        with mailbox.write() as tx:
            if folder.place in (OWN, SENT):  # with nothing to follow, they are quick to list
                folders.remove_copies(tx, folder.id, uids)
            else:
                folders.dequeue(tx, folder.id, dict.fromkeys(uids))


def _unfollow(tx: Transaction, mailbox: Mailbox, folder: Folder) -> None:
    copies = folders.copies_in(tx, folder)
    deliveries.note_event(tx, mailbox.id, CHANGED, (copy.delivery for copy in copies))
    folders.remove(tx, folder.id)
