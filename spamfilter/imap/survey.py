"""A look at a mailbox that changes nothing: its folders, and what a first sync would take."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

from imapclient import IMAPClient, imap_utf7

from spamfilter.app.parallel import batched
from spamfilter.imap.folders import ALL, JUNK, Layout, layout_of
from spamfilter.mail import MAX_MESSAGE_BYTES
from spamfilter.terms import now

UIDS_A_COMMAND = 500  # servers limit the length of a command
UIDS_AN_ANSWER = 20_000  # and imaplib that of an answer's line
SPARE_CANDIDATES = 15_000


class MessageInfo(NamedTuple):
    arrived: datetime
    uid: int
    size: int
    flags: frozenset[bytes]  # in lower case


class Planned(NamedTuple):
    name: str
    place: str
    messages: int
    taken: int
    size: int  # of those taken

    @property
    def label(self) -> str:
        return "spam" if self.place == JUNK else "ham"

    @property
    def note(self) -> str:
        return "without sent mail and drafts" if self.place == ALL else ""

    @property
    def megabytes(self) -> str:
        return f"{max(self.size / 2**20, 0.1 if self.size else 0):,.1f} MB"


class Survey(NamedTuple):
    plan: list[Planned]
    obstacle: str | None


def survey(client: IMAPClient, chosen: Mapping[str, str], most: int) -> Survey:
    layout, plan = read_layout(client, chosen), []
    for name, place in reversed(layout.places.items()):
        uids = search_all(client, client.select_folder(name, readonly=True), "UNDELETED")
        taken = [g for g in by_age(client, uids, most)[:most] if g.size <= MAX_MESSAGE_BYTES]
        plan.append(Planned(name, place, len(uids), len(taken), sum(g.size for g in taken)))
    return Survey(plan, obstacle(client, layout))


def read_layout(client: IMAPClient, chosen: Mapping[str, str]) -> Layout:
    """It passes over a folder with a badly encoded name, on which the library would fail."""
    client.folder_encode = False
    listing = client.list_folders()
    client.folder_encode = True
    readable = []
    for flags, separator, sent in listing:
        with suppress(UnicodeError):
            name = imap_utf7.decode(sent)
            if isinstance(sent, str) or imap_utf7.encode(name) == sent:  # digits come as text
                readable.append((flags, separator, name))
    return layout_of(readable, chosen)


def obstacle(client: IMAPClient, layout: Layout) -> str | None:
    """Why nothing can be moved."""
    if not (client.has_capability("MOVE") or client.has_capability("UIDPLUS")):
        return (
            "The server has neither MOVE nor UIDPLUS, so a move would also erase "
            "the mail that you have flagged as deleted."
        )
    if not layout.folder_for(JUNK):
        return "It has no Junk folder. Make one in your mail client."
    return None


def search_all(
    client: IMAPClient, selected: Mapping[bytes, Any], criterion: str, lowest: int = 1
) -> list[int]:
    """The UIDs from `lowest` on that match, in order, in the folder that was just selected."""
    count = selected[b"EXISTS"]
    if not count:
        return []
    positions = ",".join(map(str, range(UIDS_AN_ANSWER, count, UIDS_AN_ANSWER)))
    marks = client.search(positions) if positions else []
    starts = [lowest, *sorted(uid for uid in marks if uid > lowest)]
    found = set()
    for start, end in zip(starts, [*starts[1:], "*"], strict=True):
        found.update(client.search(f"UID {start}:{end} {criterion}"))
    return sorted(uid for uid in found if uid >= lowest)  # n:* always includes the last message


def by_age(client: IMAPClient, uids: list[int], most: int) -> list[MessageInfo]:
    """Newest first, and enough to hold the newest `most`: UIDs follow the dates only roughly."""
    return sorted(glances(client, uids[-(most + SPARE_CANDIDATES) :]), reverse=True)


def glances(client: IMAPClient, uids: list[int]) -> list[MessageInfo]:
    found = []
    for page in batched(uids, UIDS_A_COMMAND):
        for uid, facts in client.fetch(page, ["INTERNALDATE", "RFC822.SIZE", "FLAGS"]).items():
            date = facts.get(b"INTERNALDATE") or now()
            arrived = date.replace(tzinfo=date.tzinfo or UTC)
            flags = frozenset(f.lower() for f in facts.get(b"FLAGS", ()) if isinstance(f, bytes))
            found.append(MessageInfo(arrived, uid, facts.get(b"RFC822.SIZE") or 0, flags))
    return found
