"""The normal regression inside each sweep of the lasso, in the two forms that suit tall and wide data.

The model is y ~ Normal(X b, sigma²) and b[j] ~ Normal(0, sigma² variances[j]), with one row of variances
for each chain. ``rss`` is the part of the sum of squares that was removed before, as no b can explain it.
"""

import numpy as np

from bayescourse.aliases import Array
from bayescourse.samplers.full_conditionals import back_substitute

# Keeps a Cholesky factorisation possible when columns are collinear to within rounding.
PADDING = 1 + 1e-14


class Tall:
    """Factorises a p by p matrix. It works with departures from ``guess``, to stay exact when R² is near 1."""

    def __init__(self, X: Array, y: Array, rss: float, guess: Array) -> None:
        columns = np.column_stack([X, y - X @ guess])
        self.guess, self.products = guess, columns.T @ columns
        self.products[-1, -1] += rss
        self.products[np.diag_indices(len(guess) + 1)] *= PADDING

    def prepare(self, variances: Array) -> Array:
        """The work that can be shared between multiples of ``variances``."""
        return 1 / variances

    def factorise(self, prepared: Array, divisor: Array) -> Array:
        """The Cholesky factor for ``variances / divisor``, bordered by the response."""
        chains, p = prepared.shape
        precisions = prepared * divisor[:, None]
        matrix = np.repeat(self.products[None], chains, axis=0)
        matrix[:, np.arange(p), np.arange(p)] += precisions
        matrix[:, p, :p] -= precisions * self.guess
        matrix[:, p, p] += precisions @ self.guess**2 * PADDING
        return np.linalg.cholesky(matrix)

    def squares(self, root: Array) -> Array:
        """The smallest penalised sum of squares."""
        return root[:, -1, -1] ** 2

    def log_determinant(self, root: Array, divisor: Array) -> Array:
        """Of the covariance of y over sigma², up to a term that does not depend on ``divisor``."""
        return _log_determinant(root) - len(self.guess) * np.log(divisor)

    def draw(self, root: Array, variances: Array, sigma: Array, rng: np.random.Generator) -> Array:
        """The coefficients given everything else."""
        noise = sigma[:, None] * rng.standard_normal(variances.shape)
        return self.guess + back_substitute(root[:, :-1, :-1].swapaxes(1, 2), root[:, -1, :-1] + noise)


class Wide:
    """Factorises an n by n matrix, as in Bhattacharya, Chakraborty and Mallick (2016). Methods as in ``Tall``."""

    def __init__(self, X: Array, y: Array, rss: float) -> None:
        self.X, self.y, self.rss = np.ascontiguousarray(X), y, rss

    def prepare(self, variances: Array) -> Array:
        """X diag(variances) X' for each chain."""
        return np.array([scaled @ scaled.T for scaled in (self.X * sd for sd in np.sqrt(variances))])

    def factorise(self, prepared: Array, divisor: Array) -> Array:
        """The Cholesky factor of the covariance of y over sigma², bordered by y."""
        chains, n = len(prepared), len(self.y)
        matrix = np.zeros((chains, n + 1, n + 1))
        matrix[:, :n, :n] = prepared / divisor[:, None, None]
        # The corner is never read, and need only keep the matrix positive definite.
        matrix[:, n, :n], matrix[:, n, n] = self.y, 2 * self.y @ self.y
        diagonal = np.arange(n + 1)
        matrix[:, diagonal, diagonal] = matrix[:, diagonal, diagonal] * PADDING + 1
        return np.linalg.cholesky(matrix)

    def squares(self, root: Array) -> Array:
        """The smallest penalised sum of squares."""
        return self.rss + np.sum(root[:, -1, :-1] ** 2, axis=1)

    def log_determinant(self, root: Array, divisor: Array) -> Array:
        """Of the covariance of y over sigma²."""
        return _log_determinant(root)

    def draw(self, root: Array, variances: Array, sigma: Array, rng: np.random.Generator) -> Array:
        """Simulate coefficients and data from the prior, and correct by the gap from the real data."""
        simulated = sigma[:, None] * np.sqrt(variances) * rng.standard_normal(variances.shape)
        gap = self.y - simulated @ self.X.T - sigma[:, None] * rng.standard_normal((len(sigma), len(self.y)))
        lower = root[:, :-1, :-1]
        halfway = back_substitute(lower[:, ::-1, ::-1], gap[:, ::-1])[:, ::-1]
        return simulated + variances * (back_substitute(lower.swapaxes(1, 2), halfway) @ self.X)


def _log_determinant(root: Array) -> Array:
    return 2 * np.log(np.diagonal(root, axis1=1, axis2=2)[:, :-1]).sum(axis=1)


def system_for(X: Array, y: Array, rss: float, guess: Array) -> Tall | Wide:
    """The cheaper form for a matrix of this shape."""
    return Wide(X, y, rss) if X.shape[1] > 1.5 * X.shape[0] else Tall(X, y, rss, guess)
