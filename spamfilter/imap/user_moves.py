"""The owner's moves become labels: into Junk is spam, and from Junk to Inbox or Archive is ham.

Mail that is nowhere in sight, as in the Trash, teaches nothing and keeps its last known side.
Nor does mail on both sides, until one copy goes: some clients move by copying and deleting.
"""

from spamfilter.app.messages.labels import PERSON, Action, SourcedLabel, apply_labels
from spamfilter.app.parallel import batched
from spamfilter.imap.folders import ALL, JUNK
from spamfilter.imap.mailboxes import Mailbox
from spamfilter.store.database import Transaction
from spamfilter.store.imap import deliveries as imap_deliveries
from spamfilter.store.imap import folders
from spamfilter.store.imap.deliveries import Delivery
from spamfilter.store.imap.folders import Copy


def learn_from_moves(mailbox: Mailbox, action: Action) -> None:
    """Call it when every folder has been listed and fetched."""
    with mailbox.account.read() as tx:
        places = {folder.id: folder.place for folder in folders.listed(tx, mailbox.id)}
        digests = [d.digest for d in imap_deliveries.with_news(tx, mailbox.id) if not d.begun]
    for page in batched(digests):
        with mailbox.write() as tx:
            deliveries = imap_deliveries.find(tx, mailbox.id, page)
            copies = folders.copies_of(tx, mailbox.id, page)
            labels = {}
            for delivery in deliveries:
                sides = _sides(tx, copies[delivery.digest], places)
                if _was_moved(delivery, sides) and delivery.message_id:
                    delivery.label = "spam" if delivery.in_junk else "ham"
                    labels[delivery.message_id] = SourcedLabel(delivery.label, PERSON)
            action.bulk |= len(labels) > 1
            apply_labels(tx, action, labels)
            imap_deliveries.save(tx, mailbox.id, deliveries)


def _sides(tx: Transaction, copies: list[Copy], places: dict[int, str]) -> set[bool]:
    """True for Junk, and False for the rest."""
    live = [copy for copy in copies if not copy.flagged_deleted]
    if not any(places[copy.folder_id] == JUNK for copy in live):
        return {False} if live else set()
    # Some servers show Junk and Trash among all mail. Such a copy must not pass for a rescue
    # when Junk is emptied, so it is followed no further.
    for copy in live:
        if places[copy.folder_id] == ALL:
            folders.dequeue(tx, copy.folder_id, {copy.uid: None})
    return {places[copy.folder_id] == JUNK for copy in live if places[copy.folder_id] != ALL}


def _was_moved(delivery: Delivery, sides: set[bool]) -> bool:
    """It also brings the delivery up to date."""
    before = delivery.in_junk
    if delivery.news == "found":
        delivery.label = delivery.own_label  # an earlier label moves nothing
        if len(sides) == 2:
            delivery.in_junk = None
    delivery.news = None
    if len(sides) != 1:
        return False
    (delivery.in_junk,) = sides
    if before in (None, delivery.in_junk):
        return False
    delivery.fresh, delivery.wanted, delivery.came_from = False, None, None
    return True
