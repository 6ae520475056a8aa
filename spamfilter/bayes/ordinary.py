"""Take back the score of mail that is more like ordinary good mail than like the owner's spam.

With only personal mail labelled good, every word of a receipt points to spam, since spam imitates
receipts. But a receipt has few such tokens that ordinary good mail does not hold as well.
"""

from typing import NamedTuple

import numpy as np

from spamfilter.bayes.core import Floats, Ints, Numbers
from spamfilter.bayes.lift import MAIL_STRUCTURE
from spamfilter.bayes.runs import run_sums

MAX_LIKENESS = 54.0  # to ordinary good mail, of a message that may be junked
MAX_LIKENESS_OF_TEXT = 96.0  # as a bare text has no header that could give a spam away
UNSURE_SCORE = 4.0  # just below the default cut-off for spam
# The owner's own servers are in every header, and lean a little one way or the other.
MIN_HEADER_RATIO = 1.0


class Comparison(NamedTuple):
    """How each message's tokens compare with those of ordinary good mail and of spam."""

    only_ordinary: Floats  # the number that ordinary mail holds, and that do not point to spam
    only_spam: Floats  # the number that point to spam, and that no ordinary mail holds
    # The geometric mean of 1 + the ordinary messages that hold each word pair, shape and link.
    commonness: Floats
    has_header: Numbers


def compare(sizes: Ints, held_by: Ints, ratios: Floats) -> Comparison:
    """Compare some messages, whose tokens lie end to end, given the sizes of their parts.

    `held_by` counts the ordinary messages that hold each token, and `ratios` are its log ratios.
    """
    is_ordinary = held_by > 0

    def by_part(values: Numbers) -> Floats:
        return run_sums(values, sizes.ravel()).reshape(sizes.shape).T

    own_words, other_body, _, _ = by_part(~is_ordinary & (ratios > 0))
    _, _, header, _ = by_part(~is_ordinary & (ratios > MIN_HEADER_RATIO))
    _, logs, _, _ = by_part(np.log1p(held_by, dtype=float))
    only_ordinary = by_part(is_ordinary & (ratios <= 0)).sum(axis=0)
    commonness = np.exp(logs / (sizes[:, 1] + 1))
    only_spam = own_words + other_body + header
    return Comparison(only_ordinary, only_spam, commonness, sizes[:, -1] >= MAIL_STRUCTURE)


def ordinary_terms(scores: Floats, tokens: Comparison, spam_labels: Numbers) -> Floats:
    """Return what each score loses. The more ordinary the message, the nearer it comes to 0."""
    odds = (tokens.only_ordinary + 1) / (tokens.only_spam + 1)
    # The more spam is labelled, the more of any message's tokens it holds by chance.
    likeness = odds * tokens.commonness * np.cbrt(spam_labels)
    most = np.where(tokens.has_header, MAX_LIKENESS, MAX_LIKENESS_OF_TEXT)
    ceiling = UNSURE_SCORE * most / likeness.clip(min=most)
    return np.where(likeness > most, np.minimum(ceiling - scores, 0), 0.0)
