"""Platt scaling, which turns raw scores into log-odds: slope × score + intercept."""

import math
from dataclasses import dataclass

import numpy as np

from spamfilter.bayes.core import Floats, Ints, Numbers, sigmoid

# How firmly the slope and the intercept are held to "no change", so that a few labels cannot
# swing them. The intercept is held harder, as the share of spam keeps changing.
L2_PENALTY = np.array([70.0, 500.0])
MIN_SLOPE = 0.25
FIT_ROUNDS = 25
# About one label in 500 is a slip of the hand. These are the log-odds that a label is right.
TRUST_IN_A_LABEL = math.log(499)


@dataclass(frozen=True)
class Calibration:
    """The slope and intercept to apply to raw scores. The defaults change nothing."""

    slope: float = 1.0
    intercept: float = 0.0


def calibrate(scores: Floats, labels: Ints) -> Calibration:
    """Fit a logistic regression that allows for slips, each of which would flatten the slope.

    It is Newton's method, as scikit-learn is too slow to import. Each round fits the chance that a
    message is spam, given both its label and its score.
    """
    design = np.column_stack([scores, np.ones_like(scores)])
    fit = np.array([1.0, 0.0])
    for _ in range(FIT_ROUNDS):
        is_spam = sigmoid(design @ fit + np.where(labels, TRUST_IN_A_LABEL, -TRUST_IN_A_LABEL))
        fit += newton_step(design, is_spam, fit, L2_PENALTY)
        fit[0] = max(fit[0], MIN_SLOPE)
    return Calibration(float(fit[0]), float(fit[1]))


def newton_step(design: Floats, targets: Numbers, fit: Floats, penalty: Floats) -> Floats:
    """Return a short step for a slope and an intercept, which `penalty` holds to 1 and 0."""
    probability = sigmoid(design @ fit)
    gradient = design.T @ (probability - targets) + penalty * (fit - [1.0, 0.0])
    curvature = (design.T * probability * (1 - probability)) @ design + np.diag(penalty)
    return np.asarray(-np.clip(np.linalg.solve(curvature, gradient), -0.25, 0.25))
