"""A dataset split in two, with the model of its training rows."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from spamfilter.errors import SpamFilterError
from spamfilter.lab import scores
from spamfilter.lab.datasets import Dataset
from spamfilter.lab.model import Model, fit
from spamfilter.lab.scores import Performance, Rival
from spamfilter.lab.wording import listed, quoted

# Training a support vector machine takes time with the square of its rows.
MAX_SCOREBOARD_ROWS = 2_000


@dataclass(frozen=True)
class Split:
    """How rows are set aside for testing. The defaults are the customer example's."""

    test_size: float = 0.25
    seed: int = 0
    stratify: bool = False


@dataclass(frozen=True, eq=False)
class Study:
    """The training rows, the test rows, and the model of the former."""

    train: Dataset
    test: Dataset
    model: Model
    notes: list[str]
    _scores: dict[bool, Performance] = field(default_factory=dict, init=False)

    def scores(self, standardised: bool = False) -> Performance:
        """Return how the model does on the test rows."""
        if standardised not in self._scores:
            model = self.model.standardising(standardised)
            self._scores[standardised] = Performance.of(model, self.train, self.test)
        return self._scores[standardised]

    @cached_property
    def scoreboard(self) -> list[Rival]:
        """Five models on the same standardised rows."""
        return scores.scoreboard(_head(self.train), _head(self.test))

    @property
    def is_scoreboard_cut(self) -> bool:
        """Whether the scoreboard uses only some of the rows."""
        return max(len(self.train.rows), len(self.test.rows)) > MAX_SCOREBOARD_ROWS

    @property
    def changed_by_standardising(self) -> int:
        """The number of test rows whose predicted class standardising changes."""
        return int((self.scores(True).predicted != self.scores(False).predicted).sum())


def study(data: Dataset, split: Split) -> Study:
    """Split the rows, and fit a model to the training part."""
    from sklearn.model_selection import train_test_split

    try:
        parts = train_test_split(
            np.arange(len(data.rows)),
            test_size=split.test_size,
            random_state=split.seed,
            stratify=data.labels if split.stratify else None,
        )
    except ValueError as error:
        raise SpamFilterError(
            f"{len(data.rows)} rows are too few for that split of {quoted(data.target)}. "
            "Add rows, or change the test size."
        ) from error
    train, test = (replace(data, rows=data.rows[part], labels=data.labels[part]) for part in parts)
    if absent := [name for place, name in enumerate(data.classes) if place not in train.labels]:
        raise SpamFilterError(
            f"In {quoted(data.target)}, the split leaves no row of {listed(absent)} to learn from. "
            "Add rows of that class, or remove it."
        )
    model = fit(data.features, data.classes, train.rows, train.labels)
    return Study(train, test, model, [*data.notes, *_cautions(model)])


def _cautions(model: Model) -> list[str]:
    notes = []
    for name, spread, deviations in zip(
        model.features, model.spreads, model.deviations, strict=True
    ):
        if not spread:
            notes.append(
                f"{quoted(name)} is constant in the training rows, so it favours no class."
            )
        elif not deviations.all():
            flat = listed([model.classes[n] for n in np.flatnonzero(deviations == 0)])
            notes.append(
                f"{quoted(name)} is constant within the training rows of {flat}, "
                "so any other value all but rules that out."
            )
    swamped = (model.spreads > 0) & (model.spreads**2 < model.added_variance)
    if swamped.any():
        notes.append(
            f"Unscaled, variance smoothing drowns {listed([*np.array(model.features)[swamped]])}, "
            f"as {quoted(model.features[model.spreads.argmax()])} has far larger numbers. "
            "Standardising prevents that."
        )
    return notes


def _head(data: Dataset) -> Dataset:
    """Return the first rows, which are a fair sample because the split shuffled them."""
    kept = slice(MAX_SCOREBOARD_ROWS)
    return replace(data, rows=data.rows[kept], labels=data.labels[kept])
