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
        _, examples, kinds, counts = np.unique(keys, axis=0, return_index=True, return_inverse=True, return_counts=True)
        meets = np.count_nonzero(projections, axis=1).T > 0
        entries = q * (q + 1) / 2 * np.sum(meets.sum(axis=1) ** 2) / 2
        cells = q * (q + 1) / 2 * len(examples) * width**2 / 2
        self.examples: Array = np.arange(count)
        self.counts: Array = np.ones(count)
        self._products: Any = None
        if entries < MOST_PRODUCTS and min(cells, SPARSE_COST * entries) < q * count * width**2 / 3:
            self.examples, self.counts, self._pairs = examples, counts, np.triu_indices(q)
            upper, self._places = np.triu_indices(width), np.zeros((width, width), dtype=int)
            self._places[upper] = self._places.T[upper] = np.arange(len(upper[0]))
            products = self._multiply_out(meets, kinds.ravel())
            self._products = products.toarray() if cells < SPARSE_COST * products.nnz else products

    def _multiply_out(self, meets: Array, kinds: Array) -> sparse.csr_array:
        """A row for each pair of columns, and a column for each pair of effects in each kind."""
        groups, columns = np.nonzero(meets)
        later = groups.searchsorted(groups, side="right") - np.arange(len(groups))
        first = np.repeat(np.arange(len(groups)), later)
        second = first + np.arange(len(first)) - np.repeat(later.cumsum() - later, later)
        P, (a, b) = self.projections[columns, :, groups].T, self._pairs
        products = P[a][:, first] * P[b][:, second] + (a != b)[:, None] * P[b][:, first] * P[a][:, second]
        rows = np.tile(self._places[columns[first], columns[second]], len(a))
        places = np.add.outer(len(self.examples) * np.arange(len(a)), kinds[groups[first]]).ravel()
        return sparse.csr_array(
            (products.ravel(), (rows, places)), (self._places.max() + 1, len(a) * len(self.examples))
        )

    def sum_of_squares(self, W: Array) -> Array:
        """``W`` is for the groups in ``examples``. The result is shaped (chain, column, column)."""
        chains, width = len(W), len(self.projections)
        if self._products is None:
            rows = np.einsum("cabg,rbg->crag", W, self.projections).reshape(chains, width, -1)
            return rows @ rows.mT
        weights = product(W.swapaxes(1, 2), W)[:, *self._pairs].reshape(chains, -1)
        return (weights @ self._products.T).take(self._places, axis=1)

    @property
    def floats_per_chain(self) -> int:
        return 2 * len(self.projections) ** 2 + (
            self.projections.size if self._products is None else 8 * len(self.counts)
        )
