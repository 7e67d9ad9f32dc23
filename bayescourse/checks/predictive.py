"""Posterior predictive checks: do the data, or a statistic of them, look like what the fitted model makes?"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayescourse.aliases import Array, Seed
from bayescourse.data.arguments import explains_arguments
from bayescourse.data.validation import as_numbers, number, suggestion, whole_number
from bayescourse.plots import predictive as draw
from bayescourse.plots.posterior import MOST_PANELS, wrapped
from bayescourse.plots.style import as_text, axes_or_new, panels
from bayescourse.progress import progress
from bayescourse.results.display import Tabulated
from bayescourse.results.export import response_name
from bayescourse.results.thinning import some_replicates

MOST_BARS = 30
FLOATS_FOR_A_PICTURE = 10_000_000


def _table(names: Sequence[str], observed: Any, replicated: Array) -> pd.DataFrame:
    """Observed values beside their replicates, which have one column for each."""
    low, median, high = np.quantile(replicated, [0.025, 0.5, 0.975], axis=0)
    tails = {"p_lower": np.mean(replicated <= observed, axis=0), "p_upper": np.mean(replicated >= observed, axis=0)}
    return pd.DataFrame({"observed": observed, "2.5%": low, "50%": median, "97.5%": high, **tails}, list(names))


@dataclass(frozen=True, repr=False, eq=False)
class PredictiveCheck(Tabulated):
    """A statistic's ``observed`` value, and its ``replicated`` values shaped (chain, draw).

    Lesson: ``predictive-checks``.
    """

    name: str
    observed: float
    replicated: Array

    @property
    def p_lower(self) -> float:
        """The share of replicates at or below the observed value."""
        return float(np.mean(self.replicated <= self.observed))

    @property
    def p_upper(self) -> float:
        """The share of replicates at or above the observed value."""
        return float(np.mean(self.replicated >= self.observed))

    def plot(self, ax: Any = None) -> Any:
        """Draw a histogram of the replicates, with a line at the observed value. Returns the axes."""
        ax = axes_or_new(ax)
        draw.histogram(ax, self.observed, self.replicated)
        ax.set_xlabel(as_text(self.name))
        ax.legend()
        return ax

    def summary(self) -> pd.DataFrame:
        """The observed value, with the quantiles and tail shares of the replicates."""
        return _table([self.name], self.observed, self.replicated.reshape(-1, 1))

    def _display(self) -> tuple[str, pd.DataFrame, Sequence[str]]:
        note = f"Quantiles and tail shares are those of {self.replicated.size:,} replicated data sets."
        return "Posterior predictive check", self.summary(), [note]


@dataclass(frozen=True, repr=False, eq=False)
class PredictivePicture(Tabulated):
    """The ``observed`` response, and ``replicated`` copies of it shaped (replicate, row).

    Lesson: ``predictive-checks``.
    """

    name: str
    observed: Array
    replicated: Array
    bars: dict[str, float]
    """For a discrete response, each bar's label and the lowest value that it counts."""
    censored: bool

    def _counts(self) -> Array:
        """The height of each bar: for the data, and then for each replicate."""
        starts = np.array(list(self.bars.values()))[1:]
        places = (starts.searchsorted(each, side="right") for each in (self.observed, *self.replicated))
        return np.array([np.bincount(each, minlength=len(self.bars)) for each in places])

    def _draw(self, ax: Any, most_labels: int) -> None:
        if self.bars:
            counts = self._counts()
            draw.bars(ax, list(self.bars), counts[0], counts[1:], most_labels)
        elif self.censored:
            draw.shares_left(ax, self.observed, self.replicated)
        else:
            draw.overlaid_densities(ax, self.observed, self.replicated)

    def plot(self, ax: Any = None) -> Any:
        """Draw the densities of the data and the replicates, or bars for a discrete response. Returns the axes."""
        ax = axes_or_new(ax)
        self._draw(ax, 16)
        sideways = draw.lie_sideways(self.bars)
        (ax.set_ylabel if sideways else ax.set_xlabel)(as_text(self.name))
        ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=1 if sideways else 2)
        return ax

    def summary(self) -> pd.DataFrame:
        """The number of rows in each bar or, for a continuous response, its extremes and quartiles."""
        if self.bars:
            names, found = list(self.bars), self._counts()
        else:
            names = ["minimum", "lower quartile", "median", "upper quartile", "maximum"]
            found = np.array([np.quantile(each, np.linspace(0, 1, 5)) for each in (self.observed, *self.replicated)])
        return _table(names, found[0], found[1:])

    def _display(self) -> tuple[str, pd.DataFrame, Sequence[str]]:
        note = f"Quantiles and tail shares are those of {len(self.replicated):,} replicated data sets."
        title = f"Posterior predictive check of {self.name}" + ": rows with each value" * bool(self.bars)
        return title, self.summary(), [note, "Use .plot() for the picture."]


@dataclass(frozen=True, repr=False, eq=False)
class GroupedCheck(Tabulated):
    """``checks`` has a ``PredictiveCheck`` or a ``PredictivePicture`` under the label of each group of ``by``.

    Lesson: ``predictive-checks``.
    """

    by: str
    checks: dict[Any, Any]

    def plot(self) -> Any:
        """Draw a row for each group's statistic, or a panel for each group's data. Returns the array of axes."""
        first, count = next(iter(self.checks.values())), len(self.checks)
        if isinstance(first, PredictiveCheck):
            axes = np.array([axes_or_new(figsize=(7, 1.3 + 0.25 * min(count, draw.MOST_INTERVALS)))])
            replicated = {label: each.replicated for label, each in self.checks.items()}
            draw.statistic_by_group(axes[0], [each.observed for each in self.checks.values()], replicated)
            axes[0].set(xlabel=as_text(first.name), ylabel=as_text(self.by))
        else:
            sideways = draw.lie_sideways(first.bars)
            axes = panels(count, 3, sharex=not first.bars, sharey=sideways)
            if sideways:
                axes[0].figure.set_figheight(axes[0].figure.get_figheight() * max(1, (len(first.bars) + 4) / 9))
            for ax, (label, each) in zip(axes, self.checks.items(), strict=True):
                each._draw(ax, 5)
                ax.set(title=wrapped(f"{self.by} = {label}"), xlabel=ax.get_xlabel() or wrapped(first.name))
                ax.tick_params(labelbottom=True)
        axes[0].figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
        return axes

    def summary(self) -> pd.DataFrame:
        """The groups' summaries, one under another."""
        return pd.concat({label: each.summary() for label, each in self.checks.items()}, names=[self.by, None])

    def _display(self) -> tuple[str, pd.DataFrame, Sequence[str]]:
        title, _, notes = next(iter(self.checks.values()))._display()
        return f"{title}, by {self.by}", self.summary(), notes


def _bars(fit: Any, copies: Array) -> dict[str, float]:
    """One bar for each category or count. Where counts are too many, neighbours share a bar, but zero never does."""
    if categories := fit.design.categories if hasattr(fit, "design") else ():
        return dict(zip(categories, np.unique(fit.observed), strict=True))
    y = fit.observed
    low, highest = int(min(y.min(), copies.min())), int(max(y.max(), copies.max()))
    # The last bar takes the long tail.
    if np.quantile(y, 0.9) < low + MOST_BARS:
        high, width = min(highest, low + MOST_BARS), 1
    else:
        high = int(np.quantile(y, 0.99))
        width = (high - low) // min(MOST_BARS, int(2 * len(y) ** 0.5)) + 1
    starts = [0] * (low == 0) + list(range(max(low, 1), high + 1, width))
    ends = [*(start - 1 for start in starts[1:]), highest]
    labels = [f"{a}" if a == b else f"{a}+" if b == highest else f"{a}–{b}" for a, b in zip(starts, ends, strict=True)]
    return dict(zip(labels, starts, strict=True))


def _groups(fit: Any, by: Any, has_statistic: bool) -> tuple[str, dict[Any, Array]]:
    """The grouping's name, and the places of each group's rows."""
    count, rows = len(fit.observed), getattr(fit, "rows", None)
    if isinstance(by, str):
        table = fit.design.table() if hasattr(fit, "design") else pd.DataFrame()
        for each in fit.design.groupings if hasattr(fit, "design") else ():
            table[each.name] = table.get(each.name, each.labels[each.codes])
        if by not in table:
            known = suggestion(by, table) if len(table.columns) else "It has none."
            raise ValueError(f"by={by!r} is not a predictor of the fit. {known} Or pass a column itself: data[{by!r}].")
        by = table[by]
    elif isinstance(by, pd.Series) and rows is not None and by.index.is_unique and rows.isin(by.index).all():
        by = by.loc[rows]  # the fit may have dropped some rows
    if np.ndim(by) != 1 or len(by) != count:
        raise ValueError(
            f"by must be one column's name, or a label for each of the {count:,} fitted rows; found shape "
            f"{np.shape(by)}. To cross two columns, join their labels into one."
        )
    labels = pd.Series(by)
    if labels.isna().any():
        raise ValueError(f"by has {labels.isna().sum():,} missing labels. Give those rows a label of their own.")
    codes, levels = pd.factorize(labels, sort=True)
    if len(levels) > MOST_PANELS and (not has_statistic or (levels.dtype.kind == "f" and np.any(levels % 1))):
        raise ValueError(
            f"by has {len(levels):,} different values. Cut a measurement into a few groups, as with pandas.qcut(x, 4). "
            f"For more than {MOST_PANELS} groups, give a statistic such as numpy.mean."
        )
    places = pd.Series(codes).groupby(codes).indices
    return str(labels.name or "group"), {level: np.asarray(places[code]) for code, level in enumerate(levels)}


def _check(statistic: Callable[[Array], Any], y: Array, copies: Array, batch: bool, name: str) -> PredictiveCheck:
    # The data go through the same arithmetic as the replicates, so that ties stay ties.
    rows = np.vstack([y, copies.reshape(-1, copies.shape[-1])])
    found = np.asarray(statistic(rows) if batch else [statistic(row) for row in progress(rows, "Checking")])
    if found.shape != (len(rows),):
        rule = "one number for each row; use axis=-1" if batch else "one number"
        raise ValueError(f"statistic must return {rule}. For {len(rows)} data sets it gave shape {found.shape}.")
    observed = number(found[0], "The statistic of the data")
    replicated = as_numbers(found[1:], "The statistic of the replicates").reshape(copies.shape[:2])
    # The same values in another order can round differently.
    rounding = min(1e-12 * abs(observed), 1e-6 * np.ptp(replicated))
    return PredictiveCheck(name, observed, np.where(np.abs(replicated - observed) <= rounding, observed, replicated))


@explains_arguments
def predictive_check(
    posterior: Any,
    statistic: Callable[[Array], Any] | None = None,
    *,
    by: Any = None,
    batch: bool = False,
    name: str | None = None,
    draws: int | None = None,
    rng: Seed = None,
) -> PredictiveCheck | PredictivePicture | GroupedCheck:
    """Compare the data, or a statistic of them, with data simulated from the fit. ``.plot()`` draws the result.

    Lesson: predictive-checks.

    Parameters
    ----------
    posterior
        A fitted model.
    statistic
        Turns one data set, a vector, into one number. With ``batch=True`` it is given a matrix with one
        data set in each row and returns one number for each row, which is much quicker. Without a statistic
        the whole response is compared: as densities, or as bars for counts, yes-or-no outcomes and ratings.
        Censored times are drawn as the share of rows still followed.
    by
        Check each group apart. The name of a predictor or grouping of the fit, or a label for each row.
    name
        The label of the axis, by default the name of the function or of the response.
    draws
        How many data sets to simulate, at most one for each draw of the fit. By default a statistic uses every
        draw, and a picture 200, or as few as 40 if there are very many rows.

    Examples
    --------
    >>> import bayescourse as bc
    >>> fit = bc.linear_regression("time ~ 1", bc.datasets.load("newcomb"), rng=1)
    >>> bc.predictive_check(fit, min).p_lower
    0.0
    >>> axes = bc.predictive_check(fit).plot()
    """
    if not hasattr(posterior, "replicate"):
        raise ValueError(
            f"posterior must be a fitted model that can simulate data, found {type(posterior).__name__}. For "
            "your own log density, simulate the data sets from its draws."
        )
    if statistic is not None and not callable(statistic):
        raise ValueError(
            f"statistic must be a function such as numpy.min, found {statistic!r}. To check by groups, write by=."
        )
    y = posterior.observed
    grouping, groups = ("", {}) if by is None else _groups(posterior, by, statistic is not None)
    if draws is None and statistic is None:
        draws = int(np.clip(FLOATS_FOR_A_PICTURE // len(y), 40, 200))
    if draws is None:
        copies = posterior.replicate(rng=rng)
    else:
        copies = some_replicates(posterior, whole_number(draws, "draws"), rng)
    bars = _bars(posterior, copies[0]) if statistic is None and getattr(posterior, "discrete", False) else {}
    censored = bool(np.any(getattr(posterior, "censored", False)))

    def check(at: Array | slice) -> PredictiveCheck | PredictivePicture:
        if statistic is None:
            return PredictivePicture(name or response_name(posterior), y[at], copies[0][:, at], bars, censored)
        label = name or getattr(statistic, "__name__", "<lambda>").replace("<lambda>", "statistic")
        return _check(statistic, y[at], copies[..., at], batch, label)

    if by is None:
        return check(slice(None))
    return GroupedCheck(grouping, {label: check(at) for label, at in groups.items()})
