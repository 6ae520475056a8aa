"""A connection to spamd: one request, and its reply."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from typing import IO

from spamfilter.app.delivery.clients import Client, client_of
from spamfilter.app.delivery.connections import LINGER_SECONDS, Connections
from spamfilter.app.delivery.pool import Pool
from spamfilter.app.delivery.recorder import Recorder
from spamfilter.spamd import protocol
from spamfilter.spamd.protocol import RefusalError
from spamfilter.spamd.verbs import Options, Reply, Verbs, log


@asynccontextmanager
async def serving(listener: socket.socket, options: Options, pool: Pool) -> AsyncIterator[None]:
    """Answer on `listener` meanwhile. On leaving, requests that have arrived are finished."""
    with Recorder("spamd") as recorder, closing(Verbs(options, pool, recorder)) as verbs:
        async with _SpamdConnections(verbs, options).accepted(listener, protocol.MAX_LINE_BYTES):
            yield


class _SpamdConnections(Connections):
    too_many = RefusalError(protocol.TRY_LATER, "Too many connections").line

    def __init__(self, verbs: Verbs, options: Options) -> None:
        super().__init__(options)
        self._verbs = verbs

    async def _converse(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, spool: IO[bytes]
    ) -> None:
        client = client_of(writer.get_extra_info("socket"))
        await self._send(reader, writer, await self._reply(reader, spool, client))

    async def _reply(
        self, reader: asyncio.StreamReader, spool: IO[bytes], client: Client | None
    ) -> Reply:
        try:
            try:
                async with self._waiting_for_client(self._options.timeout):
                    request = await protocol.read_request(reader, spool, self._options.max_size)
            except TimeoutError:
                raise RefusalError(protocol.TIME_OUT, "The request came too slowly") from None
            request.client = client
            return await self._verbs.answer(request)
        except RefusalError as refusal:
            log.warning("A request was refused: %s", refusal.line.decode().rstrip())
            return Reply(refusal.line)

    async def _send(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, reply: Reply
    ) -> None:
        writer.transport.set_write_buffer_limits(0)  # Now `drain` leaves nothing unsent.
        async with self._waiting_for_client(self._options.timeout):
            writer.write(reply.head)
            left = reply.length
            for piece in reply.body:
                writer.write(piece[:left])
                if (left := left - len(piece)) <= 0:
                    break
                await writer.drain()
            await writer.drain()
            writer.write_eof()
        # To close with input unread would reset the connection, and the reply could be lost.
        async with self._waiting_for_client(LINGER_SECONDS):
            while await reader.read(protocol.CHUNK_BYTES):
                pass
