"""The height of a density at one point, from draws, with an error that smoothing does not outgrow.

In a window around the point, the log density is fitted by a parabola that may have a corner there. The
window is halved for as long as it holds enough draws, and narrow windows check the wide ones (Lepski's method).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from bayescourse.aliases import Array
from bayescourse.results import diagnostics

FEWEST_NEARBY = 25  # different draws on each side of the point
REACH = 7  # in widths; beyond this the normal kernel is nothing
MOST_WINDOWS = 7
BATCHES = 1000
DISAGREEMENT = 3.0  # standard errors
LARGEST_ERROR = 0.35
# A rule for integrals from 0 to 1. The sixth power crowds its nodes towards 0, where a spike may be.
_ROOTS, _WEIGHTS = special.roots_sh_legendre(200)
NODES, NODE_WEIGHTS = _ROOTS**6, 6 * _ROOTS**5 * _WEIGHTS
SPIKE = "pass prior_density as a function, or use bridge sampling."
Factor = Callable[[Array], Array]


class Window(NamedTuple):
    """One window's estimate, and each batch of draws' influence on it, whose mean has the estimate's error."""

    log_height: float
    influence: Array
    has_corner: bool

    @property
    def error(self) -> float:
        return float(diagnostics.mcse(self.influence))

    def gap(self, other: "Window") -> tuple[float, float]:
        """The distance between two estimates, and its standard error."""
        return abs(self.log_height - other.log_height), diagnostics.mcse(self.influence - other.influence)

    def agrees_with(self, other: "Window") -> bool:
        gap, error = self.gap(other)
        return gap < DISAGREEMENT * error


def log_density_at_zero(draws: Array, bounds: Array, scale: float, factor: Factor | None = None) -> tuple[float, float]:
    """The log height and its standard error, from draws shaped (chain, draw).

    `scale` is the distance over which the density is expected to change. If the density is a known `factor`
    times something smooth, the height is that of the smooth part.
    """
    windows: list[Window] = []
    # Bias grows with the width and noise falls with it. The first window serves only as a check on the second.
    width = 6.5 * scale * draws.size**-0.2
    while len(windows) < MOST_WINDOWS and (window := _fit_window(draws, bounds, width, factor)):
        if not window.error < LARGEST_ERROR:
            break
        windows.append(window)
        width /= 2
    if len(windows) < 2:
        raise ValueError(
            "Too few independent draws lie close to null, on one side or both, for a density. If the parameter's "
            "range ends there, pass bounds. If null is far in the tail or the chains are slow, use more draws or "
            f"bridge sampling. If the prior has a narrow spike there, {SPIKE}"
        )
    wider, chosen = _settled(windows)
    # Whatever part of the last change is beyond chance is bias, and as much again may be left.
    gap, chance = wider.gap(chosen)
    return chosen.log_height, float(np.sqrt(chosen.error**2 + max(gap**2 - chance**2, 0)))


def _settled(windows: list[Window]) -> tuple[Window, Window]:
    """The widest smooth window that no narrower one contradicts, and the next, which has less bias still."""
    pair = None
    for k, window in enumerate(windows[:-1]):
        if all(map(window.agrees_with, windows[k + 1 :])):
            pair = window, windows[k + 1]
            # What looks like a corner may be a sharper spike, or a rounded one.
            if not window.has_corner:
                break
    if pair:
        return pair
    raise ValueError(
        "The density of draws keeps changing as the window around null narrows, so it has a spike or a gap too "
        f"sharp for them to measure. Use more draws, {SPIKE}"
    )


def _fit_window(draws: Array, bounds: Array, width: float, factor: Factor | None) -> Window | None:
    """Local likelihood: match the kernel-weighted moments of the draws. None if the draws are too few."""
    chain, position = np.nonzero(np.abs(draws) < REACH * width)
    z, ends = draws[chain, position] / width, np.clip(bounds / width, -REACH, REACH)
    close = np.unique(z[np.abs(z) < 3])
    filled = np.array([np.sum(close < 0), np.sum(close > 0)]) >= FEWEST_NEARBY
    # A side that a bound cuts short need hold no draws, but then it can show no corner.
    if not filled.any() or np.any(~filled & (np.abs(ends) > 1)):
        return None
    nodes = np.outer(ends, NODES).ravel()
    node_weights = np.outer(np.abs(ends), NODE_WEIGHTS).ravel() * np.exp(-(nodes**2) / 2)
    if factor:
        used = node_weights > 0
        node_weights[used] *= factor(nodes[used] * width)
        if not node_weights.any():
            return None
    corner = bool(filled.all()) and not factor
    terms, observed = _terms(nodes, corner), _terms(z, corner) * np.exp(-(z**2) / 2)[:, None]
    total, area = observed[:, 0].sum(), node_weights.sum()
    node_weights /= area
    coefficients = _match_moments(terms, node_weights, observed.sum(axis=0) / total)
    if coefficients is None:
        return None
    information = terms.T * (node_weights * np.exp(terms @ coefficients)) @ terms
    each = np.linalg.solve(information, observed.T) / total
    on_height, on_corner = (_in_batches(each[term], chain, position, draws.shape) for term in (0, -1))
    has_corner = corner and abs(coefficients[-1]) > 2 * diagnostics.mcse(on_corner)
    return Window(float(coefficients[0] + np.log(total / (draws.size * width * area))), on_height, has_corner)


def _match_moments(terms: Array, weights: Array, moments: Array) -> Array | None:
    """The coefficients with which ``weights * exp(terms @ coefficients)`` has these moments, if there are any."""

    def fitted(coefficients: Array) -> Array:
        return weights * np.exp(np.minimum(terms @ coefficients, 100))

    solution = optimize.minimize(
        lambda coefficients: fitted(coefficients).sum() - moments @ coefficients,
        np.zeros(len(moments)),
        jac=lambda coefficients: fitted(coefficients) @ terms - moments,
        hess=lambda coefficients: terms.T * fitted(coefficients) @ terms,
        method="trust-exact",
        options={"gtol": 1e-6},
    )
    return solution.x if solution.success else None


def _in_batches(influence: Array, chain: Array, position: Array, shape: tuple[int, ...]) -> Array:
    """Sums over batches of neighbouring draws have the same error as the draws, and are quicker to judge."""
    chains, length = shape
    batches = min(length, max(20, BATCHES // chains))
    sums = np.bincount(chain * batches + position * batches // length, influence, chains * batches)
    sizes = np.diff(np.ceil(np.arange(batches + 1) * length / batches))
    return (sums.reshape(chains, batches) - sums.sum() * sizes / (chains * length)) * sums.size


def _terms(z: Array, corner: bool) -> Array:
    parabola = [np.ones_like(z), z, z**2]
    return np.column_stack([*parabola, np.abs(z)] if corner else parabola)
