"""How wide a density is around a point, in any units."""

import numpy as np

from bayescourse.aliases import Array
from bayescourse.integrate.density import Density


def is_within_width(density: Density, point: Array, height: float, axis: int, distance: float) -> bool:
    """Does the log density stay within 1 of `height` when one parameter moves this far either way?"""
    move = distance * (np.arange(len(point)) == axis)
    changes = np.abs(density.raw(np.array([point + move, point - move])) - height)
    return bool(np.isfinite(changes).any() and changes[np.isfinite(changes)].max() < 1)


def axis_width(density: Density, point: Array, axis: int) -> float:
    """How far one parameter can move, one way or the other, before the log density changes by 1."""
    height, width = density.raw(point[None])[0], abs(point[axis]) or 1.0
    short = is_within_width(density, point, height, axis, width)
    for _ in range(200):
        width *= 2 if short else 0.5
        if is_within_width(density, point, height, axis, width) != short:
            break
    return width


def axis_widths(density: Density, point: Array) -> Array:
    return np.array([axis_width(density, point, axis) for axis in range(len(point))])
