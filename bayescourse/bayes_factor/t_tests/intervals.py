"""Hypotheses that keep the Cauchy prior on δ only inside an interval, or only outside it."""

import numpy as np
from scipy.special import expit, log_expit

from bayescourse.aliases import Array
from bayescourse.bayes_factor.t_tests.evidence import log_likelihood
from bayescourse.integrate.quadrature import log_integral


def log_inside(low: float, high: float, t: Array, df: Array, n: Array, scale: Array) -> Array:
    """The log Bayes factor for low < δ < high against δ = 0."""

    def log_f(x: Array, *given: Array) -> Array:
        return _log_joint(low + (high - low) * expit(x), *given) + np.log(high - low) + log_expit(x) + log_expit(-x)

    total = log_integral(log_f, t, df, n, scale) - log_likelihood(0 * t, t, df)
    return total - np.log(np.arctan2(scale, low) - np.arctan2(scale, high))


def log_outside(low: float, high: float, side: int, t: Array, df: Array, n: Array, scale: Array) -> Array:
    """The log Bayes factor against δ = 0 for δ > high, δ < low or either, as ``side`` is 1, −1 or 0."""

    def log_f(x: Array, edge: Array, *given: Array) -> Array:
        return _log_joint(edge + x, *given)

    total, mass = np.array(-np.inf), np.array(0.0)
    width = np.sqrt((1 + t * t / (2 * df)) / n)
    for sign, edge in ((-1, low), (1, high)):
        if side in (0, sign):
            tail = log_integral(log_f, edge, t, df, n, scale, centre=t / np.sqrt(n) - edge, width=width, side=sign)
            total, mass = np.logaddexp(total, tail), mass + np.arctan2(scale, sign * edge)
    return total - log_likelihood(0 * t, t, df) - np.log(mass)


def _log_joint(delta: Array, t: Array, df: Array, n: Array, scale: Array) -> Array:
    """Likelihood times prior times π. The angles above are the prior's tail areas times π."""
    return log_likelihood(delta * np.sqrt(n), t, df) - np.log(scale + delta**2 / scale)
