"""What each verb answers. A check that cannot be made lets the mail through."""

import asyncio
import logging
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

from spamfilter.errors import NotFoundError, SpamFilterError, for_log
from spamfilter.mail import MAX_MESSAGE_BYTES
from spamfilter.spamd import protocol
from spamfilter.spamd.desk import Checked, Desk, Names
from spamfilter.spamd.protocol import ECHO_VERBS, RefusalError, Request
from spamfilter.spamd.workers import Workers

log = logging.getLogger("spamfilter.spamd")

KEEP_WAIT_SECONDS = 1
MAX_BYTES_TO_KEEP = 64 << 20


@dataclass(frozen=True)
class Options:
    account: str | None = None
    strict_users: bool = False
    allow_tell: bool = False
    keep: bool = False
    max_size: int = MAX_MESSAGE_BYTES
    max_connections: int = 256
    timeout: float = 30


class Reply(NamedTuple):
    head: bytes
    length: int = 0  # of the body, which has taken the message's place in the request's spool


class Verbs:
    def __init__(self, options: Options, workers: Workers) -> None:
        self._options = options
        self._workers = workers
        self._desk = Desk()
        # Writes may wait for the store's lock, so they have threads that no check needs.
        self._teller, self._keeper = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._keeping: dict[asyncio.Future[None], int] = {}  # each message's size

    def close(self) -> None:
        self._teller.shutdown(cancel_futures=True)
        self._keeper.shutdown(cancel_futures=True)
        self._desk.close()

    async def answer(self, request: Request) -> Reply:
        match request.verb:
            case "PING":
                return Reply(b"SPAMD/1.5 0 PONG\r\n")
            case "SKIP":
                return Reply(b"")
            case "TELL":
                return await self._tell(request)
        return await self._check(request)

    async def _check(self, request: Request) -> Reply:
        checked = await self._checked(request)
        spool, echoed = request.message, request.verb in ECHO_VERBS
        left_out = protocol.body_length(spool) if request.verb == "HEADERS" else 0
        if checked and self._options.keep:
            await self._keep(request)
        if checked:
            spool.seek(0)
            length = spool.write(checked.text)
        else:
            length = spool.seek(0, os.SEEK_END) if echoed else 0
        length -= left_out
        return Reply(protocol.verdict_head(request, checked and checked.stamp, length), length)

    async def _checked(self, request: Request) -> Checked | None:
        try:
            self._require_size(request)
            async with asyncio.timeout(self._options.timeout):
                return await self._workers.check(self._names(request), request)
        except Exception as fault:
            self._refuse_unknown_user(fault)
            _warn("A message passed through unchecked.", fault)
            return None

    async def _keep(self, request: Request) -> None:
        """A busy store holds the verdict up only briefly; the message is stored when it can be."""
        raw = request.raw()
        if sum(self._keeping.values()) > MAX_BYTES_TO_KEEP:
            log.warning("A message was not kept: too many are waiting for the store.")
            return
        job = asyncio.wrap_future(self._keeper.submit(self._desk.keep, self._names(request), raw))
        self._keeping[job] = len(raw)
        job.add_done_callback(self._kept)
        await asyncio.wait([job], timeout=KEEP_WAIT_SECONDS)

    def _kept(self, job: asyncio.Future[None]) -> None:
        del self._keeping[job]
        if not job.cancelled() and (fault := job.exception()):
            _warn("A message was not kept.", fault)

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
        def tell() -> bool:  # the message leaves its spool only when its turn comes
            return self._desk.tell(self._names(request), request.raw(), label)

        try:
            self._require_size(request)
            async with asyncio.timeout(self._options.timeout):
                return await asyncio.wrap_future(self._teller.submit(tell))
        except Exception as fault:
            self._refuse_unknown_user(fault)
            _warn("A message was not learned.", fault)
            raise RefusalError(protocol.TRY_LATER, "Not learned: see spamd's log") from None

    def _names(self, request: Request) -> Names:
        user, own = request.headers.get("user"), self._options.account
        if not user:
            return (own,)
        return (user,) if self._options.strict_users else (user, own)

    def _refuse_unknown_user(self, fault: Exception) -> None:
        if self._options.strict_users and isinstance(fault, NotFoundError):
            raise RefusalError(protocol.NO_USER, "No such user") from None

    def _require_size(self, request: Request) -> None:
        if request.oversize:
            raise SpamFilterError(f"It is over --max-size, {self._options.max_size:,} bytes.")


def _warn(outcome: str, fault: BaseException) -> None:
    too_slow = isinstance(fault, TimeoutError)
    log.warning("%s %s", outcome, "It took longer than --timeout." if too_slow else for_log(fault))
