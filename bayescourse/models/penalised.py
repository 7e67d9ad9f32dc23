"""What ridge and the lasso share: standardised data in diagonal form, and the posterior's units."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayescourse.aliases import Array
from bayescourse.data.validation import positive
from bayescourse.design.factorisation import ROUNDING, Factorisation, factorise
from bayescourse.design.matrix import Design
from bayescourse.priors.intercept import effects_at_zero, intercept_columns
from bayescourse.priors.penalty import PenaltyPrior
from bayescourse.priors.scale import LogLogistic
from bayescourse.results.posterior import IMPROPER_PRIOR
from bayescourse.results.regression import RegressionPosterior
from bayescourse.warning import PriorWarning, warn


@dataclass(frozen=True)
class Spectrum:
    """The singular value decomposition of the predictors, with them and the response of unit length.

    For any slopes b, the sum of squared errors is ``rss + |gaps - gains * (directions @ b)|²``.
    """

    factor: Factorisation
    gains: Array
    directions: Array
    gaps: Array
    rss: float

    @classmethod
    def of(cls, design: Design) -> "Spectrum":
        if not design.names:
            raise ValueError(f"{design.formula!r} has no predictor to penalise. Add one, or use linear_regression.")
        if not design.has_intercept and intercept_columns(design):
            raise ValueError(
                f"In {design.formula!r} some columns add up to 1, as a category's levels do, and stand in for the "
                "intercept. They cannot be shrunk towards 0, so nothing would be. Remove the 0 or -1."
            )
        factor = factorise(design) if len(design.y) > len(design.names) else _standardise(design)
        factor.require_varying_response()
        factor.require_varying_predictors()
        X, y = factor.R[:, :-1], factor.R[:, -1]
        U, gains, directions = np.linalg.svd(X, full_matrices=False)
        real = gains > np.abs(directions) @ factor.noise[:-1]
        gaps = y @ U[:, real]
        rss = float(np.sum((y - U[:, real] @ gaps) ** 2))
        slopes = gaps / gains[real] @ directions[real]
        is_rounding = np.sqrt(rss) <= factor.noise[-1] + np.abs(slopes) @ factor.noise[:-1]
        return cls(factor, gains[real], directions[real], gaps, 0.0 if is_rounding else rss)

    @property
    def df(self) -> int:
        """The number of rows, less one for the intercept."""
        return self.factor.n - self.factor.design.has_intercept

    def squares(self, penalty: Array) -> Array:
        """The smallest value of RSS + penalty |b|², for each ridge penalty."""
        return self.rss + (1 / (1 + self.gains**2 / penalty[..., None])) @ self.gaps**2

    def log_evidence(self, log_penalty: Array) -> Array:
        """The log likelihood of a ridge penalty, with the coefficients and sigma integrated out."""
        penalty = np.exp(log_penalty)
        log_determinant = np.log1p(self.gains**2 / penalty[..., None]).sum(axis=-1)
        return -0.5 * (log_determinant + self.df * np.log(self.squares(penalty)))

    def log_penalties(self, typical: float) -> Array:
        """A grid of log ridge penalties that covers what the data, or a prior with this typical value, may favour."""
        lowest = np.log(min(typical, self.rss / self.df or 1.0, self.gains[-1] ** 2))
        return np.arange(lowest - 12, np.log(max(typical, self.gains[0] ** 2)) + 12, 0.1)

    def resolve(self, penalty: Any, ratio: float = 1.0) -> PenaltyPrior | float:
        """Check the ``penalty`` argument. ``ratio`` is lambda or lambda² over the equivalent ridge penalty."""
        if penalty is None:
            # With many predictors, this median makes the prior of R² uniform.
            penalty = LogLogistic(max(1.0, ratio * self.factor.p / self.factor.n))
        if not isinstance(penalty, PenaltyPrior):
            if hasattr(penalty, "log_density") or isinstance(penalty, bool | tuple | list | str):
                raise ValueError(
                    f"penalty must be None, a number, priors.Gamma or priors.LogLogistic, found {penalty!r}."
                )
            return positive(penalty, "penalty")
        if self.rss == 0 and self.df - len(self.gains) >= 2 * penalty.shape:
            raise ValueError(
                f"The predictors give a perfect fit to {self.factor.design.response!r} with rows to spare, so "
                "the posterior is improper at sigma = 0. Check for repeated rows and for a response computed "
                "from the predictors, or give penalty a fixed value."
            )
        if self.rss == 0 and 2 * penalty.shape - (self.df - len(self.gains)) < 0.5:
            raise ValueError(
                f"The predictors can fit the response exactly, so a penalty prior with shape {penalty.shape:g} "
                "lets lambda and sigma collapse towards 0. Use a larger shape, or the default penalty."
            )
        return penalty


def _standardise(design: Design) -> Factorisation:
    """With more columns than rows, the scaled data are smaller than their QR factor and can stand in for it."""
    columns = np.column_stack([design.X, design.y])
    means = columns.mean(axis=0) * design.has_intercept
    lengths, rounding = np.hypot.reduce(columns - means, initial=0.0), ROUNDING * np.hypot.reduce(columns, initial=0.0)
    constant = lengths <= rounding
    lengths[constant] = rounding[constant] = 1.0
    return Factorisation(design, (columns - means) / lengths, means, lengths, rounding / lengths)


def heavy_tailed(penalty: PenaltyPrior | float) -> list[str]:
    """Lambda, if its prior has a heavy tail, which its posterior keeps."""
    return [] if isinstance(penalty, float) or penalty.tail_df > 1 else ["lambda"]


class PenalisedPosterior(RegressionPosterior):
    """Coefficients in the data's units, ``"sigma"``, ``"lambda"`` and ``"standardised"``. Lesson: ``lasso``.

    ``"standardised"`` holds the slopes of the predictors once centred and scaled to a sum of squares of 1.
    """

    def __init__(
        self,
        design: Design,
        coefficients: Array,
        sigma: Array,
        penalty: Array | float,
        lengths: Array,
        **details: Any,
    ) -> None:
        self._lengths = lengths
        # A fixed penalty is available by name, and stays out of summaries and convergence checks.
        self._fixed = None if isinstance(penalty, np.ndarray) else penalty
        others: dict[str, Any] = {
            "sigma": sigma,
            "lambda": penalty if self._fixed is None else self._repeat_penalty,
            "standardised": self._standardised,
        }
        details.setdefault("log_marginal_likelihood", IMPROPER_PRIOR)
        super().__init__(design, coefficients, others, labels={"standardised": design.names}, **details)
        if uncentred := effects_at_zero(design, list(range(coefficients.shape[-1])))[2]:
            self.notes.append(
                "Beside an interaction, a lower term is the effect where its partner is 0, far from most rows. "
                "Shrinking that can hide the interaction, or invent one. Write "
                f"{' and '.join(f'center({name})' for name in uncentred)} in the formula."
            )
            warn(self.notes[-1], PriorWarning)

    def _repeat_penalty(self) -> Array:
        return np.full(self.shape, self._fixed)

    def _standardised(self) -> Array:
        return self.coefficients[..., -len(self._lengths) :] * self._lengths
