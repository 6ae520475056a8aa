"""Where messages are scored: in several processes, since one can use only one core."""

import asyncio
import multiprocessing
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

from spamfilter.app.parallel import start_worker
from spamfilter.errors import SpamFilterError, for_log
from spamfilter.spamd.desk import Checked, Desk, Names
from spamfilter.spamd.protocol import Request

_desk = Desk()  # each worker's own


def _check(names: Names, verb: str, raw: bytes) -> Checked:
    try:
        return _desk.check(names, verb, raw)
    except SpamFilterError:
        raise
    except Exception as fault:  # its place is known only in this process
        raise SpamFilterError(for_log(fault)) from None


def _ready() -> None:
    """Unpickling this makes a worker import the application."""


class Workers:
    def __init__(self, count: int) -> None:
        self._count = count
        self._pool = self._new_pool()
        # Enough to keep each worker busy. The other messages wait in their spools.
        self._in_memory = asyncio.Semaphore(2 * count)

    async def start(self) -> None:
        waits = [asyncio.wrap_future(self._pool.submit(_ready)) for _ in range(self._count)]
        await asyncio.gather(*waits)

    async def check(self, names: Names, request: Request) -> Checked:
        async with self._in_memory:
            try:
                return await self._try(names, request)
            except BrokenExecutor:  # it may have died of another message, or while idle
                pass
            try:
                return await self._try(names, request)
            except BrokenExecutor:
                raise SpamFilterError("A worker died, perhaps for want of memory.") from None

    async def _try(self, names: Names, request: Request) -> Checked:
        pool = self._pool
        try:
            return await asyncio.wrap_future(
                pool.submit(_check, names, request.verb, request.raw())
            )
        except BrokenExecutor:
            if self._pool is pool:
                self._pool = self._new_pool()
            raise

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _new_pool(self) -> ProcessPoolExecutor:
        return ProcessPoolExecutor(self._count, multiprocessing.get_context("spawn"), start_worker)
