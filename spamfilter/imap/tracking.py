"""Keeping up with which UIDs each folder holds. New ones join a queue, which outlasts a kill."""

from collections.abc import Collection, Iterable

from spamfilter.imap.folders import Layout
from spamfilter.imap.mailboxes import Mailbox
from spamfilter.store.database import Transaction
from spamfilter.store.imap import deliveries, folders
from spamfilter.store.imap.folders import Folder

# Why a copy is queued: for the first sync, as it has just come, or as its folder was renumbered,
# renamed or newly found.
FIRST, NEW, AGAIN = "first", "new", "again"


def unfollow_outdated(mailbox: Mailbox, layout: Layout) -> None:
    """Stop following the folders that are gone, or have another use now."""
    for folder in followed_folders(mailbox).values():
        if layout.places.get(folder.name) != folder.place:
            with mailbox.write() as tx:
                _unfollow(tx, mailbox, folder)


def followed_folders(mailbox: Mailbox) -> dict[str, Folder]:
    """Return the folders that are followed, by name."""
    with mailbox.account.read() as tx:
        return {folder.name: folder for folder in folders.listed(tx, mailbox.id)}


def followed(mailbox: Mailbox, folder: Folder) -> list[int]:
    """Return the UIDs that are followed in a folder."""
    with mailbox.account.read() as tx:
        return [copy.uid for copy in folders.copies_in(tx, folder.id)]


def start(
    mailbox: Mailbox, name: str, place: str, uidvalidity: int, next_uid: int, uids: Iterable[int]
) -> Folder:
    """Follow these UIDs and all later ones, in place of any that were followed before."""
    with mailbox.write() as tx:
        for folder in folders.listed(tx, mailbox.id):
            if folder.name == name:
                _unfollow(tx, mailbox, folder)
        folder_id = folders.add(
            tx, mailbox.id, name=name, place=place, uidvalidity=uidvalidity, next_uid=next_uid
        )
        reason = AGAIN if mailbox.record_in(tx).learned_at else FIRST
        folders.enqueue(tx, folder_id, uids, reason)
    return Folder(folder_id, name, place, uidvalidity, next_uid)


def update(
    mailbox: Mailbox, folder: Folder, present: Collection[int], flagged: Collection[int]
) -> None:
    """Record which UIDs a folder holds now, and which of them are flagged as deleted."""
    with mailbox.account.read() as tx:
        copies = folders.copies_in(tx, folder.id)
    new = [uid for uid in present if uid >= folder.next_uid]
    gone = [copy for copy in copies if copy.uid not in present]
    flipped = [copy for copy in copies if copy.flagged_deleted != (copy.uid in flagged)]
    if not (new or gone or flipped):
        return
    with mailbox.write() as tx:
        folders.enqueue(tx, folder.id, new, NEW)
        folders.advance(tx, folder.id, max(new) + 1 if new else folder.next_uid)
        folders.set_flagged(tx, folder.id, [*new, *(copy.uid for copy in flipped)], flagged)
        folders.remove_copies(tx, folder.id, (copy.uid for copy in gone))
        deliveries.note_change(tx, mailbox.id, (copy.delivery for copy in gone + flipped))


def leave_out(mailbox: Mailbox, folder: Folder, uids: Collection[int]) -> None:
    """Take these UIDs off the queue without storing their mail."""
    if uids:
        with mailbox.write() as tx:
            folders.dequeue(tx, folder.id, dict.fromkeys(uids))


def _unfollow(tx: Transaction, mailbox: Mailbox, folder: Folder) -> None:
    copies = folders.copies_in(tx, folder.id)
    deliveries.note_change(tx, mailbox.id, (copy.delivery for copy in copies))
    folders.remove(tx, folder.id)
