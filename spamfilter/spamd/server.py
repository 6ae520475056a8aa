"""Connections. One thread waits on them all, so a slow client costs the others nothing."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress
from tempfile import SpooledTemporaryFile
from typing import IO

from spamfilter.app.delivery.pool import Pool
from spamfilter.spamd import protocol
from spamfilter.spamd.protocol import RefusalError
from spamfilter.spamd.verbs import Options, Reply, Verbs, log

SPOOL_IN_MEMORY = 1 << 19
LINGER_SECONDS = 2
BACKLOG = 1024


@asynccontextmanager
async def serving(listener: socket.socket, options: Options, pool: Pool) -> AsyncIterator[None]:
    """Answer on `listener` meanwhile. On leaving, requests that have arrived are finished."""
    async with AsyncExitStack() as running:
        connections = Connections(running.enter_context(closing(Verbs(options, pool))), options)
        running.push_async_callback(connections.finish)
        server = await asyncio.start_server(
            connections.handle, sock=listener, limit=protocol.MAX_LINE_BYTES, backlog=BACKLOG
        )
        running.callback(server.close)
        yield


class Connections:
    """The open connections, within the limits on their number and time."""

    def __init__(self, verbs: Verbs, options: Options) -> None:
        self._verbs = verbs
        self._options = options
        self._open: set[asyncio.Task[None]] = set()
        # The deadlines of those that are waiting for their client, the longest-waiting first.
        self._waiting: dict[asyncio.Timeout, None] = {}

    async def handle(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Read one request, and answer it."""
        if len(self._open) >= self._options.max_connections and not self._hang_up_on_slowest():
            log.warning("A client was turned away. Raise --max-connections if this recurs.")
            writer.write(RefusalError(protocol.TRY_LATER, "Too many connections").line)
            writer.close()
            return
        task = asyncio.current_task()
        assert task
        self._open.add(task)
        try:
            with suppress(OSError), SpooledTemporaryFile(SPOOL_IN_MEMORY) as spool:
                await self._send(reader, writer, await self._reply(reader, spool), spool)
        finally:
            self._open.remove(task)
            writer.transport.abort()

    async def finish(self) -> None:
        """Wait for the open connections, hanging up on clients that keep it waiting."""
        while self._open:
            await asyncio.wait(self._open, timeout=LINGER_SECONDS)
            while self._hang_up_on_slowest():
                pass

    async def _reply(self, reader: asyncio.StreamReader, spool: IO[bytes]) -> Reply:
        try:
            try:
                async with self._waiting_for_client(self._options.timeout):
                    request = await protocol.read_request(reader, spool, self._options.max_size)
            except TimeoutError:
                raise RefusalError(protocol.TIME_OUT, "The request came too slowly") from None
            return await self._verbs.answer(request)
        except RefusalError as refusal:
            log.warning("A request was refused: %s", refusal.line.decode().rstrip())
            return Reply(refusal.line)

    async def _send(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        reply: Reply,
        spool: IO[bytes],
    ) -> None:
        writer.transport.set_write_buffer_limits(0)  # so that `drain` leaves nothing unsent
        async with self._waiting_for_client(self._options.timeout):
            writer.write(reply.head)
            spool.seek(0)
            while chunk := spool.read(min(reply.length - spool.tell(), protocol.CHUNK_BYTES)):
                writer.write(chunk)
                await writer.drain()
            await writer.drain()
            writer.write_eof()
        # To close with input unread would reset the connection, and the reply could be lost.
        async with self._waiting_for_client(LINGER_SECONDS):
            while await reader.read(protocol.CHUNK_BYTES):
                pass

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
