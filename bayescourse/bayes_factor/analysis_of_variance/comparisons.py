"""Bayes factors for one-way, factorial and repeated-measures analysis of variance."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from bayescourse.aliases import Array, Missing
from bayescourse.bayes_factor.analysis_of_variance.cautions import cautions
from bayescourse.bayes_factor.analysis_of_variance.classical import f_test
from bayescourse.bayes_factor.analysis_of_variance.effects import draw_effects
from bayescourse.bayes_factor.analysis_of_variance.evidence import Evidence
from bayescourse.bayes_factor.analysis_of_variance.layout import Model, Term, read_layout, spell
from bayescourse.bayes_factor.analysis_of_variance.subjects import Reduction
from bayescourse.data.arguments import explains_arguments
from bayescourse.data.validation import positive, suggestion
from bayescourse.progress import progress
from bayescourse.results.bayes_factor import BayesFactor, Sensitivity, describe, error_notes, format_exp
from bayescourse.results.noted_table import with_notes

MOST_MODELS = 200


@explains_arguments
def anova(
    formula: str,
    data: Any,
    against: str | None = None,
    scale: float = 0.5,
    *,
    subject: str | None = None,
    subject_scale: float = 1.0,
    varying_effects: bool = True,
    average_trials: bool | None = None,
    covariates: str | Sequence[str] = (),
    covariate_scale: float = 2**0.5 / 4,
    missing: Missing = "raise",
) -> "Anova":
    """Test the effects of factors, with the priors of R's ``anovaBF``. Lesson: ``anova``.

    The response is a grand mean, plus an effect for each term, plus Normal(0, σ²) noise. A term's effects
    sum to zero, and their orthonormal contrasts are Normal(0, g σ²). Each term has its own
    g ~ InverseGamma(1/2, scale²/2), and the grand mean and σ² have density 1/σ².

    With ``subject``, each subject's trials in a cell are first averaged. The means get JASP's model for repeated
    measures, so σ is the noise in a mean, and includes how much the highest effect within subjects varies.
    If some groups or conditions have far fewer trials than others, their means get less weight.

    Parameters
    ----------
    formula, data
        Such as ``"len ~ supp * dose"``, with a row for each measurement. Every column on the right is a
        factor, even a numeric one, unless it is among ``covariates``. Up to 15 terms and 100 degrees of freedom;
        the groups may differ in size.
    against
        The formula under H0, by default one with the covariates and no factors.
    scale
        The width of the prior on the effects, in units of σ.
    subject, subject_scale
        For repeated measures, the column that says who was measured. Every model, H0 included, then gives
        each subject a Normal(0, g σ²) level, with ``subject_scale`` in the prior of that g.
    varying_effects
        Every model also lets each effect within subjects vary between them, with a g of its own and the same
        prior (van den Bergh, Wagenmakers and Aust, 2023). With one row in each cell, the highest interaction
        varies as part of the noise. ``False`` gives all subjects the same effects, as R's ``anovaBF`` does,
        which overstates the evidence if they differ.
    average_trials
        ``False`` puts the priors on the rows as given, in units of one trial's noise, as R's ``lmBF`` does. With many
        trials that can miss an effect which nearly every subject shows. By default trials are averaged unless
        ``varying_effects`` is ``False``. With one row for each subject and cell it makes no difference.
    covariates, covariate_scale
        Numeric columns that get a slope each. The slopes share one g, with the prior of :func:`regression` at this
        scale, as in R's ``lmBF``. A covariate that no formula names is added to both models. One that changes
        within a subject needs ``varying_effects=False``, or else ``multilevel``.
    missing
        ``"drop"`` leaves out incomplete rows.

    Returns
    -------
    Anova
        The Bayes factor of the whole model, with ``.terms()``, ``.term(name)`` and ``.models()``. Its
        ``posterior()`` holds ``"Intercept"``, each term's effects, ``"sigma"`` and ``"eta2"``: for each term, the
        variance v of its effects as a share of v + σ² (a partial eta squared). ``"subject_sd"`` and
        ``"effect_sd"`` are the standard deviations between subjects of the level and of each varying effect.
        It predicts as a regression does. With ``subject``, each row is predicted for a new subject, and
        ``replicate`` and ``log_likelihood`` are refused.

    Examples
    --------
    >>> import bayescourse as bc
    >>> teeth = bc.bayes_factor.anova("len ~ supp * dose", bc.datasets.load("tooth_growth"))
    >>> round(teeth.term("supp:dose").bf10, 1)
    2.7
    """
    scales = positive(scale, "scale"), positive(subject_scale, "subject_scale")
    if varying_effects not in (True, False):
        raise ValueError(f"varying_effects must be True or False, found {varying_effects!r}.")
    if average_trials not in (True, False, None):
        raise ValueError(f"average_trials must be True or False, found {average_trials!r}.")
    average = varying_effects if average_trials is None else average_trials
    numeric = list(covariates) if np.iterable(covariates) and not isinstance(covariates, str) else [covariates]
    if not all(isinstance(name, str) for name in numeric):
        raise ValueError("covariates must be the names of columns, such as ['age', 'baseline'].")
    formulas = [formula] if against is None else [formula, against]
    layout, models = read_layout(formulas, data, subject, missing, list(dict.fromkeys(map(str, numeric))))
    layout = replace(layout, stretch=positive(covariate_scale, "covariate_scale") / scales[0])
    for name in layout.changing_covariates() if varying_effects else []:
        raise ValueError(
            f"The covariate {name!r} changes within subjects, so its slope may differ between them, and one slope for "
            f"all can invent effects. Use multilevel with ({name} | {subject}), or pass each subject's mean of it. If "
            "you do mean one slope, within and between subjects, pass varying_effects=False."
        )
    model, null = models[0], tuple(filter(layout.is_slope, models[0])) if against is None else models[1]
    if set(model) == set(null):
        raise ValueError(
            f"{formula!r} has the same factors as the model under H0, so there is nothing to test."
            + f" To test a covariate, pass against='{layout.response} ~ 1'." * bool(model and against is None)
        )
    for term in model:
        if not _contained(term) <= set(model):
            raise ValueError(f"The interaction {':'.join(term)} needs the terms in it. Write {' * '.join(term)}.")
    terms = tuple(dict.fromkeys([*model, *null]))
    return Analysis(Reduction(layout, terms, varying_effects, average), *scales).compare(model, null)


def _contained(term: Term) -> set[Term]:
    """The terms with one factor fewer: a and b for a:b."""
    return set(combinations(term, len(term) - 1)) - {()}


class Analysis:
    """The data and priors that several comparisons share, so that no model is integrated twice."""

    def __init__(self, data: Reduction, scale: float, subject_scale: float) -> None:
        self.data, self.layout, self.scale, self.subject_scale = data, data.layout, scale, subject_scale
        self.notes = cautions(data)
        self.known: dict[frozenset[Term], tuple[float, float]] = {}

    def evidence(self, model: Model) -> Evidence:
        """The model with its priors, ready to integrate."""
        return Evidence(self.data, model, self.scale, self.subject_scale)

    def log_bf(self, model: Model) -> tuple[float, float]:
        """The model's log Bayes factor against the intercept alone, and its numerical error."""
        if frozenset(model) not in self.known:
            self.known[frozenset(model)] = self.evidence(model).log_bf(self.scale)
        return self.known[frozenset(model)]

    def compare(self, model: Model, null: Model) -> "Anova":
        """Weigh one model against another."""
        (first, first_error), (second, second_error) = self.log_bf(model), self.log_bf(null)
        smaller, larger = sorted((model, null), key=len)
        extra = tuple(term for term in larger if term not in smaller)
        varies = len(self.data.varying) > 1
        test = f_test(self.layout, larger, extra, one_variance=not varies) if set(smaller) <= set(larger) else None
        error = float(np.hypot(first_error, second_error))
        repeated = self.layout.subjects is not None
        prior = f"Cauchy priors of scale {describe(self.scale)} on the standardised effects"
        if self.data.varying:
            own = "levels and effects" if varies else "levels"
            prior += f" and {describe(self.subject_scale)} on the subjects' {own}, which both models include"
        if self.layout.covariates:
            prior += f", and a JZS prior of scale {describe(self.scale * self.layout.stretch)} on the slopes"
        notes = self.cautions(error)
        if test and test.df_extra != sum(map(self.layout.df, extra)):
            notes.append("The joint F test spans several error terms, so its degrees of freedom are Satterthwaite's.")
        curve = partial(self.curve, model, null)
        return Anova(
            first - second,
            test="repeated-measures ANOVA" if repeated else "ANOVA",
            null=f"the model is {self.layout.response} ~ {spell(null)}",
            alternative=f"the model is {self.layout.response} ~ {spell(model)}",
            prior=prior,
            statistics={"F": test.statistic, "df1": test.df_extra, "df2": test.df_residual} if test else {},
            classical_p=test.p_value if test else np.nan,
            sensitivity=Sensitivity("scale of the Cauchy prior on the effects", self.scale, curve, reach=10),
            sampler=partial(draw_effects, self.data, model, self.scale, self.subject_scale),
            notes=notes,
            error=error,
            data=[self.layout.y, *self.layout.covariates.values(), *self.layout.factors.values()],
            analysis=self,
            model=model,
        )

    def curve(self, model: Model, null: Model, scales: Array) -> Array:
        """The log Bayes factor of that comparison under other priors."""
        return self.evidence(model).curve(scales) - self.evidence(null).curve(scales)

    def cautions(self, error: float) -> list[str]:
        """What a reader must know about Bayes factors from these data that have this numerical error."""
        return self.notes + error_notes(error)


@dataclass(eq=False, repr=False, kw_only=True)
class Anova(BayesFactor):
    """The result of :func:`anova`. Lesson: ``anova``."""

    analysis: Analysis
    model: Model

    def term(self, name: str) -> "Anova":
        """The model against the same model without this one term, beside its type III F test."""
        for term in self.model:
            if name == ":".join(term) or sorted(part.strip() for part in str(name).split(":")) == sorted(term):
                return self.analysis.compare(self.model, tuple(other for other in self.model if other != term))
        raise ValueError(f"There is no term {name!r}. {suggestion(name, map(':'.join, self.model))}")

    def terms(self) -> pd.DataFrame:
        """A row for each term, as tested by :meth:`term`."""
        names = [":".join(term) for term in self.model]
        tests = map(self.term, progress(names, "Terms"))
        rows = [{**test.summary().iloc[0], "error": test.error} for test in tests]
        table = pd.DataFrame(rows, names, ["F", "df1", "df2", "p_value", "log_bf10", "bf10", "error"])
        return with_notes(table, [*self.analysis.cautions(table["error"].max()), *self._main_effect_notes()])

    def _main_effect_notes(self) -> list[str]:
        """Name the two models behind a main effect's row, if the smaller one keeps an interaction of that factor."""
        inside = [term for term in self.model if len(term) == 1 and any({*term} < {*other} for other in self.model)]
        if not inside:
            return []
        name, without = inside[0][0], tuple(term for term in self.model if term != inside[0])
        note = (
            f"The row for {name} compares {spell(self.model)} with {spell(without)}, in which {name} may still have "
            "effects, but they average to zero."
        )
        return [note + " The other main effects in an interaction are tested likewise." * (len(inside) > 1)]

    def models(self) -> pd.DataFrame:
        """Each submodel whose interactions come with their parts, against no factors; the best first."""
        models: list[Model] = [()]
        for term in sorted(self.model, key=len):
            models += [(*model, term) for model in models if _contained(term) <= set(model)]
        if len(models) > MOST_MODELS:
            raise ValueError(f"There are {len(models):,} submodels, and the limit is {MOST_MODELS}. Use terms().")
        logs, errors = np.array([self.analysis.log_bf(model) for model in progress(models, "Models")]).T
        with np.errstate(over="ignore"):
            columns = {"log_bf10": logs - logs[0], "bf10": np.exp(logs - logs[0]), "error": errors}
        table = pd.DataFrame(columns, pd.Index([spell(model) for model in models], name="model"))
        return with_notes(
            table.sort_values("log_bf10", ascending=False), self.analysis.cautions(np.hypot(errors, errors[0]).max())
        )

    def _display(self) -> tuple[str, pd.DataFrame, Sequence[str]]:
        title, table, inherited = super()._display()
        notes, layout = list(inherited), self.analysis.layout
        if len(self.model) > 1:
            terms = self.terms().rename(columns={"p_value": "p"})
            logs = terms.pop("log_bf10")
            terms["BF10"], terms["BF01"] = [format_exp(x) for x in logs], [format_exp(-x) for x in logs]
            table = pd.concat([table.set_axis(["H1 against H0"]), terms])[["F", "df1", "df2", "p", "BF10", "BF01"]]
            notes.append("Each term's row compares H1 with the same model without that term.")
            notes += self._main_effect_notes()
        if layout.subjects is not None:
            total = layout.subjects.max() + 1
            notes.append(f"{total} subjects. Within subjects: {', '.join(layout.within()) or 'no factor'}.")
        return title, table, notes
