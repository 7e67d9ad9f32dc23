"""Families for measurements and times. Those for positive responses have a linear predictor on the log scale."""

from typing import Any

import numpy as np
from scipy import special

from bayescourse import priors
from bayescourse.aliases import Array
from bayescourse.data.validation import require
from bayescourse.families.family import Family, Given
from bayescourse.priors.scale import HalfCauchy, ScalePrior
from bayescourse.special import log_normal, log_rising


class Continuous(Family):
    """A family in which ``linear`` shifts ``link(y)``, and which can therefore be censored."""

    def log_survival(self, y: Array, linear: Array, given: Given) -> Array:
        """The log probability of a response above ``y``."""
        raise NotImplementedError

    def link(self, y: Array, given: Given) -> Array:
        return y

    def log_stretch(self, y: Array) -> Any:
        """The log of how fast ``y`` grows with ``link(y)``."""
        return 0.0


class Positive(Continuous):
    has_log_link = True

    def link(self, y: Array, given: Given) -> Array:
        return np.log(y)

    def log_stretch(self, y: Array) -> Any:
        return np.log(y)

    def check(self, y: Array, given: Given, name: str) -> None:
        require(y > 0, y, name, "be above 0 in this family (for zeros, use a family for counts, or 'student')")


class Normal(Continuous):
    """y ~ Normal(linear, sigma²)."""

    title = "Normal linear model"
    has_identity_link = is_normal = True

    def kernel(self, y: Array, linear: Array, given: Given) -> Array:
        return log_normal(self.link(y, given), linear, given["sigma"]) - self.log_stretch(y)

    def slope(self, y: Array, linear: Array, given: Given) -> Array:
        return (self.link(y, given) - linear) * self.precision(given)

    def log_survival(self, y: Array, linear: Array, given: Given) -> Array:
        return special.log_ndtr((linear - self.link(y, given)) / given["sigma"])

    def precision(self, given: Given) -> Any:
        return given["sigma"] ** -2.0

    def mean(self, linear: Array, given: Given) -> Array:
        return linear

    def simulate(self, linear: Array, given: Given, rng: np.random.Generator) -> Array:
        return linear + given["sigma"] * rng.standard_normal(linear.shape)

    def unit(self, y: Array) -> float:
        return float(self.link(y, {}).std())

    def scale_priors(self, y: Array) -> dict[str, ScalePrior]:
        return {"sigma": HalfCauchy(self.unit(y))}

    def parameters(self, scales: Array) -> dict[str, Array]:
        return {"sigma": scales[:, :1]}


class LogNormal(Positive, Normal):
    """log y ~ Normal(linear, sigma²)."""

    title = "Lognormal regression"
    ratio = "median ratio"
    has_identity_link = False

    def mean(self, linear: Array, given: Given) -> Array:
        return np.exp(linear + given["sigma"] ** 2 / 2)

    def simulate(self, linear: Array, given: Given, rng: np.random.Generator) -> Array:
        return np.exp(super().simulate(linear, given, rng))


class Student(Normal):
    """y = linear + sigma t, where t has Student's distribution on df degrees of freedom."""

    title = "Linear model with t errors"
    is_normal = False

    def kernel(self, y: Array, linear: Array, given: Given) -> Array:
        df, z = given["df"], (y - linear) / given["sigma"]
        peak = log_rising(df / 2, 0.5) - np.log(given["sigma"] * np.sqrt(df * np.pi))
        return peak - (df + 1) / 2 * np.log1p(z**2 / df)

    def slope(self, y: Array, linear: Array, given: Given) -> Array:
        residual = y - linear
        return (given["df"] + 1) * residual / (given["df"] * given["sigma"] ** 2 + residual**2)

    def log_survival(self, y: Array, linear: Array, given: Given) -> Array:
        return np.log(special.stdtr(given["df"], (linear - y) / given["sigma"]))

    def simulate(self, linear: Array, given: Given, rng: np.random.Generator) -> Array:
        return linear + given["sigma"] * rng.standard_t(given["df"], linear.shape)

    def check(self, y: Array, given: Given, name: str) -> None:
        y = y[~given["censored"]] if "censored" in given else y
        values, counts = np.unique(y, return_counts=True)
        if 2 * counts.max() > len(y):
            raise ValueError(
                f"{name} is {values[counts.argmax()]:g} in {counts.max()} of {len(y)} rows, so t errors would shrink "
                "sigma to 0 and call every other row an outlier. Use an ordinal, binomial or zero-inflated family."
            )

    def scale_priors(self, y: Array) -> dict[str, ScalePrior]:
        return super().scale_priors(y) | {"df - 1": priors.Gamma(2, 0.1)}

    def first_scales(self, y: Array) -> list[float]:
        return [float(np.median(np.abs(y - np.median(y)))) or self.unit(y), 3.0]

    def parameters(self, scales: Array) -> dict[str, Array]:
        return {"sigma": scales[:, :1], "df": 1 + scales[:, 1:]}


class Gamma(Positive):
    """y is gamma with mean exp(linear), and an sd of 1 / sqrt(shape) times that mean."""

    title = "Gamma regression"
    ratio = "mean ratio"

    def kernel(self, y: Array, linear: Array, given: Given) -> Array:
        shape, log_ratio = given["shape"], np.log(y) - linear
        peak = shape * np.log(shape) - shape - special.gammaln(shape)
        return shape * (log_ratio - np.expm1(log_ratio)) + peak - np.log(y)

    def slope(self, y: Array, linear: Array, given: Given) -> Array:
        return given["shape"] * (y * np.exp(-linear) - 1)

    def log_survival(self, y: Array, linear: Array, given: Given) -> Array:
        shape, x = given["shape"], given["shape"] * y * np.exp(-linear)
        with np.errstate(all="ignore"):
            # Where the tail underflows, two steps of its continued fraction are enough.
            far = shape * np.log(x) - x - special.gammaln(shape) - np.log(x + 1 - shape + (shape - 1) / (x + 3 - shape))
            near = np.log(special.gammaincc(shape, x))
        return np.where(near > -600, near, far)

    def precision(self, given: Given) -> Any:
        return given["shape"]

    def mean(self, linear: Array, given: Given) -> Array:
        return np.exp(linear)

    def simulate(self, linear: Array, given: Given, rng: np.random.Generator) -> Array:
        return np.exp(linear + np.log(rng.standard_gamma(given["shape"], linear.shape) / given["shape"]))

    def scale_priors(self, y: Array) -> dict[str, ScalePrior]:
        return {"1 / sqrt(shape)": HalfCauchy(1.0)}

    def parameters(self, scales: Array) -> dict[str, Array]:
        return {"shape": scales**-2}


class Weibull(Positive):
    """(y / exp(linear)) ** shape is exponential. The hazard rises with time if the shape is above 1."""

    title = "Weibull regression"
    ratio = "time ratio"

    def kernel(self, y: Array, linear: Array, given: Given) -> Array:
        z = given["shape"] * (np.log(y) - linear)
        return z - np.exp(z) + np.log(given["shape"]) - np.log(y)

    def slope(self, y: Array, linear: Array, given: Given) -> Array:
        return -given["shape"] * (self.log_survival(y, linear, given) + 1)

    def log_survival(self, y: Array, linear: Array, given: Given) -> Array:
        return -np.exp(given["shape"] * (np.log(y) - linear))

    def precision(self, given: Given) -> Any:
        return given["shape"] ** 2

    def mean(self, linear: Array, given: Given) -> Array:
        return np.exp(linear + special.gammaln(1 + 1 / given["shape"]))

    def simulate(self, linear: Array, given: Given, rng: np.random.Generator) -> Array:
        return np.exp(linear + np.log(rng.standard_exponential(linear.shape)) / given["shape"])

    def scale_priors(self, y: Array) -> dict[str, ScalePrior]:
        return {"1 / shape": HalfCauchy(1.0)}

    def parameters(self, scales: Array) -> dict[str, Array]:
        return {"shape": 1 / scales}
