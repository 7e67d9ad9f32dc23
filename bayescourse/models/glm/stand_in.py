"""A normal linear model that stands in for the likelihood, and the coefficients' posterior under it.

For any scales, that posterior is normal, so the coefficients are ``mean + root @ z`` with z standard normal. Under the
true likelihood z is still nearly so, whatever the scales, which makes it easy to sample. For a normal response the
stand-in is the truth.

The largest grouping is eliminated first, group by group. The formula's coefficients and the other blocks' are the
"dense" ones, and share one Cholesky factor.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg

from bayescourse.aliases import Array
from bayescourse.design.blocks import Grouping
from bayescourse.models.glm.between_groups import BetweenGroups
from bayescourse.models.glm.model import Model, Setting
from bayescourse.models.glm.reduction import reduce_by_group
from bayescourse.stacks import product, whitener


class Dense(NamedTuple):
    """The dense coefficients' posterior, with the largest grouping integrated out."""

    mean: Array
    root: Array
    log_volume: Array
    log_marginal: Array
    """The log of the integral over all coefficients, but for the constants of the likelihood and the prior."""


class Largest(NamedTuple):
    """The largest grouping's posterior given the rest: ``gain`` times what they leave unexplained, and a root."""

    gain: Array
    root: Array
    log_volume: Array
    mix: Array


class StandIn:
    """Row i's response is ``responses[i] @ mix``, with a precision of ``weights[i]`` times the family's.

    ``mix`` is 1 and then, if there are further responses, how far each of the family's scales is from ``centre``.
    """

    def __init__(self, model: Model, weights: Array, responses: Array, centre: Array, fixed: Array) -> None:
        """``fixed`` holds likely values of the formula's coefficients, at which their prior is taken as normal."""
        self.model, self.centre, p = model, centre, model.X.shape[1]
        last = model.blocks[-1] if model.blocks else None
        codes, count, Z = (
            (last.codes, last.count, last.Z) if isinstance(last, Grouping) else (np.zeros(0), 0, model.X[:, :0])
        )
        self.q, self.count, self.size = Z.shape[1], count, model.dense_size
        root, (prior_root, prior_shift) = np.sqrt(weights)[:, None], model.prior.normal_at(fixed)

        # The formula's coefficients are origin + turn @ d, which keeps sums of squares accurate in any units.
        precision = np.mean(model.family.precision(model.family.parameters(np.exp(centre[None]))))
        self.turn = _orthonormaliser(np.vstack([root * model.X, prior_root / np.sqrt(precision)]))
        columns = root * np.hstack([model.X @ self.turn, responses])
        self.R, projections, residuals, Q = reduce_by_group(codes, count, root * Z, columns)
        inner, outer = residuals[:, :p].T @ residuals, columns[:, :p].T @ columns
        shift = np.linalg.solve(inner[:, :p] + 1e-10 * np.eye(p), (inner + 1e-10 * outer)[:, p])
        self.origin = self.turn @ shift
        residuals[:, p] -= residuals[:, :p] @ shift
        projections[p] -= np.tensordot(shift, projections[:p], 1)

        # From here on the columns are the formula's, the other blocks' and the responses.
        others = model.Z[:, : self.size - p].multiply(root).tocsr()
        seen = (Q @ others).toarray().T
        order = np.r_[:p, columns.shape[1] + np.arange(len(seen)), p : columns.shape[1]]
        self.projections = np.vstack([projections.reshape(len(projections), -1), seen])[order]
        cross = others.T @ residuals
        within = np.block([[residuals.T @ residuals, cross.T], [cross, (others.T @ others).toarray() - seen @ seen.T]])
        self.within = within[np.ix_(order, order)]
        prior = np.zeros((len(prior_root), len(order)))
        prior[:, :p], prior[:, self.size] = prior_root @ self.turn, prior_shift - prior_root @ self.origin
        self.prior = prior.T @ prior
        self._between = BetweenGroups(self.R, self.projections.reshape(len(order), self.q, count))

    @classmethod
    def around(cls, model: Model, linear: Array, values: Array, fixed: Array) -> "StandIn":
        """Match the likelihood's slope and curvature, on average over these linear predictors and scales."""
        family, y, count = model.family, model.design.y, model.scales.family_count
        centre = np.median(values[:, :count], axis=0)
        if family.is_normal:
            return cls(model, np.ones(len(y)), family.link(y, model.known)[:, None], centre, fixed)

        def given(log_scales: Array) -> dict[str, Array]:
            return model.known | family.parameters(np.exp(log_scales))

        def slope(log_scales: Array) -> Array:
            return family.slope(y, linear, given(log_scales)) / family.precision(given(log_scales))

        here = values[:, :count]
        weights = np.mean(family.curvature(y, linear, given(here)) / family.precision(given(here)), axis=0)
        slopes = slope(here)
        tilts = np.array([np.mean(slope(here - 1e-4 * step) - slopes, axis=0) / -1e-4 for step in np.eye(count)])
        tilts = tilts.reshape(count, len(y))
        level = slopes.mean(axis=0) - _distance(here, centre).mean(axis=0) @ tilts
        working = linear.mean(axis=0) - model.offset + level / weights
        return cls(model, weights, np.column_stack([working, *(tilts / weights)]), centre, fixed)

    @property
    def floats_per_chain(self) -> int:
        """About how large a step's arrays are."""
        rows = 0 if self.model.is_normal else len(self.model.X)
        return rows + (self._between.floats_per_chain // 8 if self.model.scales.size else 0)

    def _mix(self, values: Array) -> Array:
        distances = _distance(values[:, : len(self.centre)], self.centre)
        return np.hstack([np.ones((len(values), 1)), distances])[:, : len(self.within) - self.size]

    def _loadings(self, setting: Setting, groups: Any = ...) -> tuple[Array, Array, Array]:
        """The family's precision, the largest grouping's prior root, and what that root does to each group's rows."""
        chains = len(setting.log_scales)
        precision = np.broadcast_to(self.model.family.precision(setting.given), (chains, 1))[..., None]
        root = self._prior_root(setting)
        return precision, root, np.einsum("abg,cbd->cadg", self.R[:, :, groups], np.sqrt(precision) * root)

    def dense(self, values: Array, setting: Setting) -> Dense:
        (precision, _, F), r = self._loadings(setting, self._between.examples), self.size
        # A group's projections have covariance I + F F', in units of the noise.
        W, log_shrinkage = whitener(product(F, F.swapaxes(1, 2)) + np.eye(self.q)[..., None])
        A = self._between.sum_of_squares(W)
        A += self.within
        A *= precision
        A += self.prior
        for at, block_precision in zip(self.model.places, setting.precisions.values(), strict=True):
            if at.start < r:
                members = np.arange(at.start, at.stop).reshape(block_precision.shape[1], -1)
                A[:, members[:, None], members] += block_precision[..., None]
        mix = self._mix(values)
        pull = (A[..., r:] @ mix[..., None])[..., 0]
        inverse, log_volume = whitener(A[:, :r, :r])
        centred = (inverse @ pull[:, :r, None])[..., 0]
        misfit = np.vecdot(mix, pull[:, r:]) - np.vecdot(centred, centred)
        log_volume += np.linalg.slogdet(self.turn)[1]
        log_marginal = log_volume + log_shrinkage @ self._between.counts - misfit / 2
        return Dense((centred[:, None] @ inverse)[:, 0], inverse, log_volume, log_marginal)

    def largest(self, values: Array, setting: Setting, groups: Any = ...) -> Largest:
        precision, prior_root, F = self._loadings(setting, groups)
        W, log_volumes = whitener(product(F.swapaxes(1, 2), F) + np.eye(self.q)[..., None])
        root = np.einsum("cab,cdbg->cadg", prior_root, W)
        gain = product(root, product(W, F.swapaxes(1, 2))) * np.sqrt(precision)[..., None]
        return Largest(gain, root, log_volumes.sum(axis=1) + self._log_prior_volume(setting), self._mix(values))

    def _log_prior_volume(self, setting: Setting) -> Array:
        return self.count * np.log(np.diagonal(self._prior_root(setting), axis1=1, axis2=2)).sum(axis=1)

    def _prior_root(self, setting: Setting) -> Array:
        return setting.roots[len(setting.roots) - 1] if self.q else np.zeros((len(setting.log_scales), 0, 0))

    def dense_coefficients(self, d: Array) -> Array:
        p = len(self.turn)
        return np.hstack([self.origin + d[:, :p] @ self.turn.T, d[:, p:]])

    def _from_dense_coefficients(self, coefficients: Array) -> Array:
        p = len(self.turn)
        return np.hstack(
            [
                linalg.solve_triangular(self.turn, (coefficients[:, :p] - self.origin).T, check_finite=False).T,
                coefficients[:, p : self.size],
            ]
        )

    def _expected_effects(self, d: Array, largest: Largest, groups: Any = ...) -> Array:
        """The mean of the largest grouping's coefficients, given the dense ones as ``d``."""
        projections = self.projections.reshape(len(self.within), self.q, self.count)[:, :, groups]
        unexplained = np.hstack([-d, largest.mix]) @ projections.reshape(len(projections), -1)
        return product(largest.gain, unexplained.reshape(len(d), *projections.shape[1:]))

    def coefficients(self, z: Array, dense: Dense, largest: Largest) -> Array:
        d = dense.mean + times(z[:, : self.size], dense.root)
        if not self.q:
            return self.dense_coefficients(d)
        effects = self._expected_effects(d, largest) + product(
            largest.root, z[:, self.size :].reshape(len(z), self.q, -1)
        )
        return np.hstack([self.dense_coefficients(d), effects.reshape(len(z), -1)])

    def mode(self, values: Array, setting: Setting) -> Array:
        return self.coefficients(
            np.zeros((1, self.model.size)), self.dense(values, setting), self.largest(values, setting)
        )

    def to_z(self, coefficients: Array, values: Array, setting: Setting) -> Array:
        """The inverse of ``coefficients``."""
        dense, largest = self.dense(values, setting), self.largest(values, setting)
        d = self._from_dense_coefficients(coefficients)
        z = times(d - dense.mean, np.linalg.inv(dense.root))
        if not self.q:
            return z
        gaps = coefficients[:, self.size :].reshape(len(d), self.q, -1) - self._expected_effects(d, largest)
        rest = np.linalg.solve(np.moveaxis(largest.root, -1, 1), np.moveaxis(gaps, -1, 1)[..., None])[..., 0]
        return np.hstack([z, rest.mT.reshape(len(d), -1)])

    def draw_largest(self, values: Array, setting: Setting, coefficients: Array, groups: Array, seed: int) -> Array:
        """For a normal response, draw some groups' coefficients. Each has its own seed, so none need be stored."""
        z, largest = np.empty((len(values), self.q, len(groups))), self.largest(values, setting, groups)
        for k, group in enumerate(groups):
            z[..., k] = np.random.default_rng([seed, group]).standard_normal(z.shape[:2])
        return self._expected_effects(self._from_dense_coefficients(coefficients), largest, groups) + product(
            largest.root, z
        )

    def log_marginal(self, setting: Setting, dense: Dense) -> Array:
        """For a normal response, the log posterior of the scales."""
        log_sigma = np.log(setting.given["sigma"][:, 0])
        log_scales = setting.log_scales + self._log_prior_volume(setting)
        return log_scales + dense.log_marginal - len(self.model.X) * log_sigma + self._log_normal_constant

    @cached_property
    def _log_normal_constant(self) -> float:
        family, y = self.model.family, self.model.design.y
        return family.log_density(y, family.link(y, {}), {"sigma": 1.0}).sum() + self.model.size / 2 * np.log(2 * np.pi)

    def pull_back(self, gradient: Array, dense: Dense, largest: Largest) -> Array:
        """The chain rule, back through ``coefficients``."""
        p, r, chains = len(self.turn), self.size, len(gradient)
        in_d = np.hstack([gradient[:, :p] @ self.turn, gradient[:, p:r]])
        if not self.q:
            return times(in_d, dense.root.mT)
        in_effects = gradient[:, r:].reshape(chains, self.q, self.count)
        in_d -= product(largest.gain.swapaxes(1, 2), in_effects).reshape(chains, -1) @ self.projections[:r].T
        in_z = product(largest.root.swapaxes(1, 2), in_effects).reshape(chains, -1)
        return np.hstack([times(in_d, dense.root.mT), in_z])


def times(rows: Array, matrices: Array) -> Array:
    """Each chain's row times its matrix. With no scales, one matrix serves all chains."""
    return rows @ matrices[0] if len(matrices) == 1 else (rows[:, None] @ matrices)[:, 0]


def _distance(log_scales: Array, centre: Array) -> Array:
    """Like the difference of the logs, but bounded, so that a far scale cannot throw the stand-in far."""
    return 2 * np.tanh((log_scales - centre) / 2)


def _orthonormaliser(columns: Array) -> Array:
    return linalg.solve_triangular(np.linalg.qr(columns, mode="r"), np.eye(columns.shape[1]))
