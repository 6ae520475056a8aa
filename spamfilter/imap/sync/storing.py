"""Storing fetched mail: what is kept, what its folder teaches, and what counts as new."""

from collections.abc import Iterator, Mapping, Sequence

from spamfilter.app.delivery.recorder import record_synced
from spamfilter.app.learning.labels import Action
from spamfilter.app.messages.add import add_mail
from spamfilter.imap.connection.message_info import Fetched, MessageInfo
from spamfilter.imap.connection.session import MAX_FETCH_BYTES
from spamfilter.imap.mailboxes import Mailbox
from spamfilter.imap.places import ALL, ARCHIVE, INBOX, JUNK, OWN, UNSURE, FolderMap, side_of
from spamfilter.imap.sync.wrappers import as_stored
from spamfilter.importers import Mail
from spamfilter.importers.accounts import marked_as_junk, stamped_as_spam
from spamfilter.store import history, messages
from spamfilter.store.imap import deliveries, folders, mailboxes
from spamfilter.store.imap.deliveries import CHANGED, FOUND, Arrival
from spamfilter.store.imap.folders import FIRST, NEW, Folder, QueuedCopy
from spamfilter.terms import ActionKind, Label, LabelSource, now

# Flags which show that a person may have put a message on its side. NonJunk is not among them:
# Thunderbird sets it on all new mail that its own filter lets through.
PLACED_BY_A_PERSON = {INBOX: {b"$notjunk", b"notjunk"}, JUNK: {b"$junk", b"junk", b"\\seen"}}


def from_store(
    mailbox: Mailbox, infos: Sequence[MessageInfo], *, even_if_moving: bool
) -> Iterator[list[Fetched]]:
    """Yield in batches those messages that need no download, as another copy was stored."""
    with mailbox.account.read() as tx:
        known = deliveries.find(tx, mailbox.id, (i.fingerprint for i in infos), by="fingerprint")
    usable = {(d.fingerprint, d.size): d for d in known if even_if_moving or not d.move_in_progress}
    batch: list[Fetched] = []
    for info in infos:
        if (delivery := usable.get((info.fingerprint, info.size))) and delivery.message_id:
            with mailbox.account.read() as tx:
                if raw := messages.raw(tx, delivery.message_id):
                    batch.append(Fetched(info, raw, delivery.identity, delivery.key))
            if sum(copy.info.size for copy in batch) > MAX_FETCH_BYTES:
                yield batch
                batch = []
    if batch:
        yield batch


def store_batch(
    mailbox: Mailbox,
    folder: Folder,
    batch: Sequence[Fetched],
    queued: Mapping[int, QueuedCopy],
    action: Action,
    folder_map: FolderMap,
) -> int:
    """Store fetched mail with its folder's label, and return how many messages were new.

    It may be done twice, as after a kill, to no harm. The first row that fits applies:

    Queued as     Folder     Message                              Stored   Label
    any           any        deleted from the store               no
    any           unsure     any                                  yes      none
    any           to judge   any, during the first sync           yes      none, for now
    FIRST         any        seen before, and left unlabelled     yes      none
    FIRST         any        any other                            yes      the folder's *
    NEW           Junk       old, and not seen before             yes      spam *
    NEW           any        the same, during the first sync      yes      ham
    NEW, AGAIN    filed      old                                  no
    NEW, AGAIN    any        any other                            yes      none

    * Never spam if this filter stamped it as spam or moved it there: it never learns its own
      verdicts. Nor does a first sync replace a folder's ham, so mail on both sides is ham.
    A folder that the owner chooses later labels also the mail that was seen before.
    Mail that is marked as junk is never ham, and not spam either, as a filter may have marked it.
    """
    batch = [as_stored(mailbox, copy, queued[copy.info.uid]) for copy in batch]
    identities = [copy.identity for copy in batch]
    keys = {copy.info.uid: copy.delivery for copy in batch}
    with mailbox.account.read() as tx:
        record = mailbox.record_in(tx)
        junked = deliveries.ever_synced(tx, identities)
        ids = messages.find(tx, identities)
        states = messages.states(tx, ids.values())
        seen = {delivery.key for delivery in deliveries.find(tx, mailbox.id, keys.values())}
    side = side_of(folder.place)
    folder_label = {INBOX: Label.HAM, JUNK: Label.SPAM, UNSURE: None}[side]
    is_judged_later = folder.name in folder_map.to_judge and not record.learned_at
    is_chosen = folder_map.chosen.get(folder.name, False)
    mails, synced, arrivals, new = [], [], [], []
    for copy in batch:
        info, reason = copy.info, queued[copy.info.uid].queue
        old = info.arrived < queued[info.uid].new_since
        is_new = not (reason == FIRST or old or side == UNSURE)
        may_auto_move = is_new and not info.flags & PLACED_BY_A_PERSON[side]
        size = info.size if info.is_distinct else None
        came_starred = b"\\flagged" in info.flags and b"\\seen" not in info.flags
        about = may_auto_move, info.fingerprint, size, came_starred
        arrivals.append(Arrival(copy.delivery, copy.identity, side, side, *about))
        if copy.identity in junked and copy.identity not in ids:
            continue
        state = states.get(ids.get(copy.identity, 0))
        label, source = (state.label, state.label_source) if state else (None, None)
        if reason == FIRST:
            is_kept = (label, source) == (Label.HAM, LabelSource.FOLDER)
            teaches = not is_kept and (is_chosen or label is not None or copy.delivery not in seen)
        else:
            was_moved_in = reason == NEW and old and copy.delivery not in seen
            teaches = was_moved_in and (side == JUNK or not record.learned_at)
            if not teaches and old and folder.place in (ARCHIVE, ALL, OWN):
                continue
        if side == JUNK and (junked.get(copy.identity) or stamped_as_spam(copy.raw)):
            teaches = False
        if is_judged_later or (side == INBOX and marked_as_junk(info.flags)):
            teaches = False
        given = folder_label if teaches else None
        mails.append(Mail(folder.name, copy.raw, given, LabelSource.FOLDER, arrived=info.arrived))
        synced.append(copy.identity)
        if is_new and copy.delivery not in seen:
            new.append(copy.raw)
    changed_before = action.changed
    stored = add_mail(mailbox.account, mails, origin="imap", action=action, unwrap=False).stored
    with mailbox.write() as tx:
        deliveries.note_synced(tx, synced)
        deliveries.add(tx, mailbox.id, arrivals)
        deliveries.note_event(tx, mailbox.id, CHANGED, keys.values())
        # A first sync may find a message's two sides days apart, and that is no move.
        first = [key for uid, key in keys.items() if queued[uid].queue == FIRST]
        deliveries.note_event(tx, mailbox.id, FOUND, first)
        folders.dequeue(tx, folder.id, keys)
        mailbox.note_labels(tx, action.id, folder.name, action.changed - changed_before)
    if new:
        record_synced(mailbox.account, new, in_junk=side == JUNK)
    return stored


def first_action(mailbox: Mailbox) -> int:
    """Return the first sync's action: the same whenever it resumes, so that it undoes as one."""
    with mailbox.write() as tx:
        action_id = mailbox.record_in(tx).first_action
        if action_id is None or not history.undoable(tx, action_id):
            action_id = history.begin_action(tx, ActionKind.SYNC)
            mailboxes.change(tx, mailbox.id, first_action=action_id)
    return action_id


def end_first_sync(mailbox: Mailbox) -> None:
    """Record that the first sync is over."""
    with mailbox.write() as tx:
        history.delete_empty_actions(tx)
        mailboxes.change(tx, mailbox.id, learned_at=now())
