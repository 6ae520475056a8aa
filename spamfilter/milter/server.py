"""A connection to the milter, which lasts as long as the SMTP session behind it."""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import IO

from spamfilter.app.delivery.clients import client_of
from spamfilter.app.delivery.connections import Connections, ServerOptions
from spamfilter.app.delivery.pool import Pool
from spamfilter.app.delivery.recorder import Recorder
from spamfilter.milter import protocol
from spamfilter.milter.session import Session

log = logging.getLogger("spamfilter.milter")

IDLE_SECONDS = 3600  # a mail server says nothing while a slow sender is sending
BUFFER_BYTES = 1 << 16


@asynccontextmanager
async def serving(
    listener: socket.socket, options: ServerOptions, pool: Pool
) -> AsyncIterator[None]:
    """Answer on `listener` meanwhile. On leaving, messages that have arrived are finished."""
    with Recorder("milter") as recorder:
        async with _MilterConnections(options, pool, recorder).accepted(listener, BUFFER_BYTES):
            yield


class _MilterConnections(Connections):
    def __init__(self, options: ServerOptions, pool: Pool, recorder: Recorder) -> None:
        super().__init__(options)
        self._pool, self._recorder = pool, recorder

    async def _converse(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, spool: IO[bytes]
    ) -> None:
        client = client_of(writer.get_extra_info("socket"))
        session = Session(self._options, self._pool, self._recorder, spool, client)
        try:
            while True:
                async with self._waiting_for_client(IDLE_SECONDS):
                    await writer.drain()
                    command, data = await protocol.read_packet(reader)
                if command == protocol.QUIT:
                    return
                writer.write(await session.answer(command, data))
        except protocol.PacketError as fault:
            log.warning("A connection was closed. %s", fault)
            writer.write(protocol.ACCEPT)
