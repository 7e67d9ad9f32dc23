"""How wide a density is around a point, in any units."""

from collections.abc import Callable

import numpy as np

from bayescourse.aliases import Array
from bayescourse.integrate.density import Density


def is_within_width(
    density: Density, point: Array, height: float, axis: int, distance: float, side: Callable = np.max
) -> bool:
    """Does the log density stay within 1 of `height` when one parameter moves this far either way?"""
    move = distance * (np.arange(len(point)) == axis)
    changes = np.abs(density.raw(np.array([point + move, point - move])) - height)
    return bool(np.isfinite(changes).any() and side(changes[np.isfinite(changes)]) < 1)


def axis_width(density: Density, point: Array, axis: int, side: Callable = np.max) -> float:
    """How far one parameter can move before the log density changes by 1. `side` picks one of the two changes."""
    height, width = density.raw(point[None])[0], abs(point[axis]) or 1.0
    short = is_within_width(density, point, height, axis, width, side)
    for _ in range(200):
        width *= 2 if short else 0.5
        if is_within_width(density, point, height, axis, width, side) != short:
            break
    return width


def axis_widths(density: Density, point: Array) -> Array:
    return np.array([axis_width(density, point, axis) for axis in range(len(point))])


def first_strides(density: Density, point: Array) -> Array:
    """Widths with which to set out from a point. On the edge of a step they are those of its level side."""
    narrow = axis_widths(density, point)
    wide = np.array([axis_width(density, point, axis, np.min) for axis in range(len(point))])
    # A side that is level for ever gives no width.
    return np.where((wide > 1e4 * narrow) & (wide < 1e50 * np.maximum(np.abs(point), 1)), wide, narrow)
