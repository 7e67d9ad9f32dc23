"""Two samples with variances of their own.

Write them as 2wσ² and 2(1 − w)σ². Given the share w this is an ordinary t test, whose t and effective n depend on w.
So any Bayes factor against δ = 0 is the ordinary one, averaged over the posterior of w under δ = 0.
Both hypotheses have p(σ₁², σ₂²) ∝ 1/(σ₁² σ₂²), which is flat in v = logit w.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from bayescourse.aliases import Array
from bayescourse.bayes_factor.t_tests import evidence
from bayescourse.integrate.quadrature import draw, log_integral

Given = Callable[[Array, Array, Array, Array], Array]
"""A log Bayes factor against δ = 0, from t, df, the effective n and the scale of the prior."""
FARTHEST = 150  # no v beyond this has any weight


class Samples(NamedTuple):
    """The difference of the means, each sample's sum of squares and its size."""

    difference: Array
    squares1: Array
    squares2: Array
    n1: Array
    n2: Array

    def welch(self) -> tuple[Array, Array]:
        """Welch's t and its degrees of freedom."""
        first, second = self.squares1 / self.n1 / (self.n1 - 1), self.squares2 / self.n2 / (self.n2 - 1)
        df = (first + second) ** 2 / (first**2 / (self.n1 - 1) + second**2 / (self.n2 - 1))
        return self.difference / np.sqrt(first + second), df

    def at(self, v: Array) -> tuple[Array, Array, Array, Array]:
        """Given v: t, df, the effective n, and the log density of the data if δ = 0."""
        first, second = (2 * expit(sign * np.clip(v, -FARTHEST, FARTHEST)) for sign in (1, -1))
        df, n = self.n1 + self.n2 - 2, 1 / (first / self.n1 + second / self.n2)
        squares = self.squares1 / first + self.squares2 / second
        t = self.difference * np.sqrt(n * df / squares)
        spread = (self.n1 - 1) * np.log(first) + (self.n2 - 1) * np.log(second) - np.log(n)
        log_null = -(spread + (df + 1) * np.log(squares + n * self.difference**2)) / 2
        return t, df, n, np.where(np.abs(v) < FARTHEST, log_null, -np.inf)

    def guess(self) -> dict[str, Any]:
        """Where the samples' own variances put v."""
        ratio = self.squares1 / (self.n1 - 1) / self.squares2 * (self.n2 - 1)
        return {"centre": np.log(ratio), "width": np.sqrt(2 / (self.n1 - 1) + 2 / (self.n2 - 1))}


def log_bf10(samples: Samples, given: Given, scale: Array) -> Array:
    """Average the log Bayes factor ``given`` over the ratio of the variances."""

    def log_alternative(v: Array, scale: Array, *columns: Array) -> Array:
        t, df, n, log_null = Samples(*columns).at(v)
        return log_null + given(t, df, n, scale)

    null = log_integral(lambda v, *columns: Samples(*columns).at(v)[3], *samples, **samples.guess())
    return log_integral(log_alternative, scale, *samples, **samples.guess()) - null


def draw_delta(samples: Samples, side: int, scale: Array, size: tuple[int, int], rng: np.random.Generator) -> Array:
    """Independent draws of v, and then of δ given v."""

    def log_posterior(v: Array) -> Array:
        t, df, n, log_null = samples.at(v)
        return log_null + evidence.log_bf10(t, df, n, side, scale)

    v, delta = draw(log_posterior, size=size, rng=rng, **samples.guess()), np.empty(size)
    # Rounding v to a fifth of its sd lets many draws share one posterior of δ, and adds 0.3% to v's variance.
    step = samples.guess()["width"] / 5
    v = np.round(v / step) * step
    for each in np.unique(v):
        t, df, n, _ = samples.at(each)
        shifts = evidence.draw_noncentrality(t, df, scale * np.sqrt(n), side, (1, np.sum(v == each)), rng)
        delta[v == each] = shifts[0] / np.sqrt(n)
    return delta
