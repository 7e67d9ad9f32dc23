"""The log posterior of the beta-binomial model, in θ = (logit η, log K)."""

import numpy as np
from scipy import special

from bayescourse.aliases import Array
from bayescourse.priors.beta_binomial import BetaBinomialPrior
from bayescourse.results.blocks import blocks
from bayescourse.special import log_rising

# Beyond this the groups' rates are equal to a hundred digits, and K itself would soon overflow.
LARGEST_LOG_K = 300.0


class RisingSum:
    """Σⱼ log(x (x + 1) ... (x + countⱼ − 1)) as a function of log x, at a cost set by the distinct counts."""

    def __init__(self, counts: Array) -> None:
        # The first factor is kept apart, as log x, because x itself may underflow.
        self.groups = np.count_nonzero(counts)
        self.values, self.repeats = np.unique(counts[counts > 1] - 1, return_counts=True)
        # A logarithm costs a twentieth of a rising factorial: for small counts, tally the factors.
        self.by_factor = self.values.max(initial=0) <= 20 * len(self.values)
        if self.by_factor:
            self.repeats = np.bincount(self.values.astype(int), self.repeats)[:0:-1].cumsum()[::-1].copy()
            self.values = np.arange(1.0, len(self.repeats) + 1)

    def __call__(self, log_x: Array) -> Array:
        x = np.exp(log_x).reshape(-1, 1)
        sums = [np.vecdot(self._terms(x[at]), self.repeats) for at in blocks(len(x), 2 * len(self.values))]
        return self.groups * log_x + np.concatenate(sums).reshape(np.shape(log_x))

    def _terms(self, x: Array) -> Array:
        return np.log(x + self.values) if self.by_factor else log_rising(x + 1, self.values)


class BetaBinomialDensity:
    """The log posterior of θ, with every group's rate integrated out, less the binomial coefficients."""

    def __init__(self, successes: Array, trials: Array, prior: BetaBinomialPrior) -> None:
        self.prior = prior
        self.successes, self.failures, self.trials = map(RisingSum, (successes, trials - successes, trials))

    def __call__(self, logit_eta: Array, log_K: Array) -> Array:
        capped = np.minimum(log_K, LARGEST_LOG_K)
        return (
            self.successes(capped + special.log_expit(logit_eta))
            + self.failures(capped + special.log_expit(-logit_eta))
            - self.trials(capped)
            + self.prior.log_density(logit_eta, log_K)
        )


def beta_shapes(logit_eta: Array, log_K: Array) -> tuple[Array, Array]:
    """The shapes Kη and K(1 − η), kept within the range of floating point."""
    K = np.exp(np.clip(log_K, -LARGEST_LOG_K, LARGEST_LOG_K))
    return np.maximum(K * special.expit(logit_eta), 1e-170), np.maximum(K * special.expit(-logit_eta), 1e-170)


def log_choose(trials: Array, successes: Array) -> Array:
    """The log of the binomial coefficient."""
    return -np.log1p(trials) - special.betaln(successes + 1, trials - successes + 1)
