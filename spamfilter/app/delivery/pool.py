"""Where a mail server's messages are classified: in several processes, as one uses one core.

The event loop speaks to each over a socket of its own. The two threads and three queues of
ProcessPoolExecutor took half as long for a message as classifying it.
"""

import asyncio
import multiprocessing
import pickle
import socket
import struct
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar

from spamfilter.app.accounts.accounts import Store
from spamfilter.app.delivery.service import FilterService
from spamfilter.app.parallel import start_worker
from spamfilter.errors import SpamFilterError, for_log

R = TypeVar("R")
T = TypeVar("T")

LENGTH = struct.Struct("!Q")  # of the pickle that follows it
DIED = (OSError, asyncio.IncompleteReadError)


class Pool:
    """Processes that read the store, each for one request at a time."""

    def __init__(self, count: int) -> None:
        self._processes = [_Process() for _ in range(count)]
        self._idle: asyncio.Queue[_Process] = asyncio.Queue()
        self._busy: set[asyncio.Task[Any]] = set()

    async def start(self) -> None:
        """Wait until every process is ready."""
        try:
            await asyncio.gather(*(process.start() for process in self._processes))
        except DIED:
            raise SpamFilterError("A worker could not start, perhaps for want of memory.") from None
        for process in self._processes:
            self._idle.put_nowait(process)

    async def run(self, work: Callable[[Store, T], R], load: Callable[[], T]) -> R:
        """Return `work(the store, load())`. `work` must pickle.

        The message waits where the door has it until a process is free.
        """
        process = await self._idle.get()
        try:
            request = pickle.dumps((work, load()))
        except BaseException:
            self._idle.put_nowait(process)
            raise
        # If the caller gives up, the process is still free only once it has answered.
        self._busy.add(task := asyncio.create_task(self._ask(process, request)))
        task.add_done_callback(self._busy.remove)
        answer: R | SpamFilterError = await asyncio.shield(task)
        if isinstance(answer, SpamFilterError):
            raise answer
        return answer

    def close(self) -> None:
        """End the processes, while the event loop still runs."""
        for process in self._processes:
            process.stop()
        self._processes = []

    async def _ask(self, process: "_Process", request: bytes) -> Any:
        try:
            for is_retry in (False, True):  # it may have died of another message, or while idle
                with suppress(*DIED):
                    if is_retry and process in self._processes:
                        await process.start()
                    return await process.ask(request)
            return SpamFilterError("A worker died, perhaps for want of memory.")
        finally:
            self._idle.put_nowait(process)


class _Process:
    """One worker process, or the place of one that has died."""

    def __init__(self) -> None:
        self._process: BaseProcess | None = None

    async def start(self) -> None:
        self.stop()
        ours, theirs = socket.socketpair()
        self._reader, self._writer = await asyncio.open_connection(sock=ours)
        with theirs:
            process = multiprocessing.get_context("spawn").Process(target=_serve, args=[theirs])
            process.start()
        self._process = process
        await self._answer()

    async def ask(self, request: bytes) -> Any:
        self._writer.write(request)
        return await self._answer()

    def stop(self) -> None:
        if self._process:
            self._writer.close()
            self._process.kill()  # it only reads, but for a new account, which is one commit
            self._process.join()
            self._process = None

    async def _answer(self) -> Any:
        (length,) = LENGTH.unpack(await self._reader.readexactly(LENGTH.size))
        return pickle.loads(await self._reader.readexactly(length))


def _serve(connection: socket.socket) -> None:
    """Answer requests, within a worker. Its first answer, None, says that it is ready."""
    start_worker()
    service, answer = FilterService(), None
    with connection, connection.makefile("rb") as requests, suppress(EOFError, OSError):
        while True:
            packed = pickle.dumps(answer)
            connection.sendall(LENGTH.pack(len(packed)) + packed)
            answer = _run(service, *pickle.load(requests))


def _run(service: FilterService, work: Callable[[Store, T], object], given: T) -> object:
    try:
        with service.store() as store:
            return work(store, given)
    except SpamFilterError as error:
        return error
    except Exception as fault:  # its place is known only in this process
        return SpamFilterError(for_log(fault))
