"""Keep a spam that good mail quotes or forwards from junking it."""

import numpy as np

from spamfilter.bayes.core import Floats
from spamfilter.bayes.ordinary import UNSURE_SCORE
from spamfilter.bayes.scoring import TOKENS, PartSums, Scorer

MAX_OWN_SCORE = 2.0  # of the header and the sender's own words
# Quoted words are among the body's other tokens. With no quote, those are word pairs, shapes and
# links, which seldom pass the own words by a quarter and this many more.
MIN_MORE_TOKENS = 40


def quoting_terms(scores: Floats, scorer: Scorer, sums: PartSums) -> Floats:
    """Return what each score loses because it does not rest on the sender's own words or header.

    A forward has no words of its own, and takes its subject from the spam. There it is enough that
    the header looks less like spam than the text does.
    """
    own = sums.own_words + sums.header + sums.structure
    own_evidence, whole, other_body = scorer.evidences(own, sums.whole, sums.other_body)
    own_score, own_words = scores - whole + own_evidence, sums.own_words[TOKENS]
    is_forward = (own_words == 0) & (own_evidence < other_body)
    may_quote = sums.other_body[TOKENS] > 1.25 * own_words + MIN_MORE_TOKENS
    may_quote &= own[TOKENS] > 0  # a row of a matrix is not divided into parts
    is_spared = may_quote & ((own_score < MAX_OWN_SCORE) | is_forward)
    return np.where(is_spared, np.minimum(UNSURE_SCORE - scores, 0), 0.0)
