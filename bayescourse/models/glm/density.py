"""The log posterior of a generalised linear model, and its mode."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg, optimize

from bayescourse.aliases import Array
from bayescourse.models.glm.families import Family
from bayescourse.models.glm.prior import CoefficientPrior
from bayescourse.priors.scale import ScalePrior, Uniform
from bayescourse.results.blocks import slices
from bayescourse.samplers.t_proposal import TProposal

# A block of this many rows and points stays in the processor's cache.
ROWS_PER_BLOCK = 1000
FLOATS_PER_BLOCK = 64_000


@dataclass(frozen=True, eq=False)
class GlmDensity:
    """A point holds coordinates u, with linear predictor ``basis @ u``, and then any log dispersion."""

    family: Family
    y: Array
    size: Array
    basis: Array
    prior: CoefficientPrior
    """The prior of u."""
    spread_prior: ScalePrior
    """The prior of the square root of the dispersion."""

    def __call__(self, points: Array) -> Array:
        """The log of likelihood times prior, with every constant, for points shaped (point, parameter)."""
        u, log_dispersion = np.hsplit(points, [self.basis.shape[1]])
        with np.errstate(all="ignore"):
            heights = self._varying_part(u, log_dispersion) + self._constant
            if self.family.has_dispersion:
                counts, repeats = self._distinct_counts
                for part in slices(len(u), FLOATS_PER_BLOCK // len(counts)):
                    heights[part] += self.family.constant(counts, self.size, log_dispersion[part]) @ repeats
                heights += self.spread_prior.log_density(log_dispersion[:, 0] / 2) - np.log(2)
        return np.where(np.isfinite(heights), heights, -np.inf)

    def _varying_part(self, u: Array, log_dispersion: Array) -> Array:
        heights = self.prior.log_kernel(u)
        for rows in slices(len(self.y), ROWS_PER_BLOCK):
            y, size, basis = self.y[rows], self.size[rows], self.basis[rows]
            for part in slices(len(u), FLOATS_PER_BLOCK // len(y)):
                heights[part] += self.family.total(y, size, (basis @ u[part].T).T, log_dispersion[part])
        return heights

    @cached_property
    def _distinct_counts(self) -> tuple[Array, Array]:
        return np.unique(self.y, return_counts=True)

    @cached_property
    def _constant(self) -> float:
        prior = self.prior.log_constant
        return prior if self.family.has_dispersion else prior + self.family.constant(self.y, self.size, None).sum()

    def gradient(self, points: Array) -> Array:
        """The gradient of the log posterior at each point, for a family with no dispersion."""
        total = self.prior.gradient(points)
        for rows in slices(len(self.y), ROWS_PER_BLOCK):
            basis = self.basis[rows]
            total += (self.y[rows] - self.family.mean(self.size[rows], points @ basis.T)) @ basis
        return total

    def derivatives(self, u: Array, log_dispersion: float) -> tuple[Array, Array]:
        """The gradient of the log likelihood, and minus its Hessian."""
        slope, weight = self.family.derivatives(self.y, self.size, self.basis @ u, log_dispersion)
        weighted = self.basis * np.sqrt(weight)[:, None]
        return slope @ self.basis, weighted.T @ weighted

    def _newton(self, u: Array, log_dispersion: float) -> tuple[Array, Array]:
        """The mode at one dispersion, and a root of the inverse curvature. Each step treats the prior as normal."""

        def height(u: Array) -> float:
            with np.errstate(all="ignore"):
                return self._varying_part(u[None], np.full((1, 1), log_dispersion))[0]

        best = height(u)
        for _ in range(200):
            gradient, curvature = self.derivatives(u, log_dispersion)
            prior_root, prior_shift = self.prior.normal_at(u)
            gradient -= (prior_root @ u - prior_shift) @ prior_root
            values, vectors = np.linalg.eigh(curvature + prior_root.T @ prior_root)
            root = vectors / np.sqrt(np.maximum(values, 1e-15 * values[-1]))
            step = root @ (gradient @ root)
            if gradient @ step < 1e-12:
                break
            for _ in range(60):
                if (reached := height(u + step)) > best:
                    break
                step /= 2
            else:
                break
            u, best = u + step, reached
        return u, root

    def at_mode(self) -> TProposal:
        """A t with the posterior's mode and curvature."""
        gram = self.basis.T @ self.basis + self.prior.root.T @ self.prior.root
        rough = self.family.link(self.y, self.size) @ self.basis + self.prior.shift @ self.prior.root
        u, root = self._newton(np.linalg.solve(gram, rough), 0.0)
        if self.family.has_dispersion:
            # An uncertain dispersion gives every coefficient heavier tails.
            return TProposal(*self._with_dispersion(u), df=6 + 2 * len(u))
        return TProposal(u, root, df=20 + 6 * len(u))

    def _with_dispersion(self, start: Array) -> tuple[Array, Array]:
        def depth(log_dispersion: Any) -> float:
            nonlocal start
            start = self._newton(start, log_dispersion)[0]
            return -self(np.r_[start, log_dispersion][None])[0]

        typical = 2 * np.log(self.spread_prior.typical)
        top = 2 * np.log(self.spread_prior.high) if isinstance(self.spread_prior, Uniform) else max(typical, 0) + 12
        found = optimize.minimize_scalar(depth, bounds=(min(typical, 0) - 40, top), options={"xatol": 1e-4})
        curvature = 2 * (depth(found.x - 0.1) - found.fun) / 0.1**2
        u, root = self._newton(start, found.x)
        # The mean and the dispersion of a negative binomial are orthogonal parameters.
        return np.r_[u, found.x], linalg.block_diag(root, max(curvature, 0.1) ** -0.5)
