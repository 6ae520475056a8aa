"""The owner's choices about moving, and a preview of what moving would do."""

from datetime import timedelta
from typing import NamedTuple

from spamfilter.app.inbox import lists
from spamfilter.errors import SpamFilterError
from spamfilter.formatting import counted
from spamfilter.imap import survey
from spamfilter.imap.filter_moves import target_of_new
from spamfilter.imap.folders import INBOX, JUNK, OWN, UNSURE
from spamfilter.imap.login import one_line
from spamfilter.imap.mailboxes import Mailbox
from spamfilter.importers.folder_names import Role, role_of
from spamfilter.store.imap import deliveries
from spamfilter.store.lists import MessageRow
from spamfilter.terms import now

PLACE_NAMES = {JUNK: "Junk", UNSURE: "the unsure folder", INBOX: "the Inbox"}
MAX_SHOWN = 50


class MovePreview(NamedTuple):
    """What moving would have done with the mail of the last week."""

    summary: str
    shown: list[tuple[MessageRow, str]]  # with where each would have gone; good mail first
    more: int


def preview(mailbox: Mailbox) -> MovePreview:
    """Return the moves that last week's mail would have had, with today's options."""
    with mailbox.account.read() as tx:
        record = mailbox.record_in(tx)
        last_week = deliveries.arrived_since(now() - timedelta(days=7))
        recent = {d.message_id or 0: d for d in deliveries.matching(tx, mailbox.id, last_week)}
        verdicts = deliveries.first_verdicts(tx, recent)
        targets = {
            key: target
            for key, d in recent.items()
            if (target := target_of_new(tx, record, d, d.first_side, verdicts[key]))
        }
    moves = [
        f"{count:,} to {name}"
        for place, name in PLACE_NAMES.items()
        if (count := list(targets.values()).count(place))
    ]
    summary = (
        f"Of {counted(len(recent), 'message')} from the last week, "
        f"moving would have moved {', '.join(moves) or 'none'}."
    )
    ids = sorted(targets, key=lambda key: (recent[key].effective_class != "ham", -key))[:MAX_SHOWN]
    shown = [(row, PLACE_NAMES[targets[row.id]]) for row in lists.rows(mailbox.account, ids)]
    return MovePreview(summary, shown, len(targets) - len(shown))


def set_bringing_back(mailbox: Mailbox, wanted: bool) -> None:
    """Choose whether good mail that the provider junks from now on is brought back."""
    mailbox.change(brings_back=wanted)


def set_unsure_folder(mailbox: Mailbox, typed: str) -> None:
    """Choose the folder for unsure mail, and make it if need be. An empty name means none."""
    named = dict(mailbox.record().named_folders)
    if typed.strip() == named.pop(UNSURE, ""):
        return
    if typed.strip():
        named[UNSURE] = _found_or_made(mailbox, one_line(typed.strip(), "folder's name"))
    mailbox.change(named_folders=named, asked_at=now())


def _found_or_made(mailbox: Mailbox, typed: str) -> str:
    record = mailbox.record()
    with mailbox.connect() as session:
        client = session.client
        layout = survey.read_layout(client, record.named_folders, record.ham_folders)
        # Some servers keep every folder under the Inbox.
        personal = client.namespace().personal if client.has_capability("NAMESPACE") else None
        name = typed if not personal or typed.startswith(personal[0][0]) else personal[0][0] + typed
        found = next((f for f in layout.folders if f.name.casefold() == name.casefold()), None)
        role = (found.flagged or role_of(found.path)) if found else role_of([typed])
        is_synced = found and layout.places.get(found.name) not in (None, OWN, UNSURE)
        if is_synced or role not in (Role.OWN, Role.UNCLEAR):
            raise SpamFilterError(f"{typed!r} has another use. Name a folder such as Unsure.")
        if not found:
            client.create_folder(name)
            client.subscribe_folder(name)
    return found.name if found else name
