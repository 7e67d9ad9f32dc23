"""The engine's chains. A sweep is a Metropolis step on the scales with z held still, and a Hamiltonian step on z.

Both accept or reject on the true density, so a poor stand-in costs speed and never accuracy.
"""

import math
from functools import partial

import numpy as np

from bayescourse.aliases import Array
from bayescourse.models.glm.conditional import to_coefficients
from bayescourse.models.glm.stand_in import StandIn
from bayescourse.models.glm.target import Position, at_scales, at_z, gradient_in_z
from bayescourse.models.glm.warp import Warp
from bayescourse.samplers.hamiltonian import DIVERGENT, Path, hamiltonian_step
from bayescourse.samplers.metropolis import Proposal, Stretch, choose, metropolis_step
from bayescourse.samplers.swing import Swing
from bayescourse.samplers.t_mixture import TMixture

MIXTURE_SHARE = 0.85
SLOW_FACTOR = 5e8  # multiplications; scales that cost more than this are moved less often than z


class Chains:
    """Where the chains are, and how they move. A model with no scales has one row of ``values`` for all chains."""

    swing: Swing
    mixture: TMixture | None = None
    """Where one t fits the scales badly, most proposals are fresh draws from this."""
    has_converged = False
    moves_together = False
    """Whether nearly every step is accepted, as on tall data, so that one look at the rows can judge both."""

    def __init__(self, stand_in: StandIn, count: int, rng: np.random.Generator) -> None:
        self.model, self.stand_in, self.count, self.rng = stand_in.model, stand_in, count, rng
        self.z = np.zeros((count, 0 if self.model.is_normal else self.model.size))
        self.path, self.sweeps_per_move = Path(), min(math.ceil(self.model.factor_cost / SLOW_FACTOR), 4)
        self.sweeps = self.divergences = 0

    def place(self, values: Array, warp: Warp) -> None:
        """Put the chains at these scales, which they will move in the coordinates of ``warp``."""
        self.warp, self.points = warp, warp.to_points(values)
        self.position = self._at(self.points, self.z)

    def _at(self, points: Array, z: Array) -> Position:
        values, log_jacobian = self.warp.to_values(points)
        return at_scales(self.stand_in, values, z, log_jacobian)._replace(points=points)

    def move_scales(self, proposal: Proposal) -> Array:
        """Return which chains moved."""
        here = self.position._replace(points=self.points)
        self.position, moved = metropolis_step(here, partial(self._at, z=self.z), proposal, self.rng)
        self.points = self.position.points
        return moved

    def move_coefficients(self) -> Array:
        """Return each path's rise in energy."""
        here = self.position._replace(points=self.z)
        evaluate, gradient = partial(at_z, self.stand_in, here), partial(gradient_in_z, self.stand_in, here)
        self.position, rises = hamiltonian_step(here, evaluate, gradient, *self.path.draw(self.rng), self.rng)
        if self.path.time > Path.time:  # a sign of heavy tails, as under separation
            self.position, _ = metropolis_step(self.position, evaluate, Stretch(), self.rng)
        self.z = self.position.points
        self.divergences += int(np.sum(rises > DIVERGENT))
        return rises

    def move_both(self) -> None:
        """Offer new scales along with the end of a path that uses no gradient, and accept both or neither."""
        points, correction = self.swing.propose(self.points, self.rng)
        here = self.position._replace(points=self.z)
        handicapped = here._replace(log_density=here.log_density - correction)
        there, _ = hamiltonian_step(
            handicapped, lambda z: self._at(points, z)._replace(points=z), np.negative, self.path.time, 0, self.rng
        )
        moved = (there.points != self.z).any(axis=1)
        self.position, self.points, self.z = (
            choose(moved, there, here),
            choose(moved, points, self.points),
            there.points,
        )

    def sweep(self) -> "Chains":
        if self.moves_together:
            self.move_both()
        else:
            if self.model.scales.size and self.sweeps % self.sweeps_per_move == 0:
                self.move_scales(self.mixture if self.mixture and self.rng.random() < MIXTURE_SHARE else self.swing)
            if not self.model.is_normal:
                self.move_coefficients()
        self.sweeps += 1
        return self

    @property
    def method(self) -> str:
        """The steps of a sweep, in words."""
        if self.moves_together:
            return "Metropolis steps on the scales and the coefficients together"
        if self.model.is_normal:
            return "Metropolis steps on the scales, with the coefficients integrated out and then drawn exactly"
        return (
            "Metropolis steps on the scales, and " * bool(self.model.scales.size)
            + "Hamiltonian steps on the coefficients"
        )

    def record(self) -> Array:
        """The scales' values, and then the coefficients or, for a normal response, a fresh draw of them."""
        values, given = self.position.values, self.position.conditional
        if not self.model.is_normal:
            return np.hstack([values.repeat(self.count // len(values), 0), self.position.coefficients])
        z = self.rng.standard_normal((self.count, self.model.drawn_size))
        return np.hstack([values, to_coefficients(self.stand_in, given, z)])
