"""The owner's moves become labels: into Junk is spam, and from Junk to Inbox or Archive is ham.

Mail that is nowhere in sight, as in the Trash, teaches nothing and keeps its last known side.
Nor does mail on both sides, until one copy goes: some clients move by copying and deleting.
"""

from spamfilter.app.messages.labels import Action, SourcedLabel, apply_labels
from spamfilter.app.parallel import batched
from spamfilter.imap.folders import ALL, JUNK
from spamfilter.imap.mailboxes import Mailbox
from spamfilter.store.database import Transaction
from spamfilter.store.imap import deliveries, folders
from spamfilter.store.imap.deliveries import FOUND, HAS_EVENT, MOVING, Delivery
from spamfilter.store.imap.folders import Copy
from spamfilter.terms import Label, LabelSource


def learn_from_moves(mailbox: Mailbox, action: Action) -> None:
    """Label the mail that changed sides. Every folder must have been listed and fetched."""
    with mailbox.account.read() as tx:
        places = {folder.id: folder.place for folder in folders.listed(tx, mailbox.id)}
        digests = [d.digest for d in deliveries.matching(tx, mailbox.id, HAS_EVENT & ~MOVING)]
    for batch in batched(digests):
        with mailbox.write() as tx:
            changed = deliveries.find(tx, mailbox.id, batch)
            copies = folders.copies_of(tx, mailbox.id, batch)
            labels = {}
            for delivery in changed:
                label = _handle_event(delivery, _places_of(tx, copies[delivery.digest], places))
                if label and delivery.message_id:
                    delivery.handled_label = label
                    labels[delivery.message_id] = SourcedLabel(label, LabelSource.PERSON)
            apply_labels(tx, action, labels)
            deliveries.save(tx, mailbox.id, changed)


def _places_of(tx: Transaction, copies: list[Copy], places: dict[int, str]) -> set[str]:
    """Return the places that hold these copies, less those that are flagged as deleted."""
    live = [copy for copy in copies if not copy.flagged_deleted]
    found = {places[copy.folder_id] for copy in live}
    if JUNK not in found:
        return found
    # Some servers show Junk and Trash among all mail. Such a copy must not pass for a rescue
    # when Junk is emptied, so it is followed no further.
    for copy in live:
        if places[copy.folder_id] == ALL:
            folders.dequeue(tx, copy.folder_id, {copy.uid: None})
    return found - {ALL}


def _handle_event(delivery: Delivery, places: set[str]) -> Label | None:
    """Bring a delivery up to date with where it lies, and return the label that this gives it.

    Where it lies                    Its last side becomes        Label
    nowhere                          unchanged                    none
    on both sides                    unknown, if just found       none
    on its last side, or its first   that side                    none
    on the other side                that side                    spam in Junk, else ham

    A move by the owner also cancels any that this filter was about to make.
    """
    just_found = delivery.pending_event == FOUND
    delivery.pending_event = None
    if just_found:
        delivery.handled_label = delivery.person_label  # an earlier label moves nothing
    in_junk = JUNK in places
    if not places:
        return None
    if in_junk and len(places) > 1:
        if just_found:
            delivery.in_junk = None
        return None
    if delivery.in_junk in (None, in_junk):
        delivery.in_junk = in_junk
        return None
    delivery.in_junk = in_junk
    delivery.may_auto_move = False
    delivery.move_target = delivery.came_from = None
    return Label.SPAM if in_junk else Label.HAM
