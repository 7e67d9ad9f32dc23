"""Exact integration and independent draws for two hyperparameters.

Parameters must range over the whole line, as logarithms and logits do. Each axis is an even lattice bent
by sinh, so that nodes are close at the peak and far apart in the tails. For a smooth density the plain sum
over such a lattice converges faster than any power of its spacing. Every row has its own
centre and width, which straightens a funnel.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special
from scipy.interpolate import CubicSpline

DEPTH = 28.0  # the grid ends where the log density is this far below its peak
FINER = 8  # draws come from an interpolated lattice that is this much finer
MAX_NODES = 1025  # along each axis
LogDensity = Callable[[np.ndarray, np.ndarray], np.ndarray]
Rows = tuple[np.ndarray, np.ndarray]  # the centre and width of the inner parameter in each row


@dataclass(frozen=True)
class Lattice:
    """The whole multiples of `spacing` from `first` to `last`."""

    first: float = -6.0
    last: float = 6.0
    spacing: float = 0.4

    @property
    def nodes(self) -> np.ndarray:
        return self.spacing * np.arange(np.floor(self.first / self.spacing), np.ceil(self.last / self.spacing) + 1)

    def improved(self, weights: np.ndarray, noise: float) -> "Lattice":
        """A longer or finer lattice if `weights`, with this axis first, call for one."""
        low, high = weights[[0, -1]].max(axis=1) > np.exp(-DEPTH) * weights.max()
        if low or high:
            return Lattice(self.first - 2 * low, self.last + 2 * high, self.spacing)
        # Detail that the lattice misses shows up at the highest frequencies that it can hold.
        power = (np.abs(np.fft.rfft(np.sqrt(weights), axis=0)) ** 2).sum(axis=1)
        rough = np.sqrt(power[-1 - len(power) // 10 :].max() / power[0]) > 1e-4 + noise
        return Lattice(self.first, self.last, self.spacing / 2) if rough else self

    def finer(self) -> tuple[np.ndarray, np.ndarray]:
        """The nodes of the finer lattice, and the matrix that interpolates on to them."""
        nodes = self.nodes
        fine = np.linspace(nodes[0], nodes[-1], FINER * (len(nodes) - 1) + 1)
        return fine, np.sinc((fine[:, None] - nodes) / self.spacing)


def _bend(position: np.ndarray) -> np.ndarray:
    return 3 * np.sinh(position / 3)


@dataclass(frozen=True, eq=False)
class AdaptedGrid:
    """Nodes and weights for a posterior: the mean of ``g`` is ``(weights * g(outer, inner)).sum()``.

    `outer` is a column; `inner` and `weights` have a row for each of its values.
    """

    outer: np.ndarray
    inner: np.ndarray
    weights: np.ndarray
    log_integral: float
    peak: tuple[float, float]
    rows: Rows
    lattices: tuple[Lattice, Lattice]

    def draw(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Independent draws of the outer and the inner parameter."""
        down, across = self.lattices
        (fine_down, to_down), (fine_across, to_across) = down.finer(), across.finer()
        # Interpolating the square root keeps the density positive and copes with zeros.
        root = to_down @ np.sqrt(self.weights) @ to_across.T
        cells = rng.choice(root.size, count, p=(root**2).ravel() / (root**2).sum())
        row, column = np.divmod(cells, root.shape[1])
        jitter = rng.uniform(-0.5, 0.5, (2, count)) / FINER
        position = fine_down[row] + down.spacing * jitter[0]
        shapes = np.column_stack([self.rows[0], np.log(self.rows[1])])
        centre, log_width = CubicSpline(down.nodes, shapes)(position).T
        inner = centre + np.exp(log_width) * _bend(fine_across[column] + across.spacing * jitter[1])
        return self.peak[0] + self.peak[1] * _bend(position), inner


def adapt_2d(log_density: LogDensity, near: tuple[float, float] = (0.0, 0.0)) -> AdaptedGrid:
    """The grid for ``log_density(outer, inner)``, which gets a column and a matrix.

    The outer parameter may have several modes. Given the outer, the inner must have one.
    """

    def profile(outer: np.ndarray) -> np.ndarray:
        centres, widths = _row_peaks(log_density, outer, near[1])
        return log_density(outer[:, None], centres[:, None])[:, 0] + np.log(widths)

    centre, width, ends = _survey(profile, near[0])
    first, last = 3 * np.arcsinh((ends - centre) / width / 3)
    down, across = Lattice(min(first, -6), max(last, 6)), Lattice()
    while max(len(down.nodes), len(across.nodes)) <= MAX_NODES:
        outer = centre + width * _bend(down.nodes)[:, None]
        centres, widths = _row_peaks(log_density, outer[:, 0], near[1])
        inner = centres[:, None] + np.outer(widths, _bend(across.nodes))
        heights = np.outer(widths * np.cosh(down.nodes / 3), np.cosh(across.nodes / 3))
        log_mass = log_density(outer, inner) + np.log(heights * width * down.spacing * across.spacing)
        log_integral = float(special.logsumexp(log_mass))
        weights = special.softmax(log_mass)  # sums to 1 even when log_integral is too large to have many decimals
        noise = 1e-14 * abs(log_integral)
        better = down.improved(weights, noise), across.improved(weights.T, noise)
        if better == (down, across):
            return AdaptedGrid(outer, inner, weights, log_integral, (centre, width), (centres, widths), better)
        down, across = better
    raise ValueError(
        "The posterior has details too fine for its width to be integrated accurately. "
        "Use a prior that is less extreme, or that conflicts less with the data."
    )


def _survey(profile: Callable[[np.ndarray], np.ndarray], near: float) -> tuple[float, float, np.ndarray]:
    """The highest peak, its width, and the outermost places where the density still matters."""
    places = near + 4 * np.sinh(np.linspace(-8, 8, 81))
    heights = profile(places)
    is_peak = (heights[1:-1] > heights[:-2]) & (heights[1:-1] >= heights[2:])
    candidates = sorted(np.flatnonzero(is_peak) + 1, key=lambda index: -heights[index])[:4]
    peaks = [_zoom(profile, places[index - 1], places[index + 1]) for index in candidates]
    top, centre, width = max(peaks, default=(-np.inf, 0.0, 0.0))
    if not max(heights[0], heights[-1]) < top - DEPTH:
        raise ValueError("The posterior is improper, or so nearly that its tails never end. Use a tighter prior.")
    matter = [*places[heights > top - DEPTH], *(place for height, place, _ in peaks if height > top - DEPTH)]
    return centre, width, np.array([min(matter), max(matter)])


def _zoom(profile: Callable[[np.ndarray], np.ndarray], low: float, high: float) -> tuple[float, float, float]:
    """The height, place and width of the peak between `low` and `high`."""
    for _ in range(20):
        places = np.linspace(low, high, 17)
        heights = profile(places)
        best = 1 + int(np.argmax(heights[1:-1]))
        low, high = places[best - 1], places[best + 1]
        bend = 2 * heights[best] - heights[best - 1] - heights[best + 1]
        if bend < 1:
            break
    # On a log or logit scale a density has features about one unit wide, however broad its peak.
    return heights[best], places[best], min((high - low) / 2 / np.sqrt(max(bend, 1e-12)), 1.0)


def _row_peaks(log_density: LogDensity, outer: np.ndarray, near: float) -> Rows:
    """Newton's method for the inner parameter, in all rows at once."""
    centres, widths = np.full(len(outer), float(near)), np.full(len(outer), 0.1)
    active = np.arange(len(outer))
    for _ in range(100):
        step = widths[active] / 4
        stencil = centres[active, None] + np.outer(step, [-1, 0, 1])
        below, middle, above = log_density(outer[active, None], stencil).T
        bend = np.maximum(2 * middle - below - above, 1e-12)
        move = np.clip(step * (above - below) / (2 * bend), -1, 1)
        centres[active] += move
        widths[active] = np.minimum(step / np.sqrt(bend), 1.0)
        active = active[(np.abs(move) > 4e-3 * step) | (np.abs(widths[active] / (4 * step) - 1) > 0.01)]
        if not active.size:
            break
    return centres, widths
