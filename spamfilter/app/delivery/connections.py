"""A mail server's connections. One thread waits on them all, so a slow one holds up no other."""

import asyncio
import logging
import socket
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile
from typing import IO

from spamfilter.app.delivery.clients import Client
from spamfilter.app.delivery.service import Recipient
from spamfilter.errors import for_log
from spamfilter.mail import MAX_MESSAGE_BYTES
from spamfilter.mail.verdict_headers import DEFAULT_PREFIX

log = logging.getLogger(__name__)

SPOOL_IN_MEMORY = 1 << 19
LINGER_SECONDS = 2
BACKLOG = 1024


@dataclass(frozen=True)
class ServerOptions:
    """The command-line options that spamd and the milter share."""

    account: str | None = None
    strict_users: bool = False
    header_prefix: str = DEFAULT_PREFIX
    max_size: int = MAX_MESSAGE_BYTES
    max_connections: int = 256
    timeout: float = 30

    def recipient(self, user: str | None, client: Client | None) -> Recipient:
        """Return the user whom a client names as a recipient of this server."""
        return Recipient(user, self.account, self.strict_users, client)


class Connections(ABC):
    """The open connections, within the limits on their number and time."""

    too_many = b""  # what a client is told as it is turned away

    def __init__(self, options: ServerOptions) -> None:
        self._options = options
        self._open: set[asyncio.Task[None]] = set()
        # The deadlines of those that are waiting for their client, the longest-waiting first.
        self._waiting: dict[asyncio.Timeout, None] = {}

    @asynccontextmanager
    async def accepted(self, listener: socket.socket, buffer_bytes: int) -> AsyncIterator[None]:
        """Take connections meanwhile. Then finish them, hanging up on clients that are slow."""
        server = await asyncio.start_server(
            self._handle, sock=listener, limit=buffer_bytes, backlog=BACKLOG
        )
        try:
            yield
        finally:
            server.close()
            while self._open:
                await asyncio.wait(self._open, timeout=LINGER_SECONDS)
                while self._hang_up_on_slowest():
                    pass

    @abstractmethod
    async def _converse(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, spool: IO[bytes]
    ) -> None:
        """Speak the door's protocol with one client, whose message waits in `spool`."""

    async def _handle(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(self._open) >= self._options.max_connections and not self._hang_up_on_slowest():
            log.warning("A client was turned away. Raise --max-connections if this recurs.")
            writer.write(self.too_many)
            writer.close()
            return
        task = asyncio.current_task()
        assert task
        self._open.add(task)
        try:
            with suppress(OSError), SpooledTemporaryFile(SPOOL_IN_MEMORY) as spool:
                await self._converse(reader, writer, spool)
        finally:
            self._open.remove(task)
            writer.transport.abort()

    @asynccontextmanager
    async def _waiting_for_client(self, seconds: float) -> AsyncIterator[None]:
        async with asyncio.timeout(seconds) as deadline:
            self._waiting[deadline] = None
            try:
                yield
            finally:
                self._waiting.pop(deadline, None)

    def _hang_up_on_slowest(self) -> bool:
        """Make room, so that idle connections cannot shut others out."""
        while self._waiting:
            deadline = next(iter(self._waiting))
            del self._waiting[deadline]
            if not deadline.expired():
                deadline.reschedule(0)
                return True
        return False


def warn_of(outcome: str, fault: BaseException) -> None:
    """Log what became of a message, and why."""
    too_slow = isinstance(fault, TimeoutError)
    log.warning("%s %s", outcome, "It took longer than --timeout." if too_slow else for_log(fault))
