"""Cases to start from, and the slider for each feature."""

import math
from typing import NamedTuple

import numpy as np

from spamfilter.lab import examples
from spamfilter.lab.model import Model
from spamfilter.lab.plots import usual_range
from spamfilter.lab.study import Study
from spamfilter.lab.wording import class_name

_MAX_CLASS_PRESETS = 4


class Preset(NamedTuple):
    """A named case, with a value for each feature."""

    name: str
    values: list[float]


class Slider(NamedTuple):
    """The range and step of one feature's slider."""

    low: float
    high: float
    step: float


def worked_customers() -> list[Preset]:
    """Return the customers that the textbook example works through."""
    return [
        Preset(f"Age {age:.0f}, ₹{salary:,.0f}", [age, salary])
        for age, salary in examples.WORKED_CUSTOMERS
    ]


def presets(study: Study) -> list[Preset]:
    """Return a close call and the surest mistake in testing, then the first classes' means."""
    scores, rows = study.scores(), study.test.rows
    sureness = scores.probabilities.max(axis=1)
    # The page opens on it, so it is the closest call that standardising does not turn.
    turned = scores.predicted != study.scores(standardised=True).predicted
    found = [Preset("A close call", rows[(sureness + turned).argmin()].tolist())]
    if (wrong := scores.predicted != scores.labels).any():
        found.append(Preset("Surest mistake", rows[(sureness * wrong).argmax()].tolist()))
    places = _places(study.model)
    classes = study.model.classes[:_MAX_CLASS_PRESETS]
    for name, means in zip(classes, study.model.means.T.tolist(), strict=False):
        values = [round(mean, place + 1) for mean, place in zip(means, places, strict=True)]
        found.append(Preset(f"Mean of {class_name(name)}", values))
    return found


def sliders(model: Model) -> list[Slider]:
    """Return a slider for each feature."""
    found = []
    for feature, place in enumerate(_places(model)):
        low, high = usual_range(model, feature, 3)
        found.append(Slider(round(low, place), round(high, place), 10.0**-place))
    return found


def _places(model: Model) -> list[int]:
    """Return, for each feature, the decimal place that cuts its range into 30 to 300 steps."""
    spans = (np.ptp(usual_range(model, feature, 3)) for feature in range(len(model.features)))
    return [-math.floor(math.log10(span / 30)) if span else 0 for span in spans]
