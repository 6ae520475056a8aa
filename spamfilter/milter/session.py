"""What each command answers. No answer rejects, defers or discards a message."""

import asyncio
import re
import time
from collections import Counter
from typing import IO

from spamfilter.app.delivery.connections import ServerOptions, warn_of
from spamfilter.app.delivery.pool import Pool
from spamfilter.app.delivery.recorder import Recorder
from spamfilter.app.delivery.verdict import Delivered, deliver, mildest
from spamfilter.errors import SpamFilterError
from spamfilter.mail.verdict_headers import Stamp, verdict_header_names
from spamfilter.milter import protocol

MAX_RECIPIENTS = 1_000  # as in Postfix
MAX_RECIPIENT_BYTES = 1_000
MAX_DELETED = 100  # The mail server reads the header again for each deletion of a name.

_LINE_END = re.compile(rb"\r?\n")


class Session:
    """One connection, which may carry several messages, one after the other."""

    def __init__(
        self, options: ServerOptions, pool: Pool, recorder: Recorder, spool: IO[bytes]
    ) -> None:
        self._options, self._pool, self._spool = options, pool, spool
        self._recorder = recorder
        self._verdict_names = verdict_header_names(options.header_prefix)
        self._actions = 0
        self._has_leading_space = self._has_failed = False
        self._begin_message()

    async def answer(self, command: bytes, data: bytes) -> bytes:
        """Return the reply to a command, which for some is empty."""
        match command:
            case protocol.NEGOTIATE:
                reply, self._actions, self._has_leading_space = protocol.negotiated(data)
                return reply
            case protocol.MACROS:
                return b""
            case protocol.ABORT | protocol.QUIT_AND_REUSE:
                self._begin_message()
                return b""
            case protocol.MAIL:
                self._begin_message()
        if self._has_failed:
            return protocol.ACCEPT
        clock = time.monotonic()
        try:
            return await self._take(command, data)
        except Exception as fault:
            warn_of("A message passed through unchecked.", fault)
            self._recorder.note(time.monotonic() - clock)
            self._has_failed = True
            return protocol.ACCEPT

    def _begin_message(self) -> None:
        self._recipients: set[str] = set()
        self._forged: Counter[str] = Counter()
        self._is_in_body = self._has_failed = False
        self._spool.seek(0)
        self._spool.truncate()

    async def _take(self, command: bytes, data: bytes) -> bytes:
        """Note a part of the message. At its end, return the changes to its header."""
        match command:
            case protocol.RECIPIENT:
                address = data.partition(b"\0")[0][:MAX_RECIPIENT_BYTES]
                self._recipients.add(address.decode(errors="replace").strip("<>"))
                if len(self._recipients) > MAX_RECIPIENTS:
                    raise SpamFilterError(f"It has over {MAX_RECIPIENTS:,} recipients.")
            case protocol.HEADER:
                self._add_header(data)
            case protocol.BODY:
                self._add_body(data)
            case protocol.END_OF_MESSAGE:
                self._add_body(data)
                clock = time.monotonic()
                copies = await self._classified()
                changes = self._changes(copies[0].stamp)
                self._recorder.note(time.monotonic() - clock, copies)
                self._begin_message()
                return changes + protocol.CONTINUE
        return protocol.CONTINUE

    def _add_header(self, data: bytes) -> None:
        name, _, value = data.removesuffix(b"\0").partition(b"\0")
        if (lower := name.decode("latin-1").strip().lower()) in self._verdict_names:
            self._forged[lower] += 1
        colon = b":" if self._has_leading_space else b": "
        # The body comes with the line ends of SMTP, but a folded header comes with LF.
        self._write(name + colon + _LINE_END.sub(b"\r\n", value) + b"\r\n")

    def _add_body(self, data: bytes) -> None:
        self._write(data if self._is_in_body else b"\r\n" + data)
        self._is_in_body = True

    def _write(self, data: bytes) -> None:
        if self._spool.tell() + len(data) > self._options.max_size:
            raise SpamFilterError(f"It is over --max-size, {self._options.max_size:,} bytes.")
        self._spool.write(data)

    def _raw(self) -> bytes:
        self._spool.seek(0)
        return self._spool.read()

    async def _classified(self) -> list[Delivered]:
        """Return each account's copy. All have the mildest verdict, as they share one message."""
        users: list[str | None] = [*sorted(self._recipients)]
        by_user: dict[str | None, Delivered] = {}
        async with asyncio.timeout(self._options.timeout):
            # Recipients are scored in turn, so that a message for many does not hold up other mail.
            for user in users or [None]:
                recipient = self._options.recipient(user)
                by_user[user] = await self._pool.run(deliver, recipient, self._raw)
        stamp = mildest(copy.stamp for copy in by_user.values())
        # Two addresses of one account make one copy.
        copies = {
            (c.account_name, None if c.account_name else user): c.addressed(user, stamp)
            for user, c in by_user.items()
        }
        return list(copies.values())

    def _changes(self, stamp: Stamp) -> bytes:
        if self._actions != protocol.MAY_ADD_HEADERS | protocol.MAY_CHANGE_HEADERS:
            raise SpamFilterError("The mail server does not let milters add and change headers.")
        # The last header is deleted first, so that the others keep their numbers.
        deletions = [
            protocol.delete_header(name, place)
            for name, count in self._forged.items()
            for place in range(min(count, MAX_DELETED), 0, -1)
        ]
        space = " " if self._has_leading_space else ""
        insertions = [
            protocol.insert_header(name, space + value)
            for name, value in reversed(stamp.fields(self._options.header_prefix))
        ]
        return b"".join(deletions + insertions)
