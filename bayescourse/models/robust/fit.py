"""Regression with t errors, which gives little weight to outlying responses."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bayescourse.aliases import Array, Missing, Seed
from bayescourse.data.arguments import explains_arguments
from bayescourse.data.seeds import as_generator
from bayescourse.data.validation import between_0_and_1, positive, require, require_memory
from bayescourse.design.factorisation import factorise
from bayescourse.design.matrix import Design, build_design
from bayescourse.families import FAMILIES
from bayescourse.models.robust.density import TModel
from bayescourse.models.robust.sampler import sample
from bayescourse.models.stated_prior import fit_and_check, require_proper_posterior
from bayescourse.priors import Independent, Normal
from bayescourse.results.blocks import blocks, fill, pooled
from bayescourse.results.posterior import DEFAULT_DRAWS, IMPROPER_PRIOR, NO_MARGINAL_LIKELIHOOD
from bayescourse.results.regression import RegressionPosterior

SMALLEST_DF = 0.5
FLOATS_FOR_WEIGHTS = 100_000_000


@explains_arguments
def robust_regression(
    formula: str,
    data: Any,
    df: float = 4,
    prior: Normal | Independent | None = None,
    *,
    draws: int = DEFAULT_DRAWS,
    rng: Seed = None,
    missing: Missing = "raise",
) -> "RobustPosterior":
    """Fit y = X beta + sigma t, where t has Student's distribution. Lessons: outliers, heavy-tails.

    Equivalently, row i is normal with variance sigma² / w[i], and its weight w[i] is Gamma(df/2, rate df/2).
    sigma is the scale of the errors; their sd is sigma sqrt(df / (df - 2)). The fit can set aside about one
    row in ``df + 1``. With more outliers than that, sigma grows to cover them. A row whose predictors are
    far from all the others can still pull the line through itself.

    Parameters
    ----------
    formula, data, missing
        As for ``least_squares``. ``"y ~ 1"`` is a single sample.
    df
        The errors' degrees of freedom, from 0.5 up. The smaller, the heavier the tails.
    prior
        By default the density 1/sigma², which does not depend on units. Otherwise ``priors.Normal(...)`` or
        ``priors.Independent(...)``, as for ``linear_regression``.
    draws, rng
        The number of draws, and a seed or a Generator.

    Returns
    -------
    RobustPosterior
        Each coefficient by name, ``"sigma"``, and ``"weight"`` with one element for each row.

    Examples
    --------
    >>> import bayescourse as bc
    >>> fit = bc.robust_regression("y ~ 1", {"y": [9.8, 10.4, 10.1, 9.5, 10.0, 9.9, 10.3, 9.7, 25.0]}, rng=1)
    >>> int(fit.weights()["mean"].idxmin())
    8
    """
    df = positive(df, "df")
    require(df >= SMALLEST_DF, df, "df", f"be at least {SMALLEST_DF}, since below that every row makes its own mode")
    if not (prior is None or isinstance(prior, Normal | Independent)):
        raise ValueError(
            "prior must be None, priors.Normal(...) or priors.Independent(coefficients, sigma), found "
            f"{type(prior).__name__}."
        )
    design = build_design(formula, data, missing=missing)
    require_memory(16 * design.X.size, "A robust regression of this size", "Use fewer rows or columns.")
    return fit_and_check(partial(_fit, design, df), prior, draws, rng)


def _fit(design: Design, df: float, prior: Normal | Independent | None, draws: int, rng: Seed) -> "RobustPosterior":
    factor = factorise(design)
    if prior is None:
        factor.require_full_rank()
        factor.require_residual_noise()
    else:
        prior = prior.with_sigma(design)
        require_proper_posterior(factor, prior)
    model, generator = TModel.of(design, df, prior), as_generator(rng, "robust", design, df, prior)
    return RobustPosterior(model, sample(model, draws, generator), generator)


def _set_by_one_row(design: Design) -> list[str]:
    """The coefficients that follow one row wherever it goes, and so have the tails of its error."""
    X = design.with_intercept(design.X)
    unit = X / np.linalg.norm(X, axis=0)
    pulls = np.linalg.pinv(unit)
    is_alone = np.vecdot(unit, pulls.T) > 1 - 1e-9
    return np.compress((np.abs(pulls[:, is_alone]) > 1e-6).any(axis=1), design.coefficient_names).tolist()


class RobustPosterior(RegressionPosterior):
    """The posterior of a regression with t errors. Lesson: ``outliers``."""

    method = "Gibbs sampling, with Metropolis jumps between any modes"

    def __init__(self, model: TModel, points: Array, rng: np.random.Generator) -> None:
        self.df, self._weight_seed = model.df, int(rng.integers(2**63))
        coefficients, sigma = model.to_data_units(points)
        prior, names = model.prior, [*model.design.coefficient_names, "sigma"]
        notes = prior.sigma.pressure(sigma, "sigma") if prior else []
        is_proper = prior is not None and prior.is_proper(model.design)

        def lacking(order: int) -> list[str]:
            if prior is not None:
                return prior.lacking_moment(model.design, order)
            if model.n - model.k <= order:
                return names
            return _set_by_one_row(model.design) if model.df <= order else []

        super().__init__(
            model.design,
            coefficients,
            {"sigma": sigma, "weight": self._draw_weights},
            model=f"Linear model with t errors on {model.df:g} degrees of freedom",
            rng=rng,
            family=FAMILIES["student"],
            parameters={"sigma": pooled(sigma), "df": np.full((sigma.size, 1), model.df)},
            labels={"weight": model.design.rows},
            log_marginal_likelihood=NO_MARGINAL_LIKELIHOOD if is_proper else IMPROPER_PRIOR,
            notes=notes,
            without_mean=lacking(1),
            without_sd=lacking(2),
        )

    def weights(self, probability: float = 0.95) -> pd.DataFrame:
        """Each row's response, and the mean and credible interval of its weight. An outlier's is near 0.

        Given the parameters a weight has mean (df + 1) / (df + z²), where z is the residual over sigma, and
        the table averages this over the draws. Past 10,000 rows it may use a share of them, 1,000 at least.
        """
        tail = (1 - between_0_and_1(probability, "probability")) / 2
        n, total = len(self.observed), self["sigma"].size
        kept = slice(None, None, max(1, total // max(1000, FLOATS_FOR_WEIGHTS // n)))
        coefficients, sigma = self.coefficients.reshape(total, -1)[kept], self["sigma"].ravel()[kept]
        # All rows share these, so that equal observations get equal intervals.
        spread = np.random.default_rng(self._weight_seed).chisquare(self.df + 1, len(sigma)) / (self.df + 1)
        parts = []
        for rows in blocks(n, len(sigma), "Weights"):
            residuals = self.observed[rows, None] - self.design.with_intercept(self.design.X[rows]) @ coefficients.T
            means = (self.df + 1) / (self.df + (residuals / sigma) ** 2)
            parts.append([means.mean(axis=1), *np.quantile(means * spread, [tail, 1 - tail], axis=1)])
        table = pd.DataFrame(np.hstack(parts).T, index=self.design.rows, columns=["mean", "low", "high"])
        table.insert(0, "observed", self.observed)
        return table

    def _draw_weights(self) -> Array:
        generator, linear = np.random.default_rng(self._weight_seed), self._linear_predictor(None)

        def draw(at: slice) -> Array:
            errors = (self.observed - pooled(linear)[at]) / pooled(self["sigma"])[at]
            return generator.chisquare(self.df + 1, errors.shape) / (self.df + errors**2)

        return fill(linear, draw, "Drawing weights")
