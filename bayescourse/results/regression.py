"""The posterior of a regression. Prediction and the likelihood are written here once, for every formula."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayescourse.aliases import Array, Seed
from bayescourse.data.columns import as_frame
from bayescourse.data.seeds import prediction_generator
from bayescourse.data.validation import require_memory
from bayescourse.design.matrix import Design
from bayescourse.families import FAMILIES, Family, Given
from bayescourse.families.censoring_times import censor_like, cohorts
from bayescourse.plots.effect import plot_effect
from bayescourse.priors import Independent
from bayescourse.priors.scale import FlatInLog
from bayescourse.results import effects, report
from bayescourse.results.blocks import blocks, fill, pooled
from bayescourse.results.captions import reference_levels, report_two_values
from bayescourse.results.group_draws import GroupDraws
from bayescourse.results.noted_table import with_notes
from bayescourse.results.posterior import Posterior, interval
from bayescourse.results.scenarios import Names

NO_PRIOR_DRAWS = (
    "Part of this model's prior is flat, so nothing can be drawn from it. Fit linear_regression, robust_regression, "
    "glm or multilevel with prior=priors.Independent(Normal(...), scale_prior), for every coefficient."
)
NO_MEAN = "Where a few huge draws would swamp the mean, it is left out. Take the median of predict_mean instead."


class RegressionPosterior(Posterior):
    """A design, a family, and draws of their parameters.

    A predictor that shares its name with another parameter, such as ``sigma``, is found under
    ``"sigma_coefficient"``.
    """

    prior: Any = None
    """The prior that was stated, if any."""
    refit: Callable[[Any, int, Seed], "RegressionPosterior"] | None = None
    method = "Gibbs sampling"

    def __init__(
        self,
        design: Design,
        coefficients: Array,
        others: Mapping[str, Any],
        *,
        model: str,
        rng: np.random.Generator,
        family: Family = FAMILIES["normal"],
        parameters: Mapping[str, Array] | None = None,
        group_draws: Sequence[GroupDraws] = (),
        bends: Sequence[Array] = (),
        own_prior: str | None = None,
        **details: Any,
    ) -> None:
        """``parameters`` are the family's, and ``bends`` each spline's coefficients, with a row for each draw.

        ``own_prior`` describes a prior that is neither flat nor a stated ``Normal``.
        """
        self._own_prior = own_prior
        self.design, self.family, self.group_draws, self.bends = design, family, group_draws, bends
        self.coefficients = coefficients
        """Draws of all coefficients, shaped (chain, draw, coefficient), the intercept first."""
        self.coefficients.flags.writeable = False
        self.parameters = {"sigma": pooled(others["sigma"])} if parameters is None else parameters
        self._prediction_seed = int(rng.integers(2**63))
        named = {}
        for name, values in family.shown(design.coefficient_names, coefficients).items():
            key = name
            while key in others or (key != name and key in design.names):
                key += "_coefficient"
            named[key] = values
        self._slopes = [name for name in named if name != "Intercept"]
        super().__init__({**named, **others}, model=f"{model}: {design}", **details)
        self.notes += [] if family.discrete else report_two_values(design)

    def _captions(self) -> list[str]:
        return reference_levels(self.design)

    def _display(self) -> tuple[str, pd.DataFrame, Sequence[str]]:
        title, table, notes = super()._display()
        return title, table, [*self._captions(), *notes]

    @property
    def observed(self) -> Array:
        """The response that was fitted."""
        return self.design.y

    @property
    def rows(self) -> pd.Index:
        """The labels of the fitted rows."""
        return self.design.rows

    @property
    def discrete(self) -> bool:
        """Whether the likelihood is a probability, and not a density."""
        return self.family.discrete

    @property
    def trials(self) -> Array | None:
        """Each row's number of trials, in a binomial model."""
        return self.design.known().get("trials")

    @property
    def censored(self) -> Array:
        """Whether each row is censored."""
        return np.full(len(self.observed), False) if self.design.censored is None else self.design.censored

    def predict_mean(self, new: Any = None, *, new_groups: bool = False) -> Array:
        """Draws of the mean response at each new row (or each fitted row), shaped (chain, draw, row).

        With group effects, that is the mean in the row's own group. See ``predict``.
        """
        return self._through(self.family.mean, self._linear_predictor(new, new_groups), new)

    def predict(self, new: Any = None, *, rng: Seed = None, new_groups: bool = False) -> Array:
        """Draws of one new observation at each new row (or each fitted row), shaped (chain, draw, row).

        Without ``rng`` the fit's own seed is used, so that a seeded fit gives the same predictions again.

        With ``new_groups=True``, a label that the fit never saw is a new group from the population, shared
        by the rows that carry it. Rows with no group column are one new group, and with no ``new`` at all,
        every fitted group is replaced by a new one.
        """
        return self._simulate(self._linear_predictor(new, new_groups), new, self._generator(rng, new, new_groups))

    def replicate(self, *, rng: Seed = None, new_groups: bool = False) -> Array:
        """One simulated copy of the response for each draw, shaped (chain, draw, row).

        If the data were censored, the copies are censored in the same way, and apart for the values of one predictor
        or grouping if their follow-up plainly differs.
        """
        generator, censored = self._generator(rng, None, new_groups), self.design.censored
        copies = self._simulate(self._linear_predictor(None, new_groups), None, generator)
        if censored is None:
            return copies
        y, table, times = self.observed, self.design.table(), pooled(copies)
        predictors = (table[name] for name in table if not np.array_equal(table[name], censored))
        for rows in cohorts(predictors, y, censored):
            for at in blocks(len(times), len(rows), "Censoring"):
                times[at, rows] = censor_like(times[at, rows], y[rows], censored[rows], generator)
        # A cohort with no censored row still ends with the study.
        return np.minimum(times, y.max() if censored[y == y.max()].any() else np.inf, out=times).reshape(copies.shape)

    def prior_predictive(self, new: Any = None, *, rng: Seed = None) -> Array:
        """Like ``predict``, with the parameters drawn from the prior: the data that the model expected beforehand."""
        generator = prediction_generator(rng, self._prediction_seed, "prior")
        return self._from_prior(generator).predict(new, new_groups=True)

    def intervals(
        self, new: Any, probability: float = 0.95, *, rng: Seed = None, new_groups: bool = False
    ) -> pd.DataFrame:
        """For each new row: the mean response, its interval, and the wider one for a new observation."""
        frame = as_frame(new, "new")
        generator, parts, order = self._generator(rng, frame), [], np.arange(len(frame))
        if self.group_draws:  # a group's effects are drawn again for each block, so its rows are kept together
            largest = max((each.grouping for each in self.group_draws), key=lambda grouping: grouping.count)
            order = largest.for_rows(frame, new_groups)[0].codes.argsort(kind="stable")
        may_be_wild = self.family.has_log_link or (self.family.has_identity_link and bool(self._without["mean"]))
        # Coding new rows is slow, so these blocks are eight times the usual size.
        for at in blocks(max(len(frame), 1), self.coefficients[..., 0].size // 8, "Predicting"):
            rows = frame.iloc[order[at]]
            linear = self._linear_predictor(rows, new_groups)
            mean, single = self._through(self.family.mean, linear.copy(), rows), self._simulate(linear, rows, generator)
            is_wild = may_be_wild and effects.has_no_usable_mean(mean, (0, 1))
            centre = np.where(is_wild, np.nan, mean.mean(axis=(0, 1)))
            parts.append([centre, *interval(mean, probability), *interval(single, probability)])
        columns = ["mean", "mean_low", "mean_high", "new_low", "new_high"]
        table = pd.DataFrame(np.hstack(parts).T[order.argsort()], index=frame.index, columns=columns)
        return with_notes(table, [NO_MEAN] * bool(table["mean"].hasnans))

    def log_likelihood(self) -> Array:
        """The log density of each observation under each draw, shaped (chain, draw, row).

        With group effects it is conditional on them, so cross-validation on it judges predictions of a further row
        of known groups.
        """
        linear = self._linear_predictor(None)
        return self._through(lambda linear, given: self.family.log_density(self.observed, linear, given), linear, None)

    def means(
        self, of: Names = None, by: Names = None, *, at: Mapping[str, Any] | None = None, score: bool = False
    ) -> effects.Effect:
        """The mean response at each value of a predictor, adjusted for the others. Lesson: ``interactions``.

        Every fitted row is given that value in turn, and the rows' predictions are averaged. With group effects they
        are also averaged over the population of groups. A yes-or-no outcome gives a probability, a count with an
        exposure a rate, and an ordinal response each category's probability.

        Parameters
        ----------
        of, by
            Columns whose values are combined. Categories give every level. A number gives its values if it has six
            or fewer, and otherwise its mean and one sd to each side.
        at
            Other values for those columns, or one value at which to hold any other: ``{"age": [30, 60], "sex": "f"}``.
        score
            For an ordinal response, give the mean rating in place of the probabilities.

        Examples
        --------
        >>> import bayescourse as bc
        >>> fit = bc.linear_regression("len ~ supp * C(dose)", bc.datasets.load("tooth_growth"), rng=1)
        >>> round(fit.means("dose", by="supp")["dose=2, supp=VC"].mean())
        26
        """
        return effects.means(self, of, by, at, score)

    def contrast(
        self,
        of: str,
        by: Names = None,
        kind: Any = "difference",
        *,
        at: Mapping[str, Any] | None = None,
        score: bool = False,
    ) -> effects.Effect:
        """Compare the adjusted ``means`` of each later value of a predictor with each earlier one.

        ``kind`` is ``"difference"``, ``"ratio"`` or ``"odds_ratio"``. It may also be weights of your own: a list, a
        dictionary by level, or a dictionary of those by name. These compare averages over rows and groups, so an odds
        ratio is usually nearer to 1 than its coefficient suggests. The other arguments are those of ``means``.
        Lesson: ``interactions``.

        Examples
        --------
        >>> import bayescourse as bc
        >>> fit = bc.glm("survival ~ age + male", bc.datasets.load("donner"), rng=1)
        >>> fit.contrast("male").keys()
        ['male=1 - male=0']
        """
        return effects.contrast(self, of, by, kind, at, score)

    def slope(
        self, of: str, by: Names = None, *, at: Mapping[str, Any] | None = None, score: bool = False
    ) -> effects.Effect:
        """The change in the mean response for each unit of a numeric predictor, averaged over the fitted rows.

        ``by`` gives simple slopes, and ``at={of: [...]}`` the slope at those points of a curve. See ``means``.
        Lesson: ``interactions``.
        """
        return effects.slope(self, of, by, at, score)

    def plot_effect(
        self,
        of: str,
        by: Names = None,
        *,
        at: Mapping[str, Any] | None = None,
        probability: float = 0.95,
        ax: Any = None,
    ) -> Any:
        """Draw the data, and the adjusted ``means`` with their credible band. Returns the axes.

        The points are not adjusted, and censored ones are hollow. An ordinal response shows its mean rating.
        Lesson: ``interactions``.
        """
        return plot_effect(self, of, by, at, probability, ax)

    def r2(self) -> Posterior:
        """Bayesian R², as ``"r2"``: each draw's variance of the fitted means, over that plus the residuals' variance.

        The means include any group effects, as in brms's ``bayes_R2``. With trials or an exposure it compares rates,
        weighted by those, so that a row's size does not count as an explanation.
        """
        if self.censored.any():
            raise ValueError("A censored row has no residual, so there is no R². Compare models by cross-validation.")
        if len(self.observed) < 2:
            raise ValueError("R² compares rows, and there is only one.")
        means, weights = pooled(self.predict_mean()), self.design.weights
        per_unit = np.divide(1, weights, out=np.zeros(len(weights)), where=weights > 0)

        def scatter(totals: Array) -> Array:
            return (totals - totals.sum(axis=1, keepdims=True) / weights.sum() * weights) ** 2 @ per_unit

        parts = (means[at] for at in blocks(len(means), len(weights), "R²"))
        explained, left = np.hstack([(scatter(each), scatter(self.observed - each)) for each in parts])
        draws = (explained / (explained + left)).reshape(self.shape)
        return Posterior({"r2": draws}, model="Bayesian R²", independent=self.independent)

    def report(self, probability: float = 0.95) -> str:
        """A paragraph for a paper: the model, its rows and priors, the sampler, the estimates, and any caution."""
        return report.of_fit(self, probability)

    def describe_priors(self) -> str:
        """The priors, in words."""
        if self._own_prior:
            return self._own_prior
        sigma = getattr(self.prior, "sigma", FlatInLog(1.0)).describe()
        return f"{self._describe_coefficient_priors('flat')}; for sigma, {sigma}"

    def _describe_coefficient_priors(self, default: str) -> str:
        normal = self.prior and self.prior.coefficients
        if normal is None:
            return f"for the coefficients, {default}"
        is_all = len(normal.place(self.design).columns) == self.coefficients.shape[-1]
        return report.describe_normal(normal, self.design) + f"; for other coefficients, {default}" * (not is_all)

    def _from_prior(self, rng: np.random.Generator) -> "RegressionPosterior":
        if not (isinstance(self.prior, Independent) and self.prior.is_proper(self.design)):
            raise ValueError(NO_PRIOR_DRAWS)
        placed, count = self.prior.coefficients.place(self.design), self.coefficients[..., 0].size
        coefficients = placed.mean + rng.standard_normal(self.coefficients.shape) @ placed.root.T
        parameters = {**self.parameters, "sigma": self.prior.sigma.draw(count, rng)[:, None]}
        details: dict[str, Any] = {
            "model": "Prior",
            "family": self.family,
            "parameters": parameters,
            "independent": True,
        }
        return RegressionPosterior(self.design, coefficients[..., np.argsort(placed.columns)], {}, rng=rng, **details)

    def _generator(self, rng: Seed, new: Any, new_groups: bool = False) -> np.random.Generator:
        """Other fits and other rows get other noise, so that the difference of two predictions is right."""
        rows = bool(new_groups) if new is None else self.design.identity_of(new)
        return prediction_generator(rng, self._prediction_seed, rows)

    def _linear_predictor(self, new: Any, new_groups: bool = False, *, with_groups: bool = True) -> Array:
        frame = None if new is None else as_frame(new, "new")
        X, draws = self.design.X if frame is None else self.design.code(frame), self.coefficients[..., 0].size
        way_out = "Predict fewer rows at a time, use .intervals(), or fit with fewer draws."
        require_memory(3 * draws * len(X), f"{draws:,} draws for each of {len(X):,} rows", way_out)
        linear = pooled(self.coefficients) @ self.design.with_intercept(X).T
        for spline, bends in zip(self.design.splines, self.bends, strict=True):
            linear += bends @ replace(spline, x=X[:, spline.column]).basis().T
        if self.group_draws and with_groups:
            by_row = np.zeros((len(X), draws))
            for each in self.group_draws:
                each.add_to(by_row, frame, new_groups)
            linear += by_row.T
        if np.any(offset := self.design.offset(frame)):
            linear += offset
        return linear.reshape(*self.shape, len(X))

    def _given(self, known: Given, at: slice) -> Given:
        return {**known, **{name: values[at] for name, values in self.parameters.items()}}

    def _through(self, function: Callable[[Array, Given], Array], linear: Array, new: Any) -> Array:
        """Replace ``linear`` by a function of it, a block of draws at a time."""
        known = self.design.known(None if new is None else as_frame(new, "new"))
        with np.errstate(over="ignore", divide="ignore"):
            return fill(linear, lambda at: function(pooled(linear)[at], self._given(known, at)), "Predicting")

    def _simulate(self, linear: Array, new: Any, rng: np.random.Generator) -> Array:
        return self._through(lambda linear, given: self.family.simulate(linear, given, rng), linear, new)
