"""The values of t at which a t test's Bayes factor crosses a threshold, and the chance of passing them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import log_ndtr

from bayescourse.aliases import Array
from bayescourse.bayes_factor.arguments import side_of
from bayescourse.bayes_factor.t_tests import evidence
from bayescourse.data.validation import number, positive, require
from bayescourse.integrate.quadrature import log_integral

OUTCOMES = ["for_h0", "inconclusive", "for_h1"]
FURTHEST = 20.0  # the search runs over arsinh t, so this is |t| = 2.4e8
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(8)
_TAILS = 10.0 ** np.arange(-9, -0.5, 0.5)
_PRIOR_LEVELS = np.concatenate([[0], _TAILS, np.linspace(0.2, 0.8, 7), 1 - _TAILS, [1]])


@dataclass(frozen=True)
class Rule:
    """A planned t test, and how large a Bayes factor will count as evidence."""

    groups: int
    threshold: float
    scale: float
    side: int

    @classmethod
    def checked(cls, groups: int, threshold: float, scale: float, alternative: str) -> "Rule":
        """Build a rule from a user's arguments."""
        groups_found, threshold = number(groups, "groups"), number(threshold, "threshold")
        require(groups_found in (1, 2), groups_found, "groups", "be 1 (one sample, or pairs) or 2")
        require(threshold > 1, threshold, "threshold", "be above 1 (10 stands for both 10 and 1/10)")
        return cls(int(groups_found), threshold, positive(scale, "scale"), side_of(alternative))

    def df_and_root_n(self, n: Array) -> tuple[Array, Array]:
        """The degrees of freedom, and what turns δ into a noncentrality, with ``n`` in each group."""
        return self.groups * (n - 1), np.sqrt(n / self.groups)

    def oriented(self, t: Array) -> Array:
        """The function of t with which the Bayes factor rises: t, −t or its absolute value."""
        return self.side * t if self.side else np.abs(t)

    def boundaries(self, n: Array) -> Array:
        """The oriented t below which BF01, and above which BF10, passes the threshold; ∓∞ if it cannot."""
        from scipy.optimize.elementwise import find_root

        def excess(x: Array, df: Array, root_n: Array, target: Array) -> Array:
            return evidence.log_bf10(np.sinh(x), df, root_n**2, abs(self.side), self.scale) - target

        targets = np.log(self.threshold) * np.array([[-1.0], [1.0]])
        bracket = (-FURTHEST * abs(self.side), FURTHEST)
        root = find_root(excess, bracket, args=(*self.df_and_root_n(n), targets), tolerances={"xatol": 1e-9})
        return np.where(root.success, np.sinh(root.x), targets * np.inf)

    def chances(self, n: Array, effect: Any) -> Array:
        """The probabilities of evidence for H0 and for H1, shaped (2, len(n))."""
        cuts = self.boundaries(n)
        beyond = sum(
            _chance_beyond(np.maximum(cuts, 0) if self.side == 0 else cuts, *self.df_and_root_n(n), effect, sign)
            for sign in ([self.side] if self.side else [1, -1])
        )
        low, high = np.where(cuts == -np.inf, 1, beyond)
        return np.clip([1 - low, high], 0, 1)


def checked_effect(effect: Any) -> Any:
    """The true effect size under H1: a number, or a distribution."""
    if not (hasattr(effect, "ppf") and hasattr(effect, "pdf")):
        if np.asarray(effect).dtype.kind not in "fiu" or np.size(effect) != 1:
            raise ValueError(
                "effect must be one number or a continuous distribution like scipy.stats.norm(0.5, 0.1), "
                f"found {type(effect).__name__}."
            )
        return number(effect, "effect")
    number(effect.ppf(0.5), "The median of effect")
    return effect


def _chance_beyond(cut: Array, df: Array, root_n: Array, effect: Any, sign: int) -> Array:
    """Return P(sign × t > cut), for a fixed effect size or averaged over a distribution of them."""
    finite = np.where(np.isfinite(cut), cut, 0)
    if not hasattr(effect, "ppf"):
        chance = _noncentral_t_tail(finite, df, sign * effect * root_n)
    else:
        # Average over the prior's quantiles, in panels that are finest where the chance climbs from 0 to 1.
        finite, df, root_n = finite[..., None], df[:, None], root_n[:, None]
        climb = finite + np.sqrt(1 + finite**2 / (2 * df)) * np.arange(-7, 8)
        fixed = np.broadcast_to(_PRIOR_LEVELS, cut.shape + _PRIOR_LEVELS.shape)
        edges = np.sort(np.concatenate([fixed, effect.cdf(sign * climb / root_n)], axis=-1))
        half = np.diff(edges)[..., None] / 2
        levels = (edges[..., :-1, None] + half * (1 + _NODES)).reshape(*cut.shape, -1)
        shift = sign * effect.ppf(np.clip(levels, 1e-15, 1 - 1e-15)) * root_n
        tail = _noncentral_t_tail(finite, df, shift)
        chance = np.sum(tail * (half * _WEIGHTS).reshape(*cut.shape, -1), axis=-1)
    return np.where(np.isfinite(cut), chance, cut < 0)


def _noncentral_t_tail(cut: Array, df: Array, shift: Array) -> Array:
    """Return P(t > cut) = E Φ(shift − cut S), with S = s/σ. SciPy's can give NaN far into the tails."""

    def log_density(x: Array, df: Array) -> Array:
        return df * (x - np.expm1(2 * x) / 2)

    def log_joint(x: Array, df: Array, cut: Array, shift: Array) -> Array:
        return log_density(x, df) + log_ndtr(shift - cut * np.exp(x))

    width = 1 / np.sqrt(2 * df)
    # Beyond this the chance is within 1e-12 of 0 or 1.
    reach = 8 * np.sqrt(1 + cut**2 / df)
    shift = np.clip(shift, cut - reach, cut + reach)
    return np.exp(log_integral(log_joint, df, cut, shift, width=width) - log_integral(log_density, df, width=width))
