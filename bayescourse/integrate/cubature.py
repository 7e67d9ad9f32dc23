"""Integrals of exp(log_f) over a few dimensions, for a smooth integrand with one hump.

A change of variables makes the integrand nearly a standard normal density: each axis is bent so that a
slice through the hump becomes normal, and a linear map takes out the correlations. What is left is nearly
constant, and is averaged over Sobol points, which fill a cube far more evenly than random ones. The points
are the same on every call. The spread between eight sets of them measures the error.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from bayescourse.aliases import Array

SETS = 8
FIRST_POINTS = 512
# Points spread a little wider than the integrand keep the weights bounded in its tails.
EXTRA_VARIANCE = 0.8
_NODES = 3 * np.sinh(np.arange(-48, 49) * 0.07)


class Cubature(NamedTuple):
    """The log of an integral, its standard error, and the points and normalised weights that gave it."""

    log_value: float
    error: float
    points: Array
    weights: Array


def integrate(log_f: Callable[[Array], Array], start: Array, tolerance: float, most_points: float) -> Cubature:
    """Double the points until the error is below ``tolerance``. ``log_f`` takes one point in each row."""
    bends, d = _bend_axes(log_f, start), len(start)
    mean, root = np.zeros(d), 1.3 * np.eye(d)

    def weigh(normal: Array) -> tuple[Array, Array, Array]:
        z = mean + normal @ root.T
        log_weights = (normal**2).sum(axis=1) / 2 + d / 2 * np.log(2 * np.pi) + np.log(np.diag(root)).sum()
        x = np.empty_like(z)
        for j, bend in enumerate(bends):
            inside = z[:, j].clip(bend.x[0], bend.x[-1])
            x[:, j] = bend(inside)
            with np.errstate(divide="ignore"):
                log_weights += np.log(bend(inside, 1).clip(0) * (inside == z[:, j]))
        return z, x, log_weights + log_f(x)

    for _ in range(2):
        z, _, log_weights = weigh(_normal_points(d, 0, FIRST_POINTS)[: 2 * FIRST_POINTS])
        weights = special.softmax(log_weights)
        mean, covariance = weights @ z, np.atleast_2d(np.cov(z.T, aweights=weights, ddof=0))
        root = np.linalg.cholesky((1 + EXTRA_VARIANCE / d) * covariance + 0.02 * np.eye(d))
    points, logs, done = np.empty((SETS, 0, d)), np.empty((SETS, 0)), 0
    while True:
        _, x, log_weights = weigh(_normal_points(d, done, done or FIRST_POINTS))
        points, logs = np.hstack([points, x.reshape(SETS, -1, d)]), np.hstack([logs, log_weights.reshape(SETS, -1)])
        done, weights = logs.shape[1], np.exp(logs - logs.max())
        error = weights.mean(axis=1).std(ddof=1) / weights.mean() / np.sqrt(SETS)
        if error < tolerance or 2 * logs.size > most_points:
            log_value = float(logs.max() + np.log(weights.mean()))
            return Cubature(log_value, float(error), points.reshape(-1, d), weights.ravel() / weights.sum())


def _bend_axes(log_f: Callable[[Array], Array], start: Array) -> list[Any]:
    """Move to the middle of the hump, one axis at a time, and map normal scores to each slice's quantiles."""
    from scipy.interpolate import PchipInterpolator

    centre, width, slices = np.array(start, float), np.ones(len(start)), {}
    for _ in range(30):
        before = centre.copy(), width.copy()
        for j in range(len(centre)):
            line = centre[j] + width[j] * _NODES
            points = np.where(np.arange(len(centre)) == j, line[:, None], centre)
            log_mass = special.log_softmax(log_f(points) + np.log(np.gradient(line)))
            slices[j], mass = (line, log_mass), np.exp(log_mass)
            centre[j] = mass @ line
            width[j] = max(np.sqrt(mass @ (line - centre[j]) ** 2), width[j] / 4)
        if np.all(np.abs(centre - before[0]) + np.abs(width - before[1]) < 0.2 * width):
            break
    bends = []
    for line, log_mass in slices.values():
        below, above = np.logaddexp.accumulate(log_mass)[:-1], np.logaddexp.accumulate(log_mass[::-1])[-2::-1]
        z = np.sign(above - below) * special.ndtri_exp(np.minimum(below, above))
        useful = (np.abs(z) < 30) & (np.diff(z, prepend=-np.inf) > 0)
        bends.append(PchipInterpolator(z[useful], ((line[1:] + line[:-1]) / 2)[useful]))
    return bends


@lru_cache(maxsize=16)
def _normal_points(d: int, skip: int, count: int) -> Array:
    from scipy.stats import qmc

    # The fixed scrambles are part of the rule, like the nodes of any other quadrature.
    sets = [qmc.Sobol(d, rng=scramble).random(skip + count)[skip:] for scramble in range(SETS)]
    return special.ndtri(np.concatenate(sets) + 2.0**-31)
