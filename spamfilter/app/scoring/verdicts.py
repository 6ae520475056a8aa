"""From a score to one of three verdicts. In doubt, the verdict is unsure."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from spamfilter.app.accounts.settings import Settings
from spamfilter.app.scoring.impersonation import Impersonation
from spamfilter.bayes.core import Floats, Numbers, sigmoid
from spamfilter.bayes.counts import HAM, SPAM
from spamfilter.formatting import counted
from spamfilter.terms import Label, Verdict

CLASSES: dict[str, int] = {Label.HAM: HAM, Label.SPAM: SPAM}
MIN_LABELS = 5  # of each class
_VERDICTS = np.array([Verdict.HAM.value, Verdict.UNSURE.value, Verdict.SPAM.value], object)


@dataclass(frozen=True)
class Result:
    """What the filter makes of one message."""

    verdict: str  # "ham", "unsure" or "spam"
    probability: float  # of spam
    score: float  # natural log-odds of spam
    note: str | None  # why it is unsure, where the score does not say
    impersonation: Impersonation | None = field(default=None, kw_only=True, repr=False)

    def as_json(self) -> dict[str, Any]:
        """Return the fields that `classify --json` prints."""
        fields = {"verdict": self.verdict, "probability": self.probability, "score": self.score}
        return fields | ({"note": self.note} if self.note else {})


def probability_of(score: float) -> float:
    """Return the probability of spam that a score stands for."""
    return float(sigmoid(score))


def decide(
    log_odds: Floats, settings: Settings, informed: Numbers, never_ham: Numbers
) -> list[str]:
    """Return each score's verdict. It is unsure wherever the filter is not `informed`."""
    probability = sigmoid(log_odds)
    ham = informed & (probability <= settings.ham_cutoff) & ~never_ham
    spam = informed & (probability >= settings.spam_cutoff)
    verdicts: list[str] = _VERDICTS[np.where(ham, 0, np.where(spam, 2, 1))].tolist()
    return verdicts


def left_out_note(left_out: int) -> str | None:
    """Return a sentence that says how many doubtful labels are left out, if any are."""
    if not left_out:
        return None
    labels = counted(left_out, "doubtful label")
    return f"Left out {labels}, to review in the inbox (`spamfilter serve`)."


def labels_needed(spam: int, ham: int) -> str | None:
    """Return a sentence that asks for the labels which verdicts still need, if any."""
    sizes = {Label.SPAM: spam, Label.HAM: ham}
    lacking = [f"{MIN_LABELS - n} more {name}" for name, n in sizes.items() if n < MIN_LABELS]
    return f"Too little to go on: label at least {' and '.join(lacking)}." if lacking else None


def scarce_label(spam: int, ham: int) -> Label | None:
    """Return the class that has too few labels for verdicts, if only one has."""
    if (spam < MIN_LABELS) == (ham < MIN_LABELS):
        return None
    return Label.SPAM if spam < MIN_LABELS else Label.HAM
