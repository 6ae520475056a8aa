"""Requests that wait for a worker are classified together, which takes a third less time."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from spamfilter.app.delivery.pool import Pool
from spamfilter.app.delivery.service import Recipient
from spamfilter.spamd.bodies import Classified, classify, classify_batch

MAX_MESSAGES = 8
MAX_BYTES = 100_000  # A larger message goes alone, as it could keep the others waiting.

Key = tuple[str, Recipient]  # the verb and the recipient, which a batch's requests share
Load = Callable[[], bytes]


class _Request(NamedTuple):
    key: Key
    load: Load
    answer: asyncio.Future[Classified | None]  # None if it must be tried alone


class Batches:
    """Each request waits its turn for a worker, and then takes later ones with its key along.

    None waits for others to come. If a batch fails, each of its messages is tried alone.
    """

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._waiting: dict[_Request, asyncio.Task[None]] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    async def classify(self, key: Key, load: Load, size: int) -> Classified:
        """Classify the message that `load` returns, which has that many bytes."""
        if size <= MAX_BYTES and (answer := await self._in_a_batch(key, load)):
            return answer
        return await self._pool.run(partial(classify, *key), load)

    async def _in_a_batch(self, key: Key, load: Load) -> Classified | None:
        request = _Request(key, load, asyncio.Future())
        # A batch is a task of its own, so that it goes on if one of its requests times out.
        task = self._waiting[request] = asyncio.create_task(self._run_batch(request))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.remove)
        try:
            return await request.answer
        finally:
            if self._waiting.pop(request, None):
                task.cancel()

    async def _run_batch(self, first: _Request) -> None:
        batch = [first]

        def load_all() -> list[bytes]:  # This runs when a worker is free.
            del self._waiting[first]
            for other in [each for each in self._waiting if each.key == first.key]:
                if len(batch) < MAX_MESSAGES:
                    self._waiting.pop(other).cancel()
                    batch.append(other)
            return [request.load() for request in batch]

        try:
            answers = await self._pool.run(partial(classify_batch, *first.key), load_all)
        except Exception as fault:
            if len(batch) == 1 and not first.answer.done():
                first.answer.set_exception(fault)
            answers = [None] * len(batch)
        for request, answer in zip(batch, answers, strict=True):
            if not request.answer.done():
                request.answer.set_result(answer)
