"""A look at a mailbox that changes nothing: its folders, and what a first sync would take."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from imapclient import IMAPClient, exceptions, imap_utf7

from spamfilter.app.accounts.accounts import Store
from spamfilter.imap.connection import secrets
from spamfilter.imap.connection.client import connect
from spamfilter.imap.connection.login import Login
from spamfilter.imap.connection.refusals import is_closed
from spamfilter.imap.connection.session import ImapSession
from spamfilter.imap.places import (
    ALL,
    ARCHIVE,
    JUNK,
    OWN,
    SENT,
    UNSURE,
    Choices,
    FolderMap,
    map_folders,
)
from spamfilter.mail import MAX_MESSAGE_BYTES
from spamfilter.terms import Label

SPARE_CANDIDATES = 15_000  # UIDs follow dates only roughly, so this many more are looked at.
LEFT_OUT = "left out"  # in a plan, the place of a folder that is not read


class PlannedFolder(NamedTuple):
    """What a first sync would take from one folder."""

    name: str
    place: str
    messages: int
    taken: int
    size: int  # of those taken

    @property
    def label(self) -> Label | None:
        """The label that its mail is given."""
        return {JUNK: Label.SPAM, SENT: None, LEFT_OUT: None}.get(self.place, Label.HAM)

    @property
    def note(self) -> str:
        """A remark to show beside it, or nothing."""
        notes = {
            ALL: "without sent mail and drafts",
            SENT: "only whom you wrote to",
            OWN: "unless it is like Junk",
            LEFT_OUT: "left out",
        }
        return notes.get(self.place, "")

    @property
    def is_left_out(self) -> bool:
        """Whether it is not read, so that its figures are unknown."""
        return self.place == LEFT_OUT

    @property
    def may_be_chosen(self) -> bool:
        """Whether the owner may say if it is learned."""
        return self.place in (OWN, ARCHIVE, LEFT_OUT)

    @property
    def megabytes(self) -> str:
        """The size, as it is shown."""
        if self.place == SENT:
            return "headers"
        return f"{max(self.size / 2**20, 0.1 if self.size else 0):,.1f} MB"


def try_login(
    store: Store, login: Login, choices: Choices, typed: Mapping[str, bool] = {}
) -> dict[str, object]:
    """Connect, and return the login and what was found, as columns of the mailbox's record."""
    latest = [login.secret]
    with connect(store, login, latest.append) as client:
        found = findings(store, ImapSession(client), choices, typed)
    sealed = secrets.seal(store.config, latest[-1])
    columns = {name: value for name, value in vars(login).items() if name != "is_added"}
    return columns | found | {"secret": sealed}


def findings(
    store: Store, session: ImapSession, choices: Choices, typed: Mapping[str, bool] = {}
) -> dict[str, object]:
    """Return the plan and any read-only reason, as columns of the mailbox's record.

    `typed` says of more folders whether to learn them. The new choices are then returned too.
    """
    folder_map = read_folder_map(session.client, choices)
    for name, learned in typed.items():
        choices = choices.with_folder(folder_map.own_folder(name), learned=learned)
    if typed:
        folder_map = read_folder_map(session.client, choices)
    plan = plan_of(session, folder_map, store.config.imap_newest)
    reason = read_only_reason(session.client, folder_map)
    found = {"plan": [folder._asdict() for folder in plan], "read_only_reason": reason}
    return found | (choices._asdict() if typed else {})


def plan_of(session: ImapSession, folder_map: FolderMap, limit: int) -> list[PlannedFolder]:
    """Return the plan of a first sync of `limit` messages a folder."""
    plan: list[PlannedFolder] = []
    counted: set[str] = set()  # Gmail's ids of the mail that needs no download
    for name, place in reversed(folder_map.places.items()):
        if place in (SENT, UNSURE):
            continue
        try:
            session.examine(name)
        except exceptions.IMAPClientError as error:
            if place == OWN and is_closed(error):
                continue
            raise
        uids = session.search("UNDELETED")
        newest = sorted(session.infos(candidates(uids, limit)), reverse=True)[:limit]
        taken = [info for info in newest if info.size <= MAX_MESSAGE_BYTES]
        if session.is_gmail and taken:
            for other in folder_map.not_kept if place == ALL else ():
                counted |= session.fingerprints_in(other, taken, set())
            taken = [info for info in taken if info.fingerprint not in counted]
            counted |= {info.fingerprint for info in taken}
        plan.append(
            PlannedFolder(name, place, len(uids), len(taken), sum(info.size for info in taken))
        )
    for name, place in folder_map.places.items():
        if place == SENT:
            session.examine(name)
            count = len(session.search("UNDELETED"))
            plan.append(PlannedFolder(name, place, count, min(count, limit), 0))
    chosen = [name for name in folder_map.left_out if name in folder_map.chosen]
    return plan + [PlannedFolder(name, LEFT_OUT, 0, 0, 0) for name in chosen]


def candidates(uids: list[int], limit: int) -> list[int]:
    """Return enough of a folder's UIDs to hold its newest `limit` messages."""
    return uids[-(limit + SPARE_CANDIDATES) :]


def read_folder_map(client: IMAPClient, choices: Choices) -> FolderMap:
    """List and map the folders, less any whose badly encoded name the library would fail on."""
    client.folder_encode = False
    listing = client.list_folders()
    client.folder_encode = True
    readable = []
    for flags, separator, sent in listing:
        with suppress(UnicodeError):
            name = imap_utf7.decode(sent)
            if isinstance(sent, str) or imap_utf7.encode(name) == sent:  # digits come as text
                readable.append((flags, separator, name))
    _, others, public = client.namespace() if client.has_capability("NAMESPACE") else [None] * 3
    shared = tuple(prefix for prefix, _ in (*(others or ()), *(public or ())) if prefix)
    return map_folders(readable, choices, shared)


def read_only_reason(client: IMAPClient, folder_map: FolderMap) -> str | None:
    """Return why nothing can be moved in this mailbox, or None if mail can be."""
    if not (client.has_capability("MOVE") or client.has_capability("UIDPLUS")):
        return (
            "The server has neither MOVE nor UIDPLUS, so a move would also erase "
            "the mail that you have flagged as deleted."
        )
    if not folder_map.folder_for(JUNK):
        return "It has no Junk folder. Make one in your mail client."
    return None
