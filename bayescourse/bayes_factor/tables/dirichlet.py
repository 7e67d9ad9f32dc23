"""Gunel and Dickey's tests of independence, which put a Dirichlet prior on the cell probabilities."""

import numpy as np
from scipy.special import gammaln, logsumexp

from bayescourse.aliases import Array
from bayescourse.data.validation import require_memory
from bayescourse.special import log_rising

PLANS = {
    "joint": "the grand total fixed",
    "rows": "the row totals fixed",
    "columns": "the column totals fixed",
    "poisson": "no total fixed",
    "hypergeometric": "both margins fixed",
}


def log_bf10(counts: Array, sampling: str, a: Array) -> Array:
    """The log Bayes factor for association under a sampling plan, at the concentration ``a``."""
    if sampling == "hypergeometric":
        return np.vectorize(_both_margins_fixed, signature="(2,2),()->()")(counts, a)
    if sampling == "columns":
        counts = np.swapaxes(counts, -2, -1)
    height, width = counts.shape[-2:]
    total = counts.sum(axis=(-2, -1))
    cells = _log_dirichlet(counts.reshape(*counts.shape[:-2], -1), a)
    columns = _log_dirichlet(counts.sum(axis=-2), height * (a - 1) + 1)
    # Fixed row totals say nothing about independence, so they cancel under the prior of H1.
    rows = _log_dirichlet(counts.sum(axis=-1), width * a if sampling in ("rows", "columns") else width * (a - 1) + 1)
    if sampling != "poisson":
        return cells - rows - columns
    shape, df = height * width * a, (height - 1) * (width - 1)
    grand_total = log_rising(shape, total) - log_rising(shape - df, total) - df * np.log1p(total / shape)
    return cells - rows - columns + grand_total


def _log_dirichlet(counts: Array, a: Array) -> Array:
    """The log probability of one sequence with these counts, under a symmetric Dirichlet prior."""
    each = log_rising(np.expand_dims(a, -1), counts).sum(axis=-1)
    return each - log_rising(a * counts.shape[-1], counts.sum(axis=-1))


def _both_margins_fixed(counts: Array, a: float) -> float:
    """Compare the table's share of probability, among all with its margins, under H1 and under H0."""
    down, up = np.diag(counts).min(), np.diag(counts[::-1]).min()
    require_memory(40 * (down + up), "Listing the tables with these margins", "Use sampling='rows'.")
    tables = counts.ravel() + np.arange(-down, up + 1)[:, None] * np.array([1, -1, -1, 1])
    under_null = -gammaln(tables + 1).sum(axis=1)
    tilt = log_rising(a, tables).sum(axis=1)
    return tilt[int(down)] - logsumexp(under_null + tilt) + logsumexp(under_null)
