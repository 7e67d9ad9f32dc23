"""How every figure is measured: CPU seconds on one thread, and the median of several runs."""

import gc
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from arviz_stats.base import array_stats

from bayescourse.design.formula import parse_formula

# Runs go on until there are MOST_RUNS, or FEWEST_RUNS and PATIENCE seconds are spent.
FEWEST_RUNS, MOST_RUNS, PATIENCE = 3, 9, 2.0
LEVELS = (0.1, 0.5, 0.9)
# A whole run makes about 1,200 comparisons, so correct samplers pass this limit 99 times in 100.
MOST_STANDARD_ERRORS = 4.5


@dataclass(frozen=True)
class Run:
    """One call: its CPU seconds, and what it returned by name. Draws are shaped (chain, draw)."""

    seconds: float
    values: Mapping[str, Any]


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    """The CPU seconds and the result of a call that has to parse its formula afresh."""
    parse_formula.cache_clear()
    gc.collect(1)
    start = time.process_time()
    result = call()
    return time.process_time() - start, result


def repeat(
    call: Callable[[int], Any], read: Callable[[Any], Mapping[str, Any]] = dict, first: Callable[[], Any] | None = None
) -> list[Run]:
    """Time ``call(seed)`` for seeds 1, 2, ..., after one untimed call, or a shorter ``first``, to pay for imports."""
    (first or partial(call, 0))()
    runs: list[Run] = []
    while len(runs) < FEWEST_RUNS or (len(runs) < MOST_RUNS and sum(run.seconds for run in runs) < PATIENCE):
        seconds, result = timed(lambda: call(len(runs) + 1))
        runs.append(Run(seconds, read(result)))
    return runs


def ess(draws: np.ndarray, method: str = "bulk") -> float:
    """ArviZ's estimate, which judges both sides."""
    return float(array_stats.ess(np.asarray(draws, dtype=float), chain_axis=0, draw_axis=1, method=method))


def smallest_ess(values: Mapping[str, np.ndarray]) -> float:
    return min(ess(draws) for draws in values.values())


def posteriors_agree(ours: list[Run], theirs: list[Run]) -> tuple[bool, str]:
    """Compare the shares of draws below our 10%, 50% and 90% points, in Monte Carlo standard errors."""
    if set(ours[0].values) != set(theirs[0].values):
        raise ValueError(f"The two sides report {list(ours[0].values)} and {list(theirs[0].values)}.")
    worst = 0.0
    for name in ours[0].values:
        sides = [np.vstack([run.values[name] for run in runs]) for runs in (ours, theirs)]
        for level, cut in zip(LEVELS, np.quantile(sides[0], LEVELS), strict=True):
            first, second = (side <= cut for side in sides)
            error = np.sqrt(level * (1 - level) * (1 / ess(first, "mean") + 1 / ess(second, "mean")))
            worst = np.maximum(worst, abs(first.mean() - second.mean()) / error)
    return bool(worst < MOST_STANDARD_ERRORS), f"{worst:.1f} SE"


def numbers_agree(ours: np.ndarray, theirs: np.ndarray, tolerance: float) -> tuple[bool, str]:
    gap = float(np.max(np.abs(np.ravel(ours) - np.ravel(theirs))))
    return gap < tolerance, f"{gap:.0e}"
