"""A look at a mailbox that changes nothing: its folders, and what a first sync would take."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

from imapclient import IMAPClient, imap_utf7

from spamfilter.app.parallel import batched
from spamfilter.imap.folders import ALL, JUNK, Layout, layout_of
from spamfilter.mail import MAX_MESSAGE_BYTES
from spamfilter.terms import Label, now

MAX_UIDS_PER_COMMAND = 500  # servers limit the length of a command
MAX_UIDS_PER_ANSWER = 20_000  # and imaplib that of an answer's line
SPARE_CANDIDATES = 15_000


class MessageInfo(NamedTuple):
    """What the server says of a message without sending it. It sorts by arrival."""

    arrived: datetime
    uid: int
    size: int
    flags: frozenset[bytes]  # in lower case


class PlannedFolder(NamedTuple):
    """What a first sync would take from one folder."""

    name: str
    place: str
    messages: int
    taken: int
    size: int  # of those taken

    @property
    def label(self) -> Label:
        """The label that its mail is given."""
        return Label.SPAM if self.place == JUNK else Label.HAM

    @property
    def note(self) -> str:
        """A remark to show beside it, or nothing."""
        return "without sent mail and drafts" if self.place == ALL else ""

    @property
    def megabytes(self) -> str:
        """The size, as it is shown."""
        return f"{max(self.size / 2**20, 0.1 if self.size else 0):,.1f} MB"


def survey(
    client: IMAPClient, named_folders: Mapping[str, str], limit: int
) -> tuple[list[PlannedFolder], str | None]:
    """Return the plan of a first sync of `limit` messages a folder, and any read-only reason."""
    layout, plan = read_layout(client, named_folders), []
    for name, place in reversed(layout.places.items()):
        uids = search_all(client, client.select_folder(name, readonly=True), "UNDELETED")
        newest = newest_first(client, uids, limit)[:limit]
        taken = [info for info in newest if info.size <= MAX_MESSAGE_BYTES]
        plan.append(
            PlannedFolder(name, place, len(uids), len(taken), sum(info.size for info in taken))
        )
    return plan, read_only_reason(client, layout)


def read_layout(client: IMAPClient, named_folders: Mapping[str, str]) -> Layout:
    """Return the layout, less any badly encoded folder name, on which the library would fail."""
    client.folder_encode = False
    listing = client.list_folders()
    client.folder_encode = True
    readable = []
    for flags, separator, sent in listing:
        with suppress(UnicodeError):
            name = imap_utf7.decode(sent)
            if isinstance(sent, str) or imap_utf7.encode(name) == sent:  # digits come as text
                readable.append((flags, separator, name))
    return layout_of(readable, named_folders)


def read_only_reason(client: IMAPClient, layout: Layout) -> str | None:
    """Return why nothing can be moved in this mailbox, or None if mail can be."""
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
    """Return the matching UIDs from `lowest` on, in order, in the folder just selected."""
    count = selected[b"EXISTS"]
    if not count:
        return []
    # Every so-manyth message's UID starts a range, so that no answer is too long.
    positions = ",".join(map(str, range(MAX_UIDS_PER_ANSWER, count, MAX_UIDS_PER_ANSWER)))
    marks = client.search(positions) if positions else []
    starts = [lowest, *sorted(uid for uid in marks if uid > lowest)]
    found = set()
    for start, end in zip(starts, [*starts[1:], "*"], strict=True):
        found.update(client.search(f"UID {start}:{end} {criterion}"))
    return sorted(uid for uid in found if uid >= lowest)  # n:* always includes the last message


def newest_first(client: IMAPClient, uids: list[int], limit: int) -> list[MessageInfo]:
    """Return enough messages to hold the newest `limit`, as UIDs follow dates only roughly."""
    return sorted(message_infos(client, uids[-(limit + SPARE_CANDIDATES) :]), reverse=True)


def message_infos(client: IMAPClient, uids: list[int]) -> list[MessageInfo]:
    """Fetch the arrival time, size and flags of these messages."""
    found = []
    for page in batched(uids, MAX_UIDS_PER_COMMAND):
        for uid, facts in client.fetch(page, ["INTERNALDATE", "RFC822.SIZE", "FLAGS"]).items():
            date = facts.get(b"INTERNALDATE") or now()
            arrived = date.replace(tzinfo=date.tzinfo or UTC)
            flags = frozenset(f.lower() for f in facts.get(b"FLAGS", ()) if isinstance(f, bytes))
            found.append(MessageInfo(arrived, uid, facts.get(b"RFC822.SIZE") or 0, flags))
    return found
