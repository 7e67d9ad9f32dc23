"""Plots of draws. Each takes a (chain, draw) array per name."""

import textwrap
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np
from scipy import ndimage

from bayescourse.aliases import Array
from bayescourse.plots.style import BLUE, GUIDE, PALETTE, as_text, axes_or_new, panels
from bayescourse.results.diagnostics import autocorrelation

MOST_PANELS = 24
MOST_PAIRED = 8
MOST_INTERVALS = 200
CHAINS_SHOWN = 4


def density(draws: Any, ax: Any = None, *, fill: bool = True, **line: Any) -> Any:
    """Draw a smooth density of draws of any shape, passing ``line`` on to ``ax.plot``. Returns the axes."""
    ax = axes_or_new(ax)
    values = np.ravel(draws)
    low, q1, q3, high = np.quantile(values, [0.0005, 0.25, 0.75, 0.9995])
    if q1 == q3:
        ax.axvline(q1, **line)
        return ax
    # A heavy tail would otherwise squeeze the body into one bin.
    low, high = max(low, q1 - 6 * (q3 - q1)), min(high, q3 + 6 * (q3 - q1))
    counts, edges = np.histogram(values, bins=300, range=(low, high))
    width = edges[1] - edges[0]
    bandwidth = 0.9 * (q3 - q1) / 1.34 * values.size**-0.2
    # Reflection keeps the height right at a boundary, such as zero for a standard deviation.
    heights = ndimage.gaussian_filter1d(counts / (values.size * width), bandwidth / width, mode="reflect")
    centres = edges[:-1] + width / 2
    (curve,) = ax.plot(centres, heights, **line)
    if fill:
        ax.fill_between(centres, heights, color=curve.get_color(), alpha=0.15, linewidth=0)
    return ax


def wrapped(name: Any, width: int = 24) -> str:
    """A long name on several lines, broken between the factors of an interaction and then before a level."""
    lines = [str(name)]
    for mark, broken in ((":", ":\n"), ("[", "\n[")):
        lines = [
            part for line in lines for part in (line.replace(mark, broken) if len(line) > width else line).split("\n")
        ]
    return as_text("\n".join(textwrap.fill(line, width) for line in lines))


def _refuse_crowding(draws: Mapping[str, Array], most: int) -> None:
    if len(draws) > most:
        raise ValueError(
            f"{len(draws)} parameters are too many for this plot, which takes {most}. Pass a list of names, "
            "or use .summary()."
        )


def _panels(draws: Mapping[str, Array], most_columns: int) -> Any:
    _refuse_crowding(draws, MOST_PANELS)
    axes = panels(len(draws), most_columns)
    # Names on several lines must not take their room from the plots.
    lines, figure = max(wrapped(name).count("\n") for name in draws), axes[0].figure
    figure.set_figheight(figure.get_figheight() + 0.17 * lines * axes[0].get_gridspec().nrows)
    return axes


def densities(draws: Mapping[str, Array]) -> Any:
    """One density per parameter, with its median and 95% interval along the foot."""
    axes = _panels(draws, 3)
    for ax, (name, values) in zip(axes, draws.items(), strict=True):
        density(values, ax, color=BLUE)
        limits = ax.get_xlim()
        ax.plot(np.quantile(values, [0.025, 0.5, 0.975]), [0, 0, 0], "-o", color=BLUE, markevery=[1], linewidth=3)
        ax.set(xlabel=wrapped(name), ylabel="Density", yticks=[], xlim=limits)
        ax.locator_params("x", nbins=4)
    return axes


def interval_rows(ax: Any, draws: Mapping[str, Array]) -> Array:
    """Draw a median with 50% and 95% intervals for each name. Returns the rows' heights."""
    low, q1, median, q3, high = np.transpose([np.quantile(x, [0.025, 0.25, 0.5, 0.75, 0.975]) for x in draws.values()])
    rows = -np.arange(len(draws))
    ax.hlines(rows, low, high, color=BLUE, linewidth=1.2)
    ax.hlines(rows, q1, q3, color=BLUE, linewidth=4)
    ax.plot(median, rows, "o", color=BLUE, markerfacecolor="white", markersize=5)
    ax.set_yticks(rows, [wrapped(name, 40) for name in draws])
    ax.set_ylim(rows[-1] - 0.6, 0.6)
    return rows


def intervals(draws: Mapping[str, Array], slopes: Collection[str] = (), apart: bool = False) -> Any:
    """Medians with 50% and 95% intervals. With ``apart``, each kind of parameter has an axis of its own."""
    _refuse_crowding(draws, MOST_INTERVALS)
    kinds: dict[tuple[bool, ...], dict[str, Array]] = {}
    for name, values in draws.items():
        kind = (name == "Intercept", name in slopes, str(name).startswith("corr_")) if apart else ()
        kinds.setdefault(kind, {})[name] = values
    lines = [max(wrapped(name, 40).count("\n") for name in each) for each in kinds.values()]
    heights = [len(each) * (0.25 + 0.15 * more) + 0.05 for each, more in zip(kinds.values(), lines, strict=True)]
    size = (7, 0.5 + 0.4 * len(kinds) + sum(heights))
    axes = axes_or_new(nrows=len(kinds), height_ratios=heights, figsize=size, squeeze=False).ravel()
    for ax, each in zip(axes, kinds.values(), strict=True):
        interval_rows(ax, each)
        low, high = ax.get_xlim()
        # A distant zero would squeeze the intervals, and is worth that only for slopes.
        if max(low, -high) < 3 * (high - low) or any(name in slopes for name in each):
            ax.axvline(0, **GUIDE)
    axes[-1].set_xlabel("Posterior median, with 50% and 95% intervals")
    return axes


def traces(draws: Mapping[str, Array]) -> Any:
    """The paths of four chains: those with the lowest and the highest mean, and two between."""
    axes = _panels(draws, 2)
    for ax, (name, values) in zip(axes, draws.items(), strict=True):
        ranks = np.linspace(0, len(values) - 1, min(CHAINS_SHOWN, len(values))).round().astype(int)
        for chain, colour in zip(np.sort(values.mean(axis=1).argsort()[ranks]), PALETTE, strict=False):
            ax.plot(values[chain], color=colour, linestyle="-", linewidth=0.6, alpha=0.8)
        ax.set(xlabel="Draw", ylabel=wrapped(name, 18))
    return axes


def autocorrelations(draws: Mapping[str, Array]) -> Any:
    """Autocorrelation against lag, averaged over the chains."""
    axes = _panels(draws, 3)
    for ax, (name, values) in zip(axes, draws.items(), strict=True):
        correlations = autocorrelation(values).mean(axis=0)
        ax.vlines(np.arange(len(correlations)), 0, correlations, color=BLUE, linewidth=1.5)
        ax.axhline(0, **GUIDE)
        ax.set(title=wrapped(name, 20), xlabel="Lag (draws)", ylabel="Autocorrelation", ylim=(-0.3, 1.05))
    return axes


def pairs(draws: Mapping[str, Array]) -> Any:
    """Each parameter against each other one, with densities on the diagonal."""
    _refuse_crowding(draws, MOST_PAIRED)
    names, size = list(draws), len(draws)
    axes = axes_or_new(nrows=size, ncols=size, figsize=(7, 6), sharex="col", squeeze=False)
    points = [values.ravel()[:: max(1, values.size // 2000)] for values in draws.values()]
    for (row, column), ax in np.ndenumerate(axes):
        if column > row:
            ax.remove()
        elif column == row:
            density(draws[names[row]], ax, color=BLUE).set_yticks([])
        else:
            ax.plot(points[column], points[row], ".", color=BLUE, markersize=2, alpha=0.3)
            ax.tick_params(labelleft=column == 0)
    font, width = (None, 48 // size) if max(len(str(name)) for name in names) <= 48 // size else ("x-small", 72 // size)
    for j, name in enumerate(names):
        axes[-1, j].set_xlabel(wrapped(name, width), fontsize=font)
        axes[-1, j].locator_params("x", nbins=3)
        axes[j, 0].set_ylabel(wrapped(name, width) if j else "Density", fontsize=font)
    return axes


KINDS: dict[str, Callable[[Mapping[str, Array]], Any]] = {
    "density": densities,
    "interval": intervals,
    "trace": traces,
    "autocorrelation": autocorrelations,
    "pair": pairs,
}
