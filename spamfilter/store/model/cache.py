"""Tokens and blocks, from memory in a process that reads many, and from the store otherwise.

A copy in memory is used only by a transaction that sees the stamp which the copy has, so both ways
always give the same. A write through this module brings the copy along. Any other leaves it unused.
"""

import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import numpy as np
import sqlalchemy as sa

from spamfilter.store import accounts
from spamfilter.store.database import Transaction
from spamfilter.store.faults import decoding
from spamfilter.store.model import generations, vocabulary
from spamfilter.store.model.generations import BLOCK, Blocks
from spamfilter.store.model.key_table import KeyTable
from spamfilter.store.model.packing import INTEGER, Array, Arrays

MAX_TOKENS = 3_000_000  # of all accounts together; each takes about 70 bytes
# A look-up in the store costs as much as copying this many tokens.
TOKENS_PER_LOOK_UP = 4
# A process that has looked up this many tokens, or about ten messages, is likely to go on.
MIN_LOOK_UPS = 4000
# The first copy is made before it is known to pay, so it must take under a second.
MAX_TOKENS_OF_FIRST_COPY = 1_000_000
# A thread that began before another's write sees an older stamp, so a few misses keep the copy.
MAX_MISSES = 4


class _Copy:
    """An account's vocabulary and live model."""

    def __init__(self, tx: Transaction) -> None:
        self.model_id, self.size = generations.live_id(tx), vocabulary.size(tx)
        self.table = KeyTable(0)
        self.counts, self.correction = np.zeros((0, BLOCK, 3, 2), INTEGER), np.zeros((0, BLOCK, 2))
        self._make_room(self.size + self.size // 8)
        with decoding("The model"):
            self.table.add(*vocabulary.whole(tx))
            for blocks in generations.all_blocks(tx, self.model_id):
                self.write(blocks)

    def add(self, keys: Array, ids: Array) -> None:
        self.size += len(ids)
        if self.size > self.table.room:
            self._make_room(2 * self.size)
        self.table.add(keys, ids)

    def read(self, numbers: Array) -> Blocks:
        counts, correction = self.counts.take(numbers, 0), self.correction.take(numbers, 0)
        return Blocks(numbers, counts.reshape(-1, 3, 2), correction.reshape(-1, 2))

    def write(self, blocks: Blocks) -> None:
        self.counts[blocks.numbers] = blocks.counts.reshape(-1, BLOCK, 3, 2)
        self.correction[blocks.numbers] = blocks.correction.reshape(-1, BLOCK, 2)

    def _make_room(self, tokens: int) -> None:
        self.table = self.table.with_room(tokens)
        old, blocks = (self.counts, self.correction), tokens // BLOCK + 1
        self.counts, self.correction = (np.zeros((blocks, *a.shape[1:]), a.dtype) for a in old)
        self.counts[: len(old[0])], self.correction[: len(old[1])] = old


@dataclass
class _Entry:
    """What a process has of one state of an account."""

    stamp: int | None
    looked_up: int = 0  # tokens that were looked up in the store
    copy: _Copy | None = None
    misses: int = 0  # look-ups in a row by transactions that saw another stamp
    fixed: tuple[Array, Array] | None = None  # the keys of `look_up_fixed`, and their ids


@dataclass
class _Cache:
    """The entries of one store's accounts, the least recently used first."""

    entries: OrderedDict[int, _Entry] = field(default_factory=OrderedDict)
    lock: threading.Lock = field(default_factory=threading.Lock)
    has_copied: bool = False

    def pays_to_copy(self, size: int, looked_up: int) -> bool:
        paid_for = min(TOKENS_PER_LOOK_UP * looked_up, MAX_TOKENS)
        return size <= max(paid_for, 0 if self.has_copied else MAX_TOKENS_OF_FIRST_COPY)

    def keep_within_limit(self) -> None:
        tokens = 0
        for entry in reversed(self.entries.values()):
            tokens += entry.copy.size if entry.copy else 0
            if entry.copy and tokens > MAX_TOKENS:
                entry.copy, entry.looked_up = None, 0


_caches: WeakKeyDictionary[sa.Engine, _Cache] = WeakKeyDictionary()


def look_up(tx: Transaction, keys: Array) -> Array:
    """Return the id of each key, or UNKNOWN."""
    cache, stamp = _cache_of(tx), accounts.stamp(tx)
    with cache.lock:
        entry = cache.entries.get(tx.account_id)
        if entry and entry.stamp != stamp and entry.copy and entry.misses < MAX_MISSES:
            entry.misses += 1
            entry = _Entry(None)  # This entry serves one look-up, and is not kept.
        elif entry is None or entry.stamp != stamp:
            entry = cache.entries[tx.account_id] = _Entry(stamp)
        cache.entries.move_to_end(tx.account_id)
        if entry.copy:
            entry.misses = 0
            return entry.copy.table.look_up(keys)
        looked_up = entry.looked_up = entry.looked_up + len(keys)
    is_busy = entry.stamp is not None and looked_up >= MIN_LOOK_UPS
    if not (is_busy and cache.pays_to_copy(vocabulary.size(tx), looked_up)):
        return vocabulary.look_up(tx, keys)
    # Setting these first keeps other threads from making a copy meanwhile.
    cache.has_copied, entry.looked_up = True, 0
    copy = _Copy(tx)
    ids = copy.table.look_up(keys)
    with cache.lock:
        if entry.stamp == stamp:
            entry.copy = copy
            cache.keep_within_limit()
    return ids


def look_up_fixed(tx: Transaction, keys: Array) -> Array:
    """Return the ids of many ascending keys, which are asked for again and again.

    That is no sign that a copy will pay. Without one, the last account's answer is kept.
    """
    cache, stamp = _cache_of(tx), accounts.stamp(tx)
    with cache.lock:
        entry = cache.entries.get(tx.account_id)
        if entry is None or (entry.stamp != stamp and not entry.copy):
            entry = cache.entries[tx.account_id] = _Entry(stamp)
        if entry.stamp == stamp and entry.copy:
            return entry.copy.table.look_up(keys)
        if entry.stamp == stamp and entry.fixed and entry.fixed[0] is keys:
            return entry.fixed[1]
    ids = vocabulary.look_up(tx, keys)
    with cache.lock:
        for each in cache.entries.values():
            each.fixed = (keys, ids) if each is entry and each.stamp == stamp else None
    return ids


def read_blocks(tx: Transaction, model_id: int, numbers: Array) -> Blocks:
    """Return the blocks with these numbers."""
    with _current(tx, accounts.stamp(tx)) as entry:
        if entry and entry.copy and entry.copy.model_id == model_id:
            return entry.copy.read(numbers)
    return generations.read_blocks(tx, model_id, numbers)


def read_rows(tx: Transaction, model_id: int, ids: Array) -> Arrays:
    """Return the counts and the correction of each of these tokens."""
    with _current(tx, accounts.stamp(tx)) as entry:
        if entry and entry.copy and entry.copy.model_id == model_id:
            counts, correction = entry.copy.counts, entry.copy.correction
            return counts.reshape(-1, 3, 2).take(ids, 0), correction.reshape(-1, 2).take(ids, 0)
    numbers = np.union1d(ids // BLOCK, [0])  # A message with no tokens still reads one block.
    blocks = generations.read_blocks(tx, model_id, numbers)
    rows = numbers.searchsorted(ids // BLOCK) * BLOCK + ids % BLOCK
    return blocks.counts.take(rows, 0), blocks.correction.take(rows, 0)


def add_tokens(tx: Transaction, keys: Array, texts: list[str], ranks: Array) -> Array:
    """Give new tokens the next ids, in the order of their `ranks`, and return the ids."""
    before = accounts.stamp(tx)
    ids = vocabulary.add(tx, keys, texts, ranks)
    with _following(tx, before) as entry:
        if entry.copy:
            entry.copy.add(keys, ids)
            _cache_of(tx).keep_within_limit()
        if entry.fixed:
            fixed_keys, fixed_ids = entry.fixed
            fixed_ids = fixed_ids.copy()  # Another thread may be reading them.
            places = fixed_keys.searchsorted(keys).clip(max=len(fixed_keys) - 1)
            is_fixed = fixed_keys[places] == keys
            fixed_ids[places[is_fixed]] = ids[is_fixed]
            entry.fixed = fixed_keys, fixed_ids
    return ids


def write_blocks(tx: Transaction, model_id: int, blocks: Blocks) -> None:
    """Store blocks, in place of any with the same numbers."""
    before = accounts.stamp(tx)
    generations.write_blocks(tx, model_id, blocks)
    with _following(tx, before) as entry:
        if entry.copy and entry.copy.model_id == model_id:
            entry.copy.write(blocks)


def _cache_of(tx: Transaction) -> _Cache:
    engine = tx.connection.engine
    return _caches.get(engine) or _caches.setdefault(engine, _Cache())


@contextmanager
def _current(tx: Transaction, stamp: int | None) -> Iterator[_Entry | None]:
    """Hold the account's entry, if it is of that stamp."""
    cache = _cache_of(tx)
    with cache.lock:
        entry = cache.entries.get(tx.account_id)
        yield entry if entry and entry.stamp == stamp else None


@contextmanager
def _following(tx: Transaction, before: int | None) -> Iterator[_Entry]:
    """Yield the entry of the state `before` a write, which the caller brings up to date."""
    after = accounts.stamp(tx)
    with _current(tx, before) as entry:
        if entry:
            entry.stamp = None  # If the caller fails halfway, the copy stays unused.
        yield entry or _Entry(None)
        if entry:
            entry.stamp = after
