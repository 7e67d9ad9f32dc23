"""The Hamiltonian step, which follows the gradient. In many dimensions it far outruns a random walk."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bayescourse.aliases import Array
from bayescourse.samplers.metropolis import AnyState, accept, choose
from bayescourse.samplers.swing import WIDEST, vary

DIVERGENT = 1000.0  # a rise in energy that means the path has blown up, as in Stan
TARGET_ACCEPTANCE = 0.88
MOST_LEAPS = 100


def hamiltonian_step(
    state: AnyState,
    evaluate: Callable[[Array], AnyState],
    gradient: Callable[[Array], Array],
    time: float | Array,
    leaps: int,
    rng: np.random.Generator,
) -> tuple[AnyState, Array]:
    """Flick each chain in a random direction and let it slide for about ``time``, in ``leaps`` leaps.

    With none, the gradient goes unused, which suits a density that is all but standard normal.
    Return the new state, and the rise in each path's energy, which would be 0 but for the leaps' errors.
    """
    points = state.points
    first = momenta = rng.standard_normal(points.shape)
    size = time / max(leaps, 1) * vary(len(points), rng)
    cos, sin = np.cos(size / 2), np.sin(size / 2)
    for _ in range(max(leaps, 1)):
        # Under a standard normal density the path is a circle. The kick makes up for how this density differs.
        points, momenta = cos * points + sin * momenta, cos * momenta - sin * points
        momenta = momenta + size * (gradient(points) + points) if leaps else momenta
        points, momenta = cos * points + sin * momenta, cos * momenta - sin * points
    offered = evaluate(points)
    rise = state.log_density - offered.log_density + (momenta**2 - first**2).sum(axis=1) / 2
    return choose(accept(-rise, rng), offered, state), np.where(np.isnan(rise), np.inf, rise)


@dataclass
class Path:
    """How long a path is, and how finely it is followed. A standard normal gets a fresh draw in a time of π/2."""

    time: float = WIDEST
    leaps: float = 2.0
    """On average."""

    def draw(self, rng: np.random.Generator) -> tuple[float, int]:
        """A time, cut short if it would take too many leaps, and a whole number of leaps."""
        return self.time * min(1, MOST_LEAPS / max(self.leaps, 1)), int(min(self.leaps, MOST_LEAPS) + rng.random())

    def stretch(self, factor: float) -> None:
        """Make the path this many times the usual, with leaps of the same size."""
        self.time, self.leaps = factor * WIDEST, self.leaps * factor * WIDEST / self.time

    def tune(self, rises: Array) -> None:
        """Take more leaps if too many paths were refused or any blew up, and otherwise fewer."""
        success = np.exp(-rises.clip(0)).mean() - 10 * np.mean(rises > DIVERGENT)
        self.leaps = max(self.leaps + max(self.leaps, 2) * np.expm1(min(TARGET_ACCEPTANCE - success, 0.7)), 0)
