"""Steps that several Gibbs samplers share. The first axis of every array is the chain."""

import numpy as np
from scipy import linalg, special

from bayescourse.aliases import Array
from bayescourse.priors.scale import InverseGamma, ScalePrior, Uniform
from bayescourse.samplers.metropolis import State, Walk, metropolis_step

METROPOLIS_STEPS = 4
SMALL = 40  # columns; up to here one general solution for all chains is quicker than a triangular one for each


def back_substitute(upper: Array, right: Array) -> Array:
    """Solve ``upper @ x = right`` for each chain."""
    if right.shape[1] <= SMALL:
        return np.linalg.solve(upper, right[..., None])[..., 0]
    return np.array([linalg.solve_triangular(*pair, check_finite=False) for pair in zip(upper, right, strict=True)])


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

    def evaluate(points: Array) -> State:
        log_sigma = points[:, 0]
        return State(points, prior.log_density(log_sigma) - n * log_sigma - squares / 2 * np.exp(-2 * log_sigma))

    state, walk = evaluate(np.log(sigma)[:, None]), Walk(np.array([[1.5 / np.sqrt(n)]]))
    for _ in range(METROPOLIS_STEPS):
        state, _ = metropolis_step(state, evaluate, walk, rng)
    return np.exp(state.points[:, 0])
