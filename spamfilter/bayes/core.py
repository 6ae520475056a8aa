"""What every Naive Bayes variant shares: a prior, and a sum of log likelihoods."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Numbers = NDArray[Any]

# Stands in for a class with no examples yet, so that scores stay finite.
EMPTY_CLASS_SIZE = 0.5


class NaiveBayes(ABC):
    """The base of all variants, each of which supplies a likelihood. Classes are the last axis.

    log P(class | x) = log P(class) + Σ log P(feature | class) − log P(x)
    """

    def __init__(self, class_sizes: Numbers) -> None:
        self.class_sizes = class_sizes

    def log_prior(self) -> Floats:
        """Return log P(class), shape (classes,)."""
        sizes = np.where(self.class_sizes > 0, self.class_sizes, EMPTY_CLASS_SIZE)
        return np.asarray(np.log(sizes / sizes.sum()))

    @abstractmethod
    def log_likelihood(self, features: Numbers) -> Floats:
        """Return what each feature adds to each class, shape (..., features, classes)."""


def posterior(joint: Floats) -> Floats:
    """Return class probabilities from joint log likelihoods of shape (..., classes)."""
    relative = np.exp(joint - joint.max(axis=-1, keepdims=True))
    return np.asarray(relative / relative.sum(axis=-1, keepdims=True))


def sigmoid(log_odds: Floats | float) -> Floats:
    """Return the probability that log-odds stand for, without overflow at any score."""
    return np.asarray(np.exp(-np.logaddexp(0.0, -log_odds)))
