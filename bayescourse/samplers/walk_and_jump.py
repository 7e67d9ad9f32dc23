"""Metropolis chains for any density, which mix a random walk with independent proposals."""

from dataclasses import dataclass

import numpy as np

from bayescourse.aliases import Array
from bayescourse.integrate.density import Density
from bayescourse.samplers.metropolis import Jump, State, Walk, metropolis_step
from bayescourse.samplers.t_proposal import TProposal

WALK, JUMP = 0, 1
LARGEST_LEAP = 6  # in log density


@dataclass(frozen=True, eq=False)
class Rescale:
    """Proposes to multiply one parameter's distance from a pivot, which crosses a long tail in few steps."""

    pivots: list[Array]

    def propose(self, points: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        axis, log_factors = rng.integers(points.shape[1]), rng.uniform(-1, 1, size=(len(points),))
        pivot, proposed = self.pivots[rng.integers(len(self.pivots))][axis], points.copy()
        proposed[:, axis] = pivot + np.exp(log_factors) * (points[:, axis] - pivot)
        return proposed, log_factors


class Chains:
    """Chains that start far apart around the t ``fitted``. :mod:`bayescourse.samplers.tuning` sets their proposals.

    ``tried`` and ``accepted`` count the walks and the jumps.
    """

    def __init__(self, density: Density, fitted: TProposal, count: int, rng: np.random.Generator) -> None:
        self.density, self.fitted, self.rng = density, fitted, rng
        self.walk = Walk(fitted.root * 2.38 / np.sqrt(len(fitted.centre)))
        self.jump: Jump = fitted
        self.jump_share = 0.7
        self.rescale: Rescale | None = None
        self.tried, self.accepted = np.zeros((2, 2))
        self.state = _scatter(density, fitted, count, rng)

    def step(self) -> "Chains":
        """Advance every chain once."""
        kind = JUMP if self.rng.random() < self.jump_share else WALK
        proposal = self.jump if kind == JUMP else self.walk
        self.state, moved = metropolis_step(self.state, self._evaluate, proposal, self.rng)
        self.tried[kind] += len(moved)
        self.accepted[kind] += np.count_nonzero(moved)
        if self.rescale and kind == WALK:
            self.state, _ = metropolis_step(self.state, self._evaluate_without_leaps, self.rescale, self.rng)
        return self

    def _evaluate(self, points: Array) -> State:
        return State(points, self.density(points))

    def _evaluate_without_leaps(self, points: Array) -> State:
        """Far out a user's formula may be all rounding error, so a leap in height is refused, up or down alike."""
        heights = self.density(points)
        return State(points, np.where(np.abs(heights - self.state.log_density) <= LARGEST_LEAP, heights, -np.inf))


def _scatter(density: Density, fitted: TProposal, count: int, rng: np.random.Generator) -> State:
    """Start twice as widely as the t, and close in on its centre until every start is inside the support."""
    points, heights = np.tile(fitted.centre, (count, 1)), np.full(count, -np.inf)
    for reach in [*2 * 0.8 ** np.arange(199), 0]:
        outside = np.flatnonzero(heights == -np.inf)
        if not outside.size:
            break
        points[outside] = fitted.centre + reach * rng.standard_normal(points[outside].shape) @ fitted.root.T
        heights[outside] = density(points[outside])
    return State(points, heights)
