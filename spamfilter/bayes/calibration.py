"""Platt scaling, which turns raw scores into log-odds: slope × score + intercept."""

from dataclasses import dataclass

import numpy as np

from spamfilter.bayes.core import Floats, Ints, Numbers, sigmoid

# How firmly the slope and the intercept are held to "no change", so that a few labels cannot
# swing them. The intercept is held harder, as the share of spam keeps changing.
L2_PENALTY = np.array([70.0, 500.0])
MIN_SLOPE = 0.25
ROUNDS = 25


@dataclass(frozen=True)
class Calibration:
    """The slope and intercept to apply to raw scores. The defaults change nothing."""

    slope: float = 1.0
    intercept: float = 0.0


def calibrate(scores: Floats, labels: Ints) -> Calibration:
    """Fit a logistic regression by Newton's method, as scikit-learn is too slow to import."""
    design = np.column_stack([scores, np.ones_like(scores)])
    fit = np.array([1.0, 0.0])
    for _ in range(ROUNDS):
        fit += newton_step(design, labels, fit, L2_PENALTY)
        fit[0] = max(fit[0], MIN_SLOPE)
    return Calibration(float(fit[0]), float(fit[1]))


def newton_step(design: Floats, targets: Numbers, fit: Floats, penalty: Floats) -> Floats:
    """Return a short step for a slope and an intercept, which `penalty` holds to 1 and 0."""
    probability = sigmoid(design @ fit)
    gradient = design.T @ (probability - targets) + penalty * (fit - [1.0, 0.0])
    curvature = (design.T * probability * (1 - probability)) @ design + np.diag(penalty)
    return np.asarray(-np.clip(np.linalg.solve(curvature, gradient), -0.25, 0.25))
