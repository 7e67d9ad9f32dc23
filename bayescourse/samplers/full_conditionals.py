"""Steps that several Gibbs samplers share. The first axis of every array is the chain."""

import numpy as np
from scipy import linalg, special

from bayescourse.aliases import Array
from bayescourse.priors.scale import InverseGamma, ScalePrior, Uniform
from bayescourse.samplers.metropolis import accept

METROPOLIS_STEPS = 4


def back_substitute(upper: Array, right: Array) -> Array:
    """Solve ``upper @ x = right`` for each chain, looping over chains or columns, whichever is quicker."""
    chains, size = right.shape
    if size > 4 * chains:
        pairs = zip(upper, right, strict=True)
        return np.array([linalg.solve_triangular(*pair, check_finite=False) for pair in pairs])
    # With the chains as the last axis, each operation runs along contiguous memory.
    columns, x = upper.T.copy(), right.T.copy()
    for j in reversed(range(size)):
        solved, unsolved = x[j], x[:j]
        solved /= columns[j, j]
        unsolved -= columns[j, :j] * solved
    return x.T


def truncated_gamma(shape: float, bound: Array, rng: np.random.Generator, *, above: bool) -> Array:
    """Draws from Gamma(shape, 1), given that they lie above ``bound``, or below it."""
    share = 1 - rng.random(bound.shape)
    mass = (special.gammaincc if above else special.gammainc)(shape, bound)
    x = (special.gammainccinv if above else special.gammaincinv)(shape, share * mass)
    # So far out that the mass underflows, the log density of log x is as good as straight.
    far = mass < 1e-250
    x[far] = bound[far] * share[far] ** (1 / (shape - bound[far]))
    return x


def update_sigma(prior: ScalePrior, sigma: Array, squares: Array, n: int, rng: np.random.Generator) -> Array:
    """Update the sd of ``n`` normal errors whose sum of squares is ``squares``."""
    if isinstance(prior, InverseGamma):
        return np.sqrt((prior.scale + squares / 2) / rng.standard_gamma(prior.shape + n / 2, len(sigma)))
    if isinstance(prior, Uniform) and n > 1:
        return np.sqrt(squares / 2 / truncated_gamma((n - 1) / 2, squares / 2 / prior.high**2, rng, above=True))

    def log_density(log_sigma: Array) -> Array:
        return prior.log_density(log_sigma) - n * log_sigma - squares / 2 * np.exp(-2 * log_sigma)

    current = np.log(sigma)
    for _ in range(METROPOLIS_STEPS):
        proposal = current + 1.5 / np.sqrt(n) * rng.standard_normal(len(sigma))
        current = np.where(accept(log_density(proposal) - log_density(current), rng), proposal, current)
    return np.exp(current)
