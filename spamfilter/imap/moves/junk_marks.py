"""A mail program's junk mark teaches as a move does, when it comes or goes on mail that stays put.

A mark that a message had when it was first seen is a filter's. A mail program's filter may also
mark unread mail later, so a mark on unread mail gives only an inferred label.
"""

from collections.abc import Collection

from spamfilter.app.learning.labels import Action, SourcedLabel, apply_labels
from spamfilter.imap.connection.session import ImapSession
from spamfilter.imap.mailboxes import Mailbox
from spamfilter.store.imap import deliveries, folders
from spamfilter.store.imap.folders import Folder
from spamfilter.terms import Label, LabelSource


def learn_from_marks(
    mailbox: Mailbox,
    session: ImapSession,
    folder: Folder,
    marked: Collection[int],
    *,
    by_person: Action,
    inferred: Action,
) -> None:
    """Record which of a folder's copies are marked as junk, and label those that have changed."""
    with mailbox.account.read() as tx:
        before = folders.other_junk_marks(tx, folder.id, marked)
    if not before:
        return
    changed = [uid for uid, was_marked in before.items() if was_marked is not None]
    if changed:
        session.reopen(folder)
    is_read = {info.uid: b"\\seen" in info.flags for info in session.infos(changed)}
    with mailbox.write() as tx:
        sure, unsure = {}, {}
        for uid, key in folders.stored_in(tx, folder, is_read).items():
            if uid not in marked:
                sure[key] = SourcedLabel(Label.HAM, LabelSource.PERSON)
            elif is_read[uid]:
                sure[key] = SourcedLabel(Label.SPAM, LabelSource.PERSON)
            else:
                unsure[key] = SourcedLabel(Label.SPAM, LabelSource.MARK)
        for action, labels in ((by_person, sure), (inferred, unsure)):
            changed_before = action.changed
            apply_labels(tx, action, labels)
            mailbox.note_labels(tx, action.id, folder.name, action.changed - changed_before)
        # The owner has left the mail where it is, so these labels move nothing.
        labelled = deliveries.matching(tx, mailbox.id, deliveries.of_messages(tx, sure))
        for delivery in labelled:
            delivery.clear_target()
            delivery.handled_label = delivery.person_label
        deliveries.save(tx, mailbox.id, labelled)
        folders.set_junk_marks(tx, folder.id, before, marked)
