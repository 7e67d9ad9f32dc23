"""The posterior of one parameter, such as the log of a scale, once all the others are integrated out."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bayescourse.aliases import Array
from bayescourse.integrate import quadrature


class Marginal:
    """A log density that ends at ``end``. Its modes, of which there may be several, lie among the even ``places``."""

    def __init__(self, log_density: Callable[[Array], Array], places: Array, end: float = np.inf) -> None:
        with np.errstate(over="ignore"):
            heights = np.r_[-np.inf, log_density(places), -np.inf]
        best = places[heights.argmax() - 1]
        modes = np.r_[best, places[(heights[1:-1] > heights[:-2]) & (heights[1:-1] >= heights[2:])]]
        # The quadrature looks for a second mode within some widths of the first, and for an end at zero.
        width, side = max(np.ptp(modes) / 10, places[1] - places[0]), -1 if end < np.inf else 0
        self._log_density, self._origin = log_density, end if side else 0.0
        self._guess: dict[str, Any] = {"centre": best - self._origin, "width": width, "side": side}

    def draw(self, size: int | tuple[int, ...], rng: np.random.Generator) -> Array:
        """Independent draws."""
        return self._origin + quadrature.draw(self._from_origin, size=size, rng=rng, **self._guess)

    def log_integral(self) -> float:
        """The log of the density's integral."""
        return float(quadrature.log_integral(self._from_origin, **self._guess))

    def _from_origin(self, x: Array) -> Array:
        return self._log_density(self._origin + x)
