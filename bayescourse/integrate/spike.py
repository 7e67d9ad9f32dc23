"""Densities that rise without limit, at a point or along the neck of a funnel.

Height says nothing about such a density's integral, which is finite if the spike narrows faster than it rises.
"""

from dataclasses import dataclass

import numpy as np

from bayescourse.aliases import Array
from bayescourse.integrate.density import Density
from bayescourse.integrate.newton import ImproperError, NoModeError, climb_to_peak
from bayescourse.integrate.widths import axis_width, axis_widths, is_within_width

COLLAPSE = 1e-7
LEVEL = 2e-3  # a smaller change in log mass, as the spike narrows a hundredfold, is rounding error


@dataclass(frozen=True)
class Spike:
    """Moving `axis` from `start` towards `tip` narrows the density in `thin`, which may be the same parameter."""

    density: Density
    start: Array
    tip: Array
    axis: int
    thin: int
    least_width: float  # at which the density is still clear of rounding error

    def holds_endless_mass(self) -> bool:
        """Is there as much mass deep in the spike as further out? False if that cannot be measured."""
        try:
            deep, shallow = (self._log_mass(self._where(self.least_width * times)) for times in (1, 100))
        except (NoModeError, ImproperError):
            return False
        return bool(deep > shallow - LEVEL)

    def _at(self, share: float) -> Array:
        point = self.tip.copy()
        point[self.axis] += share * (self.start[self.axis] - self.tip[self.axis])
        return point

    def _where(self, width: float) -> Array:
        """The point between the tip and the start at which the spike has this width, by bisection."""
        low, high = -300.0, 0.0
        for _ in range(30):
            point = self._at(np.exp(middle := (low + high) / 2))
            is_wider = is_within_width(self.density, point, self.density.at(point), self.thin, width)
            low, high = (low, middle) if is_wider else (middle, high)
        return self._at(np.exp(high))

    def _log_mass(self, point: Array) -> float:
        """The mass of the slice through `point` that is thick enough for the log density to change by 1."""
        others = np.arange(len(point)) != self.axis

        def on_slice(rest: Array) -> Array:
            points = np.tile(point, (len(rest), 1))
            points[:, others] = rest
            return self.density(points)

        log_volume = 0.0
        if others.any():  # Laplace's method integrates the other parameters out
            point[others], root = climb_to_peak(Density(on_slice, batch=True), point[others])
            log_volume = np.linalg.slogdet(root)[1]
        reach = min(axis_width(self.density, point, self.axis), abs(point - self.tip)[self.axis])
        move = ~others * reach / 50
        up, here, down = self.density(np.array([point + move, point, point - move]))
        with np.errstate(all="ignore"):
            return here + log_volume + np.log(move.sum() / abs(up - down))


def find_spike(density: Density, start: Array, tip: Array) -> Spike | None:
    """The spike, if a climb from `start` has ended at `tip` because the density there is too narrow to follow."""
    wide, narrow = axis_widths(density, start), axis_widths(density, tip)
    collapsed = (narrow < COLLAPSE * wide) & (narrow < np.maximum(COLLAPSE * np.abs(tip), COLLAPSE**2 * wide))
    if not collapsed.any():
        return None
    least_widths = np.max([10 * narrow, 1e5 * np.spacing(np.abs(tip)), 1e-8 * wide], axis=0)
    thin = int(np.argmax(collapsed * least_widths / wide))
    # The parameter that narrows the spike is the one that widens it again when it is put back.
    put_back = np.where(np.eye(len(tip), dtype=bool), start, tip)
    floor = density.at(tip) - 1e6
    widths = [axis_width(density, point, thin) if density.at(point) > floor else 0 for point in put_back]
    return Spike(density, start, tip, int(np.argmax(widths)), thin, least_widths[thin])
