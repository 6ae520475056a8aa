"""Where a mail server's messages are classified: in several processes, as one uses one core."""

import asyncio
import multiprocessing
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from typing import TypeVar

from spamfilter.app.delivery.service import Destination, FilterService, Recipient
from spamfilter.app.parallel import start_worker
from spamfilter.errors import SpamFilterError, for_log

R = TypeVar("R")

_service = FilterService()  # each process's own


def _run(work: Callable[[Destination, bytes], R], recipient: Recipient, raw: bytes) -> R:
    try:
        with _service.destination(recipient) as destination:
            return work(destination, raw)
    except SpamFilterError:
        raise
    except Exception as fault:  # its place is known only in this process
        raise SpamFilterError(for_log(fault)) from None


def _ready() -> None:
    """Make a process import the application, as unpickling this does."""


class Pool:
    """Processes that read the store. None caches a model, so each sees the latest labels."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._executor = self._new_executor()
        # Enough to keep each process busy. The other messages wait where the door has them.
        self._in_memory = asyncio.Semaphore(2 * count)

    async def start(self) -> None:
        """Wait until every process is ready."""
        waits = [asyncio.wrap_future(self._executor.submit(_ready)) for _ in range(self._count)]
        await asyncio.gather(*waits)

    async def run(
        self,
        work: Callable[[Destination, bytes], R],
        recipient: Recipient,
        load: Callable[[], bytes],
    ) -> R:
        """Return `work(the recipient's destination, load())`. `work` must pickle."""
        async with self._in_memory:
            for _ in range(2):  # a process may have died of another message, or while idle
                executor = self._executor
                try:
                    return await asyncio.wrap_future(executor.submit(_run, work, recipient, load()))
                except BrokenExecutor:
                    if self._executor is executor:
                        self._executor = self._new_executor()
        raise SpamFilterError("A worker died, perhaps for want of memory.")

    def close(self) -> None:
        """End the processes."""
        self._executor.shutdown(cancel_futures=True)

    def _new_executor(self) -> ProcessPoolExecutor:
        return ProcessPoolExecutor(self._count, multiprocessing.get_context("spawn"), start_worker)
