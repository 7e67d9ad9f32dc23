"""The log-odds test for groups with two outcomes: an integral over their common level, and one for each group."""

import numpy as np
from scipy.special import betaln, expit, logit

from bayescourse.aliases import Array
from bayescourse.bayes_factor.tables.many_columns import cell_peak
from bayescourse.integrate.quadrature import log_integral
from bayescourse.results.blocks import blocks


def log_bf10(counts: Array, scale: Array) -> Array:
    """The log Bayes factor of each table in a stack shaped (..., group, 2).

    Under H1 a group's log odds are N(β, scale²/2), under H0 they are β, and under both β has a flat prior.
    """
    # A table in which one outcome never occurs has a Bayes factor of 1. A stand-in keeps its integral finite.
    informative = (counts.sum(axis=-2) > 0).all(axis=-1)
    counts = np.where(informative[..., None, None], counts, 1.0)
    groups = counts.shape[-2]
    test = np.arange(informative.size).reshape(informative.shape)
    fewer, trials = counts.min(axis=-1), counts.sum(axis=-1)
    # Each group's likelihood is measured from near its own peak, so that huge counts lose no digits.
    rate = (fewer + 0.5) / (trials + 1)
    sign = np.where(counts[..., 0] <= counts[..., 1], 1.0, -1.0)
    peaks = (fewer * np.log(rate) + (trials - fewer) * np.log1p(-rate)).sum(axis=-1)
    columns = np.stack([fewer, trials, rate, sign]).reshape(4, -1, groups)

    def log_joint(level: Array, test: Array, variance: Array) -> Array:
        total = np.zeros(level.shape)
        for at in blocks(groups, 100 * level.size, "Groups"):  # each integral takes about 100 points
            fewer, trials, rate, sign = columns[:, test, at]
            gap = sign * level[..., None] - logit(rate)
            total += _log_group_likelihood(gap, fewer, trials, rate, variance[..., None]).sum(axis=-1)
        return total

    variance = scale**2 / 2
    centre, width = _guess_level(counts, variance)
    # Among thousands of groups that guess can be many widths out, so move to the top of a parabola around it.
    around = centre[..., None] + width[..., None] * [-1, 0, 1]
    heights = log_joint(around, test[..., None], variance[..., None])
    centre = centre + width * (heights @ [-0.5, 0, 0.5]) / (heights @ [-1, 2, -1])
    null = betaln(counts[..., 0].sum(axis=-1), counts[..., 1].sum(axis=-1))
    found = log_integral(log_joint, test, variance, centre=centre, width=width) + peaks - null
    return np.where(informative, found, 0.0)


def _log_group_likelihood(gap: Array, events: Array, trials: Array, rate: Array, variance: Array) -> Array:
    """Average a group's likelihood over its log odds, which are logit(rate) + N(gap, variance)."""

    def log_joint(shift: Array, gap: Array, events: Array, trials: Array, rate: Array, variance: Array) -> Array:
        return events * shift - trials * np.log1p(rate * np.expm1(shift)) - (shift - gap) ** 2 / (2 * variance)

    # The peak lies above the one for a Poisson count, and above the furthest that the failures could pull it.
    log_expected = np.log(trials * rate + 1e-300)
    poisson = cell_peak(events, log_expected + gap, variance)[0] - log_expected
    shift = np.maximum(poisson, gap - variance * (trials - events))
    p = expit(logit(rate) + shift)
    curvature = trials * p * (1 - p) + 1 / variance
    area = log_integral(log_joint, gap, events, trials, rate, variance, centre=shift, width=curvature**-0.5)
    return area - np.log(2 * np.pi * variance) / 2


def _guess_level(counts: Array, variance: Array) -> tuple[Array, Array]:
    """Pool the groups, counting each for less the more that groups may differ."""
    overall = counts.sum(axis=-2, keepdims=True) / counts.sum(axis=(-2, -1), keepdims=True)
    information = counts.sum(axis=-1) * overall.prod(axis=-1)
    weights = 1 / (1 + variance[..., None] * information)
    wins, losses = np.moveaxis((weights[..., None] * counts).sum(axis=-2), -1, 0)
    return np.log(wins / losses), (weights * information).sum(axis=-1) ** -0.5
