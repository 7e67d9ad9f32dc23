"""Importance sampling on Sobol points, which fill a cube far more evenly than random ones.

The points are the same on every call, like the nodes of any other quadrature. They come in eight sets, scrambled
differently, and the spread between the sets measures the error.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from bayescourse.aliases import Array

SETS = 8
NUDGE = 2.0**-31  # keeps a point off the edge of the cube


class Cubature(NamedTuple):
    """The log of an integral, its standard error, and the points and normalised weights that gave it."""

    log_value: float
    error: float
    points: Array
    weights: Array


def sobol_batches(dimensions: int, first: int) -> Iterator[Array]:
    """Points of the unit cube, set after set: ``first`` of them, and then as many again as there have been."""
    from scipy.stats import qmc

    sets = [qmc.Sobol(dimensions, rng=scramble) for scramble in range(SETS)]
    while True:
        yield np.vstack([each.random(each.num_generated or first // SETS) for each in sets]) + NUDGE


def integrate(
    weigh: Callable[[Array], tuple[Array, Array]], dimensions: int, tolerance: float, first: int, most: float
) -> Cubature:
    """Double the points from ``first``, a power of two, until the error is below ``tolerance`` or they near ``most``.

    ``weigh`` turns rows of the unit cube into draws and their log importance weights: the log of the integrand,
    less the log density of the draw. It may give several draws in succession for each row.
    """
    batches, points, logs, done = sobol_batches(dimensions, first), [], [], 0
    while True:
        uniform = next(batches)
        draws, log_weights = weigh(uniform)
        points.append(draws.reshape(SETS, -1, draws.shape[-1]))
        logs.append(log_weights.reshape(SETS, -1))
        done, weights = done + len(uniform), softmax(np.hstack(logs))
        error = float(weights.sum(axis=1).std(ddof=1) * np.sqrt(SETS))
        if error < tolerance or 2 * done > most:
            log_value = float(logsumexp(np.hstack(logs)) - np.log(weights.size))
            return Cubature(log_value, error, np.concatenate(np.hstack(points)), weights.ravel())
