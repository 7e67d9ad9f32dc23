"""Plots of data beside their replicates. The data are black, and what the model made is blue."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from scipy import ndimage

from bayescourse.aliases import Array
from bayescourse.plots.posterior import MOST_INTERVALS, interval_rows
from bayescourse.plots.style import BLUE, INK, as_text

CURVES_SHOWN = 50
MOST_BINS = 60
LONG_LABEL = 12  # characters


def bin_edges(values: Array) -> Array:
    """If the values move in steps, as a proportion does, every bin holds the same number of steps."""
    low, high = np.quantile(values, [0.0001, 0.9999], method="nearest")
    gaps = np.diff(np.unique(values[(values >= low) & (values <= high)]))
    gaps = gaps[gaps > 1e-12 * max(abs(low), abs(high))]  # smaller ones are rounding error
    if gaps.size == 0:
        return low + np.array([-0.01, 0.01]) * (abs(low) or 1)
    step = gaps.min()
    if not np.allclose(gaps / step, np.round(gaps / step), rtol=0, atol=0.01):
        return np.linspace(low, high, MOST_BINS)
    width = step * np.ceil((high - low) / step / MOST_BINS)
    return np.arange(low - step / 2, high + width, width)


def histogram(ax: Any, observed: float, replicated: Array) -> None:
    """A statistic's replicated values, with a line at the observed one."""
    ax.hist(replicated.ravel(), bin_edges(replicated), color=BLUE, alpha=0.55, label="Replicated data")
    ax.axvline(observed, color=INK, linestyle="-", label="Observed data")
    ax.set_ylabel("Number of replicates")


def _overlay(ax: Any, x: Array, heights: Array) -> None:
    curves = ax.plot(x, heights[1:].T, color=BLUE, linestyle="-", linewidth=0.7, alpha=0.3)
    curves[0].set(label="Replicated data", alpha=0.7)
    ax.plot(x, heights[0], color=INK, linestyle="-", label="Observed data")


def overlaid_densities(ax: Any, observed: Array, replicated: Array) -> None:
    """The density of the data over those of some replicates, all smoothed alike."""
    shown = replicated[:: -(-len(replicated) // CURVES_SHOWN)]
    spread = np.ptp(np.quantile(observed, [0.25, 0.75])) or np.ptp(np.quantile(shown, [0.25, 0.75])) or shown.std() or 1
    bandwidth = 0.9 * spread / 1.34 * observed.size**-0.2
    # Every observation is in view, since an outlier is what a check should show.
    low, high = np.quantile(shown, [0.005, 0.995])
    low, high = min(low, observed.min()) - 3 * bandwidth, max(high, observed.max()) + 3 * bandwidth
    if min(observed.min(), shown.min()) >= 0:
        low = max(low, 0)
    edges, width = np.linspace(low, high, 501, retstep=True)
    counts = np.array([np.histogram(each, 500, (low, high))[0] for each in (observed, *shown)])
    heights = ndimage.gaussian_filter1d(counts / (observed.size * width), bandwidth / width, mode="reflect")
    _overlay(ax, edges[:-1] + width / 2, heights)
    ax.set(ylabel="Density", yticks=[], ylim=(0, None))


def shares_left(ax: Any, observed: Array, replicated: Array) -> None:
    """The share of rows beyond each time. Censored times pile up at the end of follow-up, and have no density."""
    times = np.linspace(min(0, observed.min()), 1.03 * observed.max(), 500)
    shown = (observed, *replicated[:: -(-len(replicated) // CURVES_SHOWN)])
    _overlay(ax, times, 1 - np.array([np.sort(each).searchsorted(times, "right") for each in shown]) / observed.size)
    ax.set(ylabel="Share still followed", ylim=(0, 1.02))


def lie_sideways(labels: Iterable[str]) -> bool:
    """Whether bars with these labels are drawn from the left, where there is room for words."""
    return any(len(label) > LONG_LABEL and any(map(str.isalpha, label)) for label in labels)


def bars(ax: Any, labels: Sequence[str], observed: Array, replicated: Array, most_labels: int) -> None:
    """How many rows have each value, with the median and 95% interval of that number in the replicates."""
    places, (low, median, high) = np.arange(len(labels)), np.quantile(replicated, [0.025, 0.5, 0.975], axis=0)
    sideways, errors = lie_sideways(labels), [median - low, high - median]
    (ax.barh if sideways else ax.bar)(places, observed, color=INK, alpha=0.25, label="Observed data")
    ax.locator_params("x" if sideways else "y", integer=True)
    style = {"color": BLUE, "marker": "o", "markersize": 4, "linestyle": "none", "linewidth": 1.5}
    style["label"] = "Replicates: median, 95% interval"
    if sideways:
        ax.errorbar(median, places, xerr=errors, **style)
        ax.set_yticks(places, [as_text(label) for label in labels])
        ax.set(xlabel="Number of rows", ylim=(len(labels) - 0.4, -0.6))
        return
    ax.errorbar(places, median, errors, **style)
    every = -(-len(labels) // most_labels)
    crowded = len(labels[::every]) * max(map(len, labels)) > 3.5 * most_labels
    slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    ax.set_xticks(places[::every], [as_text(label) for label in labels[::every]], **slant)
    ax.set_ylabel("Number of rows")


def statistic_by_group(ax: Any, observed: Sequence[float], replicated: Mapping[str, Array]) -> None:
    """One row for each group: the intervals of its replicated statistic, and a mark at the observed one."""
    if len(observed) > MOST_INTERVALS:
        raise ValueError(f"{len(observed)} groups are too many for a plot of {MOST_INTERVALS}. Use .summary().")
    rows = interval_rows(ax, replicated)
    ax.lines[-1].set_label("Replicates: median, 50% and 95% intervals")
    ax.plot(observed, rows, "D", color=INK, markersize=5, label="Observed data")
