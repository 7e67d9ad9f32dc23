"""The standard multivariate t distribution, from which importance samples and proposals are made."""

import numpy as np
from scipy import special

from bayescourse.aliases import Array


def standard_t(df: Array | float, count: int, size: int, rng: np.random.Generator) -> Array:
    """Draws shaped (count, size)."""
    return rng.standard_normal((count, size)) * np.sqrt(df / rng.chisquare(df, count))[:, None]


def log_t_peak(df: float, size: int) -> float:
    """The log density at the centre."""
    return special.gammaln((df + size) / 2) - special.gammaln(df / 2) - size / 2 * np.log(df * np.pi)


def log_t_fall(z: Array, df: Array | float) -> Array:
    """How far the log density is below its peak, at points that lie along the last axis."""
    return (df + z.shape[-1]) / 2 * np.log1p((z**2).sum(axis=-1) / df)
