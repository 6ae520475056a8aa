"""Tokens into vectors of token ids."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise

import numpy as np

from spamfilter.app.preparation import TokenCounts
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
        texts = _texts_at(messages, unknown[first_seen])
        ranks = np.bincount(first_seen).cumsum()[first_seen] - 1
        ids[unknown] = cache.add_tokens(tx, new, texts, ranks)[places]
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


def _texts_at(messages: Sequence[TokenCounts], positions: Ints) -> list[str]:
    """Return the tokens at these positions, which count through all the messages."""
    lines = b"\n".join([b"", *(message.lines for message in messages if message.lines), b""])
    breaks = np.flatnonzero(np.frombuffer(lines, np.uint8) == ord("\n"))
    spans = zip((breaks[positions] + 1).tolist(), breaks[positions + 1].tolist(), strict=True)
    return [lines[start:end].decode() for start, end in spans]


def _vectors(messages: Sequence[TokenCounts], ids: Ints) -> list[Vector]:
    starts = accumulate((len(message.counts) for message in messages), initial=0)
    return [
        Vector(ids[start:end], np.asarray(message.counts), message.layout)
        for message, (start, end) in zip(messages, pairwise(starts), strict=True)
    ]
