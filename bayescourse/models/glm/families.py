"""The distributions of a generalised linear model's response.

In each, ``linear`` is the linear predictor, with rows on its last axis, and ``size`` is the number of trials
or the exposure. ``log_dispersion`` matters only to the negative binomial.
"""

from typing import Any

import numpy as np
from scipy import special

from bayescourse.aliases import Array
from bayescourse.special import log_rising

# NumPy's Poisson generator stops near 9e18. Long before that, Poisson noise is invisible.
LARGEST_POISSON_MEAN = 1e18


def _log_chances(successes: Array, failures: Array, log_odds: Array) -> Array:
    """successes log p + failures log(1 - p), without overflow or cancellation."""
    shared = (successes + failures) * np.log1p(np.exp(-np.abs(log_odds)))
    return successes * np.minimum(log_odds, 0) - failures * np.maximum(log_odds, 0) - shared


def _log_beta(a: Array, b: Array) -> Array:
    """Unlike SciPy's ``betaln``, this loses digits only in proportion to the smaller argument."""
    smaller = np.minimum(a, b)
    return special.gammaln(smaller) - log_rising(np.maximum(a, b), smaller)


class Family:
    """The log density is ``kernel + constant``. Only the kernel involves the linear predictor."""

    title: str
    has_dispersion = False

    def kernel(self, y: Array, size: Array, linear: Array, log_dispersion: Any) -> Array:
        raise NotImplementedError

    def constant(self, y: Array, size: Array, log_dispersion: Any) -> Array:
        raise NotImplementedError

    def derivatives(self, y: Array, size: Array, linear: Array, log_dispersion: Any) -> tuple[Array, Array]:
        """The kernel's slope in ``linear``, and minus its second derivative."""
        raise NotImplementedError

    def total(self, y: Array, size: Array, linear: Array, log_dispersion: Any) -> Array:
        """The kernel summed over at most 1,000 rows. May overwrite ``linear``."""
        return self.kernel(y, size, linear, log_dispersion).sum(axis=-1)

    def link(self, y: Any, size: Any) -> Any:
        """A linear predictor that roughly fits ``y``, finite even when ``y`` is 0."""
        return np.log(y + 0.5) - np.log(size)

    def mean(self, size: Array, linear: Array) -> Array:
        with np.errstate(over="ignore"):
            return np.exp(linear + np.log(size))

    def simulate(self, size: Array, linear: Array, log_dispersion: Any, rng: np.random.Generator) -> Array:
        mean = self.mean(size, linear)
        return np.where(mean < LARGEST_POISSON_MEAN, rng.poisson(np.minimum(mean, LARGEST_POISSON_MEAN)), mean)


class Binomial(Family):
    """y ~ Binomial(size, p), with logit p = linear."""

    title = "Logistic regression"

    def kernel(self, y: Array, size: Array, linear: Array, log_dispersion: Any) -> Array:
        return _log_chances(y, size - y, linear)

    def constant(self, y: Array, size: Array, log_dispersion: Any) -> Array:
        return -np.log1p(size) - _log_beta(y + 1, size - y + 1)

    def derivatives(self, y: Array, size: Array, linear: Array, log_dispersion: Any) -> tuple[Array, Array]:
        p, q = special.expit(linear), special.expit(-linear)
        return y * q - (size - y) * p, size * p * q

    def link(self, y: Any, size: Any) -> Any:
        return np.log(y + 0.5) - np.log(size - y + 0.5)

    def mean(self, size: Array, linear: Array) -> Array:
        return size * special.expit(linear)

    def simulate(self, size: Array, linear: Array, log_dispersion: Any, rng: np.random.Generator) -> Array:
        return np.asarray(rng.binomial(size.astype(np.int64), special.expit(linear)), dtype=float)


class Bernoulli(Binomial):
    """The binomial with one trial in each row."""

    def total(self, y: Array, size: Array, linear: Array, log_dispersion: Any) -> Array:
        # Each row gives (y - 1/2) x - |x| / 2 - log(1 + exp(-|x|)). The product of 1,000 numbers between
        # 1 and 2 cannot overflow, so one logarithm serves them all.
        total = linear @ (y - 0.5) - np.abs(linear, out=linear) @ (size / 2)
        np.exp(np.negative(linear, out=linear), out=linear)
        linear += 1
        return total - np.log(linear.prod(axis=-1))


class Poisson(Family):
    """y ~ Poisson(size exp(linear))."""

    title = "Poisson regression"

    def kernel(self, y: Array, size: Array, linear: Array, log_dispersion: Any) -> Array:
        # Measuring the mean against y keeps the terms small when the counts are huge.
        near = np.maximum(y, 1)
        log_ratio = linear + np.log(size / near)
        return y * log_ratio - near * np.expm1(log_ratio)

    def constant(self, y: Array, size: Array, log_dispersion: Any) -> Array:
        near = np.maximum(y, 1)
        stirling = -0.5 * np.log(2 * np.pi * near) - 1 / (12 * near)
        return np.where(y > 1e4, stirling, y * np.log(near) - near - special.gammaln(y + 1))

    def derivatives(self, y: Array, size: Array, linear: Array, log_dispersion: Any) -> tuple[Array, Array]:
        mean = self.mean(size, linear)
        return y - mean, mean


class NegativeBinomial(Family):
    """y has mean m = size exp(linear) and variance m + dispersion m²: a Poisson with a gamma-distributed mean."""

    title = "Negative binomial regression"
    has_dispersion = True

    def kernel(self, y: Array, size: Array, linear: Array, log_dispersion: Any) -> Array:
        log_odds = linear + np.log(size) + log_dispersion
        return _log_chances(y, np.exp(-log_dispersion), log_odds)

    def constant(self, y: Array, size: Array, log_dispersion: Any) -> Array:
        near, shape = np.maximum(y, 1), np.exp(-log_dispersion)
        return np.where(y > 0, -np.log(near) - _log_beta(near, shape), 0.0)

    def derivatives(self, y: Array, size: Array, linear: Array, log_dispersion: Any) -> tuple[Array, Array]:
        log_odds, shape = linear + np.log(size) + log_dispersion, np.exp(-log_dispersion)
        p, q = special.expit(log_odds), special.expit(-log_odds)
        return y * q - shape * p, (y + shape) * p * q

    def simulate(self, size: Array, linear: Array, log_dispersion: Any, rng: np.random.Generator) -> Array:
        with np.errstate(divide="ignore"):
            noise = np.log(rng.standard_gamma(np.exp(-log_dispersion), linear.shape)) + log_dispersion
        return super().simulate(size, linear + noise, None, rng)


FAMILIES = {"binomial": Binomial(), "poisson": Poisson(), "negative_binomial": NegativeBinomial()}
