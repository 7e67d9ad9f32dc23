"""The engine's draws under their names, each group's coefficients, and the marginal likelihood."""

from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from bayescourse.aliases import Array
from bayescourse.data.validation import require_memory
from bayescourse.families.ordinal import Ordinal
from bayescourse.models.glm.conditional import draw_largest
from bayescourse.models.glm.marginal_likelihood import estimate_evidence
from bayescourse.models.glm.model import Model
from bayescourse.models.glm.prior import describe_default
from bayescourse.models.glm.reported import covariance_roots, reported_scales
from bayescourse.models.glm.start import Peak
from bayescourse.results.blocks import fill, pooled
from bayescourse.results.captions import scoring
from bayescourse.results.group_draws import GroupDraws
from bayescourse.results.grouped import GroupedPosterior
from bayescourse.results.regression import NO_PRIOR_DRAWS, RegressionPosterior
from bayescourse.samplers.evidence import MarginalLikelihood

NO_MARGINAL_LIKELIHOOD = (
    "The default prior is improper or is scaled by the response, so it gives no marginal likelihood. State prior= "
    "for every coefficient and for the family's scale, and sd_prior= for any groups, or use cross-validation."
)


class GlmPosterior(GroupedPosterior):
    """Coefficients on the scale of the link, and predictions on the scale of the response. Lesson: ``glm``.

    ``predict_mean`` gives the expected response, which for one trial is the probability of a success.

    ``"group_<term>"``, shaped (chain, draw, group), is each group's own coefficient: the population's, plus the
    group's deviation. The ordinary terms may spell it differently, as in ``center(age) + (age | child)``. Interactions
    with group-level predictors are not added in.

    Attributes
    ----------
    method
        How the draws were made.
    divergences
        How many Hamiltonian paths blew up.
    separated
        Whether the likelihood has no maximum, so that some coefficients are bounded only by the prior.
    """

    divergences = 0
    separated = False
    outcome: str | None = None

    def __init__(
        self,
        model: Model,
        values: Array,
        coefficients: Array,
        rng: np.random.Generator,
        peak: Peak | None,
        has_converged: bool = False,
    ) -> None:
        """Without a ``peak``, these are draws from the prior."""
        self._model, self._values, self._all, self._peak = model, values, coefficients, peak
        self._seed, self._shape = int(rng.integers(2**63)), values.shape[:2]
        design, flat, fixed = model.design, pooled(values), coefficients[..., : model.X.shape[1]].copy()
        parameters = model.family.parameters(model.scales.of_family(flat))
        roots, places = covariance_roots(model, flat), {block.name: j for j, block in enumerate(model.blocks)}
        others: dict[str, Any] = {
            name: draws.reshape(self._shape) for name, draws in reported_scales(model, flat, pooled(fixed)).items()
        }
        group_draws, labels = [], {}
        for grouping in design.groupings:
            deviations = partial(self._deviations, places[grouping.name])
            group_draws.append(GroupDraws(grouping, roots[grouping.name], deviations, int(rng.integers(2**63))))
            for k, name in enumerate(grouping.names):
                key = design.parameter_name("group", grouping, name)
                others[key], labels[key] = partial(self._own_coefficient, group_draws[-1], k), grouping.labels.tolist()
        groups = "".join(f", {each.count:,} groups of {each.name}" for each in design.groupings)
        super().__init__(
            design,
            fixed,
            others,
            model=model.family.title + groups,
            rng=rng,
            family=model.family,
            parameters=parameters,
            group_draws=group_draws,
            bends=[pooled(coefficients)[:, model.places[places[each.name]]] for each in design.splines],
            labels=labels,
            independent=peak is None,
            checked=[*design.coefficient_names, *others] * has_converged,
            without_mean=model.family.lacking_moment(design.y, list(model.scales.priors.values()), 1),
            without_sd=model.family.lacking_moment(design.y, list(model.scales.priors.values()), 2),
        )

    def _deviations(self, j: int, groups: Array) -> Array:
        """Those of block j, shaped (draw, effect, group). Ones that were integrated out are drawn now."""
        model, flat = self._model, pooled(self._all)
        if self._peak is not None and model.places[j].start == flat.shape[1]:
            deviations = draw_largest(self._peak.stand_in, self._setting, flat, groups, self._seed)
        else:
            deviations = flat[:, model.places[j]].reshape(len(flat), -1, model.blocks[j].count)[..., groups]
        return np.einsum("ab,nbg->nag", model.centrings[j], deviations)

    @cached_property
    def _setting(self) -> Any:
        return self._model.setting(pooled(self._values))

    def predict_probabilities(self, new: Any = None, *, new_groups: bool = False) -> Array:
        """Draws of each ordinal category's probability, shaped (chain, draw, row, category), from the lowest."""
        if not isinstance(self.family, Ordinal):
            raise ValueError("Only family='ordinal' has categories. For a yes-or-no outcome, use .predict_mean().")
        linear = self._linear_predictor(new, new_groups)
        family, shape = self.family, (*linear.shape, len(self.family.scores))
        require_memory(2 * linear.size * shape[-1], "These probabilities", "Predict fewer rows at a time.")

        def compute(at: slice) -> Array:
            return family.probabilities(pooled(linear)[at], self._given({}, at)).reshape(-1, shape[-2] * shape[-1])

        return fill(np.empty((*self.shape, shape[-2] * shape[-1])), compute, "Predicting").reshape(shape)

    @cached_property
    def mode(self) -> pd.Series:
        """The posterior mode of the coefficients and the family's parameters. Scales are taken on the log scale."""
        assert self._peak is not None
        model, values, coefficients = self._model, self._peak.values, self._peak.coefficients
        fixed, parameters = (
            coefficients[None, : model.X.shape[1]],
            model.family.parameters(model.scales.of_family(values[None])),
        )
        shown = model.family.shown(self.design.coefficient_names, fixed)
        found = dict(zip(self, shown.values(), strict=False)) | model.family.reported(fixed, parameters)
        return pd.Series({name: value[0] for name, value in found.items()})

    @cached_property
    def evidence(self) -> MarginalLikelihood:
        """The log marginal likelihood by bridge sampling, with its Monte Carlo error."""
        if self._peak is None or not self._model.has_marginal_likelihood:
            raise ValueError(NO_MARGINAL_LIKELIHOOD)
        return estimate_evidence(self._peak.stand_in, self._values, self._all, self._seed)

    @property
    def log_marginal_likelihood(self) -> float:
        """The log of the data's probability, averaged over the prior. ``evidence`` gives its error."""
        return self.evidence.log_marginal_likelihood

    def describe_priors(self) -> str:
        """The priors, in words."""
        model, scales = self._model, self._model.scales
        default = "flat" if model.is_normal else describe_default(self.design, self.family.unit(self.observed))
        found = [f"for {name}, {prior.describe()}" for name, prior in scales.priors.items()]
        found += [f"for correlations, LKJ({scales.lkj:g})"] * (scales.size > len(scales.priors))
        is_centred = any(np.triu(each, 1).any() for each in model.centrings)
        ending = " (with the predictors of varying slopes centred)" * is_centred
        return "; ".join([self._describe_coefficient_priors(default), *found]) + ending

    def _from_prior(self, rng: np.random.Generator) -> RegressionPosterior:
        if not (self._model.prior.is_proper and all(each.is_proper for each in self._model.scales.priors.values())):
            raise ValueError(NO_PRIOR_DRAWS)
        values, coefficients = self._model.draw_from_prior(self.shape[0] * self.shape[1], rng)
        shaped = (each.reshape(*self.shape, each.shape[1]) for each in (values, coefficients))
        return GlmPosterior(self._model, next(shaped), next(shaped), rng, None)

    def _captions(self) -> list[str]:
        count, total = int(self.censored.sum()), len(self.observed)
        censored = f"{count:,} rows are censored, with the event still to come, and {total - count:,} had it."
        return [
            *filter(None, [self.outcome, (coded := scoring(self.design)) and f"Predictions count {coded}."]),
            *[censored] * (count > 0),
            *super()._captions(),
            f"Sampled by {self.method}.",
        ]
