"""The standard multivariate t distribution, from which importance samples and proposals are made."""

import numpy as np
from scipy import special

from bayescourse.aliases import Array


def standard_t(df: Array | float, count: int, size: int, rng: np.random.Generator) -> Array:
    """Draws shaped (count, size)."""
    return rng.standard_normal((count, size)) * np.sqrt(df / rng.chisquare(df, count))[:, None]


def log_standard_t(z: Array, df: Array | float) -> Array:
    """The log density of points that lie along the last axis."""
    half = z.shape[-1] / 2
    log_peak = special.gammaln(df / 2 + half) - special.gammaln(df / 2) - half * np.log(df * np.pi)
    return log_peak - (df / 2 + half) * np.log1p(np.vecdot(z, z) / df)
