"""The IMAP commands that a sync uses.

None of them marks mail read, uploads it or closes a folder, which would expunge what its owner
has flagged as deleted.
"""

import selectors
import time
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from typing import Any, NamedTuple

from imapclient import DELETED, IMAPClient, exceptions
from imapclient.response_parser import parse_fetch_response

from spamfilter.app.parallel import batched
from spamfilter.errors import SpamFilterError
from spamfilter.imap.connection.message_info import FINGERPRINT, Fetched, MessageInfo, section_of
from spamfilter.imap.connection.refusals import error_text, refused, says_throttled, throttled
from spamfilter.importers.accounts import marked_as_junk
from spamfilter.store.imap.folders import Folder

MAX_UIDS_PER_COMMAND = 500  # Servers limit the length of a command.
MAX_UIDS_PER_ANSWER = 20_000  # imaplib limits the length of an answer's line.
MAX_FETCH_BYTES = 8_000_000
TICK_SECONDS = 0.5
PAUSES = (1.0, 3.0)  # seconds before each new try at a throttled FETCH

_WHOLE, _FIRST_BYTE, _HEADER = "BODY.PEEK[]", "BODY.PEEK[]<0.1>", "BODY.PEEK[HEADER]"
_START_OF_BODY = "BODY.PEEK[TEXT]<0.2000>"

Answers = dict[int, dict[bytes, Any]]  # to a FETCH, by UID


class Flags(NamedTuple):
    """The UIDs of a folder's messages with flags that teach."""

    answered: set[int]
    starred: set[int]
    junk: set[int]


class ImapSession:
    """A signed-in connection, and the folder that it has open."""

    def __init__(self, client: IMAPClient) -> None:
        self.client = client
        self.is_gmail: bool = client.has_capability("X-GM-EXT-1")
        self.downloaded = 0  # bytes of mail, since the budget last took them
        self._name = ""
        self._selected: dict[bytes, Any] = {}
        self._sizes: dict[str, int] = {}  # how many messages each folder had when it was opened
        self._inbox_as_listed: object = None

    def examine(self, name: str) -> int:
        """Open a folder read-only in order to list it, and return its UIDVALIDITY."""
        self._select(name)
        if name == "INBOX":
            self._inbox_as_listed = _state(self._selected)
        return int(self._selected[b"UIDVALIDITY"])

    def reopen(self, folder: Folder, *, write: bool = False) -> None:
        """Open a folder whose UIDs are about to be used."""
        self._select(folder.name, folder.uidvalidity, write=write)

    def _select(self, name: str, uidvalidity: int | None = None, *, write: bool = False) -> None:
        self._selected = self.client.select_folder(name, readonly=not write)
        self._name, self._sizes[name] = name, self._selected[b"EXISTS"]
        if uidvalidity not in (None, self._selected[b"UIDVALIDITY"]):
            raise SpamFilterError(f"The server has just renumbered {name}. Sync again.")

    def search(self, criterion: str, lowest: int = 1) -> list[int]:
        """Return the open folder's matching UIDs from `lowest` on, in order."""
        count = self._selected[b"EXISTS"]
        if not count or lowest == self._selected.get(b"UIDNEXT"):
            return []
        # Every so-manyth message's UID starts a range, so that no answer is too long.
        positions = ",".join(map(str, range(MAX_UIDS_PER_ANSWER, count, MAX_UIDS_PER_ANSWER)))
        marks = self.client.search(positions) if positions else []
        starts = [lowest, *sorted(uid for uid in marks if uid > lowest)]
        found = set()
        for start, end in zip(starts, [*starts[1:], "*"], strict=True):
            found.update(self.client.search(f"UID {start}:{end} {criterion}"))
        return sorted(uid for uid in found if uid >= lowest)  # n:* always includes the last message

    def flags(self, lowest: int) -> Flags:
        """Return the open folder's flagged mail from `lowest` on."""
        # Not every server searches for keywords, so only those that it lists are asked for.
        listed = [flag for flag in self._selected.get(b"FLAGS", ()) if marked_as_junk([flag])]
        suspects = {uid for flag in listed for uid in self.search(_having(flag), lowest)}
        for flag in self._selected.get(b"FLAGS", ()) if suspects else ():
            if not marked_as_junk([b"junk", flag]):  # This keyword overrules a junk mark.
                suspects -= set(self.search(_having(flag), lowest))
        return Flags(
            set(self.search("ANSWERED", lowest)), set(self.search("FLAGGED", lowest)), suspects
        )

    def infos(self, uids: Sequence[int], *, fingerprints: bool = False) -> list[MessageInfo]:
        """Describe these messages, less any that has gone or the server cannot read."""
        parts = ["INTERNALDATE", "RFC822.SIZE", "FLAGS"]
        if self.is_gmail:
            parts.append("X-GM-MSGID")
        elif fingerprints:
            parts.append(FINGERPRINT)
        return [
            MessageInfo.parse(uid, answer)
            for page in batched(list(uids), MAX_UIDS_PER_COMMAND)
            for answers in self._fetch(page, parts)
            for uid, answer in answers.items()
        ]

    def fingerprints_in(self, name: str, infos: list[MessageInfo], seen: set[int]) -> set[str]:
        """Return the fingerprints of a folder's mail from the days of these arrivals.

        UIDs in `seen` are skipped, and the others are added to it.
        """
        self._select(name)
        first, last = min(infos).arrived - timedelta(days=2), max(infos).arrived
        days = ["SINCE", first.date(), "BEFORE", last.date() + timedelta(days=2)]
        uids = sorted(set(self.client.search(days)) - seen)
        seen.update(uids)
        return {info.fingerprint for info in self.infos(uids, fingerprints=True)}

    def headers(self, uids: list[int]) -> Iterator[dict[int, bytes]]:
        """Yield the headers of these messages in batches, by UID."""
        for answers in self._fetch(uids, [_HEADER]):
            yield {uid: section_of(answer) for uid, answer in answers.items()}

    def starts(self, uids: list[int]) -> dict[int, bytes]:
        """Return the start of these messages' bodies, by UID, where the server gives it at once."""
        answers = self._ask(uids, [_START_OF_BODY])[0] if uids else {}
        return {uid: section_of(answer) for uid, answer in answers.items()}

    def download(self, infos: list[MessageInfo]) -> Iterator[list[Fetched]]:
        """Yield these messages in batches, less any that has gone or the server cannot read."""
        batches: list[dict[int, MessageInfo]] = []
        room = 0
        for info in infos:
            if info.size >= room:
                batches.append({})
                room = MAX_FETCH_BYTES
            batches[-1][info.uid] = info
            room -= info.size
        for batch in batches:
            for answers in self._fetch(sorted(batch), [_WHOLE]):
                yield [Fetched.of(batch[uid], section_of(one)) for uid, one in answers.items()]

    def _fetch(self, uids: list[int], parts: list[str], tries: int = 0) -> Iterator[Answers]:
        """Yield all the answers that can be had, or raise ThrottledError.

        One damaged message fails a whole FETCH, so what is missing is asked for in halves. Few
        servers say whether they throttle or cannot read a message, so another message is tried.
        """
        answers, refusal = self._ask(uids, parts)
        if answers:
            yield answers
        missing = [uid for uid in uids if uid not in answers]
        if missing and not refusal:  # A missing message may have been moved meanwhile.
            present = self.client.search(f"UID {min(missing)}:{max(missing)}")
            missing = sorted({*present} & {*missing})
        if not missing:
            return
        if len(uids) > 1 and not says_throttled(refusal):
            for half in batched(missing, (len(missing) + 1) // 2):
                yield from self._fetch(half, parts)
        elif says_throttled(refusal) or not self._serves_others(uids[0], parts):
            error = throttled(refusal)
            if tries >= len(PAUSES) or error.seconds > sum(PAUSES):
                raise error
            time.sleep(max(PAUSES[tries], error.seconds))
            yield from self._fetch(missing, parts, tries + 1)
        elif not tries:  # the refusal may have been a passing one
            yield from self._fetch(missing, parts, 1)

    def _ask(self, uids: list[int], parts: list[str]) -> tuple[Answers, str]:
        """Send one FETCH, and return its usable answers and the words of its refusal, if any."""
        try:
            answers, refusal = self.client.fetch(uids, parts), ""
        except exceptions.IMAPClientError as error:
            if not refused(error):
                raise
            # The library has no public way to the messages that came before the refusal.
            _, lines = self.client._imap.response("FETCH")
            answers, refusal = parse_fetch_response(lines, False), error_text(error)
        self.downloaded += sum(len(section_of(answer)) for answer in answers.values())
        is_usable = section_of if len(parts) == 1 else lambda answer: b"RFC822.SIZE" in answer
        return {uid: answers[uid] for uid in uids if is_usable(answers.get(uid, {}))}, refusal

    def _serves_others(self, uid: int, parts: list[str]) -> bool:
        """Return whether the server gives these parts of another message, or has no other."""
        name, uidvalidity = self._name, self._selected[b"UIDVALIDITY"]
        parts = [_FIRST_BYTE if part == _WHOLE else part for part in parts]
        outcomes: list[bool] = []
        for folder in sorted(self._sizes, key=self._sizes.__getitem__, reverse=True)[:2]:
            self._select(folder)
            for other in self.client.search("1,*") if self._sizes[folder] else ():
                if (folder, other) != (name, uid) and not any(outcomes):
                    outcomes.append(bool(self._ask([other], parts)[0]))
        self._select(name, uidvalidity)
        return any(outcomes) or not outcomes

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
        # idle_check would spin once the server has gone, whereas idle_done raises an error.
        with selectors.DefaultSelector() as selector:  # select() knows only 1,024 files.
            selector.register(self.client.socket(), selectors.EVENT_READ)
            while not (pause(0) or selector.select(TICK_SECONDS)):
                pass
        self.client.idle_done()


def _having(keyword: bytes) -> str:
    return f"KEYWORD {keyword.decode()}"


def _state(selected: dict[bytes, Any]) -> object:
    return [selected.get(key) for key in (b"UIDVALIDITY", b"UIDNEXT", b"EXISTS")]
