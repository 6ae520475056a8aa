"""The lift for few spam labels (see docs/model.md)."""

import math

import numpy as np

from spamfilter.bayes.core import Floats, Numbers
from spamfilter.bayes.scoring import KNOWN, TOKENS

# With much good mail and little spam, spam scores too low, and so gets a lift.
LIFT_RATIO = 3  # it starts at this many good labels for each of spam
LIFT_SCALE = 2.65
MAX_LIFT = 5.5
LIFT_SMOOTHING = 5  # labels that are added to each class
LIFT_HAM = 50  # half of the lift is there at this many good labels
ENOUGH_SPAM = 100  # and half is gone at this many spam labels
# A score this far below zero gets none of it, so that plain good mail stays good.
LIFT_REACH = 4.0
# Nor does a message with this many unknown tokens of structure: no label speaks for its kind.
STRANGE_STRUCTURE = 3
# Mail with this many tokens of structure is no bare text, and gets only a share of the lift.
# With all of it, receipts and newsletters from new senders are junked.
MAIL_STRUCTURE = 10
MAIL_SHARE = 2 / 3


def lift(class_sizes: Numbers, scores: Floats, structure: Floats) -> Floats:
    """Return what each score gains, given the sums over its message's tokens of structure."""
    ham, spam = class_sizes.tolist()
    ratio = (ham + LIFT_SMOOTHING) / (spam + LIFT_SMOOTHING)
    imbalance = max(math.log(ratio / LIFT_RATIO), 0)
    full = min(LIFT_SCALE * imbalance * ham / (ham + LIFT_HAM), MAX_LIFT)
    full /= 1 + (spam / ENOUGH_SPAM) ** 2
    caution = np.maximum(1 - ((structure[TOKENS] - structure[KNOWN]) / STRANGE_STRUCTURE) ** 2, 0)
    caution *= np.where(structure[TOKENS] >= MAIL_STRUCTURE, MAIL_SHARE, 1)
    return np.asarray(full * caution * np.clip(1 + scores / LIFT_REACH, 0, 1))
