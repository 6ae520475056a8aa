"""A Gaussian model with names, and one case worked through it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from spamfilter.bayes.core import Floats, Ints, posterior
from spamfilter.bayes.gaussian import Gaussian, Moments
from spamfilter.errors import SpamFilterError
from spamfilter.lab.wording import class_name, listed, odds

# Rounding leaves a constant column about this much spread, as a share of its size.
_ROUNDING = 1e-13
_MIN_SPREAD = 1e-50


@dataclass(frozen=True, eq=False)
class Model:
    """Standardised or not, it takes and gives figures in the features' own units."""

    features: list[str]
    classes: list[str]
    moments: Moments
    standardised: bool = False

    def standardising(self, standardised: bool) -> "Model":
        return replace(self, standardised=standardised)

    @property
    def sizes(self) -> list[int]:
        return [int(size) for size in self.moments.sizes]

    @property
    def priors(self) -> Floats:
        return np.exp(self._core.log_prior())

    @property
    def means(self) -> Floats:
        """Shape (features, classes), as has `deviations`."""
        return self.moments.means

    @cached_property
    def deviations(self) -> Floats:
        return _spread(self.moments.variances, self.means)

    @cached_property
    def centres(self) -> Floats:
        """Of all classes together; shape (features,), as has `spreads`."""
        return np.asarray(self.means @ self.moments.sizes / self.moments.sizes.sum())

    @cached_property
    def spreads(self) -> Floats:
        return _spread(self.moments.overall_variances, self.centres)

    @property
    def added_variance(self) -> float:
        return self._core.added_variance

    @property
    def smoothed_deviations(self) -> Floats:
        return np.asarray(np.sqrt(self._core.variances) * self._scale[:, None])

    def scaled(self, rows: Floats) -> Floats:
        """As the core sees them: z-scores, if the model is standardised."""
        return np.asarray((rows - self.centres) / self._scale) if self.standardised else rows

    def log_densities(self, rows: Floats) -> Floats:
        """Shape (..., features, classes)."""
        per_scaled_unit = self._core.log_likelihood(self.scaled(rows))
        return np.asarray(per_scaled_unit - np.log(self._scale)[:, None])

    def joint(self, rows: Floats) -> Floats:
        """log(prior × likelihoods), shape (..., classes)."""
        return np.asarray(self._core.joint(self.scaled(rows)) - np.log(self._scale).sum())

    def probabilities(self, rows: Floats) -> Floats:
        """A few rows at a time, as each takes features × classes numbers."""
        parts = np.array_split(rows, 1 + len(rows) * self.means.size // 1_000_000)
        return np.concatenate([posterior(self.joint(part)) for part in parts])

    def only(self, features: Sequence[int]) -> "Model":
        """The model of some features alone."""
        sizes, kept = self.moments.sizes, list(features)
        moments = Moments(sizes, self.means[kept], self.moments.squared_deviations[kept])
        return replace(self, features=[self.features[n] for n in kept], moments=moments)

    def calculate(self, values: Sequence[float]) -> "Calculation":
        if len(values) != len(self.features):
            raise SpamFilterError(
                f"Give one value for each feature, in this order: {listed(self.features)}. "
                f"That is {len(self.features)}, not {len(values)}."
            )
        row = np.array(values, float)
        return Calculation(self, row, self.log_densities(row), self.joint(row))

    @cached_property
    def _scale(self) -> Floats:
        return np.where(self.standardised & (self.spreads > 0), self.spreads, 1.0)

    @cached_property
    def _core(self) -> Gaussian:
        deviations = self.moments.squared_deviations / self._scale[:, None] ** 2
        return Gaussian(Moments(self.moments.sizes, self.scaled(self.means.T).T, deviations))


@dataclass(frozen=True, eq=False)
class Calculation:
    """Odds are of the likeliest class against the next."""

    model: Model
    values: Floats  # (features,)
    log_densities: Floats  # (features, classes)
    log_products: Floats  # (classes,)

    @property
    def posterior(self) -> Floats:
        return posterior(self.log_products)

    @property
    def ranking(self) -> list[int]:
        return [int(place) for place in np.argsort(-self.log_products, kind="stable")]

    @property
    def distances(self) -> Floats:
        """From each class's mean, in its SDs; shape (features, classes)."""
        return (self.values[:, None] - self.model.means) / self.model.smoothed_deviations

    @property
    def prior_log_odds(self) -> float:
        return float(self._lead(np.log(self.model.priors)))

    @property
    def feature_log_odds(self) -> Floats:
        return self._lead(self.log_densities)

    @property
    def log_odds(self) -> float:
        return float(self._lead(self.log_products))

    def favoured(self, log_odds: float) -> str:
        return class_name(self.model.classes[self.ranking[int(log_odds < 0)]])

    @property
    def sentence(self) -> str:
        """Which feature decided, or that the prior did."""
        evidence, names = self.feature_log_odds, self.model.features
        if self.log_odds < 1e-9:
            return f"Nothing decided: {self.favoured(1)} and {self.favoured(-1)} are level."
        if evidence.sum() <= 0:
            return (
                f"The prior decided: it favours {self._side(self.prior_log_odds)}, while the "
                f"features together favour {self.favoured(-1)} by only {odds(evidence.sum())}."
            )
        decided = f"{names[evidence.argmax()]} decided: it favours {self._side(evidence.max())}"
        if evidence.min() < -0.005:
            return (
                f"{decided}, while {names[evidence.argmin()]} favours {self._side(evidence.min())}."
            )
        return f"{decided}, and no feature disagrees."

    def _side(self, log_odds: float) -> str:
        return f"{self.favoured(log_odds)} by {odds(log_odds)}"

    def _lead(self, by_class: Floats) -> Floats:
        first, second = self.ranking[:2]
        return np.asarray(by_class[..., first] - by_class[..., second])


def fit(features: list[str], classes: list[str], rows: Floats, labels: Ints) -> Model:
    model = Model(features, classes, Moments.of(rows, labels, len(classes)))
    if not model.spreads.any():
        raise SpamFilterError(
            f"Every feature is constant in the training rows: {listed(features)}. "
            "Choose a feature that varies."
        )
    return model


def _spread(variances: Floats, means: Floats) -> Floats:
    spread = np.sqrt(variances)
    return np.where(spread > np.maximum(np.abs(means) * _ROUNDING, _MIN_SPREAD), spread, 0.0)
