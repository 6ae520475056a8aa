"""Tokens into vectors of token ids."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise

import numpy as np

from spamfilter.app.messages.preparation import TokenCounts
from spamfilter.bayes.core import Ints
from spamfilter.bayes.counts import Vector
from spamfilter.errors import DamageError
from spamfilter.store.database import Transaction
from spamfilter.store.model import cache, vectors
from spamfilter.store.model.vocabulary import UNKNOWN, Int64s


def vectors_for_scoring(tx: Transaction, messages: Sequence[TokenCounts]) -> list[Vector]:
    """Return the messages' vectors. Unknown tokens share one id that is never learned."""
    return _vectors(messages, cache.look_up(tx, _keys(messages)))


def vectors_for_storing(tx: Transaction, messages: Sequence[TokenCounts]) -> list[Vector]:
    """Return the messages' vectors, and add their new tokens to the vocabulary.

    New tokens are numbered as they come, so that a message's own lie in few blocks.
    """
    keys = _keys(messages)
    ids = cache.look_up(tx, keys)
    if len(unknown := np.flatnonzero(ids == UNKNOWN)):
        new, first_seen, places = np.unique(keys[unknown], return_index=True, return_inverse=True)
        is_first = np.zeros(len(unknown), bool)
        is_first[first_seen] = True
        texts = np.array(_texts_at(messages, unknown[is_first]), object)
        ranks = is_first.cumsum()[first_seen] - 1
        ids[unknown] = cache.add_tokens(tx, new, texts[ranks].tolist(), ranks)[places]
    return _vectors(messages, ids)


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


def _keys(messages: Sequence[TokenCounts]) -> Int64s:
    return np.frombuffer(b"".join([message.keys for message in messages]), np.int64)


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
    return [
        Vector(ids[start:end], np.asarray(message.counts), message.layout)
        for message, (start, end) in zip(messages, pairwise(_spans(messages)), strict=True)
    ]
