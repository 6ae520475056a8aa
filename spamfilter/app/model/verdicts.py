"""From a score to one of three verdicts. In doubt, the verdict is unsure."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from spamfilter.app.settings import Settings
from spamfilter.bayes.core import Numbers, sigmoid
from spamfilter.bayes.counts import HAM, SPAM
from spamfilter.bayes.scoring import Scores

CLASSES = {"ham": HAM, "spam": SPAM}
MIN_LABELS = 5


@dataclass(frozen=True)
class Result:
    verdict: str  # "ham", "unsure" or "spam"
    probability: float  # of spam
    score: float  # natural log-odds of spam
    note: str | None  # what is missing, when there is too little to go on

    def as_json(self) -> dict[str, Any]:
        fields = {"verdict": self.verdict, "probability": self.probability, "score": self.score}
        return fields | ({"note": self.note} if self.note else {})


def probability_of(score: float) -> float:
    return float(sigmoid(score))


def percentage(probability: float) -> str:
    """For people. It never rounds to a certainty."""
    if probability > 0.999:
        return ">99.9%"
    return "<0.1%" if probability < 0.001 else f"{probability:.1%}"


def decide(scores: Scores, class_sizes: Numbers, settings: Settings) -> list[str]:
    probability = sigmoid(scores.log_odds)
    enough = (scores.known_tokens > 0) & (class_sizes.min() >= MIN_LABELS)
    ham = enough & (probability <= settings.ham_cutoff)
    spam = enough & (probability >= settings.spam_cutoff)
    verdicts: list[str] = np.select([ham, spam], ["ham", "spam"], "unsure").tolist()
    return verdicts


def results(scores: Scores, class_sizes: Numbers, settings: Settings) -> list[Result]:
    too_few = labels_needed(class_sizes[SPAM], class_sizes[HAM])
    unknown = "Nothing in this message has been learned yet."
    return [
        Result(verdict, probability, score, too_few or (None if known else unknown))
        for verdict, probability, score, known in zip(
            decide(scores, class_sizes, settings),
            sigmoid(scores.log_odds).tolist(),
            scores.log_odds.tolist(),
            scores.known_tokens.tolist(),
            strict=True,
        )
    ]


def labels_needed(spam: int, ham: int) -> str | None:
    sizes = {"spam": spam, "ham": ham}
    lacking = [f"{MIN_LABELS - n} more {name}" for name, n in sizes.items() if n < MIN_LABELS]
    return f"Too little to go on: label at least {' and '.join(lacking)}." if lacking else None
