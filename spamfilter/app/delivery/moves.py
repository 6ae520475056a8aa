"""What a person's moves on a mail server teach, which is what an IMAP sync would learn from them.

Some clients move a message by uploading a copy and deleting the original, in either order. A
program that brings a mailbox to a new server only uploads, and that must teach nothing.
"""

import re
from typing import NamedTuple

from spamfilter.app.accounts.accounts import Account
from spamfilter.app.messages.add import add_message
from spamfilter.app.senders.sent import record_sent
from spamfilter.importers.folder_names import Role, role_of, role_of_name
from spamfilter.mail import identity_of
from spamfilter.store.deliveries import sightings
from spamfilter.store.deliveries.sightings import Sighting
from spamfilter.terms import Label

_SEPARATOR = re.compile("[/.]")


class Move(NamedTuple):
    """The folders that a message left and entered. An upload left none, a deletion entered none."""

    source: str
    target: str


def learn_from_move(account: Account, raw: bytes, move: Move, origin: str) -> bool:
    """Label a message that went into or out of Junk, or note sent mail. Say if a label changed."""
    if _role(move.target) is Role.SENT:
        record_sent(account, [raw])
    if _is_junk(move.source) is None and _is_junk(move.target) is None:
        return False
    identity = identity_of(raw)
    with account.read() as tx:
        last = sightings.last(tx, identity)
    seen, teaches = _follow(last, move)
    label = Label.SPAM if seen.in_junk else Label.HAM
    changed = teaches and add_message(account, raw, label, origin).action.changed > 0
    with account.write() as tx:
        sightings.save(tx, identity, seen)
    return changed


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
            return Sighting(last.in_junk), last.only_uploaded
        return Sighting(bool(left)), False
    if left is not None or (move.source and entered):
        return Sighting(entered), left != entered
    if last and not last.only_uploaded:
        return Sighting(entered), last.in_junk != entered
    return Sighting(entered, only_uploaded=True), False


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
