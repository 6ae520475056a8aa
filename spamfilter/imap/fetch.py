"""Taking in fetched mail: what is stored, what its folder teaches, and what counts as new."""

import hashlib
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import cached_property

from spamfilter.app.messages.add import add_mail
from spamfilter.app.messages.labels import Action
from spamfilter.app.model import reclassify
from spamfilter.app.progress import Progress
from spamfilter.imap.folders import INBOX, JUNK
from spamfilter.imap.mailboxes import Mailbox
from spamfilter.imap.survey import MessageInfo
from spamfilter.imap.uids import FIRST, NEW
from spamfilter.importers import Mail
from spamfilter.importers.accounts import stamped_as_spam
from spamfilter.mail import identity_of
from spamfilter.mail.headers import glance as topmost_fields
from spamfilter.store import history, messages
from spamfilter.store.imap import deliveries as imap_deliveries
from spamfilter.store.imap import folders, mailboxes
from spamfilter.store.imap.folders import Folder
from spamfilter.store.imap.mailboxes import MailboxRecord
from spamfilter.terms import Label, LabelSource, now

CLOCK_MARGIN = timedelta(days=1)  # for a server whose clock or time zone is wrong
NOT_JUNK = {b"$notjunk", b"notjunk", b"nonjunk"}  # the keywords that mail clients set


class Fetched:
    def __init__(self, glance: MessageInfo, raw: bytes) -> None:
        self.glance, self.raw = glance, raw

    @cached_property
    def identity(self) -> str:
        return identity_of(self.raw)

    @cached_property
    def delivery(self) -> str:
        """A move keeps the topmost Received; a second delivery of the message has its own."""
        received = field(self.raw, "received")
        return hashlib.sha256(self.identity.encode() + received).hexdigest()[:32]


def field(raw: bytes, name: str) -> bytes:
    """The topmost of that name, however it is folded."""
    return b" ".join(topmost_fields(raw).get(name, b"").split())


def new_since(record: MailboxRecord) -> datetime:
    """Mail that arrived before this, and turns up only now, was moved there by somebody."""
    return (record.synced_at or record.created_at) - CLOCK_MARGIN


def take_in(
    mailbox: Mailbox, folder: Folder, batch: Sequence[Fetched], reason: str, action: Action
) -> int:
    """Returns how many were stored. It may be done twice, as after a kill, to no harm."""
    identities = [copy.identity for copy in batch]
    with mailbox.account.read() as tx:
        since = new_since(mailbox.record_in(tx))
        junked = imap_deliveries.ever_synced(tx, identities)
        erased = junked.keys() - messages.find(tx, identities).keys()
        known = {
            d.digest for d in imap_deliveries.find(tx, mailbox.id, (c.delivery for c in batch))
        }
    mails, kept, deliveries = [], [], []
    for copy in batch:
        arrived, in_junk = copy.glance.arrived, folder.place == JUNK
        old = arrived < since
        fresh = not (reason == FIRST or old or in_junk or copy.glance.flags & NOT_JUNK)
        deliveries.append((copy.delivery, copy.identity, in_junk, fresh))
        only_filed = reason != FIRST and old and folder.place not in (INBOX, JUNK)
        if copy.identity in erased or only_filed:
            continue
        label: Label | None = None
        if not in_junk:
            label = Label.HAM if reason == FIRST else None
        elif reason == FIRST or (reason == NEW and old and copy.delivery not in known):
            own_verdict = junked.get(copy.identity) or stamped_as_spam(copy.raw)
            label = None if own_verdict else Label.SPAM
        mails.append(Mail(folder.name, copy.raw, label, LabelSource.FOLDER, arrived=arrived))
        kept.append(copy.identity)
    action.bulk |= sum(mail.label is not None for mail in mails) > 1
    stored = add_mail(mailbox.account, mails, origin="imap", action=action).stored
    with mailbox.write() as tx:
        imap_deliveries.note_synced(tx, kept)
        imap_deliveries.add(tx, mailbox.id, deliveries)
        imap_deliveries.note_change(tx, mailbox.id, (copy.delivery for copy in batch))
        folders.dequeue(tx, folder.id, {copy.glance.uid: copy.delivery for copy in batch})
    return stored


def first_action(mailbox: Mailbox) -> Action:
    """The same one however often the first sync is resumed, so that it undoes as one."""
    with mailbox.write() as tx:
        action_id = mailbox.record_in(tx).first_action
        if action_id is None or not history.can_undo(tx, action_id):
            action_id = history.begin_action(tx, "sync")
            mailboxes.change(tx, mailbox.id, first_action=action_id)
    return Action("sync", bulk=True, id=action_id)


def end_first_sync(mailbox: Mailbox, progress: Progress) -> None:
    reclassify.refresh(mailbox.account, progress=progress)
    with mailbox.write() as tx:
        history.drop_empty_actions(tx)
        mailboxes.change(tx, mailbox.id, learned_at=now())
