"""Which mail this filter moves, and the record that keeps a move from losing or doubling any.

A move is recorded as in progress before the server hears of it. Once both folders have been read
again, what they hold shows how far it came, whether it ended or was cut off. An original is
expunged only after its copy has been fetched back and recognised.

A mailbox has up to three sides: Junk, the unsure folder, and the Inbox with all other kept mail.
"""

from collections import Counter, defaultdict
from collections.abc import Collection
from typing import NamedTuple

from spamfilter.app.parallel import batched
from spamfilter.app.scoring.senders import stored_senders
from spamfilter.app.upkeep.reclassify import update_verdicts
from spamfilter.imap.mailboxes import Mailbox
from spamfilter.imap.moves.by_owner import unfollow_in_all_mail
from spamfilter.imap.places import ALL, INBOX, JUNK, UNSURE, side_of
from spamfilter.store.database import Transaction
from spamfilter.store.imap import actions, deliveries, folders
from spamfilter.store.imap.deliveries import CHANGED, MOVING, TO_MOVE, UNDECIDED, Delivery
from spamfilter.store.imap.folders import FIRST, Copy, Folder
from spamfilter.store.imap.mailboxes import MailboxRecord
from spamfilter.store.senders import claims
from spamfilter.terms import Label, Verdict

MAX_DELIVERIES_PER_MOVE = 200


class Move(NamedTuple):
    """Mail that one command moves from a folder to Inbox, Junk or the unsure folder."""

    source: Folder
    to: str  # a place
    uids: dict[str, list[int]]  # by delivery

    @property
    def all_uids(self) -> list[int]:
        """The UIDs of all its deliveries, in order."""
        return sorted(uid for uids in self.uids.values() for uid in uids)


def decide(mailbox: Mailbox) -> list[Move]:
    """Return the moves that new mail's verdicts and the owner's new labels call for."""
    with mailbox.write() as tx:
        record = mailbox.record_in(tx)
        undecided = deliveries.matching(tx, mailbox.id, UNDECIDED & ~MOVING)
        undone = deliveries.undone(tx, (d.message_id for d in undecided if d.message_id))
        may_move = record.moving and not record.read_only_reason
        _follow_verdicts(tx, record, undecided if may_move else [])
        for delivery in undecided:
            if not may_move:  # A new label also calls off a rescue that is still waiting.
                delivery.clear_target()
            elif delivery.person_label != delivery.handled_label:
                _follow_label(delivery, by_undo=delivery.message_id in undone)
            delivery.handled_label = delivery.person_label
        deliveries.save(tx, mailbox.id, undecided)
        return [] if record.read_only_reason else _possible_moves(tx, mailbox)


def _follow_verdicts(tx: Transaction, record: MailboxRecord, found: list[Delivery]) -> None:
    """Set where the new ones among these deliveries are to go, by their verdicts as of now.

    One that is to move stays new until it has, so that a move which is put off is decided again.
    """
    new = {delivery.key: delivery for delivery in found if delivery.may_auto_move}
    update_verdicts(tx, {d.message_id for d in new.values() if d.message_id})
    for current in deliveries.find(tx, record.id, new):
        target = target_of_new(tx, record, current, current.side, current.effective_class)
        new[current.key].move_target, new[current.key].may_auto_move = target, bool(target)


def target_of_new(
    tx: Transaction,
    record: MailboxRecord,
    delivery: Delivery,
    side: str | None,
    verdict: str | None,
) -> str | None:
    """Return the place to which new mail goes, or None if it stays.

    Its side    Verdict                                   Target
    Inbox       spam                                      Junk
    Inbox       unsure                                    the unsure folder, if there is one
    Junk        ham, or any from a trusted sender         Inbox, if the owner chose that *

    * Never if its sender failed verification, or a person or this filter junked the same message.
      The same holds if it carries a disguised program.
    """
    if side == INBOX and verdict == Verdict.SPAM:
        return JUNK
    if side == INBOX and verdict == Verdict.UNSURE and UNSURE in record.named_folders:
        return UNSURE
    if side != JUNK or not record.brings_back or not delivery.message_id:
        return None
    if delivery.person_label == Label.SPAM:
        return None
    (sender,) = stored_senders(tx, [delivery.message_id])
    if sender.has_failed or any(deliveries.ever_synced(tx, [delivery.identity]).values()):
        return None
    if claims.of(tx, [delivery.message_id])[0].has_program:
        return None
    return INBOX if verdict == Verdict.HAM or sender.is_trusted else None


def _follow_label(delivery: Delivery, *, by_undo: bool) -> None:
    """Set where a delivery is to go whose label a person has changed.

    The person's label        Target                        `came_from`
    given or changed          Junk for spam, or Inbox       its side, if it had no label
    removed by an undo        `came_from`                   cleared
    removed in another way    none                          cleared
    """
    delivery.may_auto_move = False
    if delivery.person_label:
        delivery.move_target = JUNK if delivery.person_label == Label.SPAM else INBOX
        if delivery.handled_label is None:
            delivery.came_from = delivery.side or INBOX
    elif by_undo:
        delivery.move_target = delivery.came_from
        delivery.came_from = None
    else:
        delivery.move_target = delivery.came_from = None


def _possible_moves(tx: Transaction, mailbox: Mailbox) -> list[Move]:
    """Return the moves that can be made, and clear the targets of the others.

    Mail moves only among Inbox, Junk and the unsure folder, never to a side that has a copy.
    """
    places = {folder.place for folder in folders.listed(tx, mailbox.id)}
    to_move = deliveries.matching(tx, mailbox.id, TO_MOVE & ~MOVING)
    copies = folders.copies_of(tx, mailbox.id, (d.key for d in to_move))
    groups: dict[tuple[Folder, str], list[tuple[str, list[int]]]] = defaultdict(list)
    for delivery in to_move:
        live = [copy for copy in copies[delivery.key] if not copy.flagged_deleted]
        holders = [copy.folder for copy in live]
        to = delivery.move_target or ""
        source = next((f for f in holders if f.place in (INBOX, JUNK, UNSURE)), None)
        if source and to in places and not any(side_of(f.place) == to for f in holders):
            uids = [copy.uid for copy in live if copy.folder == source]
            groups[source, to].append((delivery.key, uids))
        else:
            delivery.clear_target()
    deliveries.save(tx, mailbox.id, to_move)
    return [
        Move(source, to, dict(batch))
        for (source, to), group in groups.items()
        for batch in batched(group, MAX_DELIVERIES_PER_MOVE)
    ]


def begin(mailbox: Mailbox, move: Move, present: Collection[int]) -> Move:
    """Record as in progress, and return, the part of the move that is still called for."""
    with mailbox.write() as tx:
        found = deliveries.find(tx, mailbox.id, move.uids)
        _follow_verdicts(tx, mailbox.record_in(tx), found)
        due = [
            delivery
            for delivery in found
            if delivery.move_target == move.to and delivery.person_label == delivery.handled_label
            if all(uid in present for uid in move.uids[delivery.key])
        ]
        for delivery in due:
            delivery.move_in_progress = {
                "folder": move.source.name,
                "uidvalidity": move.source.uidvalidity,
                "uids": move.uids[delivery.key],
                "to": move.to,
            }
        deliveries.save(tx, mailbox.id, found)
        if move.to != INBOX:
            unfollow_in_all_mail(tx, mailbox, [delivery.key for delivery in due])
        if move.to == JUNK:
            deliveries.note_junked(tx, (delivery.identity for delivery in due))
    return move._replace(uids={d.key: move.uids[d.key] for d in due})


def note_accepted(mailbox: Mailbox, move: Move) -> None:
    """Record that the server said OK, so that the move is never tried again."""
    with mailbox.write() as tx:
        moved = deliveries.find(tx, mailbox.id, move.uids)
        for delivery in moved:
            delivery.clear_target()
        deliveries.save(tx, mailbox.id, moved)


class _MoveState(NamedTuple):
    """How far a delivery's move came, by what the folders hold now."""

    delivery: Delivery
    source: str  # the folder's name
    to: str
    originals: list[Copy]  # the copies that are still in the source folder
    returned: bool  # the source folder has another copy, which the owner put there
    arrived: int  # copies where it was to go
    left_behind: bool  # it has copies on the side that it was to leave


def _moves_in_progress(tx: Transaction, mailbox: Mailbox) -> list[_MoveState]:
    moving = deliveries.matching(tx, mailbox.id, MOVING)
    copies = folders.copies_of(tx, mailbox.id, (d.key for d in moving))
    states = []
    for delivery in moving:
        move = delivery.move_in_progress or {}
        held = copies[delivery.key]
        in_source = [copy for copy in held if copy.folder.name == move["folder"]]
        # Once the folder is renumbered, any copy in it may be an original.
        renumbered = any(copy.folder.uidvalidity != move["uidvalidity"] for copy in in_source)
        originals = [copy for copy in in_source if renumbered or copy.uid in move["uids"]]
        places = [copy.folder.place for copy in held if not copy.flagged_deleted]
        to, returned = move["to"], len(in_source) > len(originals)
        left_behind = any(place != ALL and side_of(place) != to for place in places)
        arrived = places.count(to)
        states.append(
            _MoveState(delivery, move["folder"], to, originals, returned, arrived, left_behind)
        )
    return states


def originals_to_expunge(mailbox: Mailbox) -> dict[Folder, list[int]]:
    """Return the UIDs of the originals whose copies have arrived."""
    found = defaultdict(list)
    with mailbox.account.read() as tx:
        for move in _moves_in_progress(tx, mailbox):
            if move.arrived >= len(move.originals):
                for copy in move.originals:
                    found[copy.folder].append(copy.uid)
    return found


def finish(mailbox: Mailbox) -> None:
    """Close the moves in progress, and set `side` so that none passes for the owner's.

    A move happened if the server accepted it, a copy arrived, or the owner has moved one back.
    The first row that fits applies:

    What the folders show                                  The move       Its last side
    an original, no copy, unfetched mail at the target     stays open     stays
    an original, and the move did not happen               is made again  stays
    it happened; no original, and not on both sides        is over        the target's
    anything else                                          is over        unknown
    """
    with mailbox.write() as tx:
        if not (moves := _moves_in_progress(tx, mailbox)):
            return
        followed = folders.listed(tx, mailbox.id)
        names = {folder.place: folder.name for folder in reversed(followed)}
        unfetched = {
            f.place for f in followed for c in folders.waiting(tx, f.id) if c.queue != FIRST
        }
        routes: Counter[tuple[str, str]] = Counter()
        for move in moves:
            delivery = move.delivery
            happened = delivery.move_target is None or move.arrived or move.returned
            on_both_sides = move.arrived and move.left_behind
            if move.originals and not move.arrived and move.to in unfetched:
                continue
            if happened or not move.originals:
                delivery.clear_target()
                delivery.side = None
            if happened and not move.originals and not on_both_sides:
                delivery.side = move.to
                delivery.folder = names.get(move.to, move.to)
                routes[move.source, delivery.folder] += 1
            delivery.move_in_progress = None
            delivery.pending_event = CHANGED
        deliveries.save(tx, mailbox.id, (move.delivery for move in moves))
        if routes:
            actions.add(tx, actions.for_filter_moves(tx), mailbox.record_in(tx).name, routes)
