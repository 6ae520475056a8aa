"""Telling mail that the owner moved into a folder of their own from a copy that a rule filed."""

from collections.abc import Mapping, Sequence

from spamfilter.imap.connection.message_info import Fetched, MessageInfo
from spamfilter.imap.mailboxes import Mailbox
from spamfilter.imap.places import ALL
from spamfilter.store.imap import deliveries, folders
from spamfilter.store.imap.deliveries import CHANGED, FOUND
from spamfilter.store.imap.folders import NEW, Folder, QueuedCopy


def known(mailbox: Mailbox, infos: list[MessageInfo]) -> set[str]:
    """Return the fingerprints of those messages that have been seen in some folder."""
    with mailbox.account.read() as tx:
        found = deliveries.find(tx, mailbox.id, (i.fingerprint for i in infos), by="fingerprint")
    return {delivery.fingerprint for delivery in found if delivery.fingerprint}


def follow(
    mailbox: Mailbox, folder: Folder, batch: Sequence[Fetched], queued: Mapping[int, QueuedCopy]
) -> list[Fetched]:
    """Follow the copies that the owner moved here, and return the mail that was never seen before.

    While another folder still has the message, a copy is no move if a newly found folder held it
    all along, or if both were found together, as when a rule files a copy of all mail on delivery.
    Nor is mail in a newly found folder if it is not known from which folder it came. It left Junk
    before the upgrade from 0.1.0, which looked in no folder of the owner's.
    """
    with mailbox.write() as tx:
        seen = {d.key: d for d in deliveries.find(tx, mailbox.id, (c.delivery for c in batch))}
        keys = {copy.info.uid: copy.delivery for copy in batch if copy.delivery in seen}
        copies = folders.copies_of(tx, mailbox.id, seen)
        moved = {
            uid: key
            for uid, key in keys.items()
            if queued[uid].queue == NEW or seen[key].folder is not None
            if (queued[uid].queue == NEW and seen[key].pending_event != FOUND)
            or all(copy.flagged_deleted or copy.folder.place == ALL for copy in copies[key])
        }
        folders.dequeue(tx, folder.id, moved)
        folders.remove_copies(tx, folder.id, keys.keys() - moved.keys())
        deliveries.note_event(tx, mailbox.id, CHANGED, moved.values())
    return [copy for copy in batch if copy.delivery not in seen]
