"""The owner's moves become labels: into Junk is spam, and onto the Inbox's side is ham.

Mail that is nowhere in sight, as in the Trash, teaches nothing and keeps its last known side.
Nor does mail on two sides, until one copy goes: some clients move by copying and deleting.
But mail that goes to Junk is spam though a copy stays in a folder of the owner's.
"""

from collections import Counter
from collections.abc import Collection

from spamfilter.app.learning.labels import Action, SourcedLabel, apply_labels
from spamfilter.app.parallel import batched
from spamfilter.imap.mailboxes import Mailbox
from spamfilter.imap.places import ALL, INBOX, JUNK, OWN, side_of
from spamfilter.store.database import Transaction
from spamfilter.store.imap import actions, deliveries, folders
from spamfilter.store.imap.deliveries import FOUND, HAS_EVENT, MOVING, Delivery
from spamfilter.store.imap.folders import Copy, Folder
from spamfilter.terms import Label, LabelSource


def learn_from_moves(mailbox: Mailbox, action: Action) -> list[Copy]:
    """Label the mail that changed sides, and return the copies that were filed from the Inbox.

    Every folder must have been listed.
    """
    filed = []
    with mailbox.account.read() as tx:
        keys = [d.key for d in deliveries.matching(tx, mailbox.id, HAS_EVENT & ~MOVING)]
    for batch in batched(keys):
        with mailbox.write() as tx:
            changed = deliveries.find(tx, mailbox.id, batch)
            copies = folders.copies_of(tx, mailbox.id, batch)
            holders = {key: _holders(copies[key]) for key in batch}
            unfollow_in_all_mail(tx, mailbox, [d for d in batch if _is_set_aside(holders[d])])
            labels = {}
            routes: Counter[tuple[str, str]] = Counter()
            for delivery in changed:
                source = delivery.folder or ""
                if _is_junked_beside_own_copies(delivery, holders[delivery.key]):
                    # Such a copy must not pass for a rescue once Junk is emptied.
                    for folder in [f for f in holders[delivery.key] if f.place == OWN]:
                        folders.leave_out_copies_of(tx, folder.id, [delivery.key])
                        holders[delivery.key].remove(folder)
                label = _handle_event(delivery, holders[delivery.key])
                if source == "INBOX" != delivery.folder and delivery.side == INBOX and not label:
                    filed += [c for c in copies[delivery.key] if c.folder.name == delivery.folder]
                if label and delivery.message_id:
                    delivery.handled_label = label
                    labels[delivery.message_id] = SourcedLabel(label, LabelSource.PERSON)
                    routes[source, delivery.folder or ""] += delivery.person_label != label
            apply_labels(tx, action, labels)
            actions.add(tx, action.id, mailbox.record_in(tx).name, routes)
            deliveries.save(tx, mailbox.id, changed)
    return filed


def unfollow_in_all_mail(tx: Transaction, mailbox: Mailbox, keys: Collection[str]) -> None:
    """Stop following the copies among all mail of deliveries that leave the Inbox's side.

    Gmail shows the unsure folder among all mail, and some servers Junk and Trash too. Such a copy
    must not pass for a rescue when it is the only one in sight.
    """
    for folder in folders.listed(tx, mailbox.id):
        if folder.place == ALL:
            folders.leave_out_copies_of(tx, folder.id, keys)


def _holders(copies: list[Copy]) -> list[Folder]:
    """Return the folders that hold these copies, less those that are flagged as deleted.

    The Inbox comes after the folders that its mail is filed in. The folder of all mail comes last,
    and does not count beside Junk or the unsure folder.
    """
    live = [copy.folder for copy in copies if not copy.flagged_deleted]
    if _is_set_aside(live):
        return [folder for folder in live if folder.place != ALL]
    return sorted(live, key=lambda folder: (folder.place == ALL, folder.place == INBOX))


def _is_set_aside(holders: list[Folder]) -> bool:
    return any(side_of(folder.place) != INBOX for folder in holders)


def _is_junked_beside_own_copies(delivery: Delivery, holders: list[Folder]) -> bool:
    has_moved = delivery.side == INBOX and delivery.pending_event != FOUND
    return has_moved and {folder.place for folder in holders} == {JUNK, OWN}


def _handle_event(delivery: Delivery, holders: list[Folder]) -> Label | None:
    """Bring a delivery up to date with where it lies, and return the label that this gives it.

    Where it lies                    Its last side becomes        Label
    nowhere                          unchanged                    none
    on several sides                 unknown, if just found       none
    on its last side, or its first   that side                    none
    newly in the unsure folder       that side                    none
    newly on another side            that side                    spam in Junk, else ham

    A move by the owner also cancels any that this filter was about to make.
    """
    just_found = delivery.pending_event == FOUND
    delivery.pending_event = None
    if just_found:
        delivery.handled_label = delivery.person_label  # an earlier label moves nothing
    sides = {side_of(folder.place) for folder in holders}
    if len(sides) != 1:
        if sides and just_found:
            delivery.side = None
        return None
    last_side = delivery.side
    delivery.side = side = sides.pop()
    delivery.folder = holders[0].name
    if last_side in (None, side):
        return None
    delivery.clear_target()
    delivery.came_from = None
    return {JUNK: Label.SPAM, INBOX: Label.HAM}.get(side)
