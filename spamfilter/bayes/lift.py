"""The lift for few spam labels, with which much spam would score only near zero."""

import numpy as np

from spamfilter.bayes.core import Floats, Numbers
from spamfilter.bayes.correction import HAM_MARGIN

# With much good mail and little spam, spam scores too low, and so gets a lift.
MAX_LIFT = 6.5
# It starts at LIFT_HAM good labels, and LIFT_RATIO more for each of spam.
LIFT_HAM, LIFT_RATIO = 50, 4
ENOUGH_SPAM = 100  # half of it is gone at this many spam labels
# Mail with this many tokens of structure is no bare text, and gets only a share of the lift.
# With all of it, mail of which nothing is known would be junked.
MAIL_STRUCTURE = 10
MAIL_SHARE = 2 / 3


def lift(class_sizes: Numbers, scores: Floats, structure: Floats) -> Floats:
    """Return what each score gains, given its message's number of tokens of structure."""
    ham, spam = class_sizes.tolist()
    start = LIFT_HAM + LIFT_RATIO * spam
    full = MAX_LIFT * (1 - start / max(ham, start)) / (1 + (spam / ENOUGH_SPAM) ** 2)
    share = np.where(structure >= MAIL_STRUCTURE, MAIL_SHARE, 1)
    # Plain good mail scores below the margin, and gets none of it.
    return np.asarray(full * share * np.clip(1 + scores / HAM_MARGIN, 0, 1))
