"""Keep a spam that good mail quotes or forwards from junking it."""

import numpy as np

from spamfilter.bayes.core import Floats
from spamfilter.bayes.ordinary import UNSURE_SCORE
from spamfilter.bayes.scoring import TOKENS, PartSums, Scorer

MAX_OWN_SCORE = 2.0  # of the header and the sender's own words
# Quoted words are among the body's other tokens, which then outnumber the own words by this many.
MIN_MORE_TOKENS = 60


def quoting_terms(scorer: Scorer, sums: PartSums) -> Floats:
    """Return what each score loses because it does not rest on the sender's own words or header.

    A forward has no words of its own, and takes its subject from the spam. There it is enough that
    the header looks less like spam than the text does.
    """
    prior, own = scorer.engine.prior, sums.own_words + sums.header + sums.structure
    whole, own_score = prior + scorer.evidence(sums.whole), prior + scorer.evidence(own)
    is_forward = (sums.own_words[TOKENS] == 0) & (own_score < scorer.evidence(sums.other_body))
    may_quote = sums.other_body[TOKENS] > sums.own_words[TOKENS] + MIN_MORE_TOKENS
    is_spared = may_quote & ((own_score < MAX_OWN_SCORE) | is_forward)
    return np.where(is_spared, np.minimum(UNSURE_SCORE - whole, 0), 0.0)
