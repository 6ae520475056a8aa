"""One Naive Bayes model from the labels of many accounts (see docs/running-it-for-others.md).

A token counts for an account only if MIN_HOLDERS others hold it. So each token's evidence depends
on its own counts, and on sums over only those tokens that count for the account that reads it.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from spamfilter.bayes.adaptive import ENOUGH_HAM, NB_SCALE
from spamfilter.bayes.agreement import Contribution, pool
from spamfilter.bayes.core import Floats, Ints, Numbers
from spamfilter.bayes.counts import HAM, SPAM
from spamfilter.bayes.runs import run_sums
from spamfilter.terms import NOBODY

MIN_HOLDERS = 2
ALPHA = 0.05
SPARE_TOKENS = 10.0  # of no evidence, so that a few tokens cannot make a verdict
# The most that a score loses when nearly all labels are spam. Half is back at ENOUGH_HAM labels.
MAX_IMBALANCE_SHRINK = 0.4
FADED_AT = 400  # an account's own labels, of its rarer class


class SiteOpinion(NamedTuple):
    """What the site model makes of some messages."""

    scores: Floats  # (messages,), in log-odds
    ratios: Floats  # the log ratios of their tokens, end to end
    # (messages,): the spam labels that one account would need to know as many tokens of spam
    spam_labels: Floats


class Weighing(NamedTuple):
    """How one account turns the site's counts into scores."""

    log_size_ratio: float  # of the ham to the spam, over the tokens that count for it
    scale: float  # 0 if the site has nothing to offer it

    def evidence(self, seen_in: Ints) -> Floats:
        """Return each token's log ratio. One that no spam holds never points to spam."""
        ham, spam = seen_in[:, HAM], seen_in[:, SPAM]
        ratios = np.log((spam + ALPHA) / (ham + ALPHA)) + self.log_size_ratio
        return np.where(spam > 0, ratios, np.minimum(ratios, 0))

    def opinion(self, seen_in: Ints, is_known: Numbers, sizes: Ints) -> SiteOpinion:
        """Return what the site makes of some messages, whose tokens lie end to end in `is_known`.

        `seen_in` has a row for each token that is known, and `sizes` counts each message's tokens.
        """
        ratios, in_spam = np.zeros((2, len(is_known)))
        ratios[is_known], in_spam[is_known] = self.evidence(seen_in), seen_in[:, SPAM]
        scores = self.scale * run_sums(ratios, sizes) / (run_sums(is_known, sizes) + SPARE_TOKENS)
        # A message's commonest token is in nearly all the site's spam. Three such labels count
        # as one, since the site leaves out the many tokens that only one account holds.
        spam_labels = np.zeros(len(sizes))
        np.maximum.at(spam_labels, np.arange(len(sizes)).repeat(sizes), in_spam)
        return SiteOpinion(scores, ratios, spam_labels / (MIN_HOLDERS + 1))


class SiteModel(NamedTuple):
    """The tokens that count for somebody."""

    keys: Ints  # (tokens,), ascending
    seen_in: Ints  # (tokens, 2): how many messages of each class hold each token
    hidden_from: Ints  # (tokens, 2): its holders if it has only two, else NOBODY
    weighings: dict[int, Weighing]  # by contributing account, and under NOBODY for all others


def build(contributions: Mapping[int, Contribution]) -> SiteModel:
    """Return the model of these accounts, given by id."""
    parts = list(contributions.values())
    keys, holders = np.unique(np.concatenate([part.keys for part in parts]), return_counts=True)
    parts = [part._replace(keys=keys.searchsorted(part.keys)) for part in parts]
    # With just two accounts, neither reads the model, and all that they share counts for the rest.
    seen_in, class_sizes = pool(parts, holders >= min(MIN_HOLDERS + 1, len(parts)))
    kept = (holders >= MIN_HOLDERS) & seen_in.any(axis=1)
    totals, scale = seen_in[kept].sum(axis=0), _scale(class_sizes)
    weighings = {NOBODY: Weighing(_log_size_ratio(totals), scale)}
    hidden_from = np.full((len(keys), 2), NOBODY)
    for account_id, part in zip(contributions, parts, strict=True):
        hidden = part.keys[holders[part.keys] == MIN_HOLDERS]
        free_column = np.where(hidden_from[hidden, 0] == NOBODY, 0, 1)
        hidden_from[hidden, free_column] = account_id
        its_ratio = _log_size_ratio(totals - seen_in[hidden].sum(axis=0))
        weighings[account_id] = Weighing(its_ratio, scale if len(parts) > MIN_HOLDERS else 0.0)
    return SiteModel(keys[kept], seen_in[kept], hidden_from[kept], weighings)


def has_faded(class_sizes: Numbers) -> bool:
    """Return whether an account with these labels of its own no longer needs the site."""
    return bool(class_sizes.min() >= FADED_AT)


def site_terms(own: Floats, site: Floats, familiarity: Floats, class_sizes: Numbers) -> Floats:
    """Return what the site adds to an account's own scores.

    own + term = weight × own + (1 − weight²) × site, as the weight grows from 0 to 1 with the
    account's labels. `familiarity` is the share of each message's tokens that those labels hold.
    Mail much like the account's good mail is spared the site's suspicion, however few the labels.
    What the site takes for good mail never gains in score, and what it does not know keeps its own.
    """
    weight = min(float(class_sizes.min()) / FADED_AT, 1.0) ** 0.25
    is_spared = (site > 0) & (own <= 0) & (class_sizes[HAM] > 0)
    site = site * np.where(is_spared, 1 - familiarity**4, 1)
    terms = (1 - weight**2) * site - (1 - weight) * own
    return np.asarray(np.select([site > 0, site < 0], [terms, np.minimum(terms, 0)], 0.0))


def _log_size_ratio(totals: Ints) -> float:
    return float(np.log((totals[HAM] + ALPHA) / (totals[SPAM] + ALPHA)))


def _scale(class_sizes: Ints) -> float:
    """Return NB_SCALE, less with little good mail, as unfamiliar good mail then looks like spam."""
    ham, spam = int(class_sizes[HAM]), int(class_sizes[SPAM])
    if not (ham and spam):
        return 0.0
    excess = max(spam - ham, 0) / (spam + ham)
    return NB_SCALE * (1 - MAX_IMBALANCE_SHRINK * excess**2 / (1 + (ham / ENOUGH_HAM) ** 2))
