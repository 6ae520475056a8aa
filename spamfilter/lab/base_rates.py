"""What a positive result means: Naive Bayes with one yes-or-no feature."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spamfilter.app.accounts.accounts import Account
from spamfilter.app.evaluation.preview import PreviewOutcome, preview_settings
from spamfilter.app.learning.stats import account_stats
from spamfilter.app.scoring.verdicts import labels_needed
from spamfilter.bayes.core import Floats, NaiveBayes, Numbers, posterior
from spamfilter.errors import SpamFilterError

_ROUND_NUMBERS = (1_000, 10_000, 100_000, 1_000_000)
_MIN_ROUNDED = 20  # so that rounding bends no count much
MIN_PREVALENCE = 100 / _ROUND_NUMBERS[-1]


class Tree(NamedTuple):
    """A population counted out by its true state, then by its test result."""

    everyone: int
    affected: int
    unaffected: int
    true_positives: int
    false_negatives: int
    false_positives: int
    true_negatives: int


@dataclass(frozen=True)
class Rates:
    """How common a condition is and how well a test finds it, in per cent."""

    prevalence: float
    sensitivity: float
    false_positive_rate: float

    def __post_init__(self) -> None:
        if not MIN_PREVALENCE <= self.prevalence < 100:
            raise SpamFilterError(f"Give a prevalence from {MIN_PREVALENCE:g}% to below 100%.")
        if not (0 <= self.sensitivity <= 100 and 0 <= self.false_positive_rate <= 100):
            raise SpamFilterError("Give a sensitivity and a false-positive rate from 0 to 100%.")
        if not (self.sensitivity or self.false_positive_rate):
            raise SpamFilterError("No result is ever positive. Raise the sensitivity above 0%.")

    @property
    def posterior(self) -> float:
        """The probability of being affected, given a positive result."""
        test = _Test(self._class_shares)
        joint = test.log_prior() + test.log_likelihood(self._positive_rates)
        return float(posterior(joint)[0])

    @property
    def tree(self) -> Tree:
        """The counts for the least round population that splits evenly; failing that, rounded."""
        shares = np.append(self._class_shares, self._class_shares * self._positive_rates)
        whole = (
            n for n in _ROUND_NUMBERS if np.abs(n * shares - (n * shares).round()).max() < 1e-6
        )
        enough = (n for n in _ROUND_NUMBERS if n * shares[shares > 0].min() >= _MIN_ROUNDED)
        everyone = next(whole, None) or next(enough, _ROUND_NUMBERS[-1])
        affected, _, true, false = (round(everyone * share) for share in shares)
        others = everyone - affected
        return Tree(everyone, affected, others, true, affected - true, false, others - false)

    @property
    def _class_shares(self) -> Floats:
        return np.array([self.prevalence / 100, 1 - self.prevalence / 100])

    @property
    def _positive_rates(self) -> Floats:
        return np.array([self.sensitivity / 100, self.false_positive_rate / 100])


MEDICAL_TEST = Rates(1, 99, 5)


class _Test(NaiveBayes):
    def log_likelihood(self, features: Numbers) -> Floats:
        """Return the logarithm of each class's rate of positive results."""
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(features))


def of_filter(account: Account) -> tuple[Rates, PreviewOutcome]:
    """Measure the filter's rates on the labelled mail, scoring each message before learning it."""
    labelled = account_stats(account)
    if lacking := labels_needed(labelled.spam, labelled.ham):
        raise SpamFilterError(f"Your filter cannot be measured yet. {lacking}")
    [outcome] = preview_settings(account, [account.settings()])
    if not outcome.caught + outcome.lost:
        raise SpamFilterError("Your filter would have called nothing spam yet. Label more mail.")
    shares = (
        labelled.spam / (labelled.spam + labelled.ham),
        outcome.caught / outcome.spam,
        outcome.lost / outcome.ham,
    )
    return Rates(*(round(100 * share, 3) for share in shares)), outcome
