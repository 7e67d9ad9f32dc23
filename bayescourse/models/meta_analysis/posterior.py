"""The result of a meta-analysis: each study's effect, and predictions."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from bayescourse.aliases import Array, Seed
from bayescourse.data.seeds import prediction_generator
from bayescourse.data.validation import as_positive, require_memory
from bayescourse.results.blocks import fill, pooled
from bayescourse.results.posterior import Posterior, interval
from bayescourse.special import log_normal


@dataclass(frozen=True, eq=False)
class Studies:
    """Estimates, their standard errors and their names."""

    y: Array
    s: Array
    labels: pd.Index

    @cached_property
    def log_null(self) -> Array:
        """The log density of each estimate if its true effect is zero."""
        return log_normal(self.y, 0, self.s)

    def log_real(self, mu: Array, tau: Array) -> Array:
        """The log density of each estimate if its true effect is drawn from N(μ, τ²)."""
        return log_normal(self.y, mu, np.sqrt(tau**2 + self.s**2))


class MetaAnalysisPosterior(Posterior):
    """Draws of ``"mu"``, ``"tau"``, each study's ``"theta"`` and, for a mixture, the real ``"share"``.

    ``rows`` names the studies.
    """

    discrete = False

    def __init__(
        self, studies: Studies, draws: dict[str, Any], rng: np.random.Generator, kind: str, **details: Any
    ) -> None:
        self._studies, self._is_mixture = studies, "share" in draws
        self.observed, self.standard_errors, self.rows = studies.y, studies.s, studies.labels
        self._effect_seed, self._prediction_seed = rng.integers(2**63, size=2).tolist()
        count = len(studies.y)
        super().__init__(
            {**draws, "theta": self._draw_effects},
            model=f"{kind} meta-analysis of {count:,} {'studies' if count > 1 else 'study'}",
            labels={"theta": studies.labels.tolist()},
            **details,
        )

    def studies(self, probability: float = 0.95) -> pd.DataFrame:
        """Each study's estimate, and the posterior mean, sd and interval of its true effect.

        A mixture adds ``probability_real``. The other models add ``shrinkage``, the weight on μ.
        """
        theta, (low, high) = pooled(self["theta"]), interval(self["theta"], probability)
        columns = {"effect": self.observed, "standard_error": self.standard_errors}
        columns |= {"mean": theta.mean(axis=0), "sd": theta.std(axis=0), "low": low, "high": high}
        if self._is_mixture:
            columns["probability_real"] = self._probability_real().mean(axis=(0, 1))
        else:
            columns["shrinkage"] = self._shrinkage(pooled(self["tau"])).mean(axis=0)
        return pd.DataFrame(columns, index=self.rows)

    def predict(self, standard_errors: ArrayLike | None = None, *, rng: Seed = None) -> Array:
        """Draws of a new study's true effect or, given ``standard_errors``, of new studies' estimates."""
        errors = np.zeros(()) if standard_errors is None else as_positive(standard_errors, "standard_errors")
        self._require_memory(errors.size)
        generator = prediction_generator(rng, self._prediction_seed, "new studies", errors.ravel())
        shape = (*self.shape, errors.size)
        effects = generator.normal(self["mu"][..., None], self["tau"][..., None], shape)
        if self._is_mixture:
            effects = np.where(generator.random(shape) < self["share"][..., None], effects, 0.0)
        return generator.normal(effects, errors.ravel()).reshape(*self.shape, *errors.shape)

    def replicate(self, *, rng: Seed = None) -> Array:
        """One simulated copy of the estimates for each draw of the studies' true effects."""
        return prediction_generator(rng, self._prediction_seed).normal(self["theta"], self.standard_errors)

    def log_likelihood(self) -> Array:
        """The log density of each estimate, its own θ integrated out, shaped (chain, draw, study)."""
        return np.logaddexp(*self._log_real_and_null())

    def plot_forest(self, probability: float = 0.95, ax: Any = None) -> Any:
        """Draw each study's own interval beside its posterior one, then μ and a new study's effect."""
        from bayescourse.plots.forest import forest

        overall = {"Mean of real effects" if self._is_mixture else "Mean effect": self["mu"]}
        if self["tau"].any():
            overall["New study"] = self.predict()
        rows = {name: (np.median(draws), *interval(draws, probability)) for name, draws in overall.items()}
        return forest(self.studies(probability), rows, probability, ax)

    def _log_real_and_null(self) -> tuple[Array, Array]:
        self._require_memory(len(self.observed))
        real = self._studies.log_real(self["mu"][..., None], self["tau"][..., None])
        share = self["share"][..., None] if self._is_mixture else 1.0
        with np.errstate(divide="ignore"):
            return np.log(share) + real, np.log1p(-share) + self._studies.log_null

    def _probability_real(self) -> Array:
        real, null = self._log_real_and_null()
        return special.expit(real - null)

    def _shrinkage(self, tau: Array) -> Array:
        return 1 / (1 + (tau / self.standard_errors) ** 2)

    def _draw_effects(self) -> Array:
        self._require_memory(len(self.observed))
        generator, mu, tau = np.random.default_rng(self._effect_seed), pooled(self["mu"]), pooled(self["tau"])

        def draw(at: slice) -> Array:
            shrinkage = self._shrinkage(tau[at])
            mean = shrinkage * mu[at] + (1 - shrinkage) * self.observed
            return mean + tau[at] * np.sqrt(shrinkage) * generator.standard_normal(mean.shape)

        theta = fill(np.empty((*self.shape, len(self.observed))), draw, "Drawing effects")
        if self._is_mixture:
            theta[generator.random(theta.shape) >= self._probability_real()] = 0.0
        return theta

    def _require_memory(self, studies: int) -> None:
        require_memory(7 * self["mu"].size * studies, f"{self['mu'].size:,} draws for each of {studies:,} studies")
