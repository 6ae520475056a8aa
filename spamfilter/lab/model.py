"""A Gaussian model with names, and one case worked through it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from spamfilter.bayes.core import Floats, Ints, posterior
from spamfilter.bayes.gaussian import Gaussian, Moments
from spamfilter.errors import SpamFilterError
from spamfilter.formatting import counted
from spamfilter.lab.wording import class_name, listed, odds

# Rounding leaves a constant column about this much spread, as a share of its size.
_ROUNDING = 1e-13
_MIN_SPREAD = 1e-50


@dataclass(frozen=True, eq=False)
class Model:
    """A fitted Gaussian model. Standardised or not, its figures are in the features' own units."""

    features: list[str]
    classes: list[str]
    moments: Moments
    standardised: bool = False

    def standardising(self, standardised: bool) -> "Model":
        """Return this model with standardising on or off."""
        return replace(self, standardised=standardised)

    @property
    def sizes(self) -> list[int]:
        """The number of training rows in each class."""
        return [int(size) for size in self.moments.sizes]

    @property
    def priors(self) -> Floats:
        """Each class's share of the training rows."""
        return np.exp(self._core.log_prior())

    @property
    def means(self) -> Floats:
        """The means; shape (features, classes)."""
        return self.moments.means

    @cached_property
    def deviations(self) -> Floats:
        """The standard deviations; shape (features, classes)."""
        return _spread(self.moments.variances, self.means)

    @cached_property
    def centres(self) -> Floats:
        """The means of all classes together; shape (features,)."""
        return np.asarray(self.means @ self.moments.sizes / self.moments.sizes.sum())

    @cached_property
    def spreads(self) -> Floats:
        """The standard deviations of all classes together; shape (features,)."""
        return _spread(self.moments.overall_variances, self.centres)

    @property
    def added_variance(self) -> float:
        """What smoothing adds to every variance."""
        return self._core.added_variance

    @property
    def smoothed_deviations(self) -> Floats:
        """The standard deviations after smoothing; shape (features, classes)."""
        return np.asarray(np.sqrt(self._core.variances) * self._scale[:, None])

    @property
    def most_widened(self) -> tuple[int, int] | None:
        """The feature and class whose SD smoothing widens most, if it widens one noticeably."""
        kept = np.where(self.deviations > 0, self.deviations / self.smoothed_deviations, 1)
        feature, place = np.unravel_index(kept.argmin(), kept.shape)
        return (int(feature), int(place)) if kept.min() < 0.999 else None

    def scaled(self, rows: Floats) -> Floats:
        """Return the rows as the core sees them: as z-scores, if the model is standardised."""
        return np.asarray((rows - self.centres) / self._scale) if self.standardised else rows

    def log_densities(self, rows: Floats) -> Floats:
        """Return each value's log density in each class; shape (..., features, classes)."""
        per_scaled_unit = self._core.log_likelihood(self.scaled(rows))
        return np.asarray(per_scaled_unit - np.log(self._scale)[:, None])

    def joint(self, rows: Floats) -> Floats:
        """Return log(prior × likelihoods); shape (..., classes)."""
        return np.asarray(self._core.joint(self.scaled(rows)) - np.log(self._scale).sum())

    def probabilities(self, rows: Floats) -> Floats:
        """Return the rows' posteriors, working in batches to bound memory."""
        parts = np.array_split(rows, 1 + len(rows) * self.means.size // 1_000_000)
        return np.concatenate([posterior(self.joint(part)) for part in parts])

    def only(self, features: Sequence[int]) -> "Model":
        """Return the model of some features alone."""
        sizes, kept = self.moments.sizes, list(features)
        moments = Moments(sizes, self.means[kept], self.moments.squared_deviations[kept])
        return replace(self, features=[self.features[n] for n in kept], moments=moments)

    def calculate(self, values: Sequence[float]) -> "Calculation":
        """Work one case through the model."""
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
    """One case worked through a model. Odds are of the likeliest class against the next."""

    model: Model
    values: Floats  # (features,)
    log_densities: Floats  # (features, classes)
    log_products: Floats  # (classes,)

    @property
    def posterior(self) -> Floats:
        """Each class's probability."""
        return posterior(self.log_products)

    @property
    def ranking(self) -> list[int]:
        """The classes' places, from the likeliest down."""
        return [int(place) for place in np.argsort(-self.log_products, kind="stable")]

    @property
    def distances(self) -> Floats:
        """The case's distance from each class's mean, in its SDs; shape (features, classes)."""
        return (self.values[:, None] - self.model.means) / self.model.smoothed_deviations

    @property
    def prior_log_odds(self) -> float:
        """The prior's part of the log-odds."""
        return float(self._lead(np.log(self.model.priors)))

    @property
    def feature_log_odds(self) -> Floats:
        """Each feature's part of the log-odds."""
        return self._lead(self.log_densities)

    @property
    def log_odds(self) -> float:
        """The log-odds of the prior and all features together."""
        return float(self._lead(self.log_products))

    def favoured(self, log_odds: float) -> str:
        """Return the name of the class that these log-odds favour."""
        first, second = self.ranking[:2]
        return class_name(self.model.classes[second if log_odds < 0 else first])

    @property
    def sentence(self) -> str:
        """What decided: the prior if the features lean the other way, else the largest term.

        A term that a larger one opposes did not decide: it won only together with others.
        """
        evidence, names, prior = self.feature_log_odds, self.model.features, self.prior_log_odds
        if self.log_odds < 1e-9:
            return f"Nothing decided: {self.favoured(1)} and {self.favoured(-1)} are level."
        if evidence.sum() <= 0:
            return (
                f"The prior decided: it favours {self._side(self.prior_log_odds)}, while the "
                f"features together favour {self.favoured(-1)} by only {odds(evidence.sum())}."
            )
        terms = np.append(evidence, prior)
        if terms.max() < -terms.min():
            allies = counted(int((evidence > 0).sum()), "feature")
            allies += " and the prior" if prior > 0 else ""
            return (
                f"No one feature decided: {allies} together favour {self.favoured(1)}, and "
                f"outweigh {[*names, 'the prior'][terms.argmin()]}, which favours "
                f"{self._side(terms.min())}."
            )
        if prior >= evidence.max():
            return (
                f"The prior decided: it favours {self._side(prior)}, and no feature does so by "
                f"more than {odds(evidence.max())}."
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
    """Return the model of these rows. Refuse them if no feature varies."""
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
