"""What each verb answers. A check that cannot be made lets the mail through."""

import asyncio
import logging
import os
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from spamfilter.app.accounts.accounts import DisabledError
from spamfilter.app.delivery.connections import ServerOptions, warn_of
from spamfilter.app.delivery.pool import Pool
from spamfilter.app.delivery.recorder import Recorder
from spamfilter.app.delivery.service import FilterService, Recipient, UnknownUserError
from spamfilter.app.messages.add import NotStoredError, add_message, forget_message
from spamfilter.errors import NotFoundError, SpamFilterError
from spamfilter.spamd import protocol
from spamfilter.spamd.bodies import Classified, classify
from spamfilter.spamd.protocol import ECHO_VERBS, RefusalError, Request

log = logging.getLogger("spamfilter.spamd")

KEEP_WAIT_SECONDS = 1
MAX_BYTES_TO_KEEP = 64 << 20


@dataclass(frozen=True)
class Options(ServerOptions):
    """spamd's command-line options."""

    allow_tell: bool = False
    keep: bool = False


class Reply(NamedTuple):
    """A reply's head, and how much of the request's spool follows it."""

    head: bytes
    length: int = 0  # The reply's body has replaced the message in the request's spool.


class Verbs:
    """The answers to requests."""

    def __init__(self, options: Options, pool: Pool, recorder: Recorder) -> None:
        self._options = options
        self._pool = pool
        self._recorder = recorder
        self._service = FilterService()
        # Writes may wait for the store's lock, so they have threads that no check needs.
        self._teller, self._keeper = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._keeping: dict[asyncio.Future[bool], int] = {}  # each message's size

    def close(self) -> None:
        """Give up the writes that are still waiting."""
        self._teller.shutdown(cancel_futures=True)
        self._keeper.shutdown(cancel_futures=True)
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
        classified = await self._classified(request)
        stamp, copies = None, []
        if classified:
            stamp = classified.delivered.stamp
            copies = [classified.delivered.addressed(request.headers.get("user"), stamp)]
        self._recorder.note(time.monotonic() - clock, copies)
        spool, echoed = request.message, request.verb in ECHO_VERBS
        left_out = protocol.body_length(spool) if request.verb == "HEADERS" else 0
        if classified and self._options.keep:
            await self._keep(request)
        if classified:
            spool.seek(0)
            length = spool.write(classified.body)
        else:
            length = spool.seek(0, os.SEEK_END) if echoed else 0
        length -= left_out
        return Reply(protocol.verdict_head(request, stamp, length), length)

    async def _classified(self, request: Request) -> Classified | None:
        try:
            self._require_size(request)
            async with asyncio.timeout(self._options.timeout):
                return await self._pool.run(
                    partial(classify, request.verb, self._options.header_prefix),
                    self._recipient(request),
                    request.raw,
                )
        except Exception as fault:
            self._refuse_unknown_user(fault)
            warn_of("A message passed through unchecked.", fault)
            return None

    async def _keep(self, request: Request) -> None:
        """Store the message for triage. A busy store holds the verdict up only briefly."""
        raw = request.raw()
        if sum(self._keeping.values()) > MAX_BYTES_TO_KEEP:
            log.warning("A message was not kept: too many are waiting for the store.")
            return
        job = asyncio.wrap_future(self._keeper.submit(self._add, self._recipient(request), raw))
        self._keeping[job] = len(raw)
        job.add_done_callback(self._kept)
        await asyncio.wait([job], timeout=KEEP_WAIT_SECONDS)

    def _kept(self, job: asyncio.Future[bool]) -> None:
        del self._keeping[job]
        if not job.cancelled() and (fault := job.exception()):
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
            if label:
                return self._add(self._recipient(request), request.raw(), label)
            with self._service.destination(self._recipient(request), to_store=True) as (account, _):
                account.require_enabled()
                return forget_message(account, request.raw()).changed > 0

        try:
            self._require_size(request)
            async with asyncio.timeout(self._options.timeout):
                return await asyncio.wrap_future(self._teller.submit(tell))
        except Exception as fault:
            warn_of("A message was not learned.", fault)
            if isinstance(fault, DisabledError):
                raise RefusalError(protocol.NO_USER, "The account is disabled") from None
            self._refuse_unknown_user(fault)
            raise RefusalError(protocol.TRY_LATER, "Not learned: see spamd's log") from None

    def _add(self, recipient: Recipient, raw: bytes, label: str | None = None) -> bool:
        """Store a message, unless it is empty or a digest. Return whether a label changed."""
        with self._service.destination(recipient, to_store=True) as (account, _):
            if label:
                account.require_enabled()
            try:
                # Kept mail is stored as it was scored, since a sender can imitate a wrapper.
                added = add_message(account, raw, label, origin="spamd", unwrap=bool(label))
                return added.action.changed > 0
            except NotStoredError:
                return False

    def _recipient(self, request: Request) -> Recipient:
        return self._options.recipient(request.headers.get("user"))

    def _refuse_unknown_user(self, fault: Exception) -> None:
        refused = NotFoundError if self._options.strict_users else UnknownUserError
        if isinstance(fault, refused):
            raise RefusalError(protocol.NO_USER, "No such user") from None

    def _require_size(self, request: Request) -> None:
        if request.oversize:
            raise SpamFilterError(f"It is over --max-size, {self._options.max_size:,} bytes.")
