"""Work on all cores: streams of mail in batches of bounded size, and whole jobs."""

import gc
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, wait
from functools import partial
from itertools import chain, islice
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeVar

from spamfilter.app.progress import Progress
from spamfilter.errors import Cancelled, SpamFilterError

if TYPE_CHECKING:
    from multiprocessing.synchronize import Event


class HasRaw(Protocol):
    """Anything that carries a message."""

    @property
    def raw(self) -> bytes:
        """The message's bytes."""


class StoredMail(NamedTuple):
    """A stored message's id and bytes."""

    id: int
    raw: bytes


M = TypeVar("M", bound=HasRaw)
R = TypeVar("R")
T = TypeVar("T")

CHUNK_MESSAGES, CHUNK_BYTES = 100, 1_000_000
BATCH_MESSAGES, BATCH_BYTES = 1000, 8_000_000
AHEAD_CHUNKS, AHEAD_BYTES = 32, 32_000_000
MIN_CHUNKS_FOR_WORKERS = 4  # below this, starting them takes longer than the work
MAX_WORKERS = 4  # one process writes to the store, and cannot keep more of them busy
WAIT_SECONDS = 0.5
KILLED = (
    "A worker process was killed, perhaps for want of memory. "
    "Run the command again, with SPAMFILTER_WORKERS=1 if it recurs."
)

_stopping: list["Event"] = []  # within a worker, its parent's signal


def batched(items: list[T], size: int = BATCH_MESSAGES) -> Iterator[list[T]]:
    """Yield the items in lists of at most `size`."""
    return (items[start : start + size] for start in range(0, len(items), size))


def parsed_batches(
    mails: Iterable[M], work: Callable[[bytes], R], workers: int = 1
) -> Iterator[list[tuple[M, R]]]:
    """Yield batches of (mail, `work(mail.raw)`), in order. With `workers`, `work` must pickle."""
    chunks = _grouped(mails, lambda mail: len(mail.raw), CHUNK_MESSAGES, CHUNK_BYTES)
    first = list(islice(chunks, MIN_CHUNKS_FOR_WORKERS if workers > 1 else 0))
    many = len(first) == MIN_CHUNKS_FOR_WORKERS
    chunks = chain(iter(first), chunks)
    if many:
        pairs = _in_workers(chunks, work, workers)
    else:
        pairs = ((mail, work(mail.raw)) for mail in chain.from_iterable(chunks))
    return _grouped(pairs, lambda pair: len(pair[0].raw), BATCH_MESSAGES, BATCH_BYTES)


def _grouped(
    items: Iterable[T], size_of: Callable[[T], int], max_items: int, max_bytes: int
) -> Iterator[list[T]]:
    group: list[T] = []
    size = 0
    for item in items:
        group.append(item)
        size += size_of(item)
        if len(group) >= max_items or size >= max_bytes:
            yield group
            group, size = [], 0
    if group:
        yield group


def _in_workers(
    chunks: Iterator[list[M]], work: Callable[[bytes], R], workers: int
) -> Iterator[tuple[M, R]]:
    pool = _pool(workers, _start_parser)
    waiting: deque[tuple[list[M], int, Future[list[R]]]] = deque()  # chunk, bytes, results
    try:
        while True:
            while len(waiting) < AHEAD_CHUNKS and sum(n for _, n, _ in waiting) < AHEAD_BYTES:
                if not (chunk := next(chunks, None)):
                    break
                raws = [mail.raw for mail in chunk]
                waiting.append((chunk, sum(map(len, raws)), pool.submit(_each, work, raws)))
            if not waiting:
                return
            chunk, _, answer = waiting.popleft()
            yield from zip(chunk, answer.result(), strict=True)
    except BrokenExecutor:
        raise SpamFilterError(KILLED) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _pool(workers: int, start: Callable[[], None]) -> Executor:
    from concurrent.futures import ProcessPoolExecutor  # slow to import, for one message
    from multiprocessing import get_context

    return ProcessPoolExecutor(workers, get_context("spawn"), start)


def _each(work: Callable[[bytes], R], raws: list[bytes]) -> list[R]:
    return [work(raw) for raw in raws]


def in_processes(
    work: Callable[[Progress, T], R], items: Sequence[T], workers: int, waiting: Callable[[], None]
) -> Generator[R, None, None]:
    """Yield `work(progress, item)` for each item, in order. Both must pickle.

    `waiting` is called now and then. If it raises, each worker's `progress` raises Cancelled.
    """
    from multiprocessing import get_context

    stopping = get_context("spawn").Event()
    pool = _pool(workers, partial(_start_stoppable, stopping))
    try:
        for answer in [pool.submit(work, _raise_if_stopping, item) for item in items]:
            while not wait([answer], WAIT_SECONDS).done:
                waiting()
            yield answer.result()
    except BrokenExecutor:
        raise SpamFilterError(KILLED) from None
    finally:
        stopping.set()
        pool.shutdown(cancel_futures=True)


def _start_stoppable(stopping: "Event") -> None:
    start_worker()
    _stopping.append(stopping)


def _raise_if_stopping(*_: object) -> None:
    if any(event.is_set() for event in _stopping):
        raise Cancelled


def start_worker() -> None:
    """Make this worker process ignore Ctrl-C and exit when its parent does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    threading.Thread(target=_die_with_parent, daemon=True).start()
    gc.set_threshold(10_000)  # Parsing makes many short-lived objects, and next to no cycles.


def _start_parser() -> None:
    start_worker()
    if sys.platform != "win32":
        os.nice(5)  # the parent's share cannot be split, so it should never wait for a core


def _die_with_parent() -> None:
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)
