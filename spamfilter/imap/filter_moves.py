"""Which mail this filter moves, and the record that keeps a move from losing or doubling any.

A move is noted as begun before the server hears of it. Once both folders have been read again,
what they hold shows how far it came, whether it ended or was cut off. An original is expunged
only after its copy has been fetched back and recognised.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

from spamfilter.app.parallel import batched
from spamfilter.imap.folders import ALL, INBOX, JUNK
from spamfilter.imap.mailboxes import Mailbox
from spamfilter.store.database import Transaction
from spamfilter.store.imap import deliveries as imap_deliveries
from spamfilter.store.imap import folders as imap_folders
from spamfilter.store.imap.deliveries import Delivery
from spamfilter.store.imap.folders import Copy, Folder

DELIVERIES_A_MOVE = 200


class Move(NamedTuple):
    source: Folder
    to: str  # a place
    uids: dict[str, list[int]]  # by delivery

    @property
    def all_uids(self) -> list[int]:
        return sorted(uid for uids in self.uids.values() for uid in uids)


def decide(mailbox: Mailbox) -> list[Move]:
    """What new mail's verdicts and the owner's new labels call for."""
    with mailbox.write() as tx:
        record = mailbox.record_in(tx)
        changed = [d for d in imap_deliveries.fresh_or_relabelled(tx, mailbox.id) if not d.begun]
        undone = imap_deliveries.undone(tx, (d.message_id for d in changed if d.message_id))
        for delivery in changed:
            if record.moving and not record.obstacle:
                _choose(delivery, delivery.message_id in undone)
            delivery.fresh, delivery.label = False, delivery.own_label
        imap_deliveries.save(tx, mailbox.id, changed)
        return [] if record.obstacle else _possible(tx, mailbox)


def _choose(delivery: Delivery, undone: bool) -> None:
    if delivery.own_label == delivery.label:
        is_spam = (delivery.own_label or delivery.standing) == "spam"
        delivery.wanted = JUNK if is_spam else None
    elif delivery.own_label:
        if delivery.label is None:
            delivery.came_from = JUNK if delivery.in_junk else INBOX
        delivery.wanted = JUNK if delivery.own_label == "spam" else INBOX
    else:
        delivery.wanted, delivery.came_from = delivery.came_from if undone else None, None


def _possible(tx: Transaction, mailbox: Mailbox) -> list[Move]:
    """Only between Inbox and Junk, and never to a side that has a copy already."""
    folders = {folder.id: folder for folder in imap_folders.listed(tx, mailbox.id)}
    deliveries = [d for d in imap_deliveries.wanted(tx, mailbox.id) if not d.begun]
    copies = imap_folders.copies_of(tx, mailbox.id, (d.digest for d in deliveries))
    groups: dict[tuple[Folder, str], list[tuple[str, list[int]]]] = defaultdict(list)
    for delivery in deliveries:
        live = [copy for copy in copies[delivery.digest] if not copy.flagged_deleted]
        holders = [folders[copy.folder_id] for copy in live]
        to, start = (JUNK, INBOX) if delivery.wanted == JUNK else (INBOX, JUNK)
        source = next((folder for folder in holders if folder.place == start), None)
        if source and not any((folder.place == JUNK) == (to == JUNK) for folder in holders):
            uids = [copy.uid for copy in live if copy.folder_id == source.id]
            groups[source, to].append((delivery.digest, uids))
        else:
            delivery.wanted = None
    imap_deliveries.save(tx, mailbox.id, deliveries)
    return [
        Move(source, to, dict(page))
        for (source, to), group in groups.items()
        for page in batched(group, DELIVERIES_A_MOVE)
    ]


def begin(mailbox: Mailbox, move: Move, present: Collection[int]) -> Move:
    """Note, and return, the part of the move that still holds."""
    with mailbox.write() as tx:
        deliveries = [
            delivery
            for delivery in imap_deliveries.find(tx, mailbox.id, move.uids)
            if delivery.wanted == move.to and delivery.own_label == delivery.label
            if all(uid in present for uid in move.uids[delivery.digest])
        ]
        for delivery in deliveries:
            delivery.begun = {
                "folder": move.source.name,
                "uidvalidity": move.source.uidvalidity,
                "uids": move.uids[delivery.digest],
                "to": move.to,
            }
        imap_deliveries.save(tx, mailbox.id, deliveries)
        if move.to == JUNK:
            imap_deliveries.note_junked(tx, (delivery.identity for delivery in deliveries))
    return move._replace(uids={d.digest: move.uids[d.digest] for d in deliveries})


def accepted(mailbox: Mailbox, move: Move) -> None:
    """The server said OK, so the move is never tried again."""
    with mailbox.write() as tx:
        deliveries = imap_deliveries.find(tx, mailbox.id, move.uids)
        for delivery in deliveries:
            delivery.wanted = None
        imap_deliveries.save(tx, mailbox.id, deliveries)


class _Progress(NamedTuple):
    """How far a begun move came."""

    to: str
    originals: list[Copy]
    returned: bool  # its folder has another copy, which the owner put there
    arrived: int  # copies where it was to go
    elsewhere: bool  # it has other copies on the side that it was to leave

    @classmethod
    def of(
        cls, delivery: Delivery, copies: list[Copy], folders: Mapping[int, Folder]
    ) -> "_Progress":
        begun = delivery.begun or {}
        to = begun["to"]
        in_source = [copy for copy in copies if folders[copy.folder_id].name == begun["folder"]]
        originals = [
            copy
            for copy in in_source
            if copy.uid in begun["uids"]
            or folders[copy.folder_id].uidvalidity != begun["uidvalidity"]
        ]
        places = [folders[copy.folder_id].place for copy in copies if not copy.flagged_deleted]
        elsewhere = any((place == JUNK) != (to == JUNK) for place in places if place != ALL)
        return cls(to, originals, len(in_source) > len(originals), places.count(to), elsewhere)


def _begun(tx: Transaction, mailbox: Mailbox) -> list[tuple[Delivery, _Progress]]:
    folders = {folder.id: folder for folder in imap_folders.listed(tx, mailbox.id)}
    deliveries = imap_deliveries.begun(tx, mailbox.id)
    copies = imap_folders.copies_of(tx, mailbox.id, (d.digest for d in deliveries))
    return [(d, _Progress.of(d, copies[d.digest], folders)) for d in deliveries]


def copied(mailbox: Mailbox) -> dict[Folder, list[int]]:
    """The originals whose copies have arrived, and that are now to be expunged."""
    with mailbox.account.read() as tx:
        folders = {folder.id: folder for folder in imap_folders.listed(tx, mailbox.id)}
        found = defaultdict(list)
        for _, progress in _begun(tx, mailbox):
            if progress.arrived >= len(progress.originals):
                for copy in progress.originals:
                    found[folders[copy.folder_id]].append(copy.uid)
    return found


def finish(mailbox: Mailbox) -> None:
    """Close the begun moves so that they teach nothing. One that never happened stays wanted."""
    with mailbox.write() as tx:
        folders = imap_folders.listed(tx, mailbox.id)
        unread = {folder.place for folder in folders if imap_folders.waiting(tx, folder.id)}
        begun = _begun(tx, mailbox)
        for delivery, progress in begun:
            if progress.originals and not progress.arrived and progress.to in unread:
                continue  # its copy may be among those that could not be fetched
            happened = not delivery.wanted or progress.arrived or progress.returned
            if happened or not progress.originals:
                unclear = progress.originals or (progress.arrived and progress.elsewhere)
                delivery.in_junk = progress.to == JUNK if happened and not unclear else None
                delivery.wanted = None
            delivery.begun, delivery.news = None, "changed"
        imap_deliveries.save(tx, mailbox.id, [delivery for delivery, _ in begun])
