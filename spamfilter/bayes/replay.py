"""Build a model from labelled messages, one at a time, in an order that does not mislead it."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

import numpy as np

from spamfilter.bayes.adaptive import WARM_UP, PreUpdateScore
from spamfilter.bayes.calibration import calibrate
from spamfilter.bayes.counts import Vector
from spamfilter.bayes.model import TextModel

T = TypeVar("T")


def interleave(ham: Sequence[T], spam: Sequence[T]) -> list[T]:
    """Merge the two classes so that each is spread evenly, and keeps its own order.

    Learned one after the other, the last class would swamp the correction.
    """
    placed = [
        ((place + 0.5) / len(members), member)
        for members in (ham, spam)
        for place, member in enumerate(members)
    ]
    return [member for _, member in sorted(placed, key=lambda pair: pair[0])]


def replay(
    examples: Iterable[tuple[Vector, int]], tokens: int, alpha: float
) -> tuple[TextModel, list[PreUpdateScore]]:
    """Learn (vector, label) pairs whose ids are below `tokens`, then calibrate."""
    model = TextModel.empty(tokens)
    pre_update, labels = [], []
    for vector, label in examples:
        _, before = model.learn(vector, label, alpha)
        pre_update.append(before)
        labels.append(label)
    scores = np.array([before.score for before in pre_update])
    # What a nearly empty model got wrong says little about the finished one.
    model.calibration = calibrate(scores[WARM_UP:], np.array(labels)[WARM_UP:])
    return model, pre_update
