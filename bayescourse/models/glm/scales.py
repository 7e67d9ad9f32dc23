"""The few parameters that are not coefficients: the family's scales, and each block's sds and correlations.

A row of ``values`` holds the log of every scale and sd, and then a number u for each partial correlation erf(u).
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from bayescourse.aliases import Array
from bayescourse.priors.scale import ScalePrior


@dataclass(frozen=True, eq=False)
class Scales:
    """Their priors. Each block's correlated sets of coefficients have an LKJ prior on their correlation matrix."""

    priors: Mapping[str, ScalePrior]
    """By name: the family's, and then each block's sds."""
    set_sizes: Sequence[Sequence[int]]
    lkj: float

    @cached_property
    def family_count(self) -> int:
        return len(self.priors) - sum(map(sum, self.set_sizes))

    @cached_property
    def size(self) -> int:
        return len(self.priors) + len(self._shapes)

    def _pairs(self, sizes: Sequence[int]) -> Iterator[tuple[int, int, int]]:
        """Each partial correlation's row and column in its block, and how many of its set follow that column."""
        for start, size in zip(np.cumsum([0, *sizes]), sizes, strict=False):
            for row in range(size):
                yield from ((start + row, start + column, size - 1 - column) for column in range(row))

    @cached_property
    def _shapes(self) -> Array:
        """Under the LKJ prior, partial correlations are independent and symmetric beta on (-1, 1)."""
        return np.array([self.lkj + (below - 1) / 2 for sizes in self.set_sizes for *_, below in self._pairs(sizes)])

    def log_prior(self, values: Array) -> Array:
        total = sum((prior.log_density(values[:, j]) for j, prior in enumerate(self.priors.values())), 0.0)
        u, shapes = values[:, len(self.priors) :], self._shapes
        beta = special.xlogy(shapes - 1, special.erfc(u) * special.erfc(-u)) - special.betaln(0.5, shapes)
        return total + (beta + np.log(2 / np.sqrt(np.pi)) - u**2).sum(axis=1)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        partial = 2 * rng.beta(self._shapes, self._shapes, (count, len(self._shapes))) - 1
        return np.column_stack(
            [*(np.log(prior.draw(count, rng)) for prior in self.priors.values()), special.erfinv(partial)]
        )

    def of_family(self, values: Array) -> Array:
        return np.exp(values[:, : self.family_count])

    def roots(self, values: Array) -> list[Array]:
        """For each block, a lower triangular root of a member's covariance, shaped (draw, effect, effect)."""
        sds, partials = np.exp(values[:, self.family_count : len(self.priors)]), iter(values.T[len(self.priors) :])
        roots = []
        for sizes in self.set_sizes:
            q = sum(sizes)
            root, sds = sds[:, :q, None] * np.eye(q), sds[:, q:]
            # The diagonal holds what is left of each sd, once the correlations so far have had their share.
            for (row, column, _), u in zip(self._pairs(sizes), partials, strict=False):
                root[:, row, column] = root[:, row, row] * special.erf(u)
                root[:, row, row] *= np.sqrt(special.erfc(u) * special.erfc(-u))
            roots.append(root)
        return roots
