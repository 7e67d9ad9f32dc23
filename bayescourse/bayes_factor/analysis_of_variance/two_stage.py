"""The integral over every g, when effects vary between subjects.

The outer stage samples the g of the varying terms, which are costly to change. Given those, the terms of the
model are nearly independent, so the inner stage draws the g of each from a grid of its own. Importance weights
make up for the "nearly". The order matters: with few subjects, a large effect may be real or may be a chance
agreement of subjects who vary widely, and only the inner sum shows both explanations to the outer stage.
"""

import numpy as np
from scipy import special

from bayescourse.aliases import Array
from bayescourse.bayes_factor.analysis_of_variance.densities import FEW_POINTS, fit_to_ridge
from bayescourse.bayes_factor.analysis_of_variance.integrand import Integrand
from bayescourse.integrate.cubature import Cubature, integrate
from bayescourse.models.jzs import log_prior
from bayescourse.results.blocks import blocks

# Chosen so that a model takes under a second, unless hundreds of subjects are each unbalanced in their own way.
MOST_OUTER_POINTS = 2**13
MOST_STORED_FLOATS = 2**23
MOST_INVERTED_FLOATS = 2**24
MOST_FACTORISED_FLOATS = 2**25
# Smaller errors cost several times the work, and change no digit that is shown.
SMALLEST_TOLERANCE = 2e-4


class TwoStage:
    """The integral for one model. The outer density hardly depends on ``scale``, so other scales may reuse it."""

    def __init__(self, integrand: Integrand, scale: float, subject_scale: float) -> None:
        self.integrand, self.subject_scale = integrand, subject_scale
        data, terms = integrand.data, len(integrand.terms)
        cost = data.information.size if integrand.costly else 1
        affordable = min(MOST_INVERTED_FLOATS / cost, MOST_STORED_FLOATS / integrand.within.size)
        self.most_outer = np.clip(affordable, FEW_POINTS, MOST_OUTER_POINTS)
        self.density = fit_to_ridge(
            lambda outer: self._approximate(outer, scale)[0],
            start=integrand.start(integrand.scales(scale, subject_scale))[terms:],
            width=np.sqrt(2 / (data.members.sum() * data.widths)),
            most=self.most_outer,
        )

    def integrate(self, scale: float, tolerance: float, effort: int = 1) -> Cubature:
        """The integral, with up to ``effort`` times the usual number of points."""
        integrand, grid = self.integrand, self._grid(scale)
        scales = integrand.scales(scale, self.subject_scale)
        affordable = MOST_FACTORISED_FLOATS / integrand.within.size / self.most_outer
        draws = int(np.clip(affordable, 2, 8)) if integrand.terms else 1
        rng = np.random.default_rng(0)  # the fixed seed is part of the rule, like the nodes of a quadrature

        def weigh_block(outer: Array) -> tuple[Array, Array]:
            log_shares = self._approximate(outer, scale)[1][:, None]
            uniform = rng.random((len(outer), draws, len(integrand.terms), 1))
            chosen = np.sum(np.exp(log_shares).cumsum(axis=-1)[..., :-1] < uniform, axis=-1)
            log_density = np.take_along_axis(log_shares, chosen[..., None], -1)[..., 0] - np.log(grid[1] - grid[0])
            points = np.concatenate(np.dstack([grid[chosen], outer[:, None].repeat(draws, axis=1)]))
            return points, integrand(points, scales) - log_density.sum(axis=-1).ravel()

        def weigh(uniform: Array) -> tuple[Array, Array]:
            outer, log_density = self.density.place(uniform)
            parts = blocks(len(outer), draws * len(scales) * len(grid), "Integrating")
            points, logs = zip(*(weigh_block(outer[at]) for at in parts), strict=True)
            return np.concatenate(points), np.concatenate(logs) - log_density.repeat(draws)

        tolerance = tolerance and max(tolerance, SMALLEST_TOLERANCE)
        return integrate(weigh, self.density.uniforms, tolerance, FEW_POINTS, effort * self.most_outer)

    def _grid(self, scale: float) -> Array:
        """Values of log g, close enough together that a sum over them is as good as an integral."""
        integrand = self.integrand
        largest = integrand.start(integrand.scales(scale, self.subject_scale))[: len(integrand.terms)].max(initial=0)
        step = min(0.7, 1.6 / np.sqrt(integrand.widths.max(initial=0) + 1))
        return np.arange(2 * np.log(scale) - 8, largest + 24, step)

    def _approximate(self, outer: Array, scale: float) -> tuple[Array, Array]:
        """The log of the inner integral if the terms were independent, and each term's log shares of the grid."""
        integrand, grid = self.integrand, self._grid(scale)
        # At the top of the grid the prior is flat, so the fit there says what the data alone know of each term.
        flat = np.hstack([np.full((len(outer), len(integrand.terms)), grid[-1]), outer])
        scales = integrand.scales(scale, self.subject_scale)
        log_flat = integrand(flat, scales)
        squares, variances = (each[..., None] for each in integrand.estimates(flat, scales))
        spread = variances + np.exp(grid)
        misfit = integrand.widths[:, None] * np.log(spread) + (integrand.n - 1) * np.log1p(squares / spread)
        logs = log_prior(grid, scale) - misfit / 2
        totals = special.logsumexp(logs, axis=-1, keepdims=True)
        return log_flat + np.sum(totals - logs[..., -1:], axis=(1, 2)), logs - totals
