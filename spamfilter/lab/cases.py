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
    name: str
    values: list[float]


class Slider(NamedTuple):
    low: float
    high: float
    step: float


def worked_customers() -> list[Preset]:
    return [
        Preset(f"Age {age:.0f}, ₹{salary:,.0f}", [age, salary])
        for age, salary in examples.WORKED_CUSTOMERS
    ]


def presets(study: Study) -> list[Preset]:
    """Two telling test rows, then the first classes' means."""
    scores, rows = study.scores(), study.test.rows
    sureness = scores.probabilities.max(axis=1)
    found = [Preset("Closest call", rows[sureness.argmin()].tolist())]
    if (wrong := scores.predicted != scores.labels).any():
        found.append(Preset("Surest mistake", rows[(sureness * wrong).argmax()].tolist()))
    places = _places(study.model)
    for name, means in zip(
        study.model.classes[:_MAX_CLASS_PRESETS], study.model.means.T, strict=False
    ):
        values = [
            round(mean, place + 1) for mean, place in zip(means.tolist(), places, strict=True)
        ]
        found.append(Preset(f"Mean of {class_name(name)}", values))
    return found


def sliders(model: Model) -> list[Slider]:
    found = []
    for feature, place in enumerate(_places(model)):
        low, high = usual_range(model, feature, 3)
        found.append(Slider(round(low, place), round(high, place), 10.0**-place))
    return found


def _places(model: Model) -> list[int]:
    """For each feature, the decimal place that cuts its range into 30 to 300 steps."""
    spans = (np.ptp(usual_range(model, feature, 3)) for feature in range(len(model.features)))
    return [-math.floor(math.log10(span / 30)) if span else 0 for span in spans]
