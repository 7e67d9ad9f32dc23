"""Linear algebra on stacks of matrices, shaped (chain, row, column) or (chain, row, column, group).

NumPy's own routines take a microsecond for each matrix, however small, and stop at the first that fails.
"""

import numpy as np
from scipy.linalg import lapack

from bayescourse.aliases import Array

SMALL = 8  # rows; up to here a loop over the rows beats a loop over the matrices


def product(left: Array, right: Array) -> Array:
    """The matrix product for each chain and group. ``right`` may be a stack of vectors."""
    return np.einsum("cabg,cbg->cag" if right.ndim == 3 else "cabg,cbdg->cadg", left, right)


def whitener(matrices: Array) -> tuple[Array, Array]:
    """The inverse W of each matrix's Cholesky factor, so that W A W' = I, and the log of its determinant.

    Both are NaN for a matrix that is not positive definite.
    """
    size = matrices.shape[1]
    if size > SMALL and matrices.ndim == 3:
        W = matrices.copy().mT  # so that each matrix is in LAPACK's own order, and is overwritten
        for each in W:
            if (
                lapack.dpotrf(each, lower=True, overwrite_a=True)[1]
                or lapack.dtrtri(each, lower=True, overwrite_c=True)[1]
            ):
                each[:] = np.nan
    else:
        # Gaussian elimination, on each matrix and on an identity matrix beside it.
        rest, W = matrices.copy(order="K"), np.zeros_like(matrices)
        for k in range(size):
            scale = rest[:, k, k, None] ** -0.5
            W[:, k, k] = 1
            W[:, k] *= scale
            column = rest[:, k + 1 :, k] * scale
            W[:, k + 1 :] -= column[:, :, None] * W[:, k, None]
            rest[:, k + 1 :, k + 1 :] -= column[:, :, None] * column[:, None]
    return W, np.log(W[:, range(size), range(size)]).sum(axis=1)


def solve(matrices: Array, vectors: Array) -> Array:
    """The inverse of ``product``, for a stack of vectors."""
    return np.linalg.solve(np.moveaxis(matrices, -1, 1), np.moveaxis(vectors, -1, 1)[..., None])[..., 0].mT


def times(rows: Array, matrices: Array) -> Array:
    """Each chain's row times its own matrix, or all of them times a single one."""
    return rows @ matrices[0] if len(matrices) == 1 else (rows[:, None] @ matrices)[:, 0]
