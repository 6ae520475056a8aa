"""Token texts into vectors of token ids."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import count, repeat

import numpy as np

from spamfilter.app.preparing import TokenCounts
from spamfilter.bayes.core import Ints
from spamfilter.bayes.counts import Vector
from spamfilter.errors import StoreError
from spamfilter.store import vectors, vocabulary
from spamfilter.store.database import Transaction


def for_scoring(tx: Transaction, messages: Sequence[TokenCounts]) -> list[Vector]:
    """Tokens that are not in the vocabulary share one id that is never learned."""
    return _vectors(messages, lambda texts: vocabulary.look_up(tx, texts))


def for_storing(tx: Transaction, messages: Sequence[TokenCounts]) -> list[Vector]:
    return _vectors(messages, lambda texts: vocabulary.look_up_or_add(tx, texts))


def stored(tx: Transaction, fingerprint: str, message_ids: Iterable[int]) -> dict[int, Vector]:
    """The vectors of stored messages, in the order asked for."""
    wanted = list(message_ids)
    found = vectors.of(tx, fingerprint, wanted)
    if len(found) < len(set(wanted)):
        raise StoreError("A stored message has lost its tokens. Run `spamfilter retrain`.")
    return {message_id: Vector(*found[message_id]) for message_id in wanted}


def by_vocabulary(message: TokenCounts, ids: dict[str, int]) -> Vector:
    """As `for_scoring`, from a whole vocabulary in memory."""
    found = map(ids.get, message.texts, repeat(vocabulary.UNKNOWN))
    return Vector(np.fromiter(found, np.intp, len(message.counts)), np.asarray(message.counts))


def numbered(message: TokenCounts, ids: defaultdict[str, int]) -> Vector:
    """`ids` must give the next number to each text that it lacks."""
    numbers = np.fromiter(map(ids.__getitem__, message.texts), np.int32, len(message.counts))
    return Vector(numbers, np.asarray(message.counts))


def _vectors(messages: Sequence[TokenCounts], ids_of: Callable[[list[str]], Ints]) -> list[Vector]:
    """Each distinct text is looked up once."""
    place_of: defaultdict[str, int] = defaultdict(count().__next__)
    by_place = [numbered(message, place_of) for message in messages]
    ids = ids_of(list(place_of))
    return [Vector(ids.take(places), counts) for places, counts in by_place]
