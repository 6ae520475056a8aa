"""What each command answers. No answer rejects, defers or discards a message."""

import asyncio
import re
import time
from collections import Counter
from functools import partial
from typing import IO

from spamfilter.app.accounts.accounts import Store
from spamfilter.app.delivery.clients import Client
from spamfilter.app.delivery.connections import ServerOptions, warn_of
from spamfilter.app.delivery.pool import Pool
from spamfilter.app.delivery.recorder import Recorder
from spamfilter.app.delivery.service import Recipient, destinations_of
from spamfilter.app.delivery.verdict import Delivered, common_stamp, deliver
from spamfilter.errors import SpamFilterError
from spamfilter.mail.recipients import canonical_recipient
from spamfilter.mail.verdict_headers import Stamp, verdict_header_names
from spamfilter.milter import protocol

MAX_RECIPIENTS = 1_000  # as in Postfix
MAX_RECIPIENT_BYTES = 1_000
# Postfix reads the header again for each deletion, and gives a message up at about 10,000 of them.
MAX_DELETIONS, MAX_FIELDS_READ = 5_000, 50_000_000

_LINE_END = re.compile(rb"\r?\n")

Users = list[str | None]


class Session:
    """One connection, which may carry several messages, one after the other."""

    def __init__(
        self,
        options: ServerOptions,
        pool: Pool,
        recorder: Recorder,
        spool: IO[bytes],
        client: Client | None,
    ) -> None:
        self._options, self._pool, self._spool = options, pool, spool
        self._recorder, self._client = recorder, client
        self._verdict_names = verdict_header_names(options.header_prefix)
        self._actions = 0
        self._has_leading_space = False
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
            case protocol.RECIPIENT:
                self._add_recipient(data)
            case protocol.HEADER:
                self._add_header(data)
            case protocol.BODY:
                self._add_body(data)
            case protocol.END_OF_MESSAGE:
                self._add_body(data)
                changes = self._changes(await self._stamp())
                self._begin_message()
                return changes + protocol.CONTINUE
        return protocol.CONTINUE

    def _begin_message(self) -> None:
        self._recipients: set[str] = set()
        self._forged: Counter[str] = Counter()
        self._fields, self._is_in_body = 0, False
        # A message that cannot be checked is still read to its end, to remove its forged headers.
        self._fault: Exception | None = None
        self._spool.seek(0)
        self._spool.truncate()

    def _add_recipient(self, data: bytes) -> None:
        if len(self._recipients) <= MAX_RECIPIENTS:
            address = data.partition(b"\0")[0][:MAX_RECIPIENT_BYTES]
            self._recipients.add(address.decode(errors="replace").strip("<>"))

    def _add_header(self, data: bytes) -> None:
        name, _, value = data.removesuffix(b"\0").partition(b"\0")
        if (lower := name.decode("latin-1").strip().lower()) in self._verdict_names:
            self._forged[lower] += 1
        self._fields += 1
        colon = b":" if self._has_leading_space else b": "
        # The body comes with the line ends of SMTP, but a folded header comes with LF.
        self._write(name + colon + _LINE_END.sub(b"\r\n", value) + b"\r\n")

    def _add_body(self, data: bytes) -> None:
        self._write(data if self._is_in_body else b"\r\n" + data)
        self._is_in_body = True

    def _write(self, data: bytes) -> None:
        """Keep as much of the message's beginning as is judged."""
        try:
            self._spool.write(data[: self._options.max_size - self._spool.tell()])
        except OSError as fault:
            self._fault = fault

    def _raw(self) -> bytes:
        self._spool.seek(0)
        return self._spool.read()

    async def _stamp(self) -> Stamp | None:
        """Classify the message and note its delivery. Return None if it passes unchecked."""
        clock, stamp, copies = time.monotonic(), None, []
        try:
            verdicts = await self._verdicts()
            stamp = common_stamp([copy for copy, _ in verdicts])
            copies = [c.addressed(user, stamp.verdict) for c, users in verdicts for user in users]
        except Exception as fault:
            warn_of("A message passed through unchecked.", fault)
        self._recorder.note(time.monotonic() - clock, copies)
        return stamp

    async def _verdicts(self) -> list[tuple[Delivered, Users]]:
        """Return each account's verdict, with the recipients to record it for."""
        if self._fault:
            raise self._fault
        if self._actions != protocol.ACTIONS:
            raise SpamFilterError("The mail server does not let milters add and change headers.")
        if len(self._recipients) > MAX_RECIPIENTS:
            raise SpamFilterError(f"It has over {MAX_RECIPIENTS:,} recipients.")
        users: Users = [*sorted(self._recipients)]
        named = [self._options.recipient(user, self._client) for user in users or [None]]
        async with asyncio.timeout(self._options.timeout):
            # Accounts are scored in turn, so that a message for many does not hold up other mail.
            return [
                (await self._pool.run(partial(_deliver, recipient), self._raw), its_users)
                for recipient, its_users in await self._pool.run(_by_account, lambda: named)
            ]

    def _changes(self, stamp: Stamp | None) -> bytes:
        if self._actions != protocol.ACTIONS:
            return b""
        # The last header is deleted first, so that the others keep their numbers.
        deletions = [
            protocol.delete_header(name, place)
            for name in self._verdict_names
            for place in range(self._forged[name], 0, -1)
        ]
        del deletions[min(MAX_DELETIONS, MAX_FIELDS_READ // max(self._fields, 1)) :]
        space = " " if self._has_leading_space else ""
        insertions = [
            protocol.insert_header(name, space + value)
            for name, value in reversed(stamp.fields(self._options.header_prefix) if stamp else [])
        ]
        return b"".join(deletions + insertions)


def _by_account(store: Store, recipients: list[Recipient]) -> list[tuple[Recipient, Users]]:
    """Return one recipient for each account, and one for the fallback, within a worker.

    With each go the users to record: one for an account, and each stranger for the fallback.
    """
    accounts = store.accounts()
    own: dict[str, tuple[Recipient, Users]] = {}
    strangers: dict[str, Recipient] = {}
    for recipient in recipients:
        for account, is_fallback, _ in destinations_of(store, recipient, accounts=accounts):
            if is_fallback:
                strangers.setdefault(canonical_recipient(recipient.user or ""), recipient)
            else:
                own.setdefault(account.name, (Recipient(account.name), [recipient.user]))
    if others := list(strangers.values()):
        return [*own.values(), (others[0], [other.user for other in others])]
    return list(own.values())


def _deliver(recipient: Recipient, store: Store, raw: bytes) -> Delivered:
    (destination,) = destinations_of(store, recipient)
    return deliver(destination, raw)
