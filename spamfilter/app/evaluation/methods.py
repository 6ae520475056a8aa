"""Which mail is learned and which is scored: online, hold-out or k-fold."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import StratifiedKFold, train_test_split

from spamfilter.app.accounts.settings import Settings
from spamfilter.app.evaluation import trials
from spamfilter.app.evaluation.examples import Example, Examples
from spamfilter.app.evaluation.trials import Trial
from spamfilter.app.progress import Progress, silent
from spamfilter.app.scoring.verdicts import MIN_LABELS
from spamfilter.errors import SpamFilterError
from spamfilter.terms import Label

SEED = 0
CURVE_POINTS = 7

Fold = tuple[Sequence[Example], Sequence[Example]]


@dataclass(frozen=True)
class Method:
    """A way to divide mail between learning and scoring."""

    name: str = "online"  # or "holdout" or "kfold"
    folds: int = 5
    test_share: float = 0.25

    def __str__(self) -> str:
        return {
            "online": "online: each message is scored, then learned, in arrival order",
            "holdout": f"hold-out: the newest {self.test_share:.0%} of each class is scored",
            "kfold": f"{self.folds}-fold: each part is scored after learning the others",
        }[self.name]


def run(
    examples: Examples, settings: Settings, method: Method, progress: Progress = silent
) -> Trial:
    """Learn and score the mail by a method. Splits hold each message once, without its copies."""
    mail = trials.distinct(examples.mail)
    _require(mail, max(MIN_LABELS, method.folds if method.name == "kfold" else 0))
    if method.name == "online":
        return trials.online(examples, settings, progress=progress)
    if method.name == "holdout":
        splits = [_hold_out(mail, method.test_share)]
    else:
        folds = StratifiedKFold(method.folds, shuffle=True, random_state=SEED)
        places = folds.split(np.zeros(len(mail)), [example.label for example in mail])
        splits = [([mail[i] for i in learn], [mail[i] for i in test]) for learn, test in places]
    return trials.on_splits(splits, examples.tokens, settings, progress)


def learning_curve(
    examples: Examples, settings: Settings, progress: Progress = silent
) -> dict[int, Trial]:
    """Score the same held-out mail after learning ever larger random parts of the rest."""
    training, test = _hold_out(trials.distinct(examples.mail), Method.test_share)
    shuffled = [training[i] for i in np.random.default_rng(SEED).permutation(len(training))]
    sizes = np.geomspace(min(20, len(training) // 2), len(training), CURVE_POINTS).round()
    curve = {}
    for size in dict.fromkeys(map(int, sizes)):
        curve[size] = trials.on_splits([(shuffled[:size], test)], examples.tokens, settings)
        progress("Learning curve", size, len(training))
    return curve


def _hold_out(mail: Sequence[Example], share: float) -> Fold:
    training: list[Example] = []
    test: list[Example] = []
    for label in Label:
        members = [example for example in mail if example.label == label]
        size = min(max(round(share * len(members)), 1), len(members) - 1)
        older, newer = train_test_split(members, test_size=size, shuffle=False)
        training += older
        test += newer
    return training, test


def _require(mail: Sequence[Example], minimum: int) -> None:
    sizes = Counter(example.label for example in mail)
    ham, spam = sizes[Label.HAM], sizes[Label.SPAM]
    if min(ham, spam) < minimum:
        raise SpamFilterError(
            f"This evaluation needs at least {minimum} spam and {minimum} ham, and has "
            f"{spam:,} and {ham:,}. Label more mail, or give a larger CORPUS."
        )
