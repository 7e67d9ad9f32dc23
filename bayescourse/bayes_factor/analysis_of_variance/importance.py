"""Importance sampling with few points, for an integrand that is costly.

The sampling density is a product of slices through the peak or, if the integrand is a ridge, a chain of small
humps along it. Its points are Sobol points, the same on every call, and the spread between eight sets of them
measures the error.
"""

from collections.abc import Callable
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from scipy import special

from bayescourse.aliases import Array
from bayescourse.integrate.cubature import SETS, Cubature

FIRST_POINTS = 32
NUDGE = 2.0**-31  # keeps a Sobol point off the edge of the cube
GOOD_EFFICIENCY = 0.8
# A sampling density a little wider than the integrand keeps the weights bounded in its tails.
EXTRA_VARIANCE = 0.3
LINKS, LINK_DF, ROUNDS = 64, 5, 6


def _spaced(count: int) -> Array:
    """Distances from the peak, close together near it and reaching 30 standard deviations."""
    return 3 * np.sinh(np.linspace(-3, 3, count))


_EDGES = _spaced(4001)


class Hump:
    """A density close to exp(log_f). ``width`` guesses its standard deviations, and a slice has ``nodes`` points."""

    def __init__(self, log_f: Callable[[Array], Array], start: Array, width: Array, nodes: int) -> None:
        from scipy.interpolate import PchipInterpolator
        from scipy.optimize import minimize

        def height(point: Array) -> float:
            return log_f(point[None])[0]

        options = {"gtol": 0.02, "eps": 1e-4}
        found = minimize(lambda u: -height(start + width * u), np.zeros(len(start)), options=options)
        self.peak = start + width * found.x
        curvatures, directions = np.linalg.eigh(-_second_derivatives(log_f, self.peak, width / 50))
        # Each axis is a standard deviation long, and the hump has no correlation between them.
        self.axes = (directions / np.sqrt(curvatures.clip(0.2))) @ directions.T
        self.uniforms, self.masses = len(start), []
        for axis in self.axes:
            heights = log_f(self.peak + _spaced(nodes)[:, None] * axis)
            # The signed root of the fall from the top is a straight line for a normal slice, so it interpolates well.
            roots = np.sign(np.arange(nodes) - heights.argmax()) * np.sqrt(heights.max() - heights)
            fall = PchipInterpolator(_spaced(nodes), roots.clip(-25, 25))((_EDGES[1:] + _EDGES[:-1]) / 2) ** 2
            self.masses.append(special.softmax(np.log(np.diff(_EDGES)) - fall / (1 + EXTRA_VARIANCE / len(start))))

    def place(self, uniform: Array) -> tuple[Array, Array]:
        """Turn points of the unit cube into draws, and return them with their log density."""
        along, log_density = np.empty_like(uniform), -np.linalg.slogdet(self.axes)[1]
        for j, mass in enumerate(self.masses):
            along[:, j] = np.interp(uniform[:, j], np.r_[0, mass.cumsum()], _EDGES)
            log_density = log_density + np.log((mass / np.diff(_EDGES))[_EDGES.searchsorted(along[:, j]) - 1])
        return self.peak + along @ self.axes, log_density


class Chain:
    """An equal mixture of t densities, each centred on one of the weighted points and shaped like its neighbours."""

    def __init__(self, points: Array, log_weights: Array, hump: Hump) -> None:
        # Flattened weights let the chain creep along a ridge that its points have only begun to reach.
        levels = (np.arange(16 * LINKS) + 0.5) / (16 * LINKS)
        crowd = points[special.softmax(0.7 * log_weights).cumsum().searchsorted(levels)]
        self.centres, self.uniforms = crowd[::16], points.shape[1] + 2
        distances = np.linalg.norm(crowd - self.centres[:, None], axis=-1)
        gaps = crowd[distances.argsort(kind="stable")[:, : len(crowd) // 4]] - self.centres[:, None]
        self.roots = np.linalg.cholesky(0.5 * gaps.mT @ gaps / gaps.shape[1] + 0.1 * hump.axes @ hump.axes)

    def place(self, uniform: Array) -> tuple[Array, Array]:
        """Turn points of the unit cube into draws, and return them with their log density."""
        from scipy.stats import multivariate_t

        link = (uniform[:, 0] * LINKS).astype(int)
        steps = special.ndtri(uniform[:, 2:]) * np.sqrt(LINK_DF / special.chdtri(LINK_DF, uniform[:, 1:2]))
        points = self.centres[link] + np.einsum("pij,pj->pi", self.roots[link], steps)
        unit = multivariate_t(np.zeros(points.shape[1]), df=LINK_DF)
        logs = [
            unit.logpdf((points - centre) @ np.linalg.inv(root).T) - np.log(np.diag(root)).sum()
            for centre, root in zip(self.centres, self.roots, strict=True)
        ]
        return points, special.logsumexp(logs, axis=0) - np.log(LINKS)


def fit_density(log_f: Callable[[Array], Array], start: Array, width: Array, most: float) -> Hump | Chain:
    """A density close to exp(log_f), for an integral of ``most`` points. ``width`` guesses its standard deviations."""
    hump = Hump(log_f, start, width, nodes=81 if most > 1000 else 13)

    def trial(density: Hump | Chain, count: int) -> tuple[Array, Array, float]:
        points, log_density = density.place(np.vstack([each.random(count // SETS) for each in _sobol(density)]) + NUDGE)
        log_weights = log_f(points) - log_density
        return points, log_weights, 1 / np.sum(special.softmax(log_weights) ** 2) / count

    # The integral starts with these same points, so a costly integrand that remembers them loses nothing.
    points, log_weights, efficiency = trial(hump, 1024 if most > 1000 else SETS * FIRST_POINTS)
    if efficiency > GOOD_EFFICIENCY:
        return hump
    for _ in range(ROUNDS):
        chain = Chain(points, log_weights, hump)
        points, log_weights = trial(chain, 1024 if most > 1000 else 512)[:2]
    return chain


def integrate(
    density: Hump | Chain, weigh: Callable[[Array], tuple[Array, Array]], tolerance: float, most: float
) -> Cubature:
    """Double the points, up to ``most``, until the error is below ``tolerance``.

    ``weigh`` turns each point into several, with any further coordinates. It returns them and the logs of
    estimates of the integrand, shaped (point, several, coordinate) and (point, several).
    """
    sets = _sobol(density)
    points, logs, done = [], [], 0
    while True:
        count = done or FIRST_POINTS
        placed, log_density = density.place(np.vstack([each.random(count) for each in sets]) + NUDGE)
        new, log_f = weigh(placed)
        points.append(new.reshape(SETS, -1, new.shape[-1]))
        logs.append((log_f - log_density[:, None]).reshape(SETS, -1))
        done, top = done + count, np.hstack(logs).max()
        weights = np.exp(np.hstack(logs) - top)
        error = float(weights.mean(axis=1).std(ddof=1) / weights.mean() / np.sqrt(SETS))
        if error < tolerance or 2 * done * SETS > most:
            log_value = float(top + np.log(weights.mean()))
            return Cubature(log_value, error, np.concatenate(np.hstack(points)), weights.ravel() / weights.sum())


def _sobol(density: Hump | Chain) -> list[Any]:
    from scipy.stats import qmc

    return [qmc.Sobol(density.uniforms, rng=scramble) for scramble in range(SETS)]


def _second_derivatives(log_f: Callable[[Array], Array], point: Array, step: Array) -> Array:
    moves, found = np.diag(step), np.empty((len(point), len(point)))
    for i, j in combinations_with_replacement(range(len(point)), 2):
        corners = point + np.array([0 * step, moves[i], moves[j], moves[i] + moves[j]])
        found[i, j] = found[j, i] = log_f(corners) @ [1, -1, -1, 1] / (step[i] * step[j])
    return found
