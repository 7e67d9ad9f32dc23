"""Reduce the rows of a linear model to a few for each group, and a matrix for what lies within the groups."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from bayescourse.aliases import Array
from bayescourse.stacks import product

MOST_PRODUCTS = 20_000_000


class Reduction(NamedTuple):
    """Group g's varying columns are Q R, for orthonormal Q. Any other columns enter as their projections on Q."""

    R: Array
    """Shaped (effect, effect, group). A group with too few distinct rows has rows of zeros here."""
    projections: Array
    """Shaped (column, effect, group)."""
    residuals: Array
    """What is left of the columns, once each group has its own least-squares fit."""
    Q: sparse.csr_array


def reduce_by_group(codes: Array, count: int, Z: Array, columns: Array) -> Reduction:
    """Gram and Schmidt's method, in every group at once."""
    (n, q), rest = Z.shape, np.hstack([Z, columns])
    found, rows = np.zeros((q, count, rest.shape[1])), [sparse.csr_array((0, n))]
    for a in range(q):
        lengths, first_lengths = (np.sqrt(np.bincount(codes, each[:, a] ** 2, count)) for each in (rest, Z))
        unit = rest[:, a] / np.where(lengths > 1e-7 * first_lengths, lengths, np.inf)[codes]
        rows.append(sparse.csc_array((unit, codes, np.arange(n + 1)), shape=(count, n)))
        found[a] = rows[-1] @ rest
        rest -= unit[:, None] * found[a, codes]
    R, projections = found[..., :q].transpose(0, 2, 1), found[..., q:].transpose(2, 0, 1)
    return Reduction(np.ascontiguousarray(R), projections, rest[:, q:], sparse.vstack(rows, "csr"))


class Kinds:
    """Groups with the same R are of one kind, and share their algebra. So balanced data cost as little as one group."""

    def __init__(self, R: Array, projections: Array, may_share: bool) -> None:
        (width, q, count), self.projections = projections.shape, projections
        self.examples: Array = np.arange(count)
        self.counts: Array = np.ones(count)
        self._products: Array | None = None
        if not (may_share and count):
            return
        keys = (R / np.abs(R).max(axis=(0, 2), keepdims=True)).reshape(q * q, count).T.round(12)
        _, examples, kinds, counts = np.unique(keys, axis=0, return_index=True, return_inverse=True, return_counts=True)
        if 2 * q * len(examples) <= count and len(examples) * (q * width) ** 2 <= MOST_PRODUCTS:
            members = np.split(projections[..., np.argsort(kinds.ravel())], counts.cumsum()[:-1], axis=2)
            products = np.array([np.tensordot(each, each, (2, 2)) for each in members])
            self.examples, self.counts = examples, counts
            # Every matrix here is symmetric, so half of each will do.
            (a, b), (i, j) = np.triu_indices(q), np.triu_indices(width)
            halves = products.transpose(2, 4, 0, 1, 3)[..., i, j]
            self._products = (halves[a, b] + halves[b, a] * (a != b)[:, None, None]).reshape(-1, len(i))
            self._pairs, self._places = (a, b), np.zeros((width, width), dtype=int)
            self._places[i, j] = self._places[j, i] = np.arange(len(i))

    def sum_of_squares(self, W: Array) -> Array:
        """The cross-products of all groups' projections, once each is multiplied by the W of its kind."""
        chains, width = len(W), len(self.projections)
        if self._products is not None:
            weights = product(W.swapaxes(1, 2), W)[:, *self._pairs].reshape(chains, -1)
            return (weights @ self._products).take(self._places, axis=1)
        rows = np.einsum("cabg,rbg->crag", W, self.projections).reshape(chains, width, -1)
        return rows @ rows.mT

    @property
    def floats_per_chain(self) -> int:
        return 2 * len(self.projections) ** 2 + (self.projections.size if self._products is None else 0)
