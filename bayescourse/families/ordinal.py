"""Ordered categories, as cuts of a hidden logistic scale."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import special

from bayescourse.aliases import Array
from bayescourse.families.family import Family, Given
from bayescourse.priors.scale import HalfCauchy, ScalePrior
from bayescourse.special import softplus

MOST_CATEGORIES = 25


class Ordinal(Family):
    """P(y is at most the k-th score) = expit(cuts[k] - linear).

    These cuts add up to 0, and their gaps are the scales. A table shows each less the intercept, as R does.
    """

    title = "Ordinal logistic regression"
    ratio = "odds ratio"
    discrete = True

    def __init__(self, scores: Sequence[float] | Array = (), labels: Sequence[str] = ()) -> None:
        self.scores, self.labels = np.asarray(scores, dtype=float), list(labels)

    def _cuts_around(self, y: Array, given: Given) -> tuple[Array, Array]:
        ends = np.full((len(given["cuts"]), 1), np.inf)
        edges, category = np.hstack([-ends, given["cuts"], ends]), self.scores.searchsorted(y)
        return edges.take(category, axis=1), edges.take(category + 1, axis=1)

    def kernel(self, y: Array, linear: Array, given: Given) -> Array:
        below, above = self._cuts_around(y, given)
        return -softplus(below - linear) - softplus(linear - above)

    def constant(self, y: Array, given: Given) -> Array:
        below, above = self._cuts_around(y, given)
        return np.log(-np.expm1(below - above))

    def slope(self, y: Array, linear: Array, given: Given) -> Array:
        below, above = self._cuts_around(y, given)
        return 1 / (1 + np.exp(linear - below)) - 1 / (1 + np.exp(above - linear))

    def sides(self, y: Array, linear: Array, given: Given) -> tuple[Array, Array, Array]:
        """Each row is above one cut and below the next. For each such side: the row, which cut, and the pull on it.

        The cut is given by a column for each but the first, which the intercept stands for.
        """
        (below, above), category = self._cuts_around(y, given), self.scores.searchsorted(y)
        squeeze = 1 / np.expm1(above - below) + 1e-300
        pulls = np.r_[(special.expit(below - linear) + squeeze)[0], -(special.expit(linear - above) + squeeze)[0]]
        cuts = np.r_[category - 1, category]
        exists = (cuts >= 0) & (cuts < len(self.scores) - 1)
        return np.tile(np.arange(len(y)), 2)[exists], np.eye(len(self.scores) - 1)[cuts[exists], 1:], pulls[exists]

    def probabilities(self, linear: Array, given: Given) -> Array:
        """Each category's probability, shaped (draw, row, category)."""
        with np.errstate(over="ignore"):  # with the categories first, this is several times as quick
            at_most = 1 / (1 + np.exp(linear - given["cuts"].T[..., None]))
        return np.moveaxis(np.diff(at_most, axis=0, prepend=0, append=1), 0, -1)

    def mean(self, linear: Array, given: Given) -> Array:
        return self.probabilities(linear, given) @ self.scores

    def simulate(self, linear: Array, given: Given, rng: np.random.Generator) -> Array:
        hidden = linear + rng.logistic(size=linear.shape)
        return self.scores[(hidden[..., None] > given["cuts"][:, None]).sum(axis=-1)]

    def link(self, y: Array, given: Given) -> Array:
        below, above = self._cuts_around(y, given)
        return (np.maximum(below, above.min() - 2) + np.minimum(above, below.max() + 2))[0] / 2

    def pull(self, y: Array, given: Given) -> Array:
        return 1.0 * (y == self.scores[-1]) - (y == self.scores[0])

    def check(self, y: Array, given: Given, name: str) -> None:
        if not 2 <= len(self.scores) <= MOST_CATEGORIES:
            raise ValueError(
                f"{name} has {len(self.scores)} different value(s), and an ordinal response needs 2 to "
                f"{MOST_CATEGORIES}. With more, treat it as a measurement."
            )

    def scale_priors(self, y: Array) -> dict[str, ScalePrior]:
        return {f"the width of category {label}": HalfCauchy(1.0) for label in self.labels[1:-1]}

    def stated_scales(self, y: Array) -> list[str]:
        return list(self.scale_priors(y))

    def first_scales(self, y: Array) -> list[float]:
        return np.diff(special.logit([np.mean(y <= score) for score in self.scores[:-1]])).tolist()

    def parameters(self, scales: Array) -> dict[str, Array]:
        cuts = np.hstack([np.zeros((len(scales), 1)), scales.cumsum(axis=1)])
        return {"cuts": cuts - cuts.mean(axis=1, keepdims=True)}

    def shown(self, names: Sequence[str], coefficients: Array) -> dict[str, Array]:
        return super().shown(names[1:], coefficients[..., 1:])

    def reported(self, coefficients: Array, parameters: Given) -> dict[str, Array]:
        cuts = parameters["cuts"].T - coefficients[:, 0]
        return {f"cut_{a}|{b}": cut for (a, b), cut in zip(pairwise(self.labels), cuts, strict=True)}
