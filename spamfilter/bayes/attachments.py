"""Keep the text of attached files from outweighing the body."""

import numpy as np

from spamfilter.bayes.batch import Batch
from spamfilter.bayes.core import Floats, Ints, Numbers
from spamfilter.bayes.counts import Layout, Vector
from spamfilter.bayes.ordinary import UNSURE_SCORE

SURE_SCORE = 2.0  # The body leans clearly to one side beyond this.
MIN_OWN_WORDS = 30  # A shorter body is only a covering note.


def with_attached(batch: Batch) -> Ints:
    """Return the places of the messages with tokens that come only from attachments' text."""
    _, _, _, starts, stops = batch.layouts.T
    return np.flatnonzero(starts < stops)


def without_attached(vector: Vector) -> tuple[Vector, Numbers]:
    """Return a message without the tokens that only its attachments hold, and those that stay."""
    own, other, header, start, stop = vector.layout
    kept = np.ones(len(vector.ids), bool)
    kept[start:stop] = False
    counts = vector.counts[kept] if len(vector.counts) else vector.counts
    return Vector(vector.ids[kept], counts, Layout(start, own + other - stop, header)), kept


def attachment_terms(whole: Floats, body: Floats, own_words: Ints) -> Floats:
    """Return what to add to scores, given what they would be without the attachments' text.

    The body is              The whole leans to    The score becomes
    clearly spam             either                at least the body's
    clearly good             spam                  at most unsure: a friend may ask about a file
    clearly good, and long   good                  at most the body's
    any other                either                the whole message's
    """
    is_good, is_long = body < -SURE_SCORE, own_words >= MIN_OWN_WORDS
    at_most = np.where(is_long & (whole <= 0), body, UNSURE_SCORE)
    scores = np.where(is_good, np.minimum(whole, at_most), whole)
    return np.asarray(np.where(body > SURE_SCORE, np.maximum(whole, body), scores) - whole)
