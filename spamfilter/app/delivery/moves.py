"""What a person's moves and flags on a mail server teach, which is the same as in an IMAP sync.

Some clients move a message by uploading a copy and deleting the original, in either order. A
program that brings a mailbox to a new server only uploads, and that must teach nothing.
"""

import re
from typing import NamedTuple

from spamfilter.app.accounts.accounts import Account
from spamfilter.app.learning import kept
from spamfilter.app.messages.add import add_mail, add_message
from spamfilter.app.senders.sent import record_sent
from spamfilter.importers import Mail
from spamfilter.importers.folder_names import Role, role_of, role_of_name
from spamfilter.mail import identity_of
from spamfilter.store.deliveries import sightings
from spamfilter.store.deliveries.sightings import Sighting
from spamfilter.terms import Label, LabelSource

_SEPARATOR = re.compile("[/.]")
KEPT = "kept"  # answered or starred
_JUNK_MARKS = {
    "junk": (Label.SPAM, LabelSource.PERSON),
    "junk-unread": (Label.SPAM, LabelSource.MARK),  # A mail program's filter may have set it.
    "not-junk": (Label.HAM, LabelSource.PERSON),
}


class Move(NamedTuple):
    """The folders that a message left and entered. An upload left none, a deletion entered none."""

    source: str
    target: str
    flags: str = ""  # how its flags changed, if it stayed in its folder: KEPT, or a junk mark


def learn_from_move(account: Account, raw: bytes, move: Move, origin: str) -> bool:
    """Label a message that was moved or flagged, or note sent mail. Say if a label changed."""
    if move.flags:
        return _is_junk(move.source) is False and _learn_from_flags(account, raw, move, origin)
    if _role(move.target) is Role.SENT:
        record_sent(account, [raw])
    if _is_junk(move.source) is None and _is_junk(move.target) is None:
        return False
    identity = identity_of(raw)
    with account.read() as tx:
        last = sightings.last(tx, identity)
    seen, teaches = _follow(last, move)
    is_filed = _is_filed(last, move, seen)
    if (teaches or is_filed) and _is_like_junk(account, seen.folder):
        return False
    if teaches:
        label = Label.SPAM if seen.in_junk else Label.HAM
        changed = add_message(account, raw, label, origin).action.changed > 0
    else:
        changed = is_filed and _keep(account, raw, origin)
    with account.write() as tx:
        sightings.save(tx, identity, seen)
    return changed


def _learn_from_flags(account: Account, raw: bytes, move: Move, origin: str) -> bool:
    if move.flags not in _JUNK_MARKS:
        is_kept = move.flags == KEPT and not _is_like_junk(account, move.source)
        return is_kept and _keep(account, raw, origin)
    label, source = _JUNK_MARKS[move.flags]
    action = None if source is LabelSource.PERSON else kept.inferring()
    added = add_mail(account, [Mail("message", raw, label, source)], origin=origin, action=action)
    return added.action.changed > 0


def _keep(account: Account, raw: bytes, origin: str) -> bool:
    """Store a message that its owner keeps, and say if that gave it a label."""
    ids = add_message(account, raw, None, origin).ids
    with account.write() as tx:
        return bool(kept.label_kept(tx, kept.inferring(), ids))


def _is_like_junk(account: Account, folder: str) -> bool:
    """Return whether it is a folder of one's own, and what was lately moved there is spam."""
    if role_of_name(_SEPARATOR.split(folder)[-1]) is not Role.OWN:
        return False
    with account.read() as tx:
        return kept.is_like_junk(tx, sightings.stored_in(tx, folder))


def _is_filed(last: Sighting | None, move: Move, seen: Sighting) -> bool:
    """Return whether a message has gone from the Inbox to another folder for good mail."""
    left = move.source or (last.folder if last and not last.only_uploaded else "")
    return _is_inbox(left) and _is_junk(seen.folder) is False and not _is_inbox(seen.folder)


def _is_inbox(folder: str) -> bool:
    return folder.upper() == "INBOX"


def _follow(last: Sighting | None, move: Move) -> tuple[Sighting, bool]:
    """Return a message's side after a move, and whether its owner has just chosen that side.

    The two sides are Junk, and the folders for good mail. Others, such as the Trash, have none.

    | The message            | Teaches if                                                   |
    |------------------------|--------------------------------------------------------------|
    | is copied to a side    | it comes from the other, or goes to Junk from anywhere else  |
    | comes to a side        | it was last on the other, and not by an upload alone         |
    | leaves a side for none | it was uploaded to the other                                 |
    """
    left, entered = _is_junk(move.source), _is_junk(move.target)
    if entered is None:
        if last and last.in_junk != left:  # This was the original, and its copy stays.
            return Sighting(last.in_junk, folder=last.folder), last.only_uploaded
        return Sighting(bool(left), folder=last.folder if last else move.source), False
    if left is not None or (move.source and entered):
        return Sighting(entered, folder=move.target), left != entered
    if last and not last.only_uploaded:
        return Sighting(entered, folder=move.target), last.in_junk != entered
    return Sighting(entered, only_uploaded=True, folder=move.target), False


def _is_junk(folder: str) -> bool | None:
    """Return True for Junk, False for a folder for good mail, and None for any other."""
    sides = {Role.JUNK: True, Role.INBOX: False, Role.ARCHIVE: False, Role.OWN: False}
    return sides.get(_role(folder))


def _role(folder: str) -> Role:
    """Return a folder's role. Only a top folder is Junk or Sent: Projects/Spam is neither."""
    if not folder:
        return Role.OTHER
    path = _SEPARATOR.split(folder)
    if len(path) > 1 and path[0].upper() == "INBOX":  # Some servers keep every folder under it.
        del path[0]
    if len(path) == 1:
        return role_of_name(path[0])
    return Role.OTHER if (role := role_of(path)) in (Role.JUNK, Role.SENT) else role
