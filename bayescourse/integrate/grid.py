"""The grid approximation: evaluate a posterior everywhere, then add up."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayescourse.aliases import Array, Seed
from bayescourse.data.arguments import explains_arguments
from bayescourse.data.seeds import as_generator
from bayescourse.data.validation import as_numbers, one_of, require_memory, whole_number
from bayescourse.integrate.density import (
    WHOLE_NUMBERS,
    Density,
    DensityPosterior,
    LogDensity,
    parameter_names,
    require_logarithms,
)
from bayescourse.integrate.resolution import hidden_peaks, main_peak, unresolved_share
from bayescourse.results.posterior import DEFAULT_DRAWS, independent_shape
from bayescourse.warning import warn

DEFAULT_POINTS = {1: 2000, 2: 120, 3: 36}  # along each axis, by the number of parameters
MOST_CELLS = 20_000_000
NEGLIGIBLE = 1e-3  # a share of the posterior
TOO_NARROW = (
    "part of it is narrower than a cell, as the neck of a funnel, a thin ridge or a sharp second peak is. "
    "Give tighter bounds or more points, choose parameters that remove the narrow part, or use bc.metropolis."
)


class GridWarning(UserWarning):
    """The grid is too small or too coarse for the posterior."""


class GridPosterior(DensityPosterior):
    """Independent draws, and the grid that they came from. Lesson: ``laplace``.

    Attributes
    ----------
    axes : dict
        The midpoints of the cells, for each parameter.
    probabilities : array
        Each cell's posterior probability, with one dimension for each parameter. For a contour plot use
        ``ax.contour(*fit.axes.values(), fit.probabilities.T)``.
    """

    def __init__(self, axes: dict[str, Array], probabilities: Array, points: Array, **details: Any) -> None:
        self.axes = axes
        self.probabilities = probabilities
        super().__init__(points, list(axes), independent=True, **details)

    @property
    def mode(self) -> Array:
        """The midpoint of the most probable cell."""
        cell = np.unravel_index(self.probabilities.argmax(), self.probabilities.shape)
        return np.array([axis[index] for axis, index in zip(self.axes.values(), cell, strict=True)])

    def marginal(self, name: str) -> Array:
        """The probabilities of one parameter's cells, summed over the other parameters."""
        return _marginal(self.probabilities, list(self.axes).index(one_of(name, self.axes, "name")))

    def contour_levels(self, masses: Sequence[float] = (0.99, 0.9, 0.5)) -> Array:
        """The heights of ``probabilities``, in rising order, whose contours enclose these masses."""
        ordered = np.sort(self.probabilities, axis=None)[::-1]
        return np.sort(np.interp(masses, ordered.cumsum(), ordered))


class _Cells(NamedTuple):
    """A grid's bounds and log masses, and roughly the share of the posterior that it cannot resolve."""

    box: Array
    log_masses: Array
    missed: float


@explains_arguments
def grid(
    log_density: LogDensity,
    bounds: ArrayLike,
    *,
    points: int | None = None,
    batch: bool = False,
    names: Sequence[str] | None = None,
    draws: int = DEFAULT_DRAWS,
    rng: Seed = None,
) -> GridPosterior:
    """The posterior of one, two or three parameters, on a grid of equal cells. Lesson: ``normal-mean``.

    ``.log_marginal_likelihood`` is the log of the density's integral within the bounds. It is a marginal
    likelihood if the density includes every constant of the likelihood and of a proper prior.

    Parameters
    ----------
    log_density
        Log likelihood plus log prior. It should be -inf wherever the prior is zero, because it is also
        tried just beyond the bounds, to see whether they cut off part of the posterior.
    bounds
        ``(low, high)``, and the function gets a number; or a list of such pairs, and it gets a vector.
    points
        Cells along each axis. By default the grid closes in on the posterior and is refined as needed,
        and a posterior too narrow for the finest such grid is refused.
    batch
        True if `log_density` takes many points, one in each row, and returns a value for each.

    Examples
    --------
    >>> import numpy as np
    >>> import bayescourse as bc
    >>> from scipy import stats
    >>> fit = bc.grid(lambda p: stats.binom.logpmf(17, 24, p), (0, 1), batch=True, rng=1)
    >>> round(float(np.exp(fit.log_marginal_likelihood)), 6)
    0.04
    """
    given = as_numbers(bounds, "bounds")
    box = np.atleast_2d(given)
    if box.shape[1:] != (2,) or np.any(box[:, 0] >= box[:, 1]):
        raise ValueError(f"bounds must be a (low, high) pair for each parameter, found {given.tolist()}.")
    if len(box) not in DEFAULT_POINTS:
        raise ValueError(f"bounds has {len(box)} parameters and a grid takes 1 to 3. Use bc.metropolis.")
    density = Density(log_density, batch, scalar=given.ndim == 1)
    labels = parameter_names(names, len(box))
    shape = independent_shape(draws, len(box))
    if points is None:
        found = _fit_grid(density, box)
    else:
        found, _ = _evaluate(density, box, whole_number(points, "points", 2))
    notes = _faults(density, found, labels)
    box, probabilities = found.box, special.softmax(found.log_masses)
    log_integral = float(special.logsumexp(found.log_masses))
    for note in notes:
        warn(note, GridWarning)

    generator = as_generator(rng, "grid", box.T, np.sqrt(probabilities).ravel())
    cells = np.unravel_index(generator.choice(probabilities.size, shape, p=probabilities.ravel()), probabilities.shape)
    fractions = (np.stack(cells, axis=-1) + generator.random((*shape, len(box)))) / len(probabilities)
    drawn = density.as_given(box[:, 0] + fractions * (box[:, 1] - box[:, 0]))
    axes = dict(zip(labels, _midpoints(box, len(probabilities)), strict=True))
    model = f"Posterior on a grid of {probabilities.size:,} cells"
    return GridPosterior(axes, probabilities, drawn, model=model, notes=notes, log_marginal_likelihood=log_integral)


def _midpoints(box: Array, points: int) -> Array:
    return box[:, :1] + np.diff(box) * (np.arange(points) + 0.5) / points


def _marginal(probabilities: Array, axis: int) -> Array:
    return np.moveaxis(probabilities, axis, 0).reshape(len(probabilities), -1).sum(axis=1)


def _log_masses(density: Density, box: Array, points: int) -> Array:
    count = points ** len(box)
    if count > MOST_CELLS:
        raise ValueError(f"points={points} makes {count:,} cells, and the limit is {MOST_CELLS:,}. Ask for fewer.")
    require_memory((2 * len(box) + 3) * count, f"A grid of {count:,} cells", "Ask for fewer points.")
    places = np.stack(np.meshgrid(*_midpoints(box, points), indexing="ij"), axis=-1).reshape(count, -1)
    require_logarithms(values := density.in_blocks(places))
    return values.reshape([points] * len(box)) + np.log(np.diff(box) / points).sum()


def _evaluate(density: Density, box: Array, points: int) -> tuple[_Cells, Array]:
    """The grid, and the indices of the cells that hold any of the posterior, seen or hidden."""
    log_masses = _log_masses(density, box, points)
    if log_masses.max() == -np.inf:
        raise ValueError(
            "log_density is -inf or NaN everywhere on the grid. Check the bounds, and add logarithms in "
            f"place of multiplying densities. {WHOLE_NUMBERS}"
        )
    occupied = np.argwhere(log_masses > log_masses.max() + np.log(1e-14))
    missed = unresolved_share(log_masses)
    if peaks := hidden_peaks(density, box, log_masses):
        main = main_peak(density, box, log_masses)
        total = max(main.log_mass, special.logsumexp(log_masses)) if missed < 0.5 else main.log_mass
        for peak in peaks:
            if (share := special.expit(peak.log_mass - total)) > NEGLIGIBLE:
                occupied, missed = np.vstack([occupied, peak.cell]), missed + share
    return _Cells(box, log_masses, missed), occupied


def _fit_grid(density: Density, bounds: Array) -> _Cells:
    """While the cells are coarse, trim the bounds to where the posterior is, or else halve the cells."""
    box, points = bounds, DEFAULT_POINTS[len(bounds)]
    for _ in range(40):
        found, occupied = _evaluate(density, box, points)
        probabilities = special.softmax(found.log_masses)
        # Finer cells can show that an earlier trim cut through the posterior.
        if (cut := _reaches_sides(probabilities) & (box != bounds)).any():
            box = (box + cut * np.diff(box) * [-1, 1]).clip(bounds[:, :1], bounds[:, 1:])
            continue
        if found.missed < NEGLIGIBLE and not _is_coarse(probabilities, 0.3):
            break
        kept = np.column_stack([occupied.min(axis=0) - 1, occupied.max(axis=0) + 2]).clip(0, points)
        if np.diff(kept).min() < 0.7 * points:
            box = np.where(kept == [0, points], box, box[:, :1] + np.diff(box) * kept / points)
        elif (2 * points) ** len(box) <= (1_000_000 if density.batch else 60_000):
            points *= 2
        else:
            break
    if found.missed > 0.05 or cut.any():
        raise ValueError(f"A grid within these bounds is too coarse for this posterior: {TOO_NARROW}")
    return found


def _reaches_sides(probabilities: Array) -> Array:
    """For each axis and side, is there mass at the bound? Even a slow tail with less has little beyond it."""
    ends = np.array([_marginal(probabilities, axis)[[0, -1]] for axis in range(probabilities.ndim)])
    return ends * len(probabilities) > 1e-4


def _misses_a_spike(density: Density, found: _Cells) -> bool:
    """Does the density soar within its highest cell, by enough that a coarser grid gets another integral?"""
    if main_peak(density, found.box, found.log_masses).rise < 2:
        return False
    coarser = _log_masses(density.without_poles(), found.box, 2 * round(0.35 * len(found.log_masses)))
    return abs(special.logsumexp(coarser) - special.logsumexp(found.log_masses)) > NEGLIGIBLE


def _is_coarse(probabilities: Array, limit: float) -> bool:
    """Is a cell wider than about `limit` standard deviations, or does the density soar at a bound?"""
    for axis in range(probabilities.ndim):
        # For a normal density these second differences add up to (width / sd)², near enough.
        if np.abs(np.diff(probabilities, 2, axis=axis)).sum() > limit**2:
            return True
        marginal = _marginal(probabilities, axis)
        if np.any(marginal[[0, -1]] > np.exp(limit) * marginal[[1, -2]] + 1e-4):
            return True
    return False


def _faults(density: Density, found: _Cells, names: list[str]) -> list[str]:
    box, probabilities = found.box, special.softmax(found.log_masses)
    faults = []
    if found.missed > 5 * NEGLIGIBLE:
        faults.append(f"The grid is too coarse for this posterior: {TOO_NARROW}")
    elif _is_coarse(probabilities, 0.5 if len(box) == 1 else 1.0) or _misses_a_spike(density, found):
        faults.append(
            "The grid is too coarse for this posterior. Ask for more points or tighter bounds, or use the "
            "log or logit of a parameter whose density soars to a spike."
        )
    for axis, side in np.argwhere(_reaches_sides(probabilities)):
        beyond = box.copy()
        beyond[axis] += (2 * side - 1) * np.ptp(box[axis])
        try:
            log_beyond = special.logsumexp(_log_masses(density, beyond, DEFAULT_POINTS[len(box)] // 2))
        except (ArithmeticError, ValueError):  # the function is not defined there
            continue
        if (share := special.expit(log_beyond - special.logsumexp(found.log_masses))) > NEGLIGIBLE:
            faults.append(
                f"The bound {box[axis, side]:.4g} on {names[axis]!r} cuts off {share:.1%} of the posterior or "
                "more. Widen the bounds or, if the prior ends there, make log_density -inf beyond it."
            )
    return faults
