"""Storing fetched mail: what is kept, what its folder teaches, and what counts as new."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from spamfilter.app.messages.add import add_mail
from spamfilter.app.messages.labels import Action
from spamfilter.app.progress import Progress
from spamfilter.app.refresh import refresh
from spamfilter.imap.folders import ALL, ARCHIVE, JUNK
from spamfilter.imap.mailboxes import Mailbox
from spamfilter.imap.survey import MessageInfo
from spamfilter.imap.tracking import FIRST, NEW
from spamfilter.importers import Mail
from spamfilter.importers.accounts import stamped_as_spam
from spamfilter.mail import identity_of
from spamfilter.mail.headers import topmost_fields
from spamfilter.store import history, messages
from spamfilter.store.imap import deliveries, folders, mailboxes
from spamfilter.store.imap.folders import Folder
from spamfilter.store.imap.mailboxes import MailboxRecord
from spamfilter.terms import ActionKind, Label, LabelSource, now

CLOCK_MARGIN = timedelta(days=1)  # for a server whose clock or time zone is wrong
NOT_JUNK = {b"$notjunk", b"notjunk", b"nonjunk"}  # the keywords that mail clients set


@dataclass
class Fetched:
    """A message as it came from the server."""

    info: MessageInfo
    raw: bytes

    @cached_property
    def identity(self) -> str:
        """The identity under which the message is stored."""
        return identity_of(self.raw)

    @cached_property
    def delivery(self) -> str:
        """The digest of this arrival: a move keeps the topmost Received, a resend has its own."""
        received = header(self.raw, "received")
        return hashlib.sha256(self.identity.encode() + received).hexdigest()[:32]


def header(raw: bytes, name: str) -> bytes:
    """Return the topmost header field of that name, unfolded."""
    return b" ".join(topmost_fields(raw).get(name, b"").split())


def new_since(record: MailboxRecord) -> datetime:
    """Return the time before which mail is old: if it turns up only now, somebody moved it."""
    return (record.synced_at or record.created_at) - CLOCK_MARGIN


def store_batch(
    mailbox: Mailbox, folder: Folder, batch: Sequence[Fetched], reason: str, action: Action
) -> int:
    """Store fetched mail with its folder's label, and return how many messages were new.

    It may be done twice, as after a kill, to no harm. The first row that fits applies:

    Fetched as    Folder     Message                        Stored   Label
    any           any        deleted from the store         no
    FIRST         not Junk   any                            yes      ham
    FIRST         Junk       any                            yes      spam *
    NEW           Junk       old, and not seen before       yes      spam *
    NEW, AGAIN    Archive    old                            no
    NEW, AGAIN    any        any other                      yes      none

    * None if this filter stamped it as spam or moved it there: it never learns its own verdicts.
    """
    identities = [copy.identity for copy in batch]
    digests = {copy.info.uid: copy.delivery for copy in batch}
    with mailbox.account.read() as tx:
        since = new_since(mailbox.record_in(tx))
        junked = deliveries.ever_synced(tx, identities)
        deleted = junked.keys() - messages.find(tx, identities).keys()
        seen = {delivery.digest for delivery in deliveries.find(tx, mailbox.id, digests.values())}
    in_junk = folder.place == JUNK
    mails, synced, rows = [], [], []
    for copy in batch:
        old = copy.info.arrived < since
        may_auto_move = not (reason == FIRST or old or in_junk or copy.info.flags & NOT_JUNK)
        rows.append((copy.delivery, copy.identity, in_junk, may_auto_move))
        if copy.identity in deleted:
            continue
        label: Label | None
        if reason == FIRST:
            label = Label.SPAM if in_junk else Label.HAM
        elif reason == NEW and in_junk and old and copy.delivery not in seen:
            label = Label.SPAM
        elif folder.place in (ARCHIVE, ALL) and old:
            continue
        else:
            label = None
        if label == Label.SPAM and (junked.get(copy.identity) or stamped_as_spam(copy.raw)):
            label = None
        mails.append(
            Mail(folder.name, copy.raw, label, LabelSource.FOLDER, arrived=copy.info.arrived)
        )
        synced.append(copy.identity)
    stored = add_mail(mailbox.account, mails, origin="imap", action=action, unwrap=False).stored
    with mailbox.write() as tx:
        deliveries.note_synced(tx, synced)
        deliveries.add(tx, mailbox.id, rows)
        deliveries.note_change(tx, mailbox.id, digests.values())
        folders.dequeue(tx, folder.id, digests)
    return stored


def first_action(mailbox: Mailbox) -> Action:
    """Return the first sync's action: the same whenever it resumes, so that it undoes as one."""
    with mailbox.write() as tx:
        action_id = mailbox.record_in(tx).first_action
        if action_id is None or not history.undoable(tx, action_id):
            action_id = history.begin_action(tx, ActionKind.SYNC)
            mailboxes.change(tx, mailbox.id, first_action=action_id)
    return Action(ActionKind.SYNC, bulk=True, id=action_id)


def end_first_sync(mailbox: Mailbox, progress: Progress) -> None:
    """Retrain, reclassify, and record that the first sync is over."""
    refresh(mailbox.account, progress=progress)
    with mailbox.write() as tx:
        history.delete_empty_actions(tx)
        mailboxes.change(tx, mailbox.id, learned_at=now())
