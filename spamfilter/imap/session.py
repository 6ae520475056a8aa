"""The IMAP commands that a sync uses.

None of them marks mail read, uploads it or closes a folder, which would expunge what its owner
has flagged as deleted.
"""

import select
from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import Any

from imapclient import DELETED, IMAPClient, exceptions

from spamfilter.app.parallel import batched
from spamfilter.errors import SpamFilterError
from spamfilter.imap.client import refused
from spamfilter.imap.fetch import Fetched, header
from spamfilter.imap.survey import MAX_UIDS_PER_COMMAND, MessageInfo, search_all
from spamfilter.store.imap.folders import Folder

MAX_FETCH_BYTES = 8_000_000
TICK_SECONDS = 0.5


class Session:
    """A signed-in connection, and the folder that it has open."""

    def __init__(self, client: IMAPClient) -> None:
        self.client = client
        self._selected: dict[bytes, Any] = {}
        self._inbox_as_listed: object = None

    def examine(self, name: str) -> int:
        """Open a folder read-only in order to list it, and return its UIDVALIDITY."""
        self._selected = self.client.select_folder(name, readonly=True)
        if name == "INBOX":
            self._inbox_as_listed = _state(self._selected)
        return int(self._selected[b"UIDVALIDITY"])

    def reopen(self, folder: Folder, *, write: bool = False) -> None:
        """Open a folder whose UIDs are about to be used."""
        self._selected = self.client.select_folder(folder.name, readonly=not write)
        if self._selected[b"UIDVALIDITY"] != folder.uidvalidity:
            raise SpamFilterError(f"The server has just renumbered {folder.name}. Sync again.")

    def search(self, criterion: str, lowest: int = 1) -> list[int]:
        """Return the open folder's matching UIDs from `lowest` on."""
        return search_all(self.client, self._selected, criterion, lowest)

    def fetch(self, infos: list[MessageInfo]) -> Iterator[list[Fetched]]:
        """Yield these messages in batches, less any that has gone or the server cannot read."""
        batch: list[MessageInfo] = []
        for info in infos:
            if batch and sum(other.size for other in batch) + info.size > MAX_FETCH_BYTES:
                yield self._fetch(batch)
                batch = []
            batch.append(info)
        if batch:
            yield self._fetch(batch)

    def _fetch(self, batch: list[MessageInfo]) -> list[Fetched]:
        try:
            answers = self.client.fetch([info.uid for info in batch], ["BODY.PEEK[]"])
        except exceptions.IMAPClientError as error:
            if not refused(error):
                raise
            if len(batch) == 1:
                return []
            return [copy for info in batch for copy in self._fetch([info])]
        raws = {uid: answer.get(b"BODY[]") for uid, answer in answers.items()}
        return [Fetched(i, raws[i.uid]) for i in batch if isinstance(raws.get(i.uid), bytes)]

    def message_ids(self, name: str, infos: list[MessageInfo], seen: set[int]) -> set[bytes]:
        """Return the Message-IDs of a folder's mail from the days of these arrivals.

        UIDs in `seen` are skipped, and the others are added to it.
        """
        self._selected = self.client.select_folder(name, readonly=True)
        first, last = min(infos).arrived - timedelta(days=2), max(infos).arrived
        days = ["SINCE", first.date(), "BEFORE", last.date() + timedelta(days=2)]
        uids, found = sorted(set(self.client.search(days)) - seen), set()
        seen.update(uids)
        for page in batched(uids, MAX_UIDS_PER_COMMAND):
            answers = self.client.fetch(page, ["BODY.PEEK[HEADER.FIELDS (MESSAGE-ID)]"])
            for answer in answers.values():
                blocks = (value for key, value in answer.items() if key.startswith(b"BODY"))
                found.add(header(next(blocks, None) or b"", "message-id"))
        return found  # with b"" if any has none: it must not pass for archived mail either

    def move_or_copy(self, uids: list[int], destination: str) -> None:
        """Move mail or, without MOVE, copy it and leave the originals to be expunged."""
        if self.client.has_capability("MOVE"):
            self.client.move(uids, destination)
        else:
            self.client.copy(uids, destination)

    def expunge(self, uids: list[int]) -> None:
        """Expunge these messages, and no others that are flagged as deleted."""
        for page in batched(uids, MAX_UIDS_PER_COMMAND):
            self.client.add_flags(page, [DELETED], silent=True)
            self.client.uid_expunge(page)

    def wait(self, pause: Callable[[float], bool]) -> None:
        """Wait until the Inbox changes, or `pause`, which sleeps that long, returns true."""
        if not self.client.has_capability("IDLE"):
            while not pause(TICK_SECONDS):
                pass
            return
        if _state(self.client.select_folder("INBOX", readonly=True)) != self._inbox_as_listed:
            return  # IDLE would not report what came before it
        self.client.idle()
        # Not idle_check, which spins once the server has gone. Here idle_done raises then.
        while not (pause(0) or select.select([self.client.socket()], [], [], TICK_SECONDS)[0]):
            pass
        self.client.idle_done()


def _state(selected: dict[bytes, Any]) -> object:
    return [selected.get(key) for key in (b"UIDVALIDITY", b"UIDNEXT", b"EXISTS")]
