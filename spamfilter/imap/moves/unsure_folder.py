"""Choosing the folder to which unsure mail is moved."""

from spamfilter.errors import SpamFilterError
from spamfilter.imap import survey
from spamfilter.imap.connection.login import one_line
from spamfilter.imap.mailboxes import Mailbox
from spamfilter.imap.places import OWN, UNSURE, Choices
from spamfilter.importers.folder_names import Role, role_of
from spamfilter.terms import now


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
        folder_map = survey.read_folder_map(client, Choices.of(record))
        # Some servers keep every folder under the Inbox.
        personal = client.namespace().personal if client.has_capability("NAMESPACE") else None
        name = typed if not personal or typed.startswith(personal[0][0]) else personal[0][0] + typed
        found = next((f for f in folder_map.folders if f.name.casefold() == name.casefold()), None)
        role = (found.flagged or role_of(found.path)) if found else role_of([typed])
        is_synced = found and folder_map.places.get(found.name) not in (None, OWN, UNSURE)
        if is_synced or role not in (Role.OWN, Role.UNCLEAR):
            raise SpamFilterError(f"{typed!r} has another use. Name a folder such as Unsure.")
        if not found:
            client.create_folder(name)
            client.subscribe_folder(name)
    return found.name if found else name
