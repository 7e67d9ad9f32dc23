"""A user's log density, checked once and then called in one way by every algorithm."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayescourse.data.validation import as_numbers
from bayescourse.results.blocks import blocks
from bayescourse.results.posterior import Posterior

FLOATS_PER_POINT = 125  # a guess, since a user's function does not say how much data it holds
LogDensity = Callable[[Any], Any]
WHOLE_NUMBERS = "For a parameter that is a whole number, sum over its values, or round() it inside log_density."
NOT_LOGGED = (
    "log_density is never negative and levels off at 0, so it seems to give a density and not its logarithm. Use "
    "logpdf or logpmf, and add the terms in place of multiplying them. If it is a logarithm, subtract 1 from it."
)


@dataclass(frozen=True)
class Density:
    """Maps points shaped (count, parameters) to their log densities.

    NaN, as from the logarithm of a negative scale, counts as outside the support.
    `scalar` says that the user's function takes a bare number in place of a vector of length one.
    """

    function: LogDensity
    batch: bool = False
    scalar: bool = False

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise ValueError(f"log_density must be a function of the parameters; found {self.function!r}.")

    def __call__(self, points: np.ndarray) -> np.ndarray:
        values = self.raw(points)
        if np.isfinite(values).all():
            return values.copy()
        if np.any(values == np.inf):
            where = points[np.argmax(values == np.inf)]
            raise ValueError(
                f"log_density is +inf at {where}, which is a spike of the density or an overflow. "
                "Work with the log or logit of a bounded parameter, or return -inf at that one point."
            )
        return np.where(np.isnan(values), -np.inf, values)

    def raw(self, points: np.ndarray) -> np.ndarray:
        """The values as returned, NaN included."""
        # A copy, because the function may write to its argument.
        given = np.array(self.as_given(points))
        try:
            with np.errstate(all="ignore"):
                returned = self.function(given) if self.batch else list(map(self.function, given))
        except (ArithmeticError, ValueError) as error:
            error.add_note("log_density failed. It may be tried at any point: make it -inf where the prior is zero.")
            raise
        values = np.asarray(returned, dtype=float)
        if values.size != len(points):
            raise ValueError(
                f"log_density must return one number for each point; it gave {values.size} for "
                f"{len(points)}. Sum the terms of the log likelihood. With batch=True the function "
                "gets one point in each row; otherwise it gets a single point."
            )
        return values.reshape(len(points))

    def without_poles(self) -> "Density":
        """The same density with no value where it is +inf, for searches that may land on the tip of a spike."""

        def finite(points: np.ndarray) -> np.ndarray:
            values = self.raw(points)
            return np.where(values == np.inf, np.nan, values)

        return Density(finite, batch=True)

    def within(self, box: np.ndarray) -> "Density":
        """The same density inside a (low, high) pair for each parameter. The function is not called elsewhere."""

        def bounded(points: np.ndarray) -> np.ndarray:
            values, is_inside = np.full(len(points), -np.inf), ((points > box[:, 0]) & (points < box[:, 1])).all(axis=1)
            if is_inside.any():
                values[is_inside] = self.raw(points[is_inside])
            return values

        return Density(bounded, batch=True)

    def in_blocks(self, points: np.ndarray) -> np.ndarray:
        """Evaluate many points, a block at a time, to spare memory and to show progress."""
        parts = blocks(len(points), FLOATS_PER_POINT, "Evaluating the density")
        return np.concatenate([self(points[at]) for at in parts])

    def as_given(self, points: np.ndarray) -> np.ndarray:
        """The points in the shape that the user's function expects."""
        return points[..., 0] if self.scalar else points

    def at(self, point: np.ndarray) -> float:
        return float(self(point[None])[0])

    def signature(self, point: np.ndarray) -> list[Any]:
        """A point and the values around it, which tell this density from others when a seed is chosen.

        A prior may show only far from the point. So each axis is followed both ways until the density has fallen
        away, but no further: out there, rounding errors would differ between machines.
        """
        moves, height = np.kron([[1], [-1]], _axis_moves(point)), self.at(point)
        best, found = np.full(len(moves), height), [*point, round(height, 9)]
        with contextlib.suppress(ArithmeticError, ValueError):  # the function was not written to go this far
            for distance in 4.0 ** np.arange(-7, 8):
                values = self.raw(point + distance * moves)
                is_near = values > best - 30
                found += [str(is_near.tolist()), *values[is_near].round(9 if distance < 0.01 else 4)]
                moves, best = moves[is_near], np.fmax(best, values)[is_near]
                if not is_near.any():
                    break
        return found


def require_logarithms(values: np.ndarray) -> None:
    """Refuse values, from scattered points, that sink towards 0 and stay there, as a density itself does."""
    finite = values[np.isfinite(values)]
    if finite.size and finite.min() >= 0:
        tiny = finite < 1e-3 * finite.max()
        ends_at_zero = finite[[0, -1]].max() < 0.01 * finite.max()
        if (tiny.mean() > 0.05 or ends_at_zero) and len(np.unique(finite[tiny])) > 2:
            raise ValueError(NOT_LOGGED)


class DensityPosterior(Posterior):
    """Draws from a user's density. ``points[chain, draw]`` is one point, as that function takes it.

    Lesson: ``laplace``.
    """

    def __init__(self, points: np.ndarray, names: Sequence[str], **details: Any) -> None:
        self.points = points
        self.points.flags.writeable = False
        super().__init__(dict(zip(names, np.moveaxis(np.atleast_3d(points), -1, 0), strict=True)), **details)


def density_and_start(log_density: LogDensity, start: Any, batch: bool) -> tuple[Density, np.ndarray]:
    """Check a starting point, and wrap the function so that it gets points shaped like `start`."""
    point = as_numbers(start, "start")
    if point.ndim > 1 or point.size == 0:
        raise ValueError(f"start must hold one finite number for each parameter; found {start!r}.")
    density = Density(log_density, batch, scalar=point.ndim == 0)
    point = point.reshape(-1)
    if (height := density.at(point)) == -np.inf:
        raise ValueError(
            f"log_density is -inf or NaN at start={point}. Start where the prior allows, and add "
            "logarithms in place of multiplying densities."
        )
    for axis in np.flatnonzero(point % 1 == 0).tolist():
        if _is_whole_only(density, point, axis):
            raise ValueError(
                f"log_density is finite only at whole values of parameter {axis} (from 0). {WHOLE_NUMBERS}"
            )
    if height > 0:
        require_logarithms(_along_axes(density, point, height))
    return density, point


def _is_whole_only(density: Density, point: np.ndarray, axis: int) -> bool:
    """Whether the function is finite a whole step away along this axis, and nowhere between."""
    moves = (np.arange(len(point)) == axis) * np.array([[1e-6], [-1e-6], [0.5], [-0.5], [1], [-1]])
    try:
        is_finite = np.isfinite(density.raw(point + moves))
    except (ArithmeticError, ValueError):  # the function was not written to go this far
        return False
    return bool(is_finite[4:].any() and not is_finite[:4].any())


def _axis_moves(point: np.ndarray) -> np.ndarray:
    """A move along each axis, as long as the point's own coordinate, or 1 where that is 0."""
    return np.diag(np.where(point == 0, 1, point))


def _along_axes(density: Density, point: np.ndarray, height: float) -> np.ndarray:
    """Values on each axis through the point; or none, once the function is seen to be negative or to rise far away."""
    steps, found = np.linspace(-3, 3, 201)[:, None] ** 3, []
    try:
        for move in _axis_moves(point):
            rough = density.raw(point + steps[::20] * move)
            if (rough[np.isfinite(rough)] < 0).any() or (rough[[0, -1]] > height).any():
                return np.empty(0)
            found.append(density.raw(point + steps * move))
    except (ArithmeticError, ValueError):  # the function was not written to go this far
        return np.empty(0)
    return np.concatenate(found)


def parameter_names(names: str | Sequence[str] | None, count: int) -> list[str]:
    """The user's names, or "theta" for one parameter and "theta0", "theta1", ... for several."""
    if names is None:
        return ["theta"] if count == 1 else [f"theta{index}" for index in range(count)]
    listed = [names] if isinstance(names, str) else [str(name) for name in names]
    if len(listed) != count or len(set(listed)) != count:
        raise ValueError(f"names must hold {count} different names, one for each parameter; found {listed}.")
    return listed
