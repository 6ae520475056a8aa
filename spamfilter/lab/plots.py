"""Plots as shapes, in per cent of the frame from its top left. A template draws them as SVG.

So a plot fills any width with its text at full size, and takes its colours from the theme.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from spamfilter.bayes.core import Floats
from spamfilter.lab.datasets import Dataset
from spamfilter.lab.model import Calculation, Model
from spamfilter.lab.scores import Performance
from spamfilter.lab.study import Study
from spamfilter.lab.wording import power_of_ten

MAX_DOTS = 500  # of the training rows, and again of the test rows
_GRID = 120
# The outline of every bell curve, in SDs from its mean and in shares of its peak.
_BELL_X = np.linspace(-4.5, 4.5, 73)
_BELL_Y = np.exp(-(_BELL_X**2) / 2)


@dataclass(frozen=True)
class Axis:
    """A named range of values."""

    name: str
    low: float
    high: float

    def at(self, values: Floats | float) -> Floats:
        """Return where values lie, in per cent from the low end."""
        return np.asarray(100 * (values - self.low) / (self.high - self.low))

    def steps(self, count: int) -> Floats:
        """Return evenly spaced values from end to end."""
        return np.linspace(self.low, self.high, count)

    @property
    def label(self) -> str:
        """Its name, with the power of ten that the ticks leave out."""
        return f"{self.name} (× {power_of_ten(self._exponent)})" if self._exponent else self.name

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """Each tick's position and text."""
        from matplotlib.ticker import MaxNLocator

        found = np.array(MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(self.low, self.high))
        return [
            (float(place), f"{round(tick / 10.0**self._exponent, 12) + 0.0:,.9g}".replace("-", "−"))
            for tick, place in zip(found, self.at(found).round(2), strict=True)
            if 0 <= place <= 100
        ]

    @property
    def _exponent(self) -> int:
        exponent = math.floor(math.log10(max(abs(self.low), abs(self.high))))
        return 0 if -2 <= exponent < 6 else exponent


class Shape(NamedTuple):
    """An SVG path in a class's colour."""

    place: int  # of its class
    path: str


class Dot(NamedTuple):
    """A point in a class's colour."""

    place: int
    x: float
    y: float


@dataclass
class Plot:
    """Two axes, and what is drawn between them."""

    x: Axis
    y: Axis
    areas: list[Shape] = field(default_factory=list)
    lines: list[Shape] = field(default_factory=list)
    dots: list[Dot] = field(default_factory=list)
    faint_dots: list[Dot] = field(default_factory=list)
    rule: float | None = None  # the case, where it has a place on the x axis alone
    mark: Dot | None = None  # the case, where it has one on both

    def path(self, xs: Floats, ys: Floats) -> str:
        """Return the SVG path through these values."""
        # A spike would else run to coordinates that browsers refuse.
        across, down = self.x.at(xs).clip(-1e3, 1e3), (100 - self.y.at(ys)).clip(-1e3, 1e3)
        points = (f"{x:.2f},{y:.2f}" for x, y in zip(across, down, strict=True))
        return "M" + " ".join(dict.fromkeys(points))

    def dot(self, place: int, x: float, y: float) -> Dot:
        """Return a class's dot at these values."""
        return Dot(place, round(float(self.x.at(x)), 2), round(float(100 - self.y.at(y)), 2))


def curves(case: Calculation, feature: int) -> Plot:
    """Plot each class's bell curve, with a dot at the density that the case takes from it."""
    model, value = case.model, case.values[feature]
    means, deviations = model.means[feature], model.smoothed_deviations[feature]
    peaks = 1 / (deviations * math.sqrt(2 * math.pi))
    # A class with no spread is a spike, beside which the other curves would lie flat.
    tallest = peaks[model.deviations[feature] > 0].max(initial=peaks.min())
    plot = Plot(_feature_axis(case, feature, 3.2), Axis("Density", 0, tallest * 1.08))
    plot.rule = plot.dot(0, value, 0).x
    for place, (mean, deviation) in enumerate(zip(means, deviations, strict=True)):
        path = plot.path(mean + deviation * _BELL_X, peaks[place] * _BELL_Y)
        plot.lines.append(Shape(place, path))
        plot.areas.append(Shape(place, path + "Z"))
        density = min(math.exp(case.log_densities[feature, place]), plot.y.high)
        plot.dots.append(plot.dot(place, value, density))
    return plot


def regions(case: Calculation, pair: Sequence[int], study: Study | None) -> Plot:
    """Plot where each class wins, by two features alone. Standardised, the axes are in SDs."""
    from contourpy import contour_generator

    model = case.model.only(pair)
    x, y = (_feature_axis(case, feature, 2.2, study) for feature in pair)
    plot = Plot(x, y)
    xs, ys = x.steps(_GRID), y.steps(_GRID)
    joint = model.joint(np.stack(np.meshgrid(xs, ys), axis=-1))
    winner = joint.argmax(axis=-1)
    second, first = np.sort(joint)[..., -2:].transpose(2, 0, 1)  # the two highest at each point
    for place in np.unique(winner).tolist():
        lead = joint[..., place] - np.where(winner == place, second, first)
        contours = contour_generator(xs, ys, lead, fill_type="ChunkCombinedOffset")
        for points, offsets in zip(*contours.filled(0, np.inf), strict=True):
            if points is not None:
                rings = np.split(np.asarray(points), np.asarray(offsets)[1:-1])
                plot.areas.append(Shape(place, " ".join(plot.path(*r.T) + "Z" for r in rings)))
    values = case.values[list(pair)]
    plot.mark = plot.dot(int(model.joint(values).argmax()), *values)
    if study:
        plot.faint_dots, plot.dots = (_dots(plot, part, pair) for part in (study.train, study.test))
    if model.standardised:
        plot.x, plot.y = _in_deviations(model, x, y)
    return plot


def along_one_feature(case: Calculation) -> Plot:
    """Plot each class's posterior along the only feature, in place of the regions."""
    plot = Plot(_feature_axis(case, 0, 3.2), Axis("Posterior probability", -0.03, 1.03))
    xs = plot.x.steps(2 * _GRID)
    for place, shares in enumerate(case.model.probabilities(xs[:, None]).T):
        plot.lines.append(Shape(place, plot.path(xs, shares)))
        plot.dots.append(plot.dot(place, case.values[0], case.posterior[place]))
    plot.rule = plot.dots[0].x
    return plot


def roc(scores: Performance) -> Plot:
    """Plot the ROC curves."""
    plot = Plot(Axis("False-positive rate", -0.02, 1.02), Axis("True-positive rate", -0.02, 1.02))
    for curve in scores.rocs:
        path = plot.path(curve.false_positive_rates, curve.true_positive_rates)
        plot.lines.append(Shape(curve.place, path))
    return plot


def reliability(scores: Performance) -> Plot:
    """Plot how often the model was right against how sure it was."""
    _, claimed, right = np.array(scores.reliability).T
    low = min(math.floor(min(claimed.min(), right.min()) * 10) / 10, 0.5) - 0.02
    plot = Plot(
        Axis("How sure the model was", low, 1.02), Axis("How often it was right", low, 1.02)
    )
    plot.lines.append(Shape(0, plot.path(claimed, right)))
    plot.dots = [plot.dot(0, x, y) for x, y in zip(claimed, right, strict=True)]
    return plot


def usual_range(model: Model, feature: int, reach: float) -> tuple[float, float]:
    """Return the range of `reach` SDs around every class, cut at 0 for a positive feature."""
    means, deviations = model.means[feature], model.smoothed_deviations[feature]
    low, high = (means - reach * deviations).min(), (means + reach * deviations).max()
    return max(low, 0.0) if (means > 1.5 * deviations).all() else low, high


def _feature_axis(
    case: Calculation, feature: int, reach: float, study: Study | None = None
) -> Axis:
    """Return an axis that holds the case, and the study's rows if they are to be drawn."""
    low, high = usual_range(case.model, feature, reach)
    shown = case.values[[feature]]
    if study:
        drawn = [part.rows[:MAX_DOTS, feature] for part in (study.train, study.test)]
        shown = np.concatenate([shown, *drawn])
    margin = max(0.03 * np.ptp([low, high, *shown]), 1e-9 * abs(high))
    low, high = min(low, shown.min() - margin), max(high, shown.max() + margin)
    return Axis(case.model.features[feature], low, high)


def _dots(plot: Plot, data: Dataset, pair: Sequence[int]) -> list[Dot]:
    points, labels = data.rows[:MAX_DOTS, list(pair)], data.labels[:MAX_DOTS].tolist()
    return [plot.dot(label, x, y) for label, (x, y) in zip(labels, points, strict=True)]


def _in_deviations(model: Model, *axes: Axis) -> list[Axis]:
    ends = model.scaled(np.array([[axis.low, axis.high] for axis in axes]).T).T
    return [Axis(f"{a.name}, in SDs from the mean", *e) for a, e in zip(axes, ends, strict=True)]
