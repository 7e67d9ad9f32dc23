"""Families for yes-or-no outcomes and counts. The log of an exposure is already part of ``linear``."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from bayescourse.aliases import Array
from bayescourse.data.validation import require
from bayescourse.families.family import Family, Given
from bayescourse.priors.scale import HalfCauchy, ScalePrior
from bayescourse.special import log_beta, softplus

# NumPy's Poisson generator stops near 9e18. Long before that, Poisson noise is invisible.
LARGEST_POISSON_MEAN = 1e18


def _require_counts(y: Array, name: str) -> None:
    require((y >= 0) & (y == y.round()), y, name, "hold counts (0, 1, 2, ...), not rates or proportions")


class Binomial(Family):
    """y ~ Binomial(trials, p), with logit p = linear."""

    title = "Logistic regression"
    ratio = "odds ratio"
    discrete = has_odds = True
    size = "trials"

    def kernel(self, y: Array, linear: Array, given: Given, times: np.ufunc = np.multiply) -> Array:
        return times(y, linear) - times(given["trials"], softplus(linear))

    def total(self, y: Array, linear: Array, given: Given) -> Array:
        return self.kernel(y, linear, given, np.vecdot)  # which sums the products without storing them

    def constant(self, y: Array, given: Given) -> Array:
        return -np.log1p(given["trials"]) - log_beta(y + 1, given["trials"] - y + 1)

    def slope(self, y: Array, linear: Array, given: Given) -> Array:
        return y - self.mean(linear, given)

    def mean(self, linear: Array, given: Given) -> Array:
        return given["trials"] / (1 + np.exp(-linear))

    def simulate(self, linear: Array, given: Given, rng: np.random.Generator) -> Array:
        return 1.0 * rng.binomial(given["trials"].astype(np.int64), special.expit(linear))

    def link(self, y: Array, given: Given) -> Array:
        return np.log(y + 0.5) - np.log(given["trials"] - y + 0.5)

    def pull(self, y: Array, given: Given) -> Array:
        return 1.0 * (y == given["trials"]) - (y == 0)

    def check(self, y: Array, given: Given, name: str) -> None:
        _require_counts(y, name)
        require(y <= given["trials"], y, name, "be at most the number of trials")
        if not given["trials"].any():
            raise ValueError("trials is 0 in every row, so there are no data.")


class Poisson(Family):
    """y ~ Poisson(exp(linear))."""

    title = "Poisson regression"
    ratio = "rate ratio"
    discrete = has_log_link = True
    size = "exposure"

    def kernel(self, y: Array, linear: Array, given: Given) -> Array:
        # Measuring the mean against y keeps the terms small when the counts are huge.
        near = np.maximum(y, 1)
        log_ratio = linear - np.log(near)
        return y * log_ratio - near * np.expm1(log_ratio) - (y == 0)

    def constant(self, y: Array, given: Given) -> Array:
        near = np.maximum(y, 1)
        stirling = -0.5 * np.log(2 * np.pi * near) - 1 / (12 * near)
        return np.where(y > 1e4, stirling, y * np.log(near) - y - special.gammaln(y + 1))

    def slope(self, y: Array, linear: Array, given: Given) -> Array:
        return y - np.exp(linear)

    def mean(self, linear: Array, given: Given) -> Array:
        return np.exp(linear)

    def simulate(self, linear: Array, given: Given, rng: np.random.Generator) -> Array:
        mean = np.exp(linear)
        return np.where(mean < LARGEST_POISSON_MEAN, rng.poisson(np.minimum(mean, LARGEST_POISSON_MEAN)), mean)

    def link(self, y: Array, given: Given) -> Array:
        return np.log(y + 0.5)

    def pull(self, y: Array, given: Given) -> Array:
        return -1.0 * (y == 0)

    def check(self, y: Array, given: Given, name: str) -> None:
        _require_counts(y, name)


class NegativeBinomial(Poisson):
    """y has mean m = exp(linear) and variance m + dispersion m²: a Poisson with a gamma-distributed mean."""

    title = "Negative binomial regression"

    def kernel(self, y: Array, linear: Array, given: Given) -> Array:
        odds = given["dispersion"] * np.exp(linear) + 1e-300
        return -y * np.log1p(1 / odds) - np.log1p(odds) / given["dispersion"]

    def constant(self, y: Array, given: Given) -> Array:
        near = np.maximum(y, 1)
        return np.where(y > 0, -np.log(near) - log_beta(near, 1 / given["dispersion"]), 0.0)

    def slope(self, y: Array, linear: Array, given: Given) -> Array:
        mean = np.exp(linear)
        return (y - mean) / (1 + given["dispersion"] * mean)

    def simulate(self, linear: Array, given: Given, rng: np.random.Generator) -> Array:
        noise = given["dispersion"] * rng.standard_gamma(1 / given["dispersion"], linear.shape)
        return super().simulate(linear + np.log(noise), given, rng)

    def scale_priors(self, y: Array) -> dict[str, ScalePrior]:
        return {"the square root of the dispersion": HalfCauchy(1.0)}

    def parameters(self, scales: Array) -> dict[str, Array]:
        return {"dispersion": scales**2}

    def lacking_moment(self, y: Array, priors: Sequence[ScalePrior], order: int) -> list[str]:
        # Each positive count thins the dispersion's tail by one power, and a heavy-tailed prior needs that.
        return ["dispersion"] if priors[0].tail_df < np.inf and np.count_nonzero(y) < order else []
