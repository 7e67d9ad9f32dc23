"""Densities that resemble the integrand over log g, from which to draw its importance samples.

A product of slices through the peak is usually close enough. If not, it is stretched to take in the correlations
or, where the integrand is a ridge, replaced by a chain of small humps along it.
"""

from collections.abc import Callable
from itertools import combinations_with_replacement

import numpy as np
from scipy import special

from bayescourse.aliases import Array
from bayescourse.integrate.cubature import sobol_batches
from bayescourse.samplers.t_proposal import TProposal

LogIntegrand = Callable[[Array], Array]

FEW_POINTS, TRIAL_POINTS = 256, 1024
GOOD_EFFICIENCY = 0.8
# A sampling density a little wider than the integrand keeps the weights bounded in its tails.
EXTRA_VARIANCE = 0.3
LINKS, LINK_DF, ROUNDS = 64, 5, 6


def _spaced(count: int) -> Array:
    """Distances from the peak, close together near it and reaching 30 standard deviations."""
    return 3 * np.sinh(np.linspace(-3, 3, count))


_EDGES = _spaced(4001)
_STEPS = np.diff(_EDGES)


class Hump:
    """A product of slices through the peak of exp(log_f), each of ``nodes`` points.

    ``width`` guesses the standard deviations. ``turn`` turns the slices so that they have no correlation.
    """

    def __init__(self, log_f: LogIntegrand, start: Array, width: Array, nodes: int, turn: bool) -> None:
        from scipy.interpolate import PchipInterpolator
        from scipy.optimize import minimize

        options = {"gtol": 0.02, "eps": 1e-4}
        found = minimize(lambda u: -log_f((start + width * u)[None])[0], np.zeros(len(start)), options=options)
        self.peak = start + width * found.x
        bend = -_second_derivatives(log_f, self.peak, width / 50)
        curvatures, directions = np.linalg.eigh(bend if turn else np.diag(np.diag(bend)))
        # Each axis is a standard deviation long.
        self.axes = (directions / np.sqrt(curvatures.clip(0.2))) @ directions.T
        self.uniforms, self.masses = len(start), []
        for axis in self.axes:
            heights = log_f(self.peak + _spaced(nodes)[:, None] * axis)
            # The signed root of the fall from the top is a straight line for a normal slice, so it interpolates well.
            roots = np.sign(np.arange(nodes) - heights.argmax()) * np.sqrt(heights.max() - heights)
            fall = PchipInterpolator(_spaced(nodes), roots.clip(-25, 25))((_EDGES[1:] + _EDGES[:-1]) / 2) ** 2
            self.masses.append(special.softmax(np.log(_STEPS) - fall / (1 + EXTRA_VARIANCE / len(start))))

    def place(self, uniform: Array) -> tuple[Array, Array]:
        """Turn points of the unit cube into draws, and return them with their log density."""
        along, log_density = np.empty_like(uniform), -np.linalg.slogdet(self.axes)[1]
        for j, mass in enumerate(self.masses):
            below = np.r_[0, mass.cumsum()]
            cell = below.searchsorted(uniform[:, j]) - 1
            height = (mass / _STEPS)[cell]
            along[:, j] = _EDGES[cell] + (uniform[:, j] - below[cell]) / height
            log_density = log_density + np.log(height)
        return self.peak + along @ self.axes, log_density


class Stretched:
    """A hump whose normal scores are given the mean and covariance that they have under exp(log_f)."""

    def __init__(self, log_f: LogIntegrand, hump: Hump) -> None:
        self.hump, self.uniforms, identity = hump, hump.uniforms, np.eye(hump.uniforms)
        self.mean: Array = np.zeros(self.uniforms)
        self.root: Array = 1.3 * identity
        uniform = next(sobol_batches(self.uniforms, TRIAL_POINTS))
        for _ in range(2):
            z = self.mean + special.ndtri(uniform) @ self.root.T
            weights = special.softmax(weigh(log_f, self, uniform)[1])
            covariance = (1 + EXTRA_VARIANCE / self.uniforms) * np.cov(z.T, aweights=weights, ddof=0)
            self.mean, self.root = weights @ z, np.linalg.cholesky(covariance + 0.02 * identity)

    def place(self, uniform: Array) -> tuple[Array, Array]:
        """Turn points of the unit cube into draws, and return them with their log density."""
        normal = special.ndtri(uniform)
        z = self.mean + normal @ self.root.T
        points, log_density = self.hump.place(special.ndtr(z.clip(-7, 7)))
        return points, log_density + ((z**2 - normal**2) / 2 - np.log(np.diag(self.root))).sum(axis=1)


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
        link = (uniform[:, 0] * LINKS).astype(int)
        steps = special.ndtri(uniform[:, 2:]) * np.sqrt(LINK_DF / special.chdtri(LINK_DF, uniform[:, 1:2]))
        points = self.centres[link] + np.einsum("pij,pj->pi", self.roots[link], steps)
        logs = [TProposal(self.centres[j], self.roots[j], LINK_DF).log_density(points) for j in range(LINKS)]
        return points, special.logsumexp(logs, axis=0) - np.log(LINKS)


Density = Hump | Stretched | Chain


def weigh(log_f: LogIntegrand, density: Density, uniform: Array) -> tuple[Array, Array]:
    """Turn points of the unit cube into draws, and return them with their log importance weights."""
    points, log_density = density.place(uniform)
    return points, log_f(points) - log_density


def fit_to_long_tails(log_f: LogIntegrand, start: Array) -> Density:
    """A density for the g of a model's terms. Their long tails run along the axes, so the slices do too."""
    hump = Hump(log_f, start, np.ones(len(start)), nodes=81, turn=False)
    candidates: list[Density] = [hump, Stretched(log_f, hump)]
    return max(candidates, key=lambda density: _trial(log_f, density, TRIAL_POINTS)[2])


def fit_to_ridge(log_f: LogIntegrand, start: Array, width: Array, most: float) -> Density:
    """A density for variances that may compete, to be used on ``most`` points. ``width`` is as for ``Hump``."""
    is_cheap = most > 1000
    hump = Hump(log_f, start, width, nodes=81 if is_cheap else 13, turn=True)
    # The integral starts with these same points, so a costly integrand that remembers them loses nothing.
    points, log_weights, efficiency = _trial(log_f, hump, TRIAL_POINTS if is_cheap else FEW_POINTS)
    if efficiency > GOOD_EFFICIENCY:
        return hump
    for _ in range(ROUNDS):
        chain = Chain(points, log_weights, hump)
        points, log_weights = _trial(log_f, chain, TRIAL_POINTS if is_cheap else 2 * FEW_POINTS)[:2]
    return chain


def _trial(log_f: LogIntegrand, density: Density, count: int) -> tuple[Array, Array, float]:
    """Draws, their log weights, and the share of them that is effective."""
    points, log_weights = weigh(log_f, density, next(sobol_batches(density.uniforms, count)))
    return points, log_weights, 1 / np.sum(special.softmax(log_weights) ** 2) / count


def _second_derivatives(log_f: LogIntegrand, point: Array, step: Array) -> Array:
    moves, found = np.diag(step), np.empty((len(point), len(point)))
    for i, j in combinations_with_replacement(range(len(point)), 2):
        corners = point + np.array([0 * step, moves[i], moves[j], moves[i] + moves[j]])
        found[i, j] = found[j, i] = log_f(corners) @ [1, -1, -1, 1] / (step[i] * step[j])
    return found
