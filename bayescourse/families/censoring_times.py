"""Censor simulated times as the real ones were, so that the two can be compared."""

import numpy as np

from bayescourse.aliases import Array


def censor_like(times: Array, y: Array, censored: Array, rng: np.random.Generator) -> Array:
    """Cut each of ``times``, shaped (draw, row), off where its row's follow-up ends.

    That end is known for a censored row. For any other it is drawn from the Kaplan-Meier estimate of the ends, given
    that it came no sooner than the event: the conditional bootstrap of Davison and Hinkley (1997).
    """
    ends, lost = np.unique(y[censored], return_counts=True)
    followed = len(y) - np.sort(y).searchsorted(ends)
    still_followed = np.r_[1, np.cumprod(1 - lost / followed)]
    shares = still_followed[ends.searchsorted(y)] * (1 - rng.random(times.shape))
    drawn = np.r_[ends, np.inf][np.searchsorted(-still_followed[1:], -shares, side="right")]
    return np.minimum(times, np.where(censored, y, drawn))
