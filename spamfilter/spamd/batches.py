"""Requests that wait for a worker are classified together, which takes a third less time."""

import asyncio
from collections.abc import Callable
from functools import partial
from itertools import zip_longest
from typing import NamedTuple

from spamfilter.app.delivery.pool import Pool
from spamfilter.app.delivery.service import Recipient
from spamfilter.errors import SpamFilterError
from spamfilter.spamd.bodies import Classified, classify

MAX_FOLLOWERS = 7
MAX_BYTES = 100_000  # A larger message goes alone, as it could keep the others waiting.

Key = tuple[str, Recipient]  # the verb and the recipient, which a batch's requests share
Load = Callable[[], bytes]


class _Follower(NamedTuple):
    load: Load
    answer: asyncio.Future[Classified | None]  # None if the batch failed


class Batches:
    """A request that waits for a worker leads a batch, which later ones may join until it starts.

    No request waits for others to come. If a batch fails, each of its messages is tried alone.
    """

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._open: dict[Key, list[_Follower]] = {}

    async def classify(self, key: Key, load: Load, size: int) -> Classified:
        """Classify the message that `load` returns, which has that many bytes."""
        answer, followers = None, self._open.get(key)
        if size <= MAX_BYTES and (followers is None or len(followers) >= MAX_FOLLOWERS):
            answer = await self._lead(key, load)
        elif size <= MAX_BYTES and followers is not None:
            followers.append(_Follower(load, asyncio.Future()))
            answer = await followers[-1].answer
        return answer or (await self._pool.run(partial(classify, *key), lambda: [load()]))[0]

    async def _lead(self, key: Key, load: Load) -> Classified | None:
        followers = self._open[key] = []
        answers: list[Classified] = []

        def close() -> None:
            if self._open.get(key) is followers:
                del self._open[key]

        def load_all() -> list[bytes]:
            close()
            followers[:] = [each for each in followers if not each.answer.cancelled()]
            return [load(), *(follower.load() for follower in followers)]

        try:
            first, *answers = await self._pool.run(partial(classify, *key), load_all)
        except SpamFilterError:
            if not followers:
                raise
            return None
        finally:
            close()
            for follower, answer in zip_longest(followers, answers):
                if not follower.answer.cancelled():
                    follower.answer.set_result(answer)
        return first
