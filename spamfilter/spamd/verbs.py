"""What each verb answers. A check that cannot be made lets the mail through."""

import asyncio
import logging
import math
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from spamfilter.app.accounts.accounts import Account, DisabledError
from spamfilter.app.delivery.connections import ServerOptions, warn_of
from spamfilter.app.delivery.moves import Move, learn_from_move
from spamfilter.app.delivery.pool import Pool
from spamfilter.app.delivery.recorder import Recorder
from spamfilter.app.delivery.service import (
    FilterService,
    NotAllowedError,
    Recipient,
    UnknownUserError,
    destinations_of,
)
from spamfilter.app.messages.add import NotStoredError, add_message, forget_message
from spamfilter.errors import LockedError, NotFoundError, SpamFilterError
from spamfilter.mail.verdict_headers import PIECE_BYTES, Stamp, stamped_pieces
from spamfilter.spamd import protocol
from spamfilter.spamd.batches import Batches
from spamfilter.spamd.bodies import Classified
from spamfilter.spamd.protocol import ECHO_VERBS, RefusalError, Request

log = logging.getLogger("spamfilter.spamd")

KEEP_WAIT_SECONDS = 1
MAX_BYTES_TO_KEEP = 64 << 20
STOP_SECONDS = 20.0  # for the mail that is still to be kept


@dataclass(frozen=True)
class Options(ServerOptions):
    """spamd's command-line options."""

    allow_tell: bool = False
    keep: bool = False


class Reply(NamedTuple):
    """A reply's head, and how much of its body is sent after it."""

    head: bytes
    body: Iterable[bytes] = ()
    length: int = 0


class Verbs:
    """The answers to requests."""

    def __init__(self, options: Options, pool: Pool, recorder: Recorder) -> None:
        self._options = options
        self._batches = Batches(pool)
        self._recorder = recorder
        self._service = FilterService()
        # Writes may wait for the store's lock, so they have threads that no check needs.
        self._teller, self._keeper = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._keeping: dict[asyncio.Future[None], int] = {}  # each message's size
        self._give_up_at = math.inf

    def close(self) -> None:
        """Store the mail that waits to be kept. No client is waiting for a label any more."""
        self._give_up_at = time.monotonic() + STOP_SECONDS
        self._teller.shutdown(cancel_futures=True)
        self._keeper.shutdown()
        self._service.close()

    async def answer(self, request: Request) -> Reply:
        """Return the reply to a request, or raise RefusalError."""
        match request.verb:
            case "PING":
                return Reply(b"SPAMD/1.5 0 PONG\r\n")
            case "SKIP":
                return Reply(b"")
            case "TELL":
                return await self._tell(request)
        return await self._answer_with_verdict(request)

    async def _answer_with_verdict(self, request: Request) -> Reply:
        clock = time.monotonic()
        try:
            classified = await self._classified(request)
            reply = await self._reply(request, classified)
        except Exception as fault:
            self._refuse_unknown_user(fault)
            warn_of("A message passed through unchecked.", fault)
            reply = await self._reply(request, classified := Classified())
        self._recorder.note(time.monotonic() - clock, classified.copies)
        if classified.stamp and self._options.keep:
            await self._keep(request)
        return reply

    async def _classified(self, request: Request) -> Classified:
        key, size = (request.verb, self._recipient(request)), request.message.tell()
        load = partial(request.raw, self._options.max_size)
        async with asyncio.timeout(self._options.timeout):
            return await self._batches.classify(key, load, size)

    async def _reply(self, request: Request, classified: Classified) -> Reply:
        stamp, _, text = classified
        body: Iterable[bytes] = [text]
        length = len(text)
        if request.verb in ECHO_VERBS:
            # The length is sent first, so the message is stamped twice, and never held whole.
            for piece in self._stamped(request, stamp):
                length += len(piece)
                await asyncio.sleep(0)  # other clients get their turn
            length -= protocol.body_length(request.message) if request.verb == "HEADERS" else 0
            body = self._stamped(request, stamp)
        return Reply(protocol.verdict_head(request, stamp, length), body, length)

    def _stamped(self, request: Request, stamp: Stamp | None) -> Iterator[bytes]:
        prefix = self._options.header_prefix
        yield from stamped_pieces(request.raw(PIECE_BYTES), request.message, stamp, prefix)

    async def _keep(self, request: Request) -> None:
        """Store the message for triage. A busy store holds the verdict up only briefly."""
        if request.oversize:
            log.warning("A message was not kept: it is over --max-size.")
            return
        raw = request.raw()
        if sum(self._keeping.values()) > MAX_BYTES_TO_KEEP:
            log.warning("A message was not kept: too many are waiting for the store.")
            return
        job = asyncio.wrap_future(self._keeper.submit(self._store, self._recipient(request), raw))
        self._keeping[job] = len(raw)
        job.add_done_callback(self._keeping.pop)
        await asyncio.wait([job], timeout=KEEP_WAIT_SECONDS)

    def _store(self, recipient: Recipient, raw: bytes) -> None:
        """Keep a message once the store is free, which may be only when a repair has ended."""
        try:
            while time.monotonic() < self._give_up_at:
                with suppress(LockedError):
                    return self._add(recipient, raw)
            log.warning("A message was not kept: spamd was stopped while the store was busy.")
        except Exception as fault:
            warn_of("A message was not kept.", fault)

    async def _tell(self, request: Request) -> Reply:
        if not self._options.allow_tell:
            raise RefusalError(protocol.UNAVAILABLE, "TELL is off: start spamd with --allow-tell")
        learn, forget = request.is_local("set"), request.is_local("remove")
        label = request.headers.get("message-class", "").lower() if learn else None
        if learn and (forget or label not in ("spam", "ham")):
            raise RefusalError(
                protocol.PROTOCOL, "Send Set with a Message-class of spam or ham, or else Remove"
            )
        if not (learn or forget) or not await self._told(request, label):
            return Reply(protocol.reply_head())
        return Reply(protocol.reply_head("DidSet: local" if learn else "DidRemove: local"))

    async def _told(self, request: Request, label: str | None) -> bool:
        def tell() -> bool:  # The message is read from its spool only when this runs.
            with self._service.store() as store:
                (account, *_), *others = destinations_of(store, recipient, to_store=True)
                if others:
                    raise UnknownUserError("Several accounts have that address. Name one of them.")
                account.require_enabled()
                return _teach(account, request.raw(), label, request.user_and_move()[1])

        recipient = self._recipient(request)
        try:
            if request.oversize:
                raise SpamFilterError(f"It is over --max-size, {self._options.max_size:,} bytes.")
            async with asyncio.timeout(self._options.timeout):
                return await asyncio.wrap_future(self._teller.submit(tell))
        except Exception as fault:
            warn_of("A message was not learned.", fault)
            if isinstance(fault, NotAllowedError):
                raise RefusalError(protocol.NOT_ALLOWED, "Not allowed: see spamd's log") from None
            if isinstance(fault, DisabledError):
                raise RefusalError(protocol.NO_USER, "The account is disabled") from None
            self._refuse_unknown_user(fault)
            raise RefusalError(protocol.TRY_LATER, "Not learned: see spamd's log") from None

    def _add(self, recipient: Recipient, raw: bytes) -> None:
        """Store a message for each account that gets it, unless it is empty or a digest."""
        with self._service.store() as store, suppress(NotStoredError):
            for account, *_ in destinations_of(store, recipient, to_store=True):
                # It is stored as it was scored, since a sender can imitate a wrapper.
                add_message(account, raw, None, origin="spamd", unwrap=False)

    def _recipient(self, request: Request) -> Recipient:
        return self._options.recipient(request.user_and_move()[0], request.client)

    def _refuse_unknown_user(self, fault: Exception) -> None:
        refused = NotFoundError if self._options.strict_users else UnknownUserError
        if isinstance(fault, refused):
            raise RefusalError(protocol.NO_USER, "No such user") from None


def _teach(account: Account, raw: bytes, label: str | None, move: Move | None) -> bool:
    """Follow a move, or else give or remove a label. Return whether a label changed."""
    try:
        if move:
            return learn_from_move(account, raw, move, origin="spamd")
        if label:
            return add_message(account, raw, label, origin="spamd").action.changed > 0
        return forget_message(account, raw).changed > 0
    except NotStoredError:
        return False
