"""The grouping that the largest is nested in, such as the schools that hold rooms.

Once the rooms are integrated out, no school's effects meet another's, so they too go group by group.
"""

from typing import Any

import numpy as np
from scipy import sparse

from bayescourse.aliases import Array
from bayescourse.models.glm.largest import Largest, Spread
from bayescourse.stacks import product, whitener


class Outer:
    """``own`` is each room's projections of its school's columns, shaped (school's effect, room's effect, room).

    ``within`` is what the rows within rooms say: each school's cross-products of those columns with themselves and
    with all the others, shaped (school's effect, column, school).
    """

    def __init__(self, largest: Largest, parents: Array, own: Array, within: Array) -> None:
        self.parents, self.own, self.within, (self.q, _, self.count) = parents, own, within, within.shape
        self._to_parents = sparse.csr_array((np.ones(len(parents)), (parents, np.arange(len(parents)))))
        # As between the rooms, the cross-products are made once and weighted later.
        products = np.einsum("mag,rbg->mrabg", own, np.concatenate([own, largest.projections]))
        m, r, a, b, g = places = np.nonzero(products)
        shape = largest.q, largest.q, len(largest.between.examples)
        rows = np.ravel_multi_index((m, r, parents[g]), within.shape)
        columns = np.ravel_multi_index((a, b, largest.between.kinds[g]), shape)
        self._products = sparse.csr_array((products[places], (rows, columns)), (within.size, np.prod(shape)))

    def spread(self, W: Array, precision: Array, prior_precision: Array) -> tuple[Spread, Array]:
        """Given the dense coefficients, a school's effects are ``root @ (gain @ upper + z)``. Also the log Jacobian."""
        weights = product(W.swapaxes(1, 2), W).reshape(len(W), -1)
        between = np.ascontiguousarray((self._products @ weights.T).T).reshape(-1, *self.within.shape)
        squares = precision[..., None] * (between + self.within)
        inverse, log_determinants = whitener(squares[:, :, : self.q] + prior_precision[..., None])
        return Spread(product(inverse, squares[:, :, self.q :]), inverse.swapaxes(1, 2)), log_determinants.sum(axis=1)

    def explained(self, effects: Array, rooms: Any = ...) -> Array:
        """What the schools' effects add to each room's reduced rows."""
        return np.einsum("mag,cmg->cag", self.own[:, :, rooms], effects.take(self.parents[rooms], axis=2))

    def pull_back(self, in_explained: Array) -> Array:
        """From a gradient in that, to one in the schools' effects."""
        by_room = np.einsum("mag,cag->gcm", self.own, in_explained).reshape(len(self.parents), -1)
        return (self._to_parents @ by_room).T.reshape(-1, self.q, self.count)
