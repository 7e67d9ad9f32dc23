"""The prior of a generalised linear model's coefficients: a Student t for each term, unless a normal is stated.

A t is a normal whose scale is itself uncertain. It holds back a term that the data leave open, and lets go of
one that they show to be large.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg, special

from bayescourse.aliases import Array
from bayescourse.design.matrix import Design
from bayescourse.models.glm.standardise import standardise
from bayescourse.priors.intercept import intercept_columns
from bayescourse.priors.regression import PlacedNormal

DF = 3
INTERCEPT_SCALE = 10.0
TERM_SCALE = 5.0
FEW_TERMS = 4  # more terms than this share the same total, or together they could explain any outcome


@dataclass(frozen=True, eq=False)
class CoefficientPrior:
    """In ``root @ coefficients - shift``, each block is standard multivariate t, and the rest standard normal."""

    root: Array
    shift: Array
    blocks: Array
    """A row for each element and a column for each block, with 1 where the element belongs to the block."""

    @classmethod
    def normal(cls, root: Array, shift: Array) -> "CoefficientPrior":
        return cls(root, shift, np.zeros((len(root), 0)))

    @property
    def is_proper(self) -> bool:
        """Whether no coefficient is left flat."""
        return len(self.root) == self.root.shape[1]

    @cached_property
    def _is_normal(self) -> Array:
        return 1 - self.blocks.sum(axis=1)

    @cached_property
    def _sizes(self) -> Array:
        return self.blocks.sum(axis=0)

    @cached_property
    def log_constant(self) -> float:
        """What ``log_kernel`` lacks of the log density."""
        if not self.is_proper:
            return 0.0
        half = self._sizes / 2
        heavy = special.gammaln(DF / 2 + half) - special.gammaln(DF / 2) - half * np.log(DF * np.pi)
        return np.linalg.slogdet(self.root)[1] + heavy.sum() - self._is_normal.sum() / 2 * np.log(2 * np.pi)

    def log_kernel(self, points: Array) -> Array:
        """The log density up to a constant, for points shaped (point, coefficient)."""
        squares = (points @ self.root.T - self.shift) ** 2
        return -0.5 * (squares @ self._is_normal + np.log1p(squares @ self.blocks / DF) @ (DF + self._sizes))

    def normal_at(self, points: Array) -> tuple[Array, Array]:
        """The root and shift of the normal prior that pulls on ``points`` about as this one does."""
        weights = np.sqrt(self._precisions(points @ self.root.T - self.shift).mean(axis=0))
        return weights[:, None] * self.root, weights * self.shift

    def is_strained_by(self, point: Array) -> bool:
        """Whether the normal part of this prior finds the point surprising."""
        return bool(np.any(self._is_normal * np.abs(self.root @ point - self.shift) > 3))

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Draws shaped (draw, coefficient)."""
        widths = self._is_normal + np.sqrt(DF / rng.chisquare(DF, (count, len(self._sizes)))) @ self.blocks.T
        return np.linalg.solve(self.root, (self.shift + widths * rng.standard_normal(widths.shape)).T).T

    def gradient(self, points: Array) -> Array:
        """The gradient of the log density, for points shaped (point, coefficient)."""
        gaps = points @ self.root.T - self.shift
        return -(gaps * self._precisions(gaps)) @ self.root

    def _precisions(self, gaps: Array) -> Array:
        return self._is_normal + ((DF + self._sizes) / (DF + gaps**2 @ self.blocks)) @ self.blocks.T


def _slope_terms(design: Design) -> list[list[int]]:
    """Each term's places among the coefficients, but for those that stand for the intercept."""
    terms = [[int(design.has_intercept) + j for j in term.columns] for term in design.terms.values()]
    constant = intercept_columns(design)
    return [rest for own in terms if (rest := [j for j in own if j not in constant])]


def _term_scale(design: Design) -> float:
    return TERM_SCALE * np.sqrt(FEW_TERMS / max(len(_slope_terms(design)), FEW_TERMS))


def describe_default(design: Design, unit: float) -> str:
    return (
        f"Student t with {DF} degrees of freedom, with a scale of {unit * _term_scale(design):.3g} for each term's "
        f"effect over a typical difference in its predictor, and {unit * INTERCEPT_SCALE:.3g} for the centred intercept"
    )


def coefficient_prior(
    design: Design, stated: PlacedNormal | None, weights: Array, level: float, unit: float | None
) -> CoefficientPrior:
    """The stated prior, and the default for all that it leaves out.

    ``level`` is the intercept's default centre, and the default scales are in ``unit``. With None, the default is flat.
    """
    width = len(design.coefficient_names)
    named = [] if stated is None else stated.columns
    system = np.empty((0, width + 1)) if stated is None else stated.as_rows(width)
    if len(named) == width or unit is None:
        return CoefficientPrior.normal(system[:, :-1], system[:, -1])
    change, constant = standardise(design, weights), intercept_columns(design)
    terms = _slope_terms(design)
    term_scale = _term_scale(design)
    parts, block_of = [system], [-1] * len(system)
    for own in [constant, *terms]:
        left = [k for k, j in enumerate(own) if j not in named]
        if not left:
            continue
        scale, centre = (INTERCEPT_SCALE, level) if own == constant else (term_scale, 0.0)
        rows = np.column_stack([change[own], np.full(len(own), centre)]) / (unit * scale)
        if len(left) < len(own):
            # A term's other coefficients keep their marginal distribution, which is again a t.
            spread = linalg.inv(change[np.ix_(own, own)])[left]
            rows = linalg.solve_triangular(linalg.cholesky(spread @ spread.T, lower=True), spread @ rows, lower=True)
        block_of += [len(parts) - 1] * len(left)
        parts.append(rows)
    system = np.vstack(parts)
    blocks = np.equal.outer(block_of, np.arange(len(parts) - 1)).astype(float)
    return CoefficientPrior(system[:, :-1], system[:, -1], blocks)
