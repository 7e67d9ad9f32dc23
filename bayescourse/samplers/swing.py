"""A Metropolis proposal that runs from a short walk, through a fresh draw, to a swing across the centre."""

from dataclasses import dataclass

import numpy as np

from bayescourse.aliases import Array
from bayescourse.samplers.t_proposal import TProposal

WIDEST = 2.1  # radians; successive draws then have a correlation of about -0.5, which helps their average
TARGET_ACCEPTANCE = 0.4


@dataclass
class Swing:
    """Turns a point by about ``angle`` towards a fresh draw of ``shape``, a t that resembles the posterior.

    The move leaves that t unchanged, so it is refused only where the posterior differs from it.
    """

    shape: TProposal
    widest: float = WIDEST
    angle: float = np.pi / 2

    def propose(self, points: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        shape, (count, size) = self.shape, points.shape
        z, angles = shape.standardise(points), self.angle * vary(count, rng)
        # A t is a normal of uncertain width. Draw that width, given where the chain is.
        widths = np.sqrt((shape.df + np.vecdot(z, z)) / rng.chisquare(shape.df + size, count))
        turned = np.cos(angles) * z + np.sin(angles) * widths[:, None] * rng.standard_normal(z.shape)
        proposed = shape.centre + turned @ shape.root.T
        here, there = shape.log_density(np.concatenate([points, proposed])).reshape(2, -1)
        return proposed, here - there

    def tune(self, moved: Array) -> None:
        self.angle = min(self.angle * np.exp(moved.mean() - TARGET_ACCEPTANCE), self.widest)


def vary(chains: int, rng: np.random.Generator) -> Array:
    """A factor of about 1 for each chain's move. Now and then it is small, which frees a chain from a tight corner."""
    return 1.2 * rng.random((chains, 1)) ** 0.2
