"""How well a fit predicts rows that it has not seen. Lesson: cross-validation.

Both methods estimate the elpd: the sum over rows of the log predictive density of each row, had it been
left out. Larger is better. Multiply by -2 for the scale of AIC.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from bayescourse.aliases import Array
from bayescourse.checks.fits import checked_log_likelihood, require_fit, row_labels, why_incomparable
from bayescourse.checks.pareto import smooth_tail, tail_length
from bayescourse.data.arguments import explains_arguments
from bayescourse.data.validation import one_of, quoted
from bayescourse.plots.style import DATA, GUIDE, VERMILION, as_text, axes_or_new
from bayescourse.progress import progress
from bayescourse.results import diagnostics
from bayescourse.results.blocks import blocks, pooled
from bayescourse.results.display import Tabulated
from bayescourse.results.noted_table import with_notes
from bayescourse.warning import warn

WAIC_VARIANCE_LIMIT = 0.4
ROWS_FOR_EFFICIENCY = 10
MOST_LABELS = 8


class CrossValidationWarning(UserWarning):
    """Some rows have so much influence that the effect of leaving them out cannot be estimated.

    Lesson: ``cross-validation``.
    """


class CrossValidation(Tabulated):
    """The result of :func:`loo` or :func:`waic`. Lesson: ``cross-validation``.

    Attributes
    ----------
    elpd, standard_error
        The estimate, and its uncertainty from having only these rows.
    effective_parameters
        How much better the fit scores on rows that it has seen.
    pointwise
        Each row's ``elpd`` and ``effective_parameters``, and for :func:`loo` its ``pareto_k``.
    unreliable
        The labels of the rows whose diagnostic is above ``limit``.
    """

    def __init__(self, title: str, pointwise: pd.DataFrame, diagnostic: str, limit: float, advice: str) -> None:
        self._title, self._diagnostic, self.pointwise, self.limit = title, diagnostic, pointwise, limit
        self.elpd, self.standard_error = _total(pointwise["elpd"].to_numpy())
        self.effective_parameters = float(pointwise["effective_parameters"].sum())
        worst = pointwise[diagnostic].sort_values(ascending=False)
        self.unreliable = worst.index[worst > limit].tolist()
        self.notes = []
        if self.unreliable:
            self.notes.append(
                f"The estimate is unreliable: {diagnostic} is above {limit:.2g} in {len(self.unreliable)} of "
                f"{len(worst):,} rows ({quoted(self.unreliable, MOST_LABELS)}). {advice}"
            )

    def summary(self) -> pd.DataFrame:
        """The elpd and the effective number of parameters, with standard errors."""
        rows = {name: _total(self.pointwise[name].to_numpy()) for name in ("elpd", "effective_parameters")}
        return pd.DataFrame.from_dict(rows, orient="index", columns=["estimate", "standard_error"])

    def plot(self, ax: Any = None) -> Any:
        """Draw each row's diagnostic, naming the worst of the rows above the limit. Returns the axes."""
        ax, values = axes_or_new(ax), self.pointwise[self._diagnostic].to_numpy()
        # An infinite k is drawn above all the others.
        values = np.minimum(values, np.max(values, where=np.isfinite(values), initial=self.limit) + 0.5)
        high = np.flatnonzero(values > self.limit)
        ax.plot(np.where(values > self.limit, np.nan, values), **DATA)
        ax.plot(high, values[high], "^", color=VERMILION, linestyle="none")
        ax.axhline(self.limit, **GUIDE)
        for j in high[np.argsort(-values[high])[:MOST_LABELS]]:
            ax.annotate(as_text(self.pointwise.index[j]), (j, values[j]), (5, 0), textcoords="offset points")
        label = "Pareto k" if self._diagnostic == "pareto_k" else "Variance of the log likelihood"
        ax.set(xlabel="Position of the row", ylabel=label)
        return ax

    def _display(self) -> tuple[str, pd.DataFrame, Sequence[str]]:
        fine = f"Every row's {self._diagnostic} is at most {self.limit:.2g}."
        return f"{self._title}, {len(self.pointwise):,} rows", self.summary(), self.notes or [fine]


@explains_arguments
def loo(fit: Any) -> CrossValidation:
    """Leave-one-out cross-validation by Pareto-smoothed importance sampling (Vehtari, Gelman and Gabry, 2017).

    ``fit`` needs ``.observed``, and ``.log_likelihood()`` shaped (chain, draw, row). Rows whose Pareto k is
    above 0.7 (less with under 2,200 draws) are named in a ``CrossValidationWarning``.

    Examples
    --------
    >>> import bayescourse as bc
    >>> fit = bc.linear_regression("Reaction ~ Days", bc.datasets.load("sleepstudy"), rng=1)
    >>> round(bc.loo(fit).effective_parameters)
    3
    """
    return _announce(_loo(fit))


@explains_arguments
def waic(fit: Any) -> CrossValidation:
    """Watanabe's widely applicable information criterion, as an elpd. :func:`loo` is the more dependable.

    It is the log predictive density of the fitted rows, less the posterior variance of each one's log
    likelihood. Rows where that variance is above 0.4 are named in a ``CrossValidationWarning``.

    Examples
    --------
    >>> import numpy as np
    >>> import bayescourse as bc
    >>> fit = bc.linear_regression("y ~ 1", {"y": np.sin(np.arange(50))}, rng=1)
    >>> abs(bc.waic(fit).elpd - bc.loo(fit).elpd) < 0.1
    True
    """
    return _announce(_waic(fit))


@explains_arguments
def compare(fits: Mapping[Any, Any], method: str = "loo") -> pd.DataFrame:
    """Rank fits to the same rows by ``"loo"`` or ``"waic"``, the best first.

    ``difference`` is each elpd less the best. Judge it by ``difference_se``, which pairs the rows and so
    is usually far smaller than either ``standard_error``.

    Examples
    --------
    >>> import bayescourse as bc
    >>> data = bc.datasets.load("sleepstudy")
    >>> fits = {side: bc.linear_regression(f"Reaction ~ {side}", data, rng=1) for side in ("1", "Days")}
    >>> bc.compare(fits).index.tolist()
    ['Days', '1']
    """
    score = _loo if one_of(method, ("loo", "waic"), "method") == "loo" else _waic
    if not isinstance(fits, Mapping) or len(fits) < 2:
        raise ValueError("fits must be a dictionary of two or more fits, as in {'small': first, 'large': second}.")
    first = next(iter(fits))
    for name, fit in fits.items():
        require_fit(fit)
        if name != first and (reason := why_incomparable(fits[first], fit)):
            raise ValueError(f"{first!r} and {name!r} cannot be compared: {reason}")
    results = {name: _announce(score(fit), f"{name}: ") for name, fit in progress(fits.items(), "Comparing")}
    ranked = sorted(results, key=lambda name: -results[name].elpd)
    best = results[ranked[0]].pointwise["elpd"].to_numpy()
    rows = []
    for name in ranked:
        result = results[name]
        difference, difference_se = _total(result.pointwise["elpd"].to_numpy() - best)
        rows.append(
            {
                "elpd": result.elpd,
                "standard_error": result.standard_error,
                "difference": difference,
                "difference_se": difference_se,
                "effective_parameters": result.effective_parameters,
                "unreliable_rows": len(result.unreliable),
            }
        )
    note = "A model with unreliable rows may be ranked too high. Refit it without each such row, and predict that row."
    return with_notes(pd.DataFrame(rows, ranked), [note] * any(row["unreliable_rows"] for row in rows))


def _loo(fit: Any) -> CrossValidation:
    log_likelihood = checked_log_likelihood(fit)
    efficiency = 1.0 if getattr(fit, "independent", False) else _efficiency(log_likelihood)
    rows = pooled(log_likelihood).T
    draws, values = rows.shape[1], np.empty((len(rows), 3))
    for at in blocks(len(rows), draws, "Leaving out rows"):
        values[at] = _leave_out(np.ascontiguousarray(rows[at]), tail_length(draws, efficiency))
    table = pd.DataFrame(values, row_labels(fit), ["elpd", "pareto_k", "effective_parameters"])
    limit = min(0.7, 1 - 1 / np.log10(draws))
    advice = "Refit without each of them and predict it, or use a model that they sway less, such as a robust one."
    return CrossValidation("Leave-one-out cross-validation", table, "pareto_k", limit, advice)


def _leave_out(log_likelihood: Array, tail: int) -> Array:
    """The elpd, Pareto k and effective number of parameters of each row, from an array shaped (row, draw)."""
    ordered = np.sort(log_likelihood, axis=1)[:, ::-1]
    lowest = ordered[:, -1:]
    # To undo a row, a draw is weighted by one over its likelihood of that row.
    raw = np.exp(lowest - ordered)
    smoothed, k = smooth_tail(raw[:, -tail - 1 :])
    # Weight times likelihood is the same for every draw, exp(lowest), except where smoothing has changed the weight.
    with np.errstate(divide="ignore"):
        changed = special.logsumexp(np.log(smoothed) + ordered[:, -tail:], axis=1)
    unchanged = lowest[:, 0] + np.log(ordered.shape[1] - tail)
    elpd = np.logaddexp(unchanged, changed) - np.log(raw[:, :-tail].sum(axis=1) + smoothed.sum(axis=1))
    return np.column_stack([elpd, k, _log_mean(ordered, axis=1) - elpd])


def _efficiency(log_likelihood: Array) -> float:
    """Effective draws per draw. It sets only the length of the smoothed tail, so a few rows settle it."""
    every = math.ceil(log_likelihood.shape[2] / ROWS_FOR_EFFICIENCY)
    rows = log_likelihood[..., ::every]
    likelihood = np.exp(rows - rows.max(axis=(0, 1)))
    likelihood = likelihood[..., np.ptp(likelihood, axis=1).any(axis=0)]
    if likelihood.size == 0 or likelihood.shape[1] < diagnostics.FEWEST_DRAWS:
        return 1.0
    return float(np.clip(np.median(diagnostics.ess(likelihood, "mean")) / likelihood[..., 0].size, 0.01, 1))


def _waic(fit: Any) -> CrossValidation:
    log_likelihood = pooled(checked_log_likelihood(fit))
    fitted, variance = np.empty((2, log_likelihood.shape[1]))
    for at in blocks(len(fitted), len(log_likelihood), "Scoring rows"):
        rows = np.ascontiguousarray(log_likelihood[:, at])
        fitted[at], variance[at] = _log_mean(rows, axis=0), rows.var(axis=0, ddof=1)
    table = pd.DataFrame({"elpd": fitted - variance, "effective_parameters": variance}, row_labels(fit))
    return CrossValidation("WAIC", table, "effective_parameters", WAIC_VARIANCE_LIMIT, "Use loo.")


def _log_mean(logs: Array, axis: int) -> Array:
    top = logs.max(axis, keepdims=True)
    return top.squeeze(axis) + np.log(np.exp(logs - top).mean(axis))


def _total(values: Array) -> tuple[float, float]:
    return float(values.sum()), float(np.sqrt(len(values) * values.var(ddof=1)))


def _announce(result: CrossValidation, prefix: str = "") -> CrossValidation:
    for note in result.notes:
        warn(prefix + note, CrossValidationWarning)
    return result
