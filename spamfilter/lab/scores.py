"""How a model does on the test rows, alone and beside scikit-learn's other classifiers."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from spamfilter.bayes.core import Floats, Ints
from spamfilter.lab.datasets import Dataset
from spamfilter.lab.model import Model, fit

NEIGHBOURS = 5
_BAND_EDGES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.99)
_MIN_IN_A_BAND = 5


class Band(NamedTuple):
    """Test rows about which the model was similarly sure."""

    rows: int
    claimed: float
    right: float


class Roc(NamedTuple):
    """The ROC curve of one class against the rest."""

    place: int
    false_positive_rates: Floats
    true_positive_rates: Floats
    area: float


class Rival(NamedTuple):
    """One classifier's result on the scoreboard."""

    name: str
    confusion: list[list[int]]
    accuracy: float


@dataclass(frozen=True, eq=False)
class Performance:
    """A model's answers for the test rows, and the figures that follow from them."""

    labels: Ints
    probabilities: Floats  # (test rows, classes)
    train_accuracy: float

    @classmethod
    def of(cls, model: Model, train: Dataset, test: Dataset) -> Self:
        """Test the model on both parts of a split."""
        recalled = model.probabilities(train.rows).argmax(axis=1) == train.labels
        return cls(test.labels, model.probabilities(test.rows), float(recalled.mean()))

    @cached_property
    def predicted(self) -> Ints:
        """The likeliest class of each test row."""
        return np.asarray(self.probabilities.argmax(axis=1))

    @property
    def accuracy(self) -> float:
        """The share of test rows that were classified rightly."""
        return float((self.predicted == self.labels).mean())

    @cached_property
    def confusion(self) -> list[list[int]]:
        """A row for each true class, a column for each predicted one."""
        return _confusion(self.labels, self.predicted, self.probabilities.shape[1])

    @cached_property
    def rocs(self) -> list[Roc]:
        """The ROC curve of each class with test rows in it and outside it; of two, the second's."""
        from sklearn.metrics import auc, roc_curve

        rocs, classes = [], self.probabilities.shape[1]
        for place in [1] if classes == 2 else range(classes):
            members = self.labels == place
            if members.any() and not members.all():
                false, true, _ = roc_curve(members, self.probabilities[:, place])
                rocs.append(Roc(place, false, true, float(auc(false, true))))
        return rocs

    @property
    def roc_auc(self) -> float | None:
        """The mean area under the ROC curves, if there are any."""
        return float(np.mean([roc.area for roc in self.rocs])) if self.rocs else None

    @property
    def confidence(self) -> float:
        """The predicted class's mean probability. In a calibrated model it is the accuracy."""
        return float(self.probabilities.max(axis=1).mean())

    @cached_property
    def reliability(self) -> list[Band]:
        """The bands of confidence, from the least sure up. A thin band joins the next."""
        claimed, right = self.probabilities.max(axis=1), self.predicted == self.labels
        bands, low = [], 0.0
        for high in (*_BAND_EDGES, np.inf):
            inside = (claimed >= low) & (claimed < high)
            if (rows := int(inside.sum())) >= (1 if high == np.inf else _MIN_IN_A_BAND):
                bands.append(Band(rows, float(claimed[inside].mean()), float(right[inside].mean())))
                low = high
        return bands


def scoreboard(train: Dataset, test: Dataset) -> list[Rival]:
    """Return five classifiers' results, or none if the training rows are too few for one."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.svm import SVC

    present, labels = np.unique(train.labels, return_inverse=True)
    if len(labels) < max(NEIGHBOURS, 2 * len(present)) or len(present) < 2:
        return []
    names = [train.classes[place] for place in present]
    bayes = fit(train.features, names, train.rows, labels).standardising(True)
    rivals = {
        "Logistic regression": LogisticRegression(max_iter=1000),
        f"{NEIGHBOURS} nearest neighbours": KNeighborsClassifier(NEIGHBOURS),
        "Linear SVM": SVC(kernel="linear"),
        "RBF SVM": SVC(kernel="rbf"),
    }
    answers = {
        name: rival.fit(bayes.scaled(train.rows), labels).predict(bayes.scaled(test.rows))
        for name, rival in rivals.items()
    }
    answers["Naive Bayes"] = bayes.probabilities(test.rows).argmax(axis=1)
    results = []
    for name, answer in answers.items():
        confusion = _confusion(test.labels, present[answer], len(test.classes))
        results.append(Rival(name, confusion, float((present[answer] == test.labels).mean())))
    return results


def _confusion(labels: Ints, predicted: Ints, classes: int) -> list[list[int]]:
    from sklearn.metrics import confusion_matrix

    counts: list[list[int]] = confusion_matrix(labels, predicted, labels=range(classes)).tolist()
    return counts
