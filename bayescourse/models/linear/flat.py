"""The normal linear model under the default prior, whose density is 1/sigma²."""

import numpy as np

from bayescourse.aliases import Array
from bayescourse.design.factorisation import Factorisation
from bayescourse.models.linear.posterior import LinearPosterior, Moments
from bayescourse.results.blocks import WORK_ARRAYS, blocks
from bayescourse.results.posterior import IMPROPER_PRIOR


class FlatPriorPosterior(LinearPosterior):
    """RSS / sigma² is chi-square, and given sigma the coefficients are normal around least squares."""

    def __init__(self, factor: Factorisation, shape: tuple[int, int], rng: np.random.Generator) -> None:
        self._factor = factor
        self._centre, self._root = factor.to_data_units(factor.slopes()), factor.covariance_root()
        df, names = factor.residual_df, [*factor.design.coefficient_names, "sigma"]
        sigma = np.sqrt(factor.rss / 2 / rng.standard_gamma(df / 2, shape))
        # Each block of standard normal draws is replaced by the coefficients that it makes, a row for each.
        coefficients: Array = rng.standard_normal((len(self._root), sigma.size))
        for at in blocks(sigma.size, WORK_ARRAYS * len(coefficients)):
            coefficients[:, at] = self._centre[:, None] + sigma.ravel()[at] * (self._root @ coefficients[:, at])
        super().__init__(
            factor.design,
            coefficients.T.reshape(*shape, -1),
            {"sigma": sigma},
            model="Normal linear model, flat prior",
            rng=rng,
            independent=True,
            log_marginal_likelihood=IMPROPER_PRIOR,
            without_mean=names if df <= 1 else (),
            without_sd=names if df <= 2 else (),
        )

    def moments(self) -> Moments:
        """The exact mean and covariance of the coefficients, and mean and variance of 1/sigma²."""
        df, rss = self._factor.residual_df, self._factor.rss
        if df <= 2:
            raise ValueError(
                f"With {df} residual degrees of freedom the coefficients have no finite variance. Fit to at "
                f"least {3 - df} more rows."
            )
        return Moments(self._centre, rss / (df - 2) * self._root @ self._root.T, df / rss, 2 * df / rss**2)
