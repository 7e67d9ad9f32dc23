"""The posterior of the beta-binomial model: its grid, each group's rate, and predictions."""

from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from bayescourse.aliases import Array, Seed
from bayescourse.data.seeds import prediction_generator
from bayescourse.data.validation import (
    as_counts,
    as_numbers,
    as_trials,
    require,
    require_memory,
    require_same_labels,
    suggestion,
    whole_number,
)
from bayescourse.integrate.adapted_grid import adapt_2d
from bayescourse.integrate.density import density_and_start
from bayescourse.integrate.mode import find_mode
from bayescourse.models.beta_binomial.density import BetaBinomialDensity, beta_shapes, log_choose
from bayescourse.priors.beta_binomial import BetaBinomialPrior
from bayescourse.progress import progress
from bayescourse.results.blocks import blocks, fill, pooled
from bayescourse.results.posterior import IMPROPER_PRIOR, Posterior, tails
from bayescourse.special import log_beta_ratio, log_normal

MOST_TRIALS_FOR_PMF = 100_000


def trials_for(trials: Any, groups: int) -> Array:
    """The number of trials in each group, from one number or one for each."""
    counts = as_trials(trials, "trials")
    if counts.shape not in ((), (groups,)):
        raise ValueError(f"trials must be one number or one for each of {groups} groups, found shape {counts.shape}.")
    return np.broadcast_to(counts, groups)


def _unseen_groups(y: Array, n: Array, logit_eta: Array) -> list[str]:
    """A note if the prior on K lets η reach far past every group's rate, as it does with few groups and rare events."""
    for events, logits, outcome in ((y, logit_eta, "successes"), (n - y, -logit_eta, "failures")):
        highest = special.betaincinv(events + 1, n - events + 1, 0.975).max()
        if special.expit(np.quantile(logits, 0.975)) > 5 * highest:
            location = np.log((n.sum() + 1) / (events.sum() + 1))
            return [
                f"The interval for eta goes far beyond every group's rate. With {outcome} this rare, a small K expects "
                "a few groups, not yet seen, to have a great many, and so the prior on K is shaping eta. If the rates "
                f"are of like size, give the BetaBinomialPrior log_K=({location:.0f}, 1)."
            ]
    return []


class BetaBinomialPosterior(Posterior):
    """Draws of ``"eta"``, ``"K"`` and ``"p"``, with exact means and predictive distributions.

    Lesson: ``exchangeability``.

    ``rows`` names the groups.
    """

    discrete = True

    def __init__(
        self,
        y: Array,
        n: Array,
        prior: BetaBinomialPrior,
        labels: pd.Index,
        shape: tuple[int, int],
        rng: np.random.Generator,
    ) -> None:
        self.observed, self.trials, self.prior, self.rows = y, n, prior, labels
        self._density = density = BetaBinomialDensity(y, n, prior)
        overall = float(special.logit((y.sum() + 0.5) / (n.sum() + 1)))

        def log_density(log_K: Array, logit_eta: Array) -> Array:
            if prior.K is None:
                return density(logit_eta, log_K)
            # A fixed K leaves the grid's first axis idle. A standard normal there changes no integral.
            return density(logit_eta, np.log(prior.K)) + log_normal(log_K, 0, 1)

        grid = adapt_2d(log_density, near=(3.0, overall))
        log_K, logit_eta = (values.reshape(shape) for values in grid.draw(shape[0] * shape[1], rng))
        self._nodes, self._weights = (grid.inner, grid.outer), grid.weights
        if prior.K is not None:  # the rows are all alike, so one serves
            log_K, row = np.full(shape, np.log(prior.K)), [grid.weights.max(axis=1).argmax()]
            self._nodes, self._weights = (grid.inner[row], log_K[:1, :1]), grid.weights[row] / grid.weights[row].sum()
        self._a, self._b = beta_shapes(logit_eta[..., None], log_K[..., None])
        self._rate_seed, self._prediction_seed = rng.integers(2**63, size=2).tolist()

        K: Any = (self._a + self._b)[..., 0] if prior.K is None else partial(np.full, shape, prior.K)
        # The likelihood levels off as K grows, so K keeps the tail of its prior.
        tail = prior.log_K[1] if prior.K is None else 0
        notes = []
        if prior.K is None and np.all((y == 0) | (y == n)):
            notes.append("No group has both a success and a failure, so K rests largely on its prior.")
        if prior.K is None:
            notes += _unseen_groups(y, n, logit_eta)
        super().__init__(
            {"eta": special.expit(logit_eta), "K": K, "p": self._draw_rates},
            model=f"Beta-binomial model for {len(y):,} group{'s' * (len(y) > 1)}",
            independent=True,
            labels={"p": labels.tolist()},
            log_marginal_likelihood=grid.log_integral + log_choose(n, y).sum() if prior.is_proper else IMPROPER_PRIOR,
            notes=notes,
            without_mean=["K"] if tail >= 1 else [],
            without_sd=["K"] if tail >= 0.5 else [],
        )

    def log_posterior(self, theta: ArrayLike) -> Any:
        """The log posterior at θ = (logit η, log K), or at rows of them, less binomial coefficients."""
        points = as_numbers(theta, "theta")
        if points.shape[-1:] != (2,):
            raise ValueError(f"theta must be (logit eta, log K) or rows of such pairs, found shape {points.shape}.")
        return self._density(points[..., 0], points[..., 1])[()]

    @cached_property
    def mode(self) -> Array:
        """The joint posterior mode of (logit η, log K)."""
        row, column = np.unravel_index(self._weights.argmax(), self._weights.shape)
        logit_eta, log_K = self._nodes[0][row, column], self._nodes[1][row, 0]
        if self.prior.K is None:
            return find_mode(*density_and_start(self.log_posterior, [logit_eta, log_K], batch=True))[0]
        mode, _ = find_mode(*density_and_start(lambda x: self._density(x, log_K), logit_eta, batch=True))
        return np.append(mode, log_K)

    def groups(self) -> pd.DataFrame:
        """Each group's data, exact posterior mean and sd, and shrinkage.

        Shrinkage is the posterior mean of K / (K + n): the weight on η, against the group's own rate.
        """
        y, (sizes, which) = self.observed, np.unique(self.trials, return_inverse=True)
        a, b = beta_shapes(*self._nodes)
        K = (a + b)[:, :1]
        # Given θ, the first two moments of a rate are polynomials in y, so only distinct sizes cost time.
        one, first, second = ((self._weights * a**power).sum(axis=1) for power in range(3))
        inverse = 1 / (K + sizes)
        pair = inverse / (K + sizes + 1)
        mean = (first @ inverse)[which] + y * (one @ inverse)[which]
        square = ((second + first) @ pair)[which] + 2 * y * (first @ pair)[which] + y * (y + 1) * (one @ pair)[which]
        columns = {
            "successes": y.astype(int),
            "trials": self.trials.astype(int),
            "observed": y / np.where(self.trials > 0, self.trials, np.nan),
            "mean": mean,
            "sd": np.sqrt(np.maximum(square - mean**2, 0)),
            "shrinkage": (one @ (K * inverse))[which],
        }
        return pd.DataFrame(columns, index=self.rows)

    def predict(self, trials: ArrayLike | None = None, *, rng: Seed = None) -> Array:
        """Draws of each group's successes in further trials, by default as many again."""
        counts = self._future(trials).astype(np.int64)
        self._require_memory(len(counts))
        generator, rates = prediction_generator(rng, self._prediction_seed, counts), pooled(self["p"])
        return fill(np.empty(self["p"].shape, int), lambda at: generator.binomial(counts, rates[at]), "Predicting")

    def predict_mean(self, trials: ArrayLike | None = None) -> Array:
        """Draws of each group's expected successes in further trials, shaped (chain, draw, group)."""
        self._require_memory(len(self.trials))
        return self._future(trials) * self["p"]

    def replicate(self, *, rng: Seed = None) -> Array:
        """One simulated copy of the successes for each draw of the groups' rates."""
        return self.predict(rng=rng)

    def predict_new(self, trials: ArrayLike | None = None, *, rng: Seed = None) -> Array:
        """Draws for unseen groups: of one group's rate or, given ``trials``, of each one's successes."""
        if trials is None:
            return prediction_generator(rng, self._prediction_seed, "a new rate").beta(self._a, self._b)[..., 0]
        counts = as_counts(trials, "trials").astype(np.int64)
        self._require_memory(counts.size)
        generator = prediction_generator(rng, self._prediction_seed, "new groups", counts.ravel())
        rates = generator.beta(self._a, self._b, (*self.shape, counts.size))
        return generator.binomial(counts.ravel(), rates).reshape(*self.shape, *counts.shape)

    def predictive_pmf(self, trials: int, group: Any = None) -> Array:
        """Exact probabilities of 0, 1, ..., ``trials`` successes, for a labelled group or else a new one."""
        trials = whole_number(trials, "trials", 0)
        if group is None:
            return self._pmf(0, 0, trials)
        rows = np.flatnonzero(self.rows.isin([group]))
        if len(rows) != 1:
            way_out = "Fit with distinct labels." if len(rows) else suggestion(group, self.rows)
            raise ValueError(f"group must be the label of one group, and {group!r} matches {len(rows)}. {way_out}")
        return self._pmf(self.observed[rows[0]], self.trials[rows[0]], trials)

    def predictions(self, trials: ArrayLike | None = None, probability: float = 0.95) -> pd.DataFrame:
        """The exact mean, mode and equal-tailed interval of each group's successes in further trials."""
        levels = tails(probability)
        future, (rate, rate_sd) = self._future(trials), self.groups()[["mean", "sd"]].to_numpy().T
        mean, sd = future * rate, np.sqrt(future * np.abs(rate * (1 - rate) + (future - 1) * rate_sd**2))
        cases = np.column_stack([self.observed, self.trials, future])
        _, firsts, which = np.unique(cases, axis=0, return_index=True, return_inverse=True)
        rows = []
        for j in progress(firsts, "Predicting"):
            # Only counts near the mean matter, unless they turn out to leave some probability over.
            (y, n, count), reach = cases[j], 10 * sd[j] + 10
            low, high = int(max(mean[j] - reach, 0)), int(min(mean[j] + reach, count))
            pmf = self._pmf(y, n, int(count), low, high)
            if len(pmf) <= count and pmf.sum() < 1 - 1e-7 * levels[0]:
                low, pmf = 0, self._pmf(y, n, int(count))
            ends = np.searchsorted(pmf.cumsum(), levels).clip(max=len(pmf) - 1)
            rows.append(low + np.array([pmf.argmax(), *ends]))
        table = pd.DataFrame(np.array(rows)[which.ravel()], index=self.rows, columns=["mode", "low", "high"])
        table.insert(0, "mean", mean)
        return table

    def log_likelihood(self) -> Array:
        """The log probability of each group's count given η and K, shaped (chain, draw, group).

        The group's own rate is integrated out, so that cross-validation asks about a new group.
        """
        y, n = self.observed, self.trials
        self._require_memory(3 * len(y))
        a, b, ways = pooled(self._a), pooled(self._b), log_choose(n, y)
        out = np.empty((*self.shape, len(y)))
        return fill(out, lambda at: ways + log_beta_ratio(a[at], b[at], y, n - y), "Likelihood")

    def _draw_rates(self) -> Array:
        self._require_memory(len(self.trials))
        generator, a, b = np.random.default_rng(self._rate_seed), pooled(self._a), pooled(self._b)
        y, failures = self.observed, self.trials - self.observed
        return fill(np.empty((*self.shape, len(y))), lambda at: generator.beta(a[at] + y, b[at] + failures), "Drawing")

    @cached_property
    def _heavy_nodes(self) -> tuple[Array, Array, Array]:
        kept = self._weights > 1e-12
        a, b = beta_shapes(*self._nodes)
        return a[kept], b[kept], self._weights[kept]

    def _pmf(self, y: float, n: float, trials: int, low: int = 0, high: int | None = None) -> Array:
        """Probabilities of ``low`` to ``high`` successes, mixed over the grid, from ratios of successive terms."""
        require(
            trials <= MOST_TRIALS_FOR_PMF,
            trials,
            "trials",
            f"be at most {MOST_TRIALS_FOR_PMF:,} (or use .predict())",
        )
        a, b, weights = self._heavy_nodes
        a, b, k = a + y, b + (n - y), np.arange(low, trials if high is None else high, dtype=float)[:, None]
        first = log_choose(np.array(trials), np.array(low)) + log_beta_ratio(a, b, low, trials - low)
        total = np.zeros(len(k) + 1)
        for block in blocks(len(a), 2 * len(k)):
            ratios = (a[block] + k) / (b[block] + (trials - 1 - k)) * ((trials - k) / (k + 1))
            logs = np.vstack([first[block], np.log(ratios)])
            total += np.exp(np.maximum(logs.cumsum(axis=0), -700)) @ weights[block]
        return total

    def _future(self, trials: Any) -> Array:
        if isinstance(trials, pd.Series) and trials.index.isin(self.rows).all():
            require_same_labels(fit=self.rows.to_series(), trials=trials)
        return self.trials if trials is None else trials_for(trials, len(self.trials))

    def _require_memory(self, groups: int) -> None:
        way_out = "Use .groups() or .predictions(), which are exact, or fit with fewer draws."
        require_memory(3 * self._a.size * groups, f"{self._a.size:,} draws for every group", way_out)
