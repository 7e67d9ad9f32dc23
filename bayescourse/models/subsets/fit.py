"""Weighing every subset of terms, and averaging over them."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from bayescourse.aliases import Array, Missing, Seed
from bayescourse.data.arguments import explains_arguments
from bayescourse.data.columns import as_frame
from bayescourse.data.seeds import as_generator
from bayescourse.data.validation import between_0_and_1, one_of, positive, whole_number
from bayescourse.design.factorisation import Factorisation, factorise
from bayescourse.design.matrix import build_design
from bayescourse.models import jzs
from bayescourse.models.linear.jzs import draw_slopes
from bayescourse.models.linear.posterior import LinearPosterior, in_data_units
from bayescourse.models.subsets.tree import Tree
from bayescourse.priors import JZS
from bayescourse.progress import progress
from bayescourse.results.bayes_factor import format_exp
from bayescourse.results.captions import report_two_values
from bayescourse.results.display import Tabulated
from bayescourse.results.posterior import DEFAULT_DRAWS, IMPROPER_PRIOR, independent_shape


@explains_arguments
def all_subsets(
    formula: str,
    data: Any,
    model_prior: str | float = "uniform",
    scale: float = JZS.scale,
    *,
    missing: Missing = "raise",
) -> "Subsets":
    """Weigh every subset of the formula's terms, under the JZS prior. Lesson: ``model-selection``.

    A categorical term enters or leaves whole, and an interaction enters only with the terms that it
    contains. More than 25 terms are refused, as are more models than the memory can hold.

    Parameters
    ----------
    formula, data, missing
        The largest model, as for ``least_squares``. All models use the same rows.
    model_prior
        ``"uniform"`` makes all models equally probable. ``"beta-binomial"`` makes all numbers of terms
        equally probable, which guards against false finds among many candidates. A number is the
        probability that each term is in. With interactions, the prior is rescaled over the models allowed.
    scale
        The scale of ``priors.JZS``.

    Examples
    --------
    >>> import bayescourse as bc
    >>> models = bc.all_subsets("y ~ .", bc.datasets.load("us_crime"))
    >>> len(models), models.inclusion.idxmax()
    (32768, 'Ineq')
    """
    scale = positive(scale, "scale")
    design = build_design(formula, data, missing=missing)
    log_prior = _log_prior_by_count(model_prior, len(design.terms))
    tree = Tree.of(design)
    name = f"{model_prior} model prior" if isinstance(model_prior, str) else f"inclusion probability {model_prior:g}"
    return Subsets(factorise(design), tree, log_prior, scale, name)


def _log_prior_by_count(model_prior: str | float, terms: int) -> Array:
    count = np.arange(terms + 1)
    if not isinstance(model_prior, str):
        return count * special.logit(between_0_and_1(model_prior, "model_prior"))
    if one_of(model_prior, ("uniform", "beta-binomial"), "model_prior") == "uniform":
        return np.zeros(terms + 1)
    return special.betaln(count + 1, terms - count + 1)


class Subsets(Tabulated):
    """The result of :func:`all_subsets`. Lesson: ``model-selection``.

    Attributes
    ----------
    terms
        The names of the candidate terms.
    log_bf10, probabilities
        For each model, the log Bayes factor against the intercept alone and the posterior probability.
        ``best(None)`` gives them with the models' names.
    """

    def __init__(self, factor: Factorisation, tree: Tree, log_prior: Array, scale: float, prior_name: str) -> None:
        jzs.odds_of(factor)  # if the largest model is sound, so is every subset
        self.design, self.terms = factor.design, list(factor.design.terms)
        self.notes = report_two_values(self.design)
        self._factor, self._tree, self._scale, self._prior_name = factor, tree, scale, prior_name
        unexplained, self._rows = tree.sweep(factor.R)
        self._odds = np.maximum(unexplained[0] / unexplained - 1, 0)
        self.log_bf10 = jzs.many_log_bf10(self._odds, factor.n, tree.sizes, scale)
        self._log_prior = log_prior[np.bitwise_count(tree.members)]
        self.probabilities = special.softmax(self.log_bf10 + self._log_prior)

    def __len__(self) -> int:
        return len(self.log_bf10)

    def best(self, count: int | None = 10) -> pd.DataFrame:
        """The most probable models, or with ``None`` all of them. ``"1"`` is the intercept alone."""
        top = self._top(count)
        with np.errstate(over="ignore"):
            columns = {
                "terms": np.bitwise_count(self._tree.members[top]).astype(int),
                "r2": self._odds[top] / (1 + self._odds[top]),
                "log_bf10": self.log_bf10[top],
                "bf10": np.exp(self.log_bf10[top]),
                "probability": self.probabilities[top],
            }
        names = [
            " + ".join(term for j, term in enumerate(self.terms) if members >> j & 1) or "1"
            for members in self._tree.members[top].tolist()
        ]
        return pd.DataFrame(columns, index=pd.Index(names, name="model"))

    @property
    def inclusion(self) -> pd.Series:
        """The posterior probability that each term is in the model."""
        return pd.Series(special.expit(self._log_odds[1]), self.terms, name="inclusion")

    def summary(self) -> pd.DataFrame:
        """Each term's prior and posterior probability, and the Bayes factor for including it."""
        before, after = self._log_odds
        with np.errstate(over="ignore"):
            columns = {"prior": special.expit(before), "inclusion": special.expit(after)}
            return pd.DataFrame(columns | {"log_bf10": after - before, "bf10": np.exp(after - before)}, self.terms)

    @cached_property
    def coefficients(self) -> pd.Series:
        """The exact posterior mean of each coefficient, counting it as 0 in the models that lack it."""
        shrinkages = jzs.many_shrinkages(self._odds, self._factor.n, self._tree.sizes, self._scale, self.log_bf10)
        slopes = self._tree.sum_slopes(self._rows, self.probabilities * shrinkages)
        return pd.Series(self._factor.to_data_units(slopes), list(self.design.coefficient_names))

    def predict(self, new: Any = None, *, rng: Seed = None) -> Array:
        """Model-averaged draws of one new observation at each row, shaped (chain, draw, row)."""
        return (self._own_posterior if rng is None else self.posterior(rng=rng)).predict(new)

    @cached_property
    def _own_posterior(self) -> LinearPosterior:
        """Kept, so that predictions from separate calls line up draw by draw, as those of any other fit do."""
        return self.posterior()

    def exact_mean(self, new: Any) -> pd.Series:
        """The exact model-averaged mean at each new row. For intervals, use ``posterior().intervals(new)``."""
        means = self._factor.means
        line = means[-1] + (self.design.code(new) - means[:-1]) @ self.coefficients.to_numpy()[1:]
        return pd.Series(line, as_frame(new, "new").index)

    def posterior(self, draws: int = DEFAULT_DRAWS, rng: Seed = None) -> LinearPosterior:
        """Independent model-averaged draws: a model by its probability, and then its parameters."""
        factor = self._factor
        generator = as_generator(rng, "all subsets", self.design, self._scale, self._log_prior)
        shape = independent_shape(draws, factor.p + 2)
        chosen = generator.choice(len(self), shape[0] * shape[1], p=self.probabilities)
        models, which, counts = np.unique(chosen, return_inverse=True, return_counts=True)
        positions = np.split(np.argsort(chosen, kind="stable"), np.cumsum(counts)[:-1])
        odds, sizes = self._odds[models], self._tree.sizes[models]
        g, variance = jzs.draw_g_and_variance(odds, factor.n, sizes, self._scale, which, generator)
        slopes = np.zeros((chosen.size, factor.p))
        term_of_column = np.repeat(np.arange(len(self.terms)), [width for width, _ in self._tree.steps])
        for model, at in progress(zip(models, positions, strict=True), "Models", len(models)):
            columns = np.flatnonzero(self._tree.members[model] >> term_of_column & 1)
            R = np.asarray(np.linalg.qr(factor.R[:, [*columns, -1]], mode="r"))
            slopes[at[:, None], columns] = draw_slopes(R, factor.n * g[at], variance[at], generator)
        scaled_sigma = np.sqrt(variance).reshape(shape)
        coefficients, sigma = in_data_units(factor, slopes.reshape(*shape, -1), scaled_sigma, generator)
        return LinearPosterior(
            self.design,
            coefficients,
            {"sigma": sigma},
            model=f"Average of {len(self):,} linear models",
            own_prior=f"{self._prior_name}; in each model, Jeffreys-Zellner-Siow for the slopes, with scale "
            f"{self._scale:.3g}, and flat for the intercept and for log sigma",
            rng=generator,
            independent=True,
            log_marginal_likelihood=IMPROPER_PRIOR,
        )

    def plot(self, kind: str = "inclusion", count: int = 15, ax: Any = None) -> Any:
        """Draw the ``"inclusion"`` probabilities, the best ``"models"``, or the model's ``"size"``."""
        from bayescourse.plots import subsets

        if one_of(kind, ("inclusion", "models", "size"), "kind") == "inclusion":
            return subsets.inclusion(self.summary(), ax)
        if kind == "size":
            sizes = np.bitwise_count(self._tree.members)
            prior = np.bincount(sizes, special.softmax(self._log_prior))
            return subsets.size(prior, np.bincount(sizes, self.probabilities), ax)
        top = self._top(count)
        has = self._tree.members[top, None] >> np.arange(len(self.terms)) & 1
        return subsets.models(has, self.terms, self.probabilities[top], ax)

    def _top(self, count: int | None) -> Array:
        count = len(self) if count is None else min(whole_number(count, "count"), len(self))
        cost = -(self.log_bf10 + self._log_prior)
        top = np.argpartition(cost, count - 1)[:count]
        return top[np.argsort(cost[top], kind="stable")]

    @cached_property
    def _log_odds(self) -> tuple[Array, Array]:
        """The prior and posterior log odds that each term is in."""
        return self._log_odds_under(self._log_prior), self._log_odds_under(self._log_prior + self.log_bf10)

    def _log_odds_under(self, log_weights: Array) -> Array:
        weights, result = special.softmax(log_weights), np.empty(len(self.terms))
        for j, (_, joins) in reversed(list(enumerate(self._tree.steps))):
            count = np.searchsorted(self._tree.members, 1 << j)
            weights, joined = weights[:count], weights[count:]
            inside, outside = joined.sum(), weights.sum()
            weights[joins] += joined
            if min(inside, outside) > 1e-250:
                result[j] = np.log(inside / outside)
            else:  # one side has underflowed, so add it up in logarithms
                has = self._tree.members & 1 << j > 0
                result[j] = special.logsumexp(log_weights[has]) - special.logsumexp(log_weights[~has])
        return result

    def _display(self) -> tuple[str, pd.DataFrame, Sequence[str]]:
        table, best = self.summary(), self.best(3)
        table["BF10"] = [format_exp(value) for value in table["log_bf10"]]
        notes = [f"Probability {share:.3g}: {name}" for name, share in best["probability"].items()]
        notes.append(f"JZS prior of scale {self._scale:.3g}; {self._prior_name}. For more models, call best().")
        return f"All {len(self):,} subsets: {self.design}", table.drop(columns=["log_bf10", "bf10"]), notes + self.notes
