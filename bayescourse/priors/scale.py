"""Priors for a positive number, called sigma here. Each gives the log density of log sigma."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import special

from bayescourse.aliases import Array
from bayescourse.data.validation import number, positive, require
from bayescourse.warning import PriorWarning, warn


class ScalePrior:
    """A prior for a positive number."""

    high = np.inf
    """The largest value that it allows."""
    is_proper = True
    avoids_zero = False
    """Whether it falls so fast towards 0 that even a perfect fit has a proper posterior."""

    @property
    def typical(self) -> float:
        """A value that the prior favours."""
        raise NotImplementedError

    @property
    def tail_df(self) -> float:
        """The degrees of freedom of the t whose tail it has. Only moments of a lower order exist."""
        return np.inf

    def log_density(self, log_sigma: Array) -> Array:
        """The log density of log sigma."""
        raise NotImplementedError

    def draw(self, size: int, rng: np.random.Generator) -> Array:
        """Draws of sigma."""
        raise NotImplementedError

    def describe(self) -> str:
        """The prior in words, for a report."""
        raise NotImplementedError

    def pressure(self, draws: Array, name: str) -> list[str]:
        """Warn if the draws pile up against ``high``, where a tail should have died away. Return the notes."""
        if self.high == np.inf or np.mean(draws >= self.high - (self.high - np.quantile(draws, 0.01)) / 20) < 0.02:
            return []
        note = (
            f"The posterior of {name} piles up against its prior's upper bound of {self.high:g}, so the bound "
            "is shaping the result. Raise it to suit the units of the data, or use the default prior."
        )
        warn(note, PriorWarning)
        return [note]


def require_sd_prior(prior: Any, name: str, alternatives: str = "") -> None:
    """Refuse what cannot be the prior of a standard deviation."""
    if not isinstance(prior, ScalePrior):
        raise ValueError(
            f"{name} must be a HalfNormal, HalfCauchy, Uniform, InverseGamma, Gamma or LogLogistic from "
            f"bayescourse.priors{alternatives}; found {prior!r}."
        )
    if isinstance(prior, Gamma) and prior.shape < 1:
        raise ValueError(
            f"{name} is a prior for an sd, and {prior} would pile that up at 0. Use a shape of 1 or more. For a "
            f"gamma prior on the precision, as in JAGS, write InverseGamma({prior.shape:g}, {prior.rate:g})."
        )


@dataclass(frozen=True)
class InverseGamma(ScalePrior):
    """The variance sigma² is inverse gamma, with density proportional to v^(-shape-1) exp(-scale / v).

    ``InverseGamma(c / 2, d / 2)`` carries the information of ``c`` residuals whose squares sum to ``d``.
    """

    shape: float
    scale: float
    avoids_zero = True

    def __post_init__(self) -> None:
        positive(self.shape, "shape")
        positive(self.scale, "scale")

    @property
    def typical(self) -> float:
        return float(np.sqrt(self.scale / self.shape))

    @property
    def tail_df(self) -> float:
        return 2 * self.shape

    def log_density(self, log_sigma: Array) -> Array:
        return self.log_densities(log_sigma, self.shape, self.scale)

    def draw(self, size: int, rng: np.random.Generator) -> Array:
        return np.sqrt(self.scale / rng.standard_gamma(self.shape, size))

    def describe(self) -> str:
        return f"an inverse gamma prior of shape {self.shape:.3g} and scale {self.scale:.3g} on its square"

    @staticmethod
    def log_densities(log_sigma: Array, shape: float, scale: Array | float) -> Array:
        """The log density for any shape and an array of scales, as a full conditional needs."""
        log_ratio = np.log(scale) - 2 * log_sigma
        return np.log(2) + shape * log_ratio - np.exp(log_ratio) - special.gammaln(shape)


@dataclass(frozen=True)
class Uniform(ScalePrior):
    """Uniform between 0 and ``high``. A fit reports when its posterior presses against ``high``."""

    low: float
    high: float = field()

    def __post_init__(self) -> None:
        require(number(self.low, "low") == 0, self.low, "low", "be 0 in a uniform prior for a scale")
        positive(self.high, "high")

    @property
    def typical(self) -> float:
        return self.high / 2

    def log_density(self, log_sigma: Array) -> Array:
        return np.where(log_sigma <= np.log(self.high), log_sigma - np.log(self.high), -np.inf)

    def draw(self, size: int, rng: np.random.Generator) -> Array:
        return rng.uniform(0, self.high, size)

    def describe(self) -> str:
        return f"a uniform prior from 0 to {self.high:.3g}"


@dataclass(frozen=True)
class _Scaled(ScalePrior):
    scale: float

    def __post_init__(self) -> None:
        positive(self.scale, "scale")

    @property
    def typical(self) -> float:
        return self.scale


class HalfNormal(_Scaled):
    """The absolute value of a normal with mean 0 and standard deviation ``scale``."""

    def log_density(self, log_sigma: Array) -> Array:
        log_ratio = log_sigma - np.log(self.scale)
        return 0.5 * np.log(2 / np.pi) + log_ratio - 0.5 * np.exp(2 * log_ratio)

    def draw(self, size: int, rng: np.random.Generator) -> Array:
        return self.scale * np.abs(rng.standard_normal(size))

    def describe(self) -> str:
        return f"a half-normal prior of scale {self.scale:.3g}"


@dataclass(frozen=True)
class HalfT(_Scaled):
    """The absolute value of a t variable with ``df`` degrees of freedom, times ``scale``."""

    df: float

    @property
    def tail_df(self) -> float:
        return self.df

    def log_density(self, log_sigma: Array) -> Array:
        log_ratio = log_sigma - np.log(self.scale)
        kernel = log_ratio - (self.df + 1) / 2 * np.logaddexp(0, 2 * log_ratio - np.log(self.df))
        return kernel + (np.log(2 / np.sqrt(self.df)) - special.betaln(0.5, self.df / 2))

    def draw(self, size: int, rng: np.random.Generator) -> Array:
        return self.scale * np.abs(rng.standard_t(self.df, size))

    def describe(self) -> str:
        return f"a half-t prior with {self.df:g} degree{'s' * (self.df != 1)} of freedom and scale {self.scale:.3g}"


@dataclass(frozen=True)
class HalfCauchy(HalfT):
    """The absolute value of a Cauchy centred on 0. Its median is ``scale``. Lesson: ``hamiltonian``."""

    df: float = field(default=1.0, init=False, repr=False, compare=False)

    def describe(self) -> str:
        return f"a half-Cauchy prior of scale {self.scale:.3g}"


@dataclass(frozen=True)
class Gamma(ScalePrior):
    """The gamma distribution, with mean ``shape / rate``.

    As a ``penalty`` it is for ridge's lambda or the lasso's lambda², for which Park and Casella use
    ``Gamma(1, 1.78)``. Anywhere else it is for the standard deviation itself, and not for a precision.
    """

    shape: float
    rate: float

    def __post_init__(self) -> None:
        positive(self.shape, "shape")
        positive(self.rate, "rate")

    @property
    def typical(self) -> float:
        return self.shape / self.rate

    def log_density(self, log_sigma: Array) -> Array:
        log_ratio = log_sigma + np.log(self.rate)
        return self.shape * log_ratio - np.exp(log_ratio) - special.gammaln(self.shape)

    def draw(self, size: int, rng: np.random.Generator) -> Array:
        return rng.standard_gamma(self.shape, size) / self.rate

    def describe(self) -> str:
        return f"a gamma prior of shape {self.shape:.3g} and rate {self.rate:.3g}"

    def rate_given(self, value: Array, rng: np.random.Generator) -> Array | float:
        """The rate, which here is fixed."""
        return self.rate


@dataclass(frozen=True)
class LogLogistic(ScalePrior):
    """The default for ridge's lambda and the lasso's lambda²: the density median / (median + value)².

    Lesson: ``lasso``.

    It is an exponential whose rate is itself exponential. The heavy tail lets weak data call for any
    amount of shrinkage, which a gamma prior forbids.
    """

    median: float = 1.0
    shape = tail_df = 1.0

    def __post_init__(self) -> None:
        positive(self.median, "median")

    @property
    def typical(self) -> float:
        return self.median

    def log_density(self, log_sigma: Array) -> Array:
        log_ratio = log_sigma - np.log(self.median)
        return log_ratio - 2 * np.logaddexp(0, log_ratio)

    def draw(self, size: int, rng: np.random.Generator) -> Array:
        return self.median * np.exp(rng.logistic(size=size))

    def describe(self) -> str:
        return f"a log-logistic prior of median {self.median:.3g}"

    def rate_given(self, value: Array, rng: np.random.Generator) -> Array | float:
        """Draw the exponential's rate, given the value."""
        return rng.standard_gamma(2, value.shape) / (self.median + value)


class Flat(_Scaled):
    """The improper prior under which every sigma is as likely as every other. A search starts at ``scale``."""

    is_proper, tail_df = False, -1.0

    def log_density(self, log_sigma: Array) -> Array:
        return log_sigma

    def describe(self) -> str:
        return "a flat prior"


class FlatInLog(_Scaled):
    """The improper density 1/sigma, which is a regression's default. A search starts at ``scale``."""

    is_proper, tail_df = False, 0.0

    def log_density(self, log_sigma: Array) -> Array:
        return np.zeros_like(log_sigma)

    def describe(self) -> str:
        return "a flat prior on its logarithm"
