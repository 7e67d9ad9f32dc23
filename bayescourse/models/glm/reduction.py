"""Reduce the rows of a linear model to a few for each group, and a matrix for what lies within the groups."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from bayescourse.aliases import Array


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
