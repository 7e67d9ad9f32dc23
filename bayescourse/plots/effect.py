"""The data, with a fit's curve or means and their band, on the scale of the response."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np

from bayescourse.aliases import Array
from bayescourse.plots.style import PALETTE, as_text, axes_or_new
from bayescourse.progress import progress
from bayescourse.results.effects import averager
from bayescourse.results.posterior import interval
from bayescourse.results.scenarios import Names, Scenarios, listed

CURVE_POINTS, DRAWS, MOST_POINTS = 50, 1000, 3000
MOST_EXACT_ROWS = 100  # the error of pooling rows is too small to see
DASHES, MARKERS = ["-", "--", "-.", ":"], "os^Dv"


def plot_effect(fit: Any, of: str, by: Names, at: Mapping[str, Any] | None, probability: float, ax: Any) -> Any:
    scenarios = Scenarios(fit.design, [*listed(by), of], at)
    column, values = scenarios.table[of], scenarios.values.pop(of)
    is_curve = scenarios.is_number(of) and column.nunique() > 2
    if is_curve:
        span = values if of in (at or {}) else column
        values = list(np.linspace(np.min(span), np.max(span), CURVE_POINTS))
    settings, ax, rng = list(scenarios), axes_or_new(ax), np.random.default_rng(0)
    average, _, what = averager(fit, score=True, draws=slice(None, None, max(1, int(np.prod(fit.shape)) // DRAWS)))
    average.most_exact_rows = MOST_EXACT_ROWS
    y, nearest = _observed(fit, rng), _nearest_setting(scenarios, settings)
    shown = rng.random(len(y)) < MOST_POINTS / len(y)
    for k, (setting, colour, dash, marker) in enumerate(zip(settings, cycle(PALETTE), cycle(DASHES), cycle(MARKERS))):
        draws = np.hstack([average(scenarios.rows(setting | {of: each})) for each in progress(values, "Drawing")])
        middle, (low, high) = np.median(draws, axis=0), interval(draws[None], probability)
        label = as_text(scenarios.label(setting))
        if is_curve:
            x = column.to_numpy()
            ax.fill_between(values, low, high, color=colour, alpha=0.2, linewidth=0)
            ax.plot(values, middle, color=colour, linestyle=dash, label=label)
        else:
            shift = 0.6 * ((k + 0.5) / len(settings) - 0.5)
            x = column.map({each: j for j, each in enumerate(values)}).to_numpy(dtype=float, na_value=np.nan)
            x = x + shift + rng.uniform(-0.15, 0.15, len(x)) / len(settings)
            places = np.arange(len(values)) + shift
            ax.errorbar(places, middle, [middle - low, high - middle], fmt=marker, color=colour, label=label, zorder=3)
            ax.set_xticks(range(len(values)), [as_text(scenarios.show(of, each)) for each in values])
        faint = float(np.clip(6 / np.sqrt(shown.sum()), 0.08, 0.4))
        for rows, face in ((~fit.censored, colour), (fit.censored, "none")):
            rows = rows & shown & (nearest == k)
            ax.scatter(
                x[rows], y[rows], 14, marker=marker, facecolors=face, edgecolors=colour, alpha=faint, linewidths=0.8
            )
    ax.set(xlabel=as_text(of), ylabel=as_text(what.removeprefix("the ").removeprefix("mean of ")))
    if fit.design.categories:
        ax.set_yticks(np.unique(fit.observed), map(as_text, fit.design.categories))
    if listed(by):
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def _observed(fit: Any, rng: np.random.Generator) -> Array:
    """The response for one trial or unit of exposure. Outcomes with few values are shaken, so that all show."""
    with np.errstate(invalid="ignore"):
        y = fit.observed / fit.design.weights
    shake = 0.15 if fit.design.categories else 0.03 if fit.trials is not None and fit.trials.max() == 1 else 0
    return y + rng.uniform(-shake, shake, len(y))


def _nearest_setting(scenarios: Scenarios, settings: list[dict[str, Any]]) -> Array:
    """The line that each row goes with, or -1 if its category is not drawn."""
    distances = np.zeros((len(settings), len(scenarios.table)))
    for row, setting in zip(distances, settings, strict=True):
        for name, value in setting.items():
            column = scenarios.table[name]
            row += (
                abs(column - value) / column.std()
                if scenarios.is_number(name)
                else np.where(column == value, 0, np.inf)
            )
    return np.where(np.isfinite(distances).any(axis=0), distances.argmin(axis=0), -1)
