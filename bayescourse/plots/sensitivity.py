"""A Bayes factor against the width of its prior."""

import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, FuncFormatter, Locator, MaxNLocator

from bayescourse.aliases import Array
from bayescourse.plots.style import GUIDE, as_text, axes_or_new

ROUND_FACTORS = [(1, 3), (1, 2, 5), (1, 1.2, 1.5, 2, 3, 5, 7)]  # within a power of ten, coarsest first


def plot_sensitivity(
    widths: Array, log_bf10: Array, used: tuple[float, float], name: str, notes: Sequence[str], ax: Axes | None
) -> Axes:
    """Draw the curve, mark the (width, log BF10) that was used, and write any cautions underneath."""
    ax = axes_or_new(ax)
    # The axis holds log10 BF10 and is only labelled in BF10, which may be too large for a float.
    ax.plot(widths, log_bf10 / np.log(10))
    ax.plot(used[0], used[1] / np.log(10), "o", label=f"the prior used ({used[0]:.3g})")
    low, high = ax.get_ylim()
    if low < 2 and high > -2:
        ax.axhline(0, label="no evidence either way", **GUIDE)
    ax.yaxis.set_major_locator(_round_ticks(*ax.get_ylim()))
    ax.yaxis.set_major_formatter(FuncFormatter(_factor_label))
    ax.set(xscale="log", ylabel="BF$_{10}$ (above 1 favours H$_1$)")
    ax.xaxis.set_major_formatter("{x:g}")
    ax.set_xlabel(as_text(name))
    ax.legend()
    if notes:
        text = as_text(textwrap.fill(" ".join(notes), 80))
        ax.annotate(text, (0.5, -0.5), xycoords=ax.xaxis.label, ha="center", va="top", fontsize="small")
    return ax


def _round_ticks(low: float, high: float) -> Locator:
    """Put ticks at round factors such as 3 and 1/3, or at powers of ten when there are many to span."""
    for factors in ROUND_FACTORS if high - low < 4 else []:
        powers = np.abs(np.trunc(np.linspace(low, high, 9)))
        ticks = np.add.outer(powers, np.log10(factors)).ravel()
        ticks = np.unique([ticks, -ticks])
        if (ticks := ticks[(ticks >= low) & (ticks <= high)]).size >= 4:
            return FixedLocator(ticks.tolist())
    return MaxNLocator(6, integer=True)


def _factor_label(power: float, _position: int) -> str:
    if abs(power) < 4 - 1e-9:
        return ("1/" if power < -1e-9 else "") + f"{10 ** abs(power):.4g}"
    exponent = int(np.floor(power + 1e-9))
    if power > 0 or abs(power - exponent) < 1e-9:
        return "$" + f"{10 ** (power - exponent):.3g} \\times ".removeprefix("1 \\times ") + f"10^{{{exponent}}}$"
    return f"1/({_factor_label(-power, _position)})"
