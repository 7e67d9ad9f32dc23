"""Censor simulated times as the real ones were, so that the two can be compared."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy import special

from bayescourse.aliases import Array

CHANCE, MOST_LEVELS, BANDS = 1e-3, 50, 5


def cohorts(columns: Iterable[pd.Series], y: Array, censored: Array) -> list[Array]:
    """The rows of each set that was followed alike: split by the column that bears most on censoring, if any does.

    A log-rank test judges that. A measurement, such as a date of entry, is cut into bands.
    """
    ends, lost, followed = _losses(y, censored)
    expected = np.r_[0, np.cumsum(lost / followed)][ends.searchsorted(y, side="right")]
    best, largest = np.zeros(len(y), int), -special.ndtri(CHANCE)
    for column in columns:
        is_measured = column.dtype.kind == "f" and column.nunique() > 2 * BANDS
        codes = pd.factorize(pd.qcut(column, BANDS, duplicates="drop") if is_measured else column)[0]
        seen, due = np.bincount(codes, censored), np.bincount(codes, expected)
        if 0 < (df := np.count_nonzero(due) - 1) < MOST_LEVELS:
            chi2 = np.sum((seen - due)[due > 0] ** 2 / due[due > 0])
            # Wilson and Hilferty's normal score, which unlike a p-value cannot underflow.
            if (z := (np.cbrt(chi2 / df) - 1 + 2 / (9 * df)) / np.sqrt(2 / (9 * df))) > largest:
                best, largest = codes, z
    return [np.flatnonzero(best == code) for code in range(best.max() + 1)]


def _losses(y: Array, censored: Array) -> tuple[Array, Array, Array]:
    """Each time at which rows were censored, how many were, and how many could have been. An event comes first."""
    ends, lost = np.unique(y[censored], return_counts=True)
    return ends, lost, len(y) - np.sort(y).searchsorted(ends, side="right") + lost


def censor_like(times: Array, y: Array, censored: Array, rng: np.random.Generator) -> Array:
    """Cut each of ``times``, shaped (draw, row), off where its row's follow-up ends.

    That end is known for a censored row. For any other it is drawn from the Kaplan-Meier estimate of the ends, given
    that it came no sooner than the event: the conditional bootstrap of Davison and Hinkley (1997).
    """
    ends, lost, followed = _losses(y, censored)
    still_followed = np.r_[1, np.cumprod(1 - lost / followed)]
    shares = still_followed[ends.searchsorted(y)] * (1 - rng.random(times.shape))
    drawn = np.r_[ends, np.inf][np.searchsorted(-still_followed[1:], -shares, side="right")]
    return np.minimum(times, np.where(censored, y, drawn))
