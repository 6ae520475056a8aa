"""A hash table from token keys to ids, in arrays, so that a batch is looked up all at once."""

from random import SystemRandom

import numpy as np

from spamfilter.store.model.packing import Array

EMPTY = 0  # the id of unknown tokens
MIN_SLOTS_PER_KEY = 3


class KeyTable:
    """Open addressing: a key lies in the slot that it hashes to, or in the next free one."""

    def __init__(self, room: int) -> None:
        """Make an empty table for ids below `room`."""
        bits = (MIN_SLOTS_PER_KEY * room).bit_length()
        self.room = room
        self._slots, self._keys = np.zeros(1 << bits, np.int32), np.zeros(room, np.int64)
        # With a random multiplier, no sender can choose words that crowd into one slot.
        self._multiplier, self._shift = SystemRandom().getrandbits(64) | 1, 64 - bits

    def look_up(self, keys: Array) -> Array:
        """Return the id of each key, or EMPTY."""
        slots = self._first_slots(keys)
        ids = self._slots.take(slots)
        places = np.flatnonzero((self._keys.take(ids) != keys) & (ids != EMPTY))
        step = 0
        while len(places):  # These keys found another key in their slot, and try the next.
            step += 1
            ids[places] = found = self._slots.take(slots[places] + step, mode="wrap")
            places = places[(self._keys.take(found) != keys[places]) & (found != EMPTY)]
        return ids

    def add(self, keys: Array, ids: Array) -> None:
        """Add keys that it does not hold."""
        self._keys[ids] = keys
        slots = self._first_slots(keys)
        while len(ids):
            is_free = self._slots[slots] == EMPTY
            self._slots[slots[is_free]] = ids[is_free]  # If several ids want a slot, one gets it.
            is_waiting = self._slots[slots] != ids
            slots, ids = (slots[is_waiting] + 1) % len(self._slots), ids[is_waiting]

    def with_room(self, room: int) -> "KeyTable":
        """Return a larger table with the same keys."""
        larger, ids = KeyTable(room), self._slots[self._slots != EMPTY]
        larger.add(self._keys[ids], ids)
        return larger

    def _first_slots(self, keys: Array) -> Array:
        return (keys.view(np.uint64) * self._multiplier >> self._shift).view(np.int64)
