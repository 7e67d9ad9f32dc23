"""Adjusted means, contrasts and slopes: what a fit says on the scale of the response."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from bayescourse.aliases import Array
from bayescourse.data.levels import codes_of_known_levels, match_levels
from bayescourse.data.validation import as_vector, one_of, quoted
from bayescourse.families.ordinal import Ordinal
from bayescourse.progress import progress
from bayescourse.results import report
from bayescourse.results.averaging import Averager
from bayescourse.results.captions import scoring
from bayescourse.results.posterior import Posterior, interval
from bayescourse.results.scenarios import Names, Scenarios, listed

KINDS = {"difference": "Differences in", "ratio": "Ratios of", "odds_ratio": "Odds ratios for"}
BEYOND_FOLLOW_UP = "A mean of censored times reaches beyond the follow-up, and so rests on the family's tail."
LONG_TAIL = "A few huge draws would swamp a posterior mean or sd here, so read the median and the interval."
NO_SLOPE = "The model takes {0!r} as categories or steps, which have no slope. Use .contrast({0!r})."
STEP = 1e-9  # a share of the predictor's range


def has_no_usable_mean(draws: Array, axis: tuple[int, int] | None = None) -> Array:
    """Whether the tail is so long, as with a log link and few groups, that the sd exceeds the 95% interval's width."""
    with np.errstate(over="ignore", invalid="ignore"):
        return (np.ptp(draws, axis) != 0) & ~(draws.std(axis) <= np.ptp(interval(draws), axis=0))


def _has_spike(draws: Array) -> bool:
    """A model average can put most draws on no effect at all. Its interval is then narrow, but its tail is not long."""
    return bool(np.mean(draws == np.median(draws)) > 0.5)


class Effect(Posterior):
    """Draws of means, contrasts or slopes. Each goes by the name in its row of the table."""

    def __init__(self, fit: Any, scenarios: Scenarios, draws: dict[str, Array], title: str, null: float | None) -> None:
        self._fit, self.null = fit, null
        held = scenarios.label({name: values[0] for name, values in scenarios.held.items()})
        rows = "the fitted rows" + (f" (weighted by {fit.design.size.role})" if np.ptp(fit.design.weights) else "")
        self._basis = f"They are averaged over {rows}{' and the population of groups' * bool(fit.group_draws)}"
        self._basis += f", with {held}." if held else "."
        shaped = {name: values.reshape(fit.shape) for name, values in draws.items()}
        notes = [self._basis, *fit.notes] + [BEYOND_FOLLOW_UP] * bool(fit.censored.any())
        wild = [name for name, values in shaped.items() if has_no_usable_mean(values) and not _has_spike(values)]
        notes += [LONG_TAIL] * bool(wild)
        super().__init__(shaped, model=title, independent=fit.independent, notes=notes, without_mean=wild)

    def _to_check(self, scalars: dict[str, Array]) -> dict[str, Array]:
        """The model itself can fix a contrast at 0."""
        return {name: draws for name, draws in scalars.items() if np.ptp(draws)}

    def report(self, probability: float = 0.95) -> str:
        """A paragraph for a paper: the model, how it was fitted, these estimates, and any caution."""
        found = "; ".join(f"{name}: {report.estimate(self[name], probability, self.null)}" for name in self)
        results = f"{self.model} follow, as {report.convention(probability)}. {self._basis} {found}."
        return " ".join([report.method(self._fit), results, *(note for note in self.notes if note != self._basis)])


def _by_category(fit: Any, score: bool) -> bool:
    return isinstance(fit.family, Ordinal) and not score


def averager(fit: Any, score: bool, draws: slice = slice(None)) -> tuple[Averager, list[str], str]:
    """What averages the response, an ending for the name of each of its columns, and what they hold."""
    family, response = fit.family, fit.design.response
    if _by_category(fit, score):
        endings = [f"P({label})" for label in family.labels]
        return Averager(fit, family.probabilities, draws), endings, f"the probability of each category of {response}"
    has_exposure = np.any(fit.design.offset())
    what = f"the probability of {response}" if family.has_odds else f"the mean of {response}"
    what += " for each unit of exposure" * bool(has_exposure)
    what += f" (counting {coded})" if (coded := scoring(fit.design)) else ""
    return Averager(fit, None if family.has_identity_link else family.mean, draws), [""], what


def _named(rows: list[tuple[list[str], Array]], endings: list[str]) -> dict[str, Array]:
    named = [
        (", ".join(filter(None, [*parts, ending])) or "mean", column)
        for parts, draws in rows
        for ending, column in zip(endings, draws.T, strict=True)
    ]
    if len(dict(named)) < len(named):
        raise ValueError("Two of the values asked for are the same, or agree to four digits. Leave one out.")
    return dict(named)


def means(fit: Any, of: Names, by: Names, at: Mapping[str, Any] | None, score: bool) -> Effect:
    scenarios, (average, endings, what) = Scenarios(fit.design, listed(of) + listed(by), at), averager(fit, score)
    rows = [([scenarios.label(each)], average(scenarios.rows(each))) for each in progress(list(scenarios), "Means")]
    return Effect(fit, scenarios, _named(rows, endings), f"Adjusted estimates of {what}", None)


def contrast(fit: Any, of: str, by: Names, kind: Any, at: Mapping[str, Any] | None, score: bool) -> Effect:
    if not isinstance(of, str):
        raise ValueError(f"A contrast compares the values of one predictor, found {of!r}. Put any others in by=.")
    scenarios, (average, endings, what) = Scenarios(fit.design, [*listed(by), of], at), averager(fit, score)
    levels = scenarios.values.pop(of)
    labels = [scenarios.label({of: level}) for level in levels]
    if len(levels) < 2:
        raise ValueError(f"A contrast needs two or more values of {of!r}. Give at={{{of!r}: [first, second]}}.")
    weights = None if isinstance(kind, str) and one_of(kind, KINDS, "kind") else _weights(kind, levels, labels)
    if weights is None and kind == "odds_ratio" and not (fit.family.has_odds or _by_category(fit, score)):
        raise ValueError("Only probabilities have odds. For this response, use kind='difference' or 'ratio'.")
    rows = []
    for setting in progress(list(scenarios), "Contrasts"):
        cells = np.array([average(scenarios.rows(setting | {of: level})) for level in levels])
        found = (
            _pairs(cells, labels, kind)
            if weights is None
            else {k: np.tensordot(w, cells, 1) for k, w in weights.items()}
        )
        rows += [([name, scenarios.label(setting)], draws) for name, draws in found.items()]
    title, null = (KINDS[kind], float(kind != "difference")) if weights is None else ("Contrasts in", 0.0)
    return Effect(fit, scenarios, _named(rows, endings), f"{title} {what}", null)


def _pairs(cells: Array, labels: list[str], kind: str) -> dict[str, Array]:
    """Each later level against each earlier one."""
    if kind == "ratio" and np.mean(cells <= 0) > 0.001:
        raise ValueError("A ratio needs means that are surely above 0, and these are not. Use kind='difference'.")
    compare: Any = {
        "difference": np.subtract,
        "ratio": np.divide,
        "odds_ratio": lambda later, earlier: np.exp(special.logit(later) - special.logit(earlier)),
    }[kind]
    sign, pairs = "-" if kind == "difference" else "/", combinations(range(len(labels)), 2)
    return {f"{labels[j]} {sign} {labels[i]}": compare(cells[j], cells[i]) for i, j in pairs}


def _weights(kind: Any, levels: list[Any], labels: list[str]) -> dict[str, Array]:
    """Each custom contrast's name, and its weight for each level."""
    if isinstance(kind, pd.Series):
        is_numbered = kind.index.equals(pd.RangeIndex(len(kind))) and (match_levels(kind.index, levels) < 0).any()
        kind = kind if is_numbered else kind.to_dict()
    if isinstance(kind, Mapping) and kind and all(np.iterable(each) for each in kind.values()):
        return {str(name): next(iter(_weights(each, levels, labels).values())) for name, each in kind.items()}
    if isinstance(kind, Mapping):
        weights = np.zeros(len(levels))
        weights[codes_of_known_levels(list(kind), levels, "kind")] = as_vector(list(kind.values()), "The weights")
    elif len(weights := as_vector(kind, "The weights in kind")) != len(levels):
        raise ValueError(f"kind has {len(weights)} weights. Give one for each of {quoted(labels)}.")
    terms = " ".join(f"{weight:+.3g} × {label}" for weight, label in zip(weights, labels, strict=True) if weight)
    return {terms.removeprefix("+"): weights}


def slope(fit: Any, of: str, by: Names, at: Mapping[str, Any] | None, score: bool) -> Effect:
    if not isinstance(of, str):
        raise ValueError(f"A slope is for one predictor, found {of!r}. Put any others in by=.")
    by = listed(by) + [of] * (of in (at or {}) and of not in listed(by))
    scenarios, (average, endings, what) = Scenarios(fit.design, by, at), averager(fit, score)
    rows, fitted = [], Scenarios(fit.design, [of], None)
    if not fitted.is_number(of):
        raise ValueError(NO_SLOPE.format(of))
    for setting in progress(list(scenarios), "Slopes"):
        table = scenarios.rows(setting)
        rates = _rates(average, table, of, fitted.table[of])
        if not (any(map(np.any, rates)) or any(map(np.any, _rates(average, fitted.table, of, fitted.table[of])))):
            raise ValueError(NO_SLOPE.format(of))
        rows.append(([f"slope of {of}", scenarios.label(setting)], average.slope(table, rates)))
    return Effect(fit, scenarios, _named(rows, endings), f"Average changes per unit of {of} in {what}", 0.0)


def _rates(average: Averager, table: pd.DataFrame, of: str, fitted: pd.Series) -> list[Array]:
    """How fast each row's columns change with the predictor.

    They are measured just to either side of the row, so that a jump there, as in ``age >= 65``, is not counted.
    """
    x, here = table[of].to_numpy(), average.columns(table)
    # Close to zero a logarithm needs a shorter step, and far from it rounding needs a longer one.
    usual = STEP * (np.ptp(fitted) or 1.0)
    step = np.maximum(np.where(x == 0, usual, np.clip(1e-6 * np.abs(x), 1e-4 * usual, usual)), 1e-11 * np.abs(x))

    def beside(way: Array) -> list[Array]:
        near, far = x + way * step, x + 2 * way * step
        try:
            ends = [average.columns(table.assign(**{of: each})) for each in (near, far)]
        except ValueError as error:  # as with x.map({...}), which knows only the fitted values
            raise ValueError(NO_SLOPE.format(of)) from error
        return [(second - first) / (far - near)[:, None] for first, second in zip(*ends, strict=True)]

    # Staying inside the data keeps clear of a logarithm's zero and a B-spline's end. There a longer step is a check.
    is_lowest, is_highest = x - 20 * step < fitted.min(), x + 20 * step > fitted.max()
    is_end = is_lowest | is_highest
    near, far = beside(np.where(is_lowest, 1, -1)), beside(np.select([is_lowest, is_highest], [10, -10], 1))
    for one, other, columns in zip(near, far, here, strict=True):
        is_steepening = (np.abs(one) > 1.2 * np.abs(other) + 1e-13 * np.abs(columns) / step[:, None]).any(axis=1)
        for value in x[is_steepening & is_end]:
            raise ValueError(
                f"The curve is as good as vertical at {of} = {value:g}, so it has no slope there, and no average one. "
                f"Choose other places with at={{{of!r}: [...]}}, or use .contrast({of!r})."
            )
    return [np.where(is_end[:, None], one, (one + other) / 2) for one, other in zip(near, far, strict=True)]
