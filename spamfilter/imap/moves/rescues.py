"""Finding mail that the owner took from Junk, or the unsure folder, into a folder of their own.

Nothing else in such a folder is downloaded or followed.
"""

from collections.abc import Mapping, Sequence

from spamfilter.imap.connection.message_info import Fetched, MessageInfo
from spamfilter.imap.mailboxes import Mailbox
from spamfilter.imap.places import JUNK, UNSURE
from spamfilter.store.imap import deliveries, folders
from spamfilter.store.imap.deliveries import CHANGED, FOUND, Delivery
from spamfilter.store.imap.folders import NEW, Folder, QueuedCopy


def candidates(mailbox: Mailbox, infos: list[MessageInfo]) -> list[MessageInfo]:
    """Return the messages that look like ones which were last seen in Junk or the unsure folder."""
    with mailbox.account.read() as tx:
        known = deliveries.find(tx, mailbox.id, (i.fingerprint for i in infos), by="fingerprint")
    set_aside = {delivery.fingerprint for delivery in known if _was_set_aside(delivery)}
    return [info for info in infos if info.fingerprint in set_aside]


def follow(
    mailbox: Mailbox, folder: Folder, batch: Sequence[Fetched], queued: Mapping[int, QueuedCopy]
) -> None:
    """Follow the candidates that are what they looked like, so that their moves are learned.

    While Junk still has the message, a copy is no rescue if a newly found folder held it all
    along, or if both were found together, as when a rule files a copy of all mail on delivery.
    Nor is mail in a newly found folder if it is not known from which folder it came. It left Junk
    before the upgrade from 0.1.0, which looked in no folder of the owner's.
    """
    keys = {copy.info.uid: copy.delivery for copy in batch}
    with mailbox.write() as tx:
        known = deliveries.find(tx, mailbox.id, keys.values())
        set_aside = {delivery.key for delivery in known if _was_set_aside(delivery)}
        just_found = {delivery.key for delivery in known if delivery.pending_event == FOUND}
        long_gone = {delivery.key for delivery in known if delivery.folder is None}
        copies = folders.copies_of(tx, mailbox.id, set_aside)
        rescued = {
            uid: key
            for uid, key in keys.items()
            if key in set_aside and (queued[uid].queue == NEW or key not in long_gone)
            if (queued[uid].queue == NEW and key not in just_found)
            or all(copy.flagged_deleted for copy in copies[key])
        }
        folders.dequeue(tx, folder.id, rescued)
        folders.remove_copies(tx, folder.id, keys.keys() - rescued.keys())
        deliveries.note_event(tx, mailbox.id, CHANGED, rescued.values())


def _was_set_aside(delivery: Delivery) -> bool:
    just_moved = delivery.move_in_progress is not None and delivery.move_target is None
    return delivery.side in (JUNK, UNSURE) or just_moved
