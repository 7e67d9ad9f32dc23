"""What a grid's cells are too wide to show: necks, ridges and peaks that fall between their midpoints."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage, optimize, special

from bayescourse.aliases import Array
from bayescourse.integrate.density import Density
from bayescourse.integrate.widths import axis_widths

SHARP = 6.0  # the least fall of a normal density over two cells, each about 2.5 standard deviations wide
MOST_PEAKS = 8


class Peak(NamedTuple):
    """The cell in which a peak lies, roughly the log of its mass, and its log height above the nearest midpoints."""

    cell: Array
    log_mass: float
    rise: float


def _falls(log_masses: Array) -> Array:
    """How far the log density falls within two cells on both sides, along the worst axis."""
    found = np.zeros(log_masses.shape)
    for axis in range(log_masses.ndim):
        along, inner = np.moveaxis(log_masses, axis, 0), np.moveaxis(found, axis, 0)[2:-2]
        with np.errstate(invalid="ignore"):
            # The support may taper to a point with no loss of accuracy.
            fall = np.nan_to_num(along[2:-2] - np.maximum(along[:-4], along[4:]), posinf=0)
        np.maximum(inner, fall, out=inner)
    return found


def unresolved_share(log_masses: Array) -> float:
    """The share of the grid's mass that is in cells much wider than the density is there."""
    return float(special.softmax(log_masses)[_falls(log_masses) > SHARP].sum())


def main_peak(density: Density, box: Array, log_masses: Array) -> Peak:
    """The peak under the grid's highest cell."""
    return _climb(density, box, log_masses, np.array(np.unravel_index(log_masses.argmax(), log_masses.shape)))


def hidden_peaks(density: Density, box: Array, log_masses: Array) -> list[Peak]:
    """Other peaks that stand far above the midpoints around them. Their flanks give them away."""
    is_peak = (log_masses == ndimage.maximum_filter(log_masses, 3)) & (_falls(log_masses) > 1)
    cells = np.argwhere(is_peak)[np.argsort(-log_masses[is_peak])]
    highest = np.unravel_index(log_masses.argmax(), log_masses.shape)
    others = cells[np.abs(cells - highest).max(axis=1) > 1][:MOST_PEAKS]
    return [peak for cell in others if (peak := _climb(density, box, log_masses, cell)).rise > 1]


def _climb(density: Density, box: Array, log_masses: Array, cell: Array) -> Peak:
    """The peak that is reached by climbing from a cell's midpoint, within the bounds."""
    density, sizes = density.without_poles().within(box), np.diff(box)[:, 0] / len(log_masses)

    def depth(place: Array) -> float:
        return -density.at(box[:, 0] + place * sizes)

    simplex = cell + 0.5 + 0.37 * np.eye(len(cell) + 1, len(cell), -1)
    options = {"initial_simplex": simplex, "xatol": 0.01, "fatol": 0.01}
    top = optimize.minimize(depth, simplex[0], method="Nelder-Mead", options=options)
    cell, widths = top.x.astype(int), axis_widths(density, box[:, 0] + top.x * sizes)
    nearest = log_masses[tuple(slice(max(index - 1, 0), index + 2) for index in cell)].max() - np.log(sizes).sum()
    return Peak(cell, float(np.log(2 * widths).sum() - top.fun), float(-top.fun - nearest))
