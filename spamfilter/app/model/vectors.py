"""Tokens into vectors of token ids.

They are matched by key: sorting a batch's keys takes a fraction of the time of a dict of its texts.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate

import numpy as np

from spamfilter.app.messages.preparation import TokenCounts
from spamfilter.bayes.core import Ints
from spamfilter.bayes.counts import Vector
from spamfilter.errors import DamageError
from spamfilter.store.database import Transaction
from spamfilter.store.model import vectors, vocabulary
from spamfilter.store.model.vocabulary import UNKNOWN, Int64s


def vectors_for_scoring(tx: Transaction, messages: Sequence[TokenCounts]) -> list[Vector]:
    """Return the messages' vectors. Unknown tokens share one id that is never learned."""
    keys, places, _ = _distinct(messages)
    return _vectors(messages, vocabulary.look_up(tx, keys).take(places))


def vectors_from_memory(
    whole: tuple[Int64s, Int64s], messages: Sequence[TokenCounts]
) -> list[Vector]:
    """Return what `vectors_for_scoring` does, from the result of `vocabulary.whole`."""
    all_keys, all_ids = whole
    keys, places, _ = _distinct(messages)
    ids = np.full(len(keys), UNKNOWN)
    if len(all_keys):
        nearest = all_keys.searchsorted(keys).clip(max=len(all_keys) - 1)
        ids = np.where(all_keys[nearest] == keys, all_ids[nearest], ids)
    return _vectors(messages, ids.take(places))


def vectors_for_storing(tx: Transaction, messages: Sequence[TokenCounts]) -> list[Vector]:
    """Return the messages' vectors, and add their new tokens to the vocabulary.

    New tokens are numbered as they come, so that a message's own lie in few blocks.
    """
    keys, places, first_seen = _distinct(messages)
    ids = vocabulary.look_up(tx, keys)
    if len(new := np.flatnonzero(ids == UNKNOWN)):
        is_first = np.zeros(len(places), bool)
        is_first[first_seen[new]] = True
        texts = _texts_at(messages, np.flatnonzero(is_first))
        ranks = is_first.cumsum()[first_seen[new]] - 1
        ids[new] = vocabulary.add(tx, keys[new], [texts[rank] for rank in ranks.tolist()], ranks)
    return _vectors(messages, ids.take(places))


def stored_vectors(
    tx: Transaction, fingerprint: str, message_ids: Iterable[int]
) -> dict[int, Vector]:
    """Return the vectors of stored messages, in the order asked for."""
    wanted = list(message_ids)
    found = vectors.of(tx, fingerprint, wanted)
    if len(found) < len(set(wanted)):
        raise DamageError("A stored message has lost its tokens. Run `spamfilter repair`.")
    return {message_id: Vector(*found[message_id]) for message_id in wanted}


def numbered_vector(message: TokenCounts, ids: defaultdict[str, int]) -> Vector:
    """Return a vector with no store. `ids` must give the next number to each text it lacks."""
    numbers = np.fromiter(map(ids.__getitem__, message.texts), np.int32, len(message.counts))
    return Vector(numbers, np.asarray(message.counts), message.layout)


def _distinct(messages: Sequence[TokenCounts]) -> tuple[Int64s, Ints, Ints]:
    """Return the sorted keys, each token's place among them, and where each key came first."""
    keys = np.frombuffer(b"".join(message.keys for message in messages), np.int64)
    # Sorting numbers is far quicker than sorting their places, so the places ride in the low bits.
    # That leaves np.unique next to nothing to put in order.
    low = (1 << len(keys).bit_length()) - 1
    order = np.sort(keys & ~low | np.arange(len(keys))) & low
    distinct, first, inverse = np.unique(keys[order], return_index=True, return_inverse=True)
    places = np.empty_like(inverse)
    places[order] = inverse
    return distinct, places, order[first]


def _spans(messages: Sequence[TokenCounts]) -> list[int]:
    return [0, *accumulate(len(message.counts) for message in messages)]


def _texts_at(messages: Sequence[TokenCounts], positions: Ints) -> list[str]:
    """Return the tokens at these ascending positions, which count through all the messages."""
    starts = _spans(messages)
    texts: list[str] = []
    its_own = np.split(positions, positions.searchsorted(starts[1:-1]))
    for message, start, wanted in zip(messages, starts, its_own, strict=False):
        if len(wanted):
            texts += map(message.texts.__getitem__, (wanted - start).tolist())
    return texts


def _vectors(messages: Sequence[TokenCounts], ids: Ints) -> list[Vector]:
    parts = np.split(ids, _spans(messages)[1:-1])
    return [
        Vector(part, np.asarray(m.counts), m.layout)
        for m, part in zip(messages, parts, strict=False)
    ]
