"""How far a posterior is from the normal distribution that matches its peak."""

import numpy as np
from scipy import special

from bayescourse.aliases import Array
from bayescourse.integrate.density import Density
from bayescourse.integrate.standard_t import log_standard_t, standard_t

PAIRS = 100
DF = 3


def misfit(density: Density, mode: Array, root: Array) -> tuple[Array, float]:
    """Roughly, the mass outside each normal 95% interval, and what Laplace's log integral falls short by.

    This is a small importance sample, the same on every call. It understates what lies far from the peak.
    """
    z = standard_t(DF, PAIRS, len(mode), np.random.default_rng(0))
    # The limit keeps a user's formula away from where it may be all rounding error.
    z = np.vstack([z, -z])[np.tile(np.abs(z).max(axis=1) < 10, 2)]
    moves = z @ root.T
    actual = density(mode + moves) - density.at(mode) - log_standard_t(z, DF)
    normal = -(z**2).sum(axis=1) / 2 - log_standard_t(z, DF)
    outside = np.abs(moves) > special.ndtri(0.975) * np.linalg.norm(root, axis=1)
    # Subtracting what the same points say of the normal itself removes much of their luck.
    shares = 0.05 + (special.softmax(actual) - special.softmax(normal)) @ outside
    return shares, float(special.logsumexp(actual) - special.logsumexp(normal))
