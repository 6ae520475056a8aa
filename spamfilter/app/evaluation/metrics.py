"""How good a trial's scores and verdicts were, and how far chance could move each figure."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.calibration import calibration_curve
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support, roc_auc_score

from spamfilter.app.evaluation.trials import Trial
from spamfilter.app.progress import Progress, silent
from spamfilter.bayes.core import Floats, Ints, sigmoid
from spamfilter.terms import Label, Verdict

LABELS: list[str] = [Label.HAM, Label.SPAM]
VERDICTS: list[str] = [Verdict.HAM, Verdict.SPAM, Verdict.UNSURE]
BINS = 10
RESAMPLES = 200
SEED = 0

# A figure's name in JSON: its name for people, and its format.
FIGURES = {
    "ham_lost": ("Good mail lost", ".2%"),
    "spam_caught": ("Spam caught", ".1%"),
    "unsure": ("Unsure", ".1%"),
    "one_minus_roca_percent": ("1-ROCA%", ".3f"),
    "precision": ("Precision", ".3f"),
    "recall": ("Recall", ".3f"),
    "calibration_error": ("Calibration error", ".3f"),
}


class Outcomes(NamedTuple):
    """One engine's results. Labels and verdicts are places in LABELS and VERDICTS."""

    labels: Ints
    verdicts: Ints
    scores: Floats

    @classmethod
    def of(cls, trial: Trial, engine: str) -> "Outcomes":
        """Return an engine's results in a trial."""
        labels = [LABELS.index(example.label) for example in trial.mail]
        verdicts = [VERDICTS.index(verdict) for verdict in trial.verdicts[engine]]
        return cls(np.array(labels), np.array(verdicts), np.array(trial.scores[engine]))

    def at(self, places: Ints | slice) -> "Outcomes":
        """Return the results of the messages at these places."""
        return Outcomes(self.labels[places], self.verdicts[places], self.scores[places])

    def confusion(self) -> Ints:
        """Return the confusion matrix, shape (labels, verdicts)."""
        square: Ints = confusion_matrix(self.labels, self.verdicts, labels=range(len(VERDICTS)))
        return square[: len(LABELS)]

    def area_above_roc(self) -> float:
        """Return 1-ROCA%: how often in a hundred a random ham outscores a random spam."""
        return float(100 * (1 - roc_auc_score(self.labels, self.scores)))

    def reliability(self) -> tuple[Floats, Floats, Ints]:
        """Return the mean probability, share of spam and size of each bin that is not empty."""
        probabilities = sigmoid(self.scores)
        shares, means = calibration_curve(self.labels, probabilities, n_bins=BINS)
        sizes = np.bincount(np.searchsorted(np.linspace(0, 1, BINS + 1)[1:-1], probabilities))
        return means, shares, sizes[sizes > 0]

    def figures(self) -> dict[str, float]:
        """Return the FIGURES. Precision and recall go by the score's sign, not the verdict."""
        (_, ham_lost, ham_unsure), (_, spam_caught, spam_unsure) = confusion = self.confusion()
        ham, spam = confusion.sum(axis=1)
        precision, recall, *_ = precision_recall_fscore_support(
            self.labels, (self.scores > 0).astype(int), average="binary", zero_division=0
        )
        means, shares, sizes = self.reliability()
        values = (
            ham_lost / ham,
            spam_caught / spam,
            (ham_unsure + spam_unsure) / len(self.labels),
            self.area_above_roc(),
            precision,
            recall,
            np.average(abs(means - shares), weights=sizes),
        )
        return dict(zip(FIGURES, map(float, values), strict=True))


@dataclass(frozen=True)
class Measured:
    """One engine's figures, with their intervals."""

    engine: str
    outcomes: Outcomes
    figures: dict[str, float]
    intervals: dict[str, tuple[float, float]]

    def confusion(self) -> dict[str, dict[str, int]]:
        """Return the numbers of messages by label, then by verdict."""
        rows = zip(LABELS, self.outcomes.confusion().tolist(), strict=True)
        return {label: dict(zip(VERDICTS, row, strict=True)) for label, row in rows}

    def text_of(self, name: str) -> str:
        """Return a figure and its interval as text."""
        _, form = FIGURES[name]
        low, high = (format(end, form).removesuffix("%") for end in self.intervals[name])
        return f"{self.figures[name]:{form}} ({low}-{high})"

    def as_json(self) -> dict[str, Any]:
        """Return the fields that `evaluate --json` prints."""
        return {
            "engine": self.engine,
            "messages": len(self.outcomes.labels),
            "confusion": self.confusion(),
            **self.figures,
            "intervals": self.intervals,
        }


def measure(trial: Trial, progress: Progress = silent) -> list[Measured]:
    """Return each engine's figures in a trial."""
    measured = []
    for done, engine in enumerate(trial.engines):
        progress("Resampling", done, len(trial.engines))
        outcomes = Outcomes.of(trial, engine)
        measured.append(Measured(engine, outcomes, outcomes.figures(), _intervals(outcomes)))
    return measured


def _intervals(outcomes: Outcomes) -> dict[str, tuple[float, float]]:
    """Return each figure's 95% bootstrap interval. Each class keeps its size in a resample."""
    rng = np.random.default_rng(SEED)
    classes = [np.flatnonzero(outcomes.labels == label) for label in range(len(LABELS))]
    resampled = pd.DataFrame(
        outcomes.at(np.concatenate([rng.choice(c, len(c)) for c in classes])).figures()
        for _ in range(RESAMPLES)
    )
    low, high = resampled.quantile(0.025), resampled.quantile(0.975)
    return {name: (float(low[name]), float(high[name])) for name in FIGURES}


def confusion_table(measured: list[Measured]) -> pd.DataFrame:
    """Return the confusion matrices as text, with a column for each engine."""
    return pd.DataFrame(
        {
            one.engine: {
                f"{label.capitalize()} called {verdict}": f"{row[verdict]:,}"
                for label, row in one.confusion().items()
                for verdict in Verdict
            }
            for one in measured
        }
    )


def figures_table(measured: list[Measured]) -> pd.DataFrame:
    """Return the figures as text, with a column for each engine."""
    return pd.DataFrame(
        {
            one.engine: {title: one.text_of(name) for name, (title, _) in FIGURES.items()}
            for one in measured
        }
    )
