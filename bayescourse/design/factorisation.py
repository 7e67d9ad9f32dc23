"""All that a normal linear model needs of its data: the QR factor of the centred and scaled columns."""

import re
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from bayescourse.aliases import Array
from bayescourse.data.validation import quoted, require_memory
from bayescourse.design.matrix import Design
from bayescourse.progress import progress

# A column is known to about this share of its size. A smaller remainder is rounding noise.
ROUNDING = 50 * np.finfo(float).eps
ROWS_PER_BLOCK = 2048


@dataclass(frozen=True)
class Factorisation:
    """``R`` with ``R.T @ R`` equal to the correlation matrix of ``[X, y]``, and what undoes the scaling.

    ``means``, ``lengths`` and ``noise`` have one entry per predictor and a last one for the response.
    Without an intercept nothing is centred, and ``means`` is zero.
    """

    design: Design
    R: Array
    means: Array
    lengths: Array
    noise: Array
    """The rounding error of each scaled column."""

    @property
    def n(self) -> int:
        """The number of rows."""
        return len(self.design.y)

    @property
    def p(self) -> int:
        """The number of columns of ``X``, which has none for the intercept."""
        return len(self.design.names)

    @property
    def residual_df(self) -> int:
        """Rows less coefficients."""
        return self.n - self.p - self.design.has_intercept

    @property
    def unexplained(self) -> float:
        """One minus R squared, accurate even when the fit is almost perfect."""
        return float(self.R[-1, -1] ** 2)

    @property
    def rss(self) -> float:
        """The residual sum of squares."""
        return self.unexplained * float(self.lengths[-1]) ** 2

    def slopes(self) -> Array:
        """Least-squares slopes of the scaled response on the scaled predictors."""
        return linalg.solve_triangular(self.R[:-1, :-1], self.R[:-1, -1])

    def to_data_units(self, slopes: Array, level: Array | float = 0.0) -> Array:
        """Turn scaled slopes, shaped (..., p), into coefficients, the intercept first.

        ``level`` is the fitted value at the predictors' means less the mean of ``y``, in units of ``y``.
        """
        slopes = slopes * (self.lengths[-1] / self.lengths[:-1])
        if not self.design.has_intercept:
            return slopes
        intercept = self.means[-1] + level - slopes @ self.means[:-1]
        return np.concatenate([intercept[..., None], slopes], axis=-1)

    def covariance_root(self) -> Array:
        """A matrix ``L`` with ``L @ L.T`` the inverse of X'X, in the data's units, the intercept first."""
        root = linalg.solve_triangular(self.R[:-1, :-1], np.eye(self.p)) / self.lengths[:-1, None]
        if not self.design.has_intercept:
            return root
        return np.block([[self.n**-0.5, -self.means[:-1] @ root], [np.zeros((self.p, 1)), root]])

    def reduced_system(self) -> tuple[Array, Array]:
        """A square ``A`` and a ``c`` with ``|y - X b|² = |c - A b|² + rss`` for all coefficients ``b``."""
        system = self.R[:-1] * self.lengths
        if self.design.has_intercept:
            first_row = np.sqrt(self.n) * np.r_[1, self.means]
            system = np.vstack([first_row, np.column_stack([np.zeros(self.p), system])])
        return system[:, :-1], system[:, -1]

    def require_varying_predictors(self) -> None:
        """Refuse a constant column, which cannot be standardised."""
        for j in np.flatnonzero(self.noise[:-1] >= 1):
            raise ValueError(
                f"Column {self.design.names[j]!r} is constant ({self.design.X[0, j]:g} in every row), so the "
                f"data say nothing about its effect. {_way_out_of_redundancy(self.design.names[j], 'it')}"
            )

    def require_full_rank(self, spare_rows: int = 1) -> None:
        """Refuse too few rows, a constant column, or a column that the others determine."""
        if self.residual_df < spare_rows:
            raise ValueError(
                f"The model has {self.n - self.residual_df} coefficients and only {self.n} observations; it "
                f"needs at least {self.n - self.residual_df + spare_rows}. Use fewer predictors, or a model "
                "with a proper prior on the coefficients, such as ridge or lasso."
            )
        self.require_varying_predictors()
        for j in np.flatnonzero(np.abs(np.diag(self.R)[:-1]) < 1e-3):
            weights = self._exact_combination(int(j))
            if weights is not None:
                raise ValueError(
                    f"Column {self.design.names[j]!r} is a linear combination of {self._sources(int(j), weights)}, so "
                    f"their effects cannot be told apart. {_way_out_of_redundancy(self.design.names[j])}"
                )

    def _sources(self, j: int, weights: Array) -> str:
        """The columns that make column ``j``. The weights are for centred columns, so the means show a constant."""
        levels = self.means / self.lengths
        constant = abs(levels[j] - weights @ levels[:j]) > 1e-6 * (self.n**-0.5 + np.abs(weights) @ np.abs(levels[:j]))
        names = [self.design.names[i] for i in np.flatnonzero(np.abs(weights) > 1e-6)]
        return quoted(names) + " and the intercept" * bool(constant)

    def require_varying_response(self) -> None:
        """Refuse a response with no spread."""
        if self.noise[-1] >= 1:
            raise ValueError(
                f"The response {self.design.response!r} is constant (zero variance), so the posterior of sigma "
                "is improper. Check that this is the right column."
            )

    def fits_exactly(self) -> bool:
        """Whether the residuals are only rounding error. Call ``require_full_rank`` first."""
        return self._exact_combination(self.p) is not None

    def require_residual_noise(self) -> None:
        """Refuse an exact fit. Call ``require_full_rank`` first."""
        self.require_varying_response()
        if self.fits_exactly():
            raise ValueError(
                f"The response {self.design.response!r} is an exact linear function of the predictors (a "
                "perfect fit), so the posterior of sigma is improper and a Bayes factor is infinite. Check "
                "whether the response was computed from them."
            )

    def _exact_combination(self, j: int) -> Array | None:
        """The weights that make column ``j`` from the earlier ones, if only rounding is left over."""
        weights = linalg.solve_triangular(self.R[:j, :j], self.R[:j, j])
        return weights if abs(self.R[j, j]) <= self.noise[j] + np.abs(weights) @ self.noise[:j] else None


def _way_out_of_redundancy(column: str, which: str = "one of them") -> str:
    if re.search(r"\b(cr|cs|cc)\(", column) and "constraints" not in column:
        return "This spline's columns add up to a constant: write it as cr(x, df=4, constraints='center')."
    if re.search(r"\]:.*\]", column):
        return (
            "Some combination of these levels may have no rows: look at pandas.crosstab. Then leave out the "
            "interaction, or join the categories into one column, whose levels are the combinations that occur."
        )
    unused = " If levels= lists a level that no row has, remove that level." * ("levels=" in column)
    return f"Leave {which} out of the formula.{unused}"


def factorise(design: Design) -> Factorisation:
    """Factorise the design in blocks of rows, which stay in the cache and need no second copy of ``X``."""
    n, width = len(design.y), len(design.names) + 1
    require_memory(6 * width**2, f"A model with {width:,} coefficients", "Use fewer predictors.")
    means = np.r_[design.X.mean(axis=0), design.y.mean()] if design.has_intercept else np.zeros(width)
    R = np.zeros((width, width), order="F")
    for start in progress(range(0, n, ROWS_PER_BLOCK), "Factorising"):
        rows = slice(start, start + ROWS_PER_BLOCK)
        block = np.empty((len(design.y[rows]), width), order="F")
        block[:, :-1], block[:, -1] = design.X[rows], design.y[rows]
        block -= means
        # LAPACK's update of a triangular factor by further rows.
        R = linalg.lapack.dtpqrt(0, min(width, 8), R, block, overwrite_a=True, overwrite_b=True)[0]
    # Householder's method treats each column alike whatever its scale, so scaling can come afterwards.
    lengths = np.hypot.reduce(R, axis=0, initial=0.0)
    rounding = ROUNDING * np.hypot(lengths, np.sqrt(n) * means)
    constant = lengths <= rounding
    lengths = np.where(constant, 1.0, lengths)
    scaled = np.where(constant, 0.0, R / lengths)
    return Factorisation(design, scaled, means, lengths, np.where(constant, 1.0, rounding / lengths))
