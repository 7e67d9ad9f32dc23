"""A model is a design, a family and priors. Here they make a log density and its gradient.

A row of ``coefficients`` holds the formula's own, and then each block's. The largest grouping comes last, and any
that it is nested in just before it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from bayescourse.aliases import Array
from bayescourse.design.blocks import Block, Grouping
from bayescourse.design.matrix import Design
from bayescourse.families import Family, Given
from bayescourse.models.glm.prior import CoefficientPrior
from bayescourse.models.glm.scales import Scales
from bayescourse.results.blocks import blocks
from bayescourse.results.diagnostics import least_mixed
from bayescourse.stacks import whitener

ARRAYS_IN_A_FAMILY = 4  # about how many a log density holds at once


class Setting(NamedTuple):
    """What each chain's scales imply for its coefficients."""

    given: dict[str, Array]
    """For the family."""
    precision: Array
    """The family's, shaped (chain, 1, 1)."""
    roots: dict[int, Array]
    precisions: dict[int, Array]
    """For each block, a root of a member's covariance, and the inverse of that covariance."""
    log_scales: Array
    """The log prior of the scales, with the constants of the blocks' normal densities."""
    log_constant: Array
    """All of the log density that does not depend on the coefficients."""


@dataclass(frozen=True, eq=False)
class Model:
    design: Design
    family: Family
    prior: CoefficientPrior
    scales: Scales
    blocks: tuple[Block, ...]
    """The design's blocks, with any predictors centred as the default prior for their sds has them."""
    centrings: tuple[Array, ...]
    """For each block, the matrix that turns a member's coefficients into those of the design's own predictors."""
    has_marginal_likelihood: bool
    """Whether the prior is proper, and was not scaled by the response."""

    @property
    def is_normal(self) -> bool:
        return self.family.is_normal

    @property
    def has_loose_spline(self) -> bool:
        """Whether a spline's sd has a heavy-tailed prior. Under separation, no run is long enough for that tail."""
        priors = list(self.scales.priors.values())[self.scales.family_count :]
        return any(each.tail_df < np.inf for each in priors[: len(self.design.splines)])

    @cached_property
    def size(self) -> int:
        """The number of coefficients."""
        return self.X.shape[1] + sum(len(block.names) * block.count for block in self.blocks)

    @cached_property
    def eliminated(self) -> list[Grouping]:
        """The largest grouping, after any that it is nested in."""
        last = [block for block in self.blocks[-2:] if isinstance(block, Grouping)]
        return last if len(last) == 2 and last[1].is_nested_in(last[0]) else last[-1:]

    @cached_property
    def dense_size(self) -> int:
        """The number of coefficients outside those groupings."""
        return self.places[-len(self.eliminated)].start if self.eliminated else self.size

    @property
    def drawn_size(self) -> int:
        """The number that the chains draw. For a normal response, the largest grouping's wait until asked for."""
        return self.places[-1].start if self.is_normal and self.eliminated else self.size

    @property
    def factor_cost(self) -> int:
        """About how many multiplications the stand-in takes for one value of the scales."""
        return self.dense_size**2 * self.size

    @cached_property
    def X(self) -> Array:
        return np.asfortranarray(self.design.with_intercept(self.design.X))  # products with it run along the rows

    @cached_property
    def Z(self) -> sparse.csr_array:
        """The columns of all the blocks."""
        return sparse.hstack([sparse.csr_array((len(self.X), 0)), *(block.matrix() for block in self.blocks)], "csr")

    @cached_property
    def places(self) -> list[slice]:
        """Where each block's coefficients are."""
        ends = np.cumsum([self.X.shape[1], *(len(block.names) * block.count for block in self.blocks)])
        return list(map(slice, ends[:-1], ends[1:]))

    @cached_property
    def known(self) -> dict[str, Array]:
        return self.design.known()

    @cached_property
    def offset(self) -> Any:
        return self.design.offset()

    @cached_property
    def _has_offset(self) -> bool:
        return bool(np.any(self.offset))

    @cached_property
    def _distinct(self) -> tuple[Array, Array]:
        """Counts repeat, and a family's constant is slow. That of the binomial also depends on each row's trials."""
        y = self.design.y
        return (y, np.ones(len(y))) if "trials" in self.known else np.unique(y, return_counts=True)

    @cached_property
    def _fixed_constant(self) -> float:
        return self.family.constant(self.design.y, self.known).sum()

    @cached_property
    def log_exact_fit(self) -> float:
        """For a normal response, the log likelihood with no residuals and a sigma of 1."""
        return self.family.log_density(self.design.y, self.family.link(self.design.y, {}), {"sigma": 1.0}).sum()

    def setting(self, values: Array) -> Setting:
        parameters = self.family.parameters(self.scales.of_family(values))
        given, roots, log_scales = self.known | parameters, self.scales.roots(values), self.scales.log_prior(values)
        precisions = []
        for block, root in zip(self.blocks, roots, strict=True):
            inverse, log_determinant = whitener(root @ root.mT)
            precisions.append(inverse.mT @ inverse)
            log_scales += block.count * (log_determinant - len(block.names) / 2 * np.log(2 * np.pi))
        log_scales += self.prior.log_constant
        constant = (
            self.family.constant(self._distinct[0], given) @ self._distinct[1] if parameters else self._fixed_constant
        )
        precision = self.family.precision(given) * np.ones((len(values), 1))
        return Setting(
            given,
            precision[..., None],
            dict(enumerate(roots)),
            dict(enumerate(precisions)),
            log_scales,
            log_scales + constant,
        )

    def linear(self, coefficients: Array) -> Array:
        """The linear predictor, shaped (chain, row)."""
        return np.hstack([linear for _, linear, _ in self._pieces(coefficients, {})])

    def _pieces(self, coefficients: Array, given: Given) -> Iterator[tuple[Array, Array, Given]]:
        """A family's arguments for some rows at a time, so that its work on tall data stays in the cache."""
        fixed, effects = coefficients[:, : self.X.shape[1]], coefficients[:, self.X.shape[1] :]
        of_blocks = self.Z @ effects.T if self.blocks else None
        for at in blocks(len(self.X), ARRAYS_IN_A_FAMILY * len(coefficients)):
            linear = fixed @ self.X[at].T
            if of_blocks is not None:
                linear += of_blocks[at].T
            if self._has_offset:
                linear += self.offset[at]
            yield self.design.y[at], linear, {**given, **{name: each[at] for name, each in self.known.items()}}

    def log_density(self, coefficients: Array, setting: Setting) -> Array:
        """The log of likelihood times prior, with every constant."""
        fixed, effects = coefficients[:, : self.X.shape[1]], coefficients[:, self.X.shape[1] :]
        likelihood = sum(self.family.total(*each) for each in self._pieces(coefficients, setting.given))
        of_effects = np.vecdot(effects, self._shrinkage(coefficients, setting)) / 2
        return likelihood + self.prior.log_kernel(fixed) + of_effects + setting.log_constant

    def gradient(self, coefficients: Array, setting: Setting) -> Array:
        slopes = np.hstack([self.family.slope(*each) for each in self._pieces(coefficients, setting.given)])
        fixed = slopes @ self.X + self.prior.gradient(coefficients[:, : self.X.shape[1]])
        if not self.blocks:
            return fixed
        return np.hstack([fixed, (self._Z_transposed @ slopes.T).T + self._shrinkage(coefficients, setting)])

    @cached_property
    def _Z_transposed(self) -> Any:
        return self.Z.T

    def _shrinkage(self, coefficients: Array, setting: Setting) -> Array:
        """The gradient of the blocks' normal priors."""
        parts = [coefficients[:, :0]]
        for at, precision in zip(self.places, setting.precisions.values(), strict=True):
            effects = coefficients[:, at].reshape(len(coefficients), precision.shape[1], -1)
            parts.append(np.einsum("cab,cbg->cag", -precision, effects).reshape(len(coefficients), -1))
        return np.hstack(parts)

    def least_mixed(self, coefficients: Array) -> dict[str, Array]:
        """By name, the draws of the blocks' coefficients that mix worst. Those drawn exactly need no check."""
        if self.is_normal or not self.blocks:
            return {}
        effects, names = coefficients[..., self.X.shape[1] :], [name for each in self.blocks for name in each.titles]
        return {names[j]: effects[..., j] for j in least_mixed(effects)}

    def draw_from_prior(self, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """The scales' values and the coefficients, with a row for each draw."""
        values, parts = self.scales.draw(count, rng), [self.prior.draw(count, rng)]
        for block, root in zip(self.blocks, self.scales.roots(values), strict=True):
            parts.append((root @ rng.standard_normal((*root.shape[:2], block.count))).reshape(count, -1))
        return values, np.hstack(parts)
