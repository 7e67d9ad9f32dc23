"""Do several groups share one success probability?"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import betaln, expit, log_expit

from bayescourse.aliases import Array
from bayescourse.bayes_factor import arguments
from bayescourse.bayes_factor.tables import log_odds
from bayescourse.bayes_factor.tables.classical import pearson
from bayescourse.bayes_factor.tables.log_odds_draws import draw_cells
from bayescourse.bayes_factor.tables.rare_events import refuse_unchosen_prior, table_caution
from bayescourse.data.arguments import explains_arguments
from bayescourse.data.validation import as_counts, as_positive, as_trials, require, require_same_labels
from bayescourse.integrate.quadrature import draw, log_integral
from bayescourse.results.bayes_factor import BayesFactor, Sensitivity, describe
from bayescourse.results.blocks import blocks
from bayescourse.results.posterior import Posterior, independent_shape
from bayescourse.special import log_beta_ratio


@explains_arguments
def equal_proportions(
    successes: ArrayLike, trials: ArrayLike, K: ArrayLike | None = None, *, scale: ArrayLike | None = None
) -> BayesFactor:
    """Test whether two or more binomial counts have the same success probability.

    H0 gives all groups one uniform p. H1 draws each group's p from Beta(Kη, K(1 − η)), with η uniform. Lessons:
    ``p-values``, ``classical-tests``.

    Parameters
    ----------
    successes, trials
        One count for each group. With more axes the groups run along the last, and each row is a test.
        The index of a pandas Series labels the groups.
    K
        1 by default. H1 approaches H0 as K grows. K = 1 expects the groups to differ a great deal, and the result
        says so when that drives its verdict. Where rare events would drive it, you must give ``K`` or ``scale``.
    scale
        Asks instead for the test of :func:`contingency`, which suits rare events: the log odds ratio of any two
        groups has a normal prior with sd ``scale``. The usual choice is 1, and the most is 10.

    Returns
    -------
    BayesFactor
        Its ``posterior()`` holds each group's ``"p"``, the typical probability ``"eta"`` and, for two groups, the
        ``"difference"`` (first minus second) and, with ``scale``, the ``"ratio"``. The p-value is Pearson's,
        without a continuity correction.

    Examples
    --------
    >>> import bayescourse as bc
    >>> round(bc.bayes_factor.equal_proportions([26, 10], [11034, 11037], scale=1).bf10, 1)
    9.2
    >>> round(bc.bayes_factor.equal_proportions([32, 18], [50, 50]).bf10, 2)
    2.7
    """
    require_same_labels(successes=successes, trials=trials)
    y, n = as_counts(successes, "successes"), as_trials(trials, "trials")
    arguments.common_shape(successes=y, trials=n)
    if y.ndim == 0 or y.shape[-1] < 2:
        raise ValueError("successes must hold a count for each of two or more groups. For one, use binomial.")
    require(y <= n, y, "successes", "be at most trials")
    y, n = np.broadcast_arrays(y, n)
    counts = np.stack([y, n - y], axis=-1)
    if scale is None:
        details = _beta_test(counts, as_positive(1 if K is None else K, "K"), is_default=K is None)
    elif K is None:
        details = log_odds.weigh(counts, scale)
        details["sampler"] = partial(_log_odds_posterior, counts, details["sensitivity"].value, details["prior"])
    else:
        raise ValueError("scale is for the prior on log odds ratios and K for the beta prior. Give only one of them.")
    statistics, p_value = pearson(counts)
    among = ""
    if y.ndim == 1 and (labels := _labels(len(y), successes, trials)):
        details["sampler"] = partial(_labelled, details["sampler"], labels)
        among = f" of {' and '.join(labels)}" if len(labels) == 2 else ""
    return BayesFactor(
        test="test of equal proportions",
        null=f"the success probabilities{among} are equal",
        alternative=f"the success probabilities{among} differ",
        statistics=statistics,
        classical_p=p_value,
        data=counts,
        **details,
    )


def _labels(groups: int, *columns: Any) -> list[str]:
    """The index of the first Series whose rows are not merely numbered."""
    for column in columns:
        if isinstance(column, pd.Series) and len(column) == groups:
            index = column.index
            if index.name is not None or index.dtype.kind != "i":
                return [", ".join(map(str, each)) if isinstance(each, tuple) else str(each) for each in index]
    return []


def _labelled(sampler: Callable[..., Posterior], labels: list[str], draws: int, rng: np.random.Generator) -> Posterior:
    posterior = sampler(draws, rng)
    posterior.labels["p"] = labels
    if len(labels) == 2:
        ratio = f", and the ratio is {labels[0]} over {labels[1]}" if "ratio" in posterior else ""
        posterior.notes.append(f"The difference is {labels[0]} minus {labels[1]}{ratio}.")
    return posterior


def _log_odds_posterior(counts: Array, scale: Array, prior: str, draws: int, rng: np.random.Generator) -> Posterior:
    if not counts.any(axis=0).all():
        raise ValueError(
            "With no successes or no failures in any group, the counts say nothing about odds ratios. To estimate "
            "the probabilities, put the prior on them with K=1."
        )
    _, risk = draw_cells(counts, float(scale), draws, rng)
    p, logits = risk[..., 0], np.log(risk[..., 0] / risk[..., 1])
    found = {"eta": expit(rng.normal(logits.mean(axis=-1), scale / np.sqrt(2 * len(counts)))), "p": p}
    if len(counts) == 2:
        found |= {"difference": p[..., 0] - p[..., 1], "ratio": p[..., 0] / p[..., 1]}
    return Posterior(found, model=f"Proportions, with {prior}")


def _beta_test(counts: Array, K: Array, is_default: bool) -> dict[str, Any]:
    arguments.common_shape(tests=counts[..., 0, 0], K=K)
    groups = BetaGroups(counts)
    found = np.asarray(groups.log_bf10(K))
    if is_default:
        refuse_unchosen_prior(counts, found)
    prior = f"each probability drawn from a beta distribution of uniform mean and K = {describe(K)}"
    return {
        "log_bf10": found,
        "prior": prior,
        "sensitivity": Sensitivity("K of the beta prior (larger is narrower)", K, groups.log_bf10, reach=300),
        "sampler": partial(groups.posterior, K, prior),
        "notes": table_caution(counts, found, [0], "for that test, pass scale=1 and no K", is_default),
    }


class BetaGroups:
    """Groups whose probabilities come from Beta(Kη, K(1 − η)). These integrate out, which leaves x = logit η."""

    def __init__(self, counts: Array) -> None:
        self.wins, self.losses = counts[..., 0], counts[..., 1]
        self.stack = counts.reshape(-1, *counts.shape[-2:])
        self.test = np.arange(len(self.stack)).reshape(counts.shape[:-2])

    def log_bf10(self, K: Array) -> Array:
        null = betaln(self.wins.sum(axis=-1) + 1, self.losses.sum(axis=-1) + 1)
        return log_integral(self._log_joint, self.test, K, **self._guess(K)) - null

    def posterior(self, K: Array, prior: str, draws: int, rng: np.random.Generator) -> Posterior:
        shape = independent_shape(draws, len(self.wins) + 2)
        x = draw(self._log_joint, self.test, K, size=shape, rng=rng, **self._guess(K))[..., None]
        p = rng.beta(K * expit(x) + self.wins, K * expit(-x) + self.losses)
        found = {"eta": expit(x[..., 0]), "p": p}
        if len(self.wins) == 2:
            found["difference"] = p[..., 0] - p[..., 1]
        return Posterior(found, model=f"Proportions, with {prior}", independent=True)

    def _log_joint(self, x: Array, test: Array, K: Array) -> Array:
        a, b = (K * expit(x))[..., None], (K * expit(-x))[..., None]
        total = log_expit(x) + log_expit(-x)
        for at in blocks(self.stack.shape[1], x.size, "Groups"):
            total += log_beta_ratio(a, b, self.stack[test, at, 0], self.stack[test, at, 1]).sum(axis=-1)
        return total

    def _guess(self, K: Array) -> dict[str, Any]:
        weight = (K[..., None] + 1) / (K[..., None] + np.maximum(self.wins + self.losses, 1))
        up, down = (weight * self.wins).sum(axis=-1) + 1, (weight * self.losses).sum(axis=-1) + 1
        return {"centre": np.log(up / down), "width": np.sqrt(1 / up + 1 / down)}
