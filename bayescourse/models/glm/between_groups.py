"""What the groups of the largest grouping say about all other coefficients. It is most of a sweep's arithmetic."""

from typing import Any

import numpy as np
from scipy import sparse

from bayescourse.aliases import Array
from bayescourse.stacks import product

MOST_PRODUCTS = 20_000_000
SPARSE_COST = 12  # a multiplication in a sparse matrix takes about as long as this many in a dense one


class BetweenGroups:
    """Sums the cross-products of the groups' projections, each multiplied by a matrix W that depends on the scales.

    Two kinds of structure let those products be made once, and only weighted later. Groups with the same R are of one
    kind and share their W, so balanced data cost as little as one group. And a group may meet few other columns, as a
    room meets only its own school.
    """

    def __init__(self, R: Array, projections: Array) -> None:
        (width, q, count), self.projections = projections.shape, projections
        keys = (R / np.abs(R).max(axis=(0, 2), keepdims=True, initial=1e-300)).reshape(q * q, count).T.round(12)
        _, self.examples, kinds, self.counts = np.unique(
            keys, axis=0, return_index=True, return_inverse=True, return_counts=True
        )
        self.kinds, self._pairs, meets = kinds.ravel(), np.triu_indices(q), np.count_nonzero(projections, axis=1).T > 0
        entries = len(self._pairs[0]) * np.sum(meets.sum(axis=1) ** 2) / 2
        cells = len(self._pairs[0]) * len(self.examples) * width**2 / 2
        directly = q * count * width * (width / 3 + SPARSE_COST * q)
        self._products: Any = None
        if entries < MOST_PRODUCTS and min(cells, SPARSE_COST * entries) < directly:
            upper, self._places = np.triu_indices(width), np.zeros((width, width), dtype=int)
            self._places[upper] = self._places.T[upper] = np.arange(len(upper[0]))
            products = self._multiply_out(meets)
            self._products = products.toarray() if cells < SPARSE_COST * products.nnz else products

    def _multiply_out(self, meets: Array) -> sparse.csr_array:
        """A row for each pair of columns, and a column for each pair of effects in each kind."""
        groups, columns = np.nonzero(meets)
        later = groups.searchsorted(groups, side="right") - np.arange(len(groups))
        first = np.repeat(np.arange(len(groups)), later)
        second = first + np.arange(len(first)) - np.repeat(later.cumsum() - later, later)
        P, (a, b) = self.projections[columns, :, groups].T, self._pairs
        products = P[a][:, first] * P[b][:, second] + (a != b)[:, None] * P[b][:, first] * P[a][:, second]
        rows = np.tile(self._places[columns[first], columns[second]], len(a))
        places = np.add.outer(len(self.examples) * np.arange(len(a)), self.kinds[groups[first]]).ravel()
        return sparse.csr_array(
            (products.ravel(), (rows, places)), (self._places.max() + 1, len(a) * len(self.examples))
        )

    def sum_of_squares(self, W: Array) -> Array:
        """``W`` is for the groups in ``examples``. The result is shaped (chain, column, column)."""
        chains, width = len(W), len(self.projections)
        if self._products is None:
            rows = np.einsum("cabg,rbg->crag", W.take(self.kinds, axis=3), self.projections).reshape(chains, width, -1)
            return rows @ rows.mT
        weights = product(W.swapaxes(1, 2), W)[:, *self._pairs].reshape(chains, -1)
        return (weights @ self._products.T).take(self._places, axis=1)

    @property
    def floats_per_chain(self) -> int:
        return 8 * len(self._pairs[0]) * len(self.counts) + (self.projections.size if self._products is None else 0)
