"""The log-odds test for larger tables, by importance sampling on fixed Sobol points.

Given the row and column effects the cells are independent, so each cell's departure integrates out alone. That
leaves a dimension for each row and each column. Under H0 their posterior is that of the logs of gamma variables,
and under H1 it is much the same with less information, so stretched log-gamma variables make a close proposal.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from bayescourse.aliases import Array
from bayescourse.integrate import cubature
from bayescourse.integrate.quadrature import log_integral
from bayescourse.results.blocks import blocks

FIRST_POINTS, MOST_POINTS = 2**11, 2**17
MOST_CELL_EVALUATIONS = 2e7
EXTRA_VARIANCE = 0.8  # shared among the dimensions, to keep the weights small in the tails


class LogGamma(NamedTuple):
    """The distribution of log(G / shape) / rate for G ~ Gamma(shape), which peaks at 0."""

    shape: Array
    rate: Array

    @classmethod
    def matching(cls, information: Array, skew: Array) -> "LogGamma":
        """The one whose log density has minus these for its second and third derivatives at the peak."""
        shape = np.minimum(information**3 / skew**2, 1e4)  # past this it is as good as normal
        return cls(shape, np.sqrt(information / shape))

    def at_score(self, z: Array) -> Array:
        """The quantile that corresponds to a standard normal score."""
        return np.log(special.gammaincinv(self.shape, special.ndtr(z.clip(-30, 8))) / self.shape) / self.rate

    def log_density(self, x: Array) -> Array:
        y = self.rate * x + np.log(self.shape)
        return self.shape * y - np.exp(y) - special.gammaln(self.shape) + np.log(self.rate)


def log_bf10(counts: Array, scale: float, tolerance: float) -> tuple[float, float]:
    """The log Bayes factor of one table with no empty row or column, and its standard error."""
    counts = _in_standard_order(counts)
    most = min(MOST_POINTS, MOST_CELL_EVALUATIONS / counts.size)
    found = cubature.integrate(
        _importance_weights(counts, scale**2 / 4), sum(counts.shape), tolerance, FIRST_POINTS, most
    )
    margins = np.r_[counts.sum(axis=1), counts.sum(axis=0)]
    null = special.gammaln(margins).sum() - special.gammaln(counts.sum())
    peaks = (special.xlogy(counts, counts) - counts).sum()
    return found.log_value + peaks - null, found.error


def cell_peak(counts: Array, centre: Array, variance: Array | float) -> tuple[Array, Array]:
    """The mode and curvature of the posterior of a Poisson count's log mean, under a N(centre, variance) prior."""
    pulled = centre + variance * counts
    omega = special.wrightomega(pulled + np.log(variance))  # the solution of ω + log ω = its argument
    mode = np.where(omega < 1, pulled - omega, np.log(np.maximum(omega, 1) / variance))
    return mode, (1 + omega) / variance


def cell_hump(step: Array, mode: Array, variance: Array | float) -> Array:
    """The log of that posterior at a step from its mode, less its value at the mode."""
    return -np.exp(mode) * (np.expm1(step) - step) - step**2 / (2 * variance)


def _importance_weights(counts: Array, variance: float) -> Callable[[Array], tuple[Array, Array]]:
    """A function that turns points of the unit cube into effects and their log importance weights."""
    (height, width), size = counts.shape, sum(counts.shape)
    log_cells = _cell_likelihood(counts, variance)
    fitted, information = _fit_effects(counts, variance)
    rows, columns, total = information.sum(axis=1), information.sum(axis=0), information.sum()
    skew = information * (1 - variance * information).clip(1e-6) ** 2
    effects = LogGamma.matching(np.r_[rows, columns], np.r_[skew.sum(axis=1), skew.sum(axis=0)])
    level, bend = LogGamma.matching(total, skew.sum()), max(skew.sum() / total, 1e-6)
    independent = np.outer(rows, columns)
    links = (information - independent / total) / np.sqrt(independent)
    precision = np.block([[np.eye(height), links], [links.T, np.eye(width)]])
    root = np.linalg.cholesky((1 + EXTRA_VARIANCE / size) * np.linalg.inv(precision))

    def weigh(uniform: Array) -> tuple[Array, Array]:
        scores = special.ndtri(uniform)
        z = scores @ root.T
        shifts = effects.at_score(z)
        log_proposal = (effects.log_density(shifts) + (z**2 - scores**2) / 2 - np.log(np.diag(root))).sum(axis=1)
        # The rows carry the table's overall level. The columns' own is taken out and given a density of area 1.
        spare = special.logsumexp(bend * shifts[:, height:], b=columns / total, axis=1) / bend
        down, across = shifts[:, :height, None], shifts[:, None, height:] - spare[:, None, None]
        parts = blocks(len(z), counts.size, "Integrating")
        cells = np.concatenate([log_cells(fitted + down[at] + across[at]).sum(axis=(1, 2)) for at in parts])
        return shifts, cells + level.log_density(spare) - log_proposal

    return weigh


def _in_standard_order(counts: Array) -> Array:
    """Sort the rows and columns by what they hold, so that their order cannot move even the last digit."""

    def order(table: Array) -> Array:
        return np.lexsort(np.sort(table, axis=1).T)

    ordered = counts[order(counts)][:, order(counts.T)]
    return min(ordered, ordered.T, key=lambda table: (table.shape, table.tolist()))


def _cell_likelihood(counts: Array, variance: float) -> Callable[[Array], Array]:
    """Each cell's log likelihood, less its greatest value, averaged over a normal departure from a centre."""
    from scipy.interpolate import CubicSpline

    # The shape of the integrand about its peak depends only on the mode, so one curve gives every cell's area.
    modes = np.arange(-40 - variance, 30, 0.2)
    areas = log_integral(cell_hump, modes, variance, width=(np.exp(modes) + 1 / variance) ** -0.5)
    log_area = CubicSpline(modes, areas - np.log(2 * np.pi * variance) / 2)
    log_counts = np.log(np.maximum(counts, 1))

    def log_cells(centres: Array) -> Array:
        mode, _ = cell_peak(counts, centres, variance)
        excess = mode - log_counts
        likelihood = np.where(counts > 0, counts * (excess - np.expm1(excess)), -np.exp(mode))
        return likelihood - (mode - centres) ** 2 / (2 * variance) + log_area(mode.clip(modes[0], modes[-1]))

    return log_cells


def _fit_effects(counts: Array, variance: float) -> tuple[Array, Array]:
    """Row effect plus column effect for each cell, near the posterior's peak, and each cell's information."""
    fitted = np.log(np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum())
    for axis in [0, 1] * 20:
        mode, curvature = cell_peak(counts, fitted, variance)
        information = np.exp(mode) / (variance * curvature)
        # The slopes of the log of each cell's height and of its width.
        slopes = (mode - fitted) / variance - information / (2 * curvature)
        slope = slopes.sum(axis=axis, keepdims=True)
        fitted = fitted + np.clip(slope / information.sum(axis=axis, keepdims=True), -2, 2)
    return fitted, information
