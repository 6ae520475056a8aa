"""Gaussian Naive Bayes: a mean and a variance per class and feature."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from spamfilter.bayes.core import Floats, Ints, NaiveBayes, Numbers

VAR_SMOOTHING = 1e-9  # as in scikit-learn


@dataclass(frozen=True)
class Moments:
    """Sufficient statistics that add and subtract.

    Squared deviations are kept, not sums of squares, which cancel when a mean is large.
    """

    sizes: Floats  # (classes,)
    means: Floats  # (features, classes)
    squared_deviations: Floats  # (features, classes)

    @classmethod
    def of(cls, rows: Floats, classes: Ints, class_count: int) -> Self:
        """Return the moments of rows of shape (n, features), given each row's class number."""
        sizes = np.bincount(classes, minlength=class_count).astype(float)
        means = np.zeros((rows.shape[1], class_count))
        squared_deviations = np.zeros_like(means)
        for number in np.flatnonzero(sizes):
            members = rows[classes == number]
            means[:, number] = members.mean(axis=0)
            squared_deviations[:, number] = members.var(axis=0) * len(members)
        return cls(sizes, means, squared_deviations)

    def __add__(self, other: "Moments") -> "Moments":
        sizes = self.sizes + other.sizes
        share = other.sizes / np.maximum(sizes, 1)
        gap = other.means - self.means
        spread = self.squared_deviations + other.squared_deviations + gap**2 * self.sizes * share
        occupied = sizes > 0
        return Moments(
            sizes, (self.means + gap * share) * occupied, np.maximum(spread, 0) * occupied
        )

    def __sub__(self, other: "Moments") -> "Moments":
        return self + Moments(-other.sizes, other.means, -other.squared_deviations)

    @property
    def variances(self) -> Floats:
        """The variance within each class, dividing by n; shape (features, classes)."""
        return self.squared_deviations / np.maximum(self.sizes, 1)

    @property
    def overall_variances(self) -> Floats:
        """The variance of all classes together; shape (features,)."""
        shares = self.sizes / self.sizes.sum()
        centre = self.means @ shares
        return np.asarray((self.variances + (self.means - centre[:, None]) ** 2) @ shares)


class Gaussian(NaiveBayes):
    """Naive Bayes with a normal density for each class and feature.

    VAR_SMOOTHING adds that share of the largest feature's variance to every variance.
    """

    def __init__(self, moments: Moments) -> None:
        super().__init__(moments.sizes)
        self.added_variance = VAR_SMOOTHING * float(moments.overall_variances.max())
        self.means = moments.means
        self.variances = moments.variances + self.added_variance

    def log_likelihood(self, features: Numbers) -> Floats:
        """Return the log normal densities of rows of shape (..., features)."""
        distance = (features[..., None] - self.means) ** 2 / self.variances
        return np.asarray(-0.5 * (np.log(2 * np.pi * self.variances) + distance))

    def joint(self, rows: Numbers) -> Floats:
        """Return log(prior × likelihoods), shape (..., classes)."""
        return np.asarray(self.log_prior() + self.log_likelihood(rows).sum(axis=-2))
