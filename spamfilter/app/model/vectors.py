"""Tokens into vectors of token ids."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate

import numpy as np

from spamfilter.app.preparation import TokenCounts
from spamfilter.bayes.batch import Batch
from spamfilter.bayes.core import Ints
from spamfilter.bayes.counts import Vector
from spamfilter.errors import DamageError
from spamfilter.store.database import Transaction
from spamfilter.store.model import cache, vectors
from spamfilter.store.model.vocabulary import UNKNOWN


def vectors_for_scoring(tx: Transaction, keyed: Batch) -> Batch:
    """Return vectors `by_key` with ids. Unknown tokens share one id that is never learned."""
    return keyed.with_ids(cache.look_up(tx, keyed.ids))


def vectors_for_storing(tx: Transaction, messages: Sequence[TokenCounts]) -> list[Vector]:
    """Return the messages' vectors, and add their new tokens to the vocabulary.

    New tokens are numbered as they come, so that a message's own lie in few blocks.
    """
    keyed = by_key(messages)
    keys = keyed.ids
    ids = cache.look_up(tx, keys)
    if len(unknown := np.flatnonzero(ids == UNKNOWN)):
        new, first_seen, places = np.unique(keys[unknown], return_index=True, return_inverse=True)
        in_order = _texts_at(messages, unknown[first_seen])
        ranks = np.bincount(first_seen).cumsum()[first_seen] - 1
        texts = list(map(in_order.__getitem__, ranks.tolist()))
        ids[unknown] = cache.add_tokens(tx, new, texts, ranks)[places]
    return list(keyed.with_ids(ids))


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


def by_key(messages: Sequence[TokenCounts]) -> Batch:
    """Return the messages' vectors with their tokens' keys in place of ids."""
    _, counts, keys, layouts = zip(*messages, strict=True)
    return Batch(
        np.frombuffer(b"".join(keys), np.int64),
        np.frombuffer(b"".join(counts), np.uint32),
        np.array(list(accumulate(map(len, counts), initial=0))),
        np.array(layouts),
    )


def _texts_at(messages: Sequence[TokenCounts], positions: Ints) -> list[str]:
    """Return the tokens at these positions, which count through all the messages, as they come."""
    joined = b"\n".join([*(message.lines for message in messages if message.lines), b""])
    lines = np.frombuffer(joined, np.uint8)
    lengths = np.diff(np.flatnonzero(lines == ord("\n")), prepend=-1)
    is_wanted = np.zeros(len(lengths), bool)
    is_wanted[positions] = True
    return lines[is_wanted.repeat(lengths)].tobytes().decode().split("\n")[:-1]
