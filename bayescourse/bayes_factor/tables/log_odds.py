"""The test of independence that puts a normal prior on log odds ratios.

A cell's log expected count is its row's effect plus its column's and, under H1, a departure of its own from
N(0, (scale/2)²). Four departures make a log odds ratio, so every one in the table is N(0, scale²). The
effects have the same flat prior under both hypotheses.
"""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bayescourse.aliases import Array
from bayescourse.bayes_factor.arguments import common_shape
from bayescourse.bayes_factor.tables import many_columns, two_columns
from bayescourse.data.validation import as_positive, require
from bayescourse.results.bayes_factor import Sensitivity, describe, error_notes, plain

MOST_CATEGORIES = 200  # rows plus columns, unless there are only two of either


def weigh(counts: Array, scale: ArrayLike | None) -> dict[str, Any]:
    """The parts of a result that come from this prior, whose ``scale`` is 1 unless it is given."""
    # Under a wider prior, importance sampling understates its own error on a large, sparse table.
    widest = 10 if min(counts.shape[-2:]) == 2 else 3
    scale = as_positive(1 if scale is None else scale, "scale")
    require((scale >= 0.001) & (scale <= widest), scale, "scale", f"be from 0.001 to {widest} for counts of this shape")
    common_shape(tables=counts[..., 0, 0], scale=scale)
    found, error = log_bf10(counts, scale)
    name = "standard deviation of the prior on log odds ratios"
    return {
        "log_bf10": found,
        "error": plain(error),
        "prior": f"a normal prior of standard deviation {describe(scale)} on each log odds ratio",
        "sensitivity": Sensitivity(name, scale, partial(rough_log_bf10, counts), reach=widest),
        "notes": error_notes(error.max(initial=0)),
    }


def is_within_limit(shape: tuple[int, ...]) -> bool:
    """Whether tables of this shape can be tested."""
    return min(shape[-2:]) == 2 or sum(shape[-2:]) <= MOST_CATEGORIES


def log_bf10(counts: Array, scale: Array, tolerance: float = 1e-3) -> tuple[Array, Array]:
    """The log Bayes factor of each table in a stack, and the standard error of its integration."""
    if min(counts.shape[-2:]) == 2:
        found = two_columns.log_bf10(counts if counts.shape[-1] == 2 else np.swapaxes(counts, -2, -1), scale)
        return found, np.zeros(found.shape)
    return np.vectorize(_one_table, signature="(r,c),(),()->(),()", otypes="dd")(counts, scale, tolerance)


def rough_log_bf10(counts: Array, scale: Array) -> Array:
    """The same to about 0.02, for a plot or a note."""
    return log_bf10(counts, scale, 0.02)[0]


def _one_table(counts: Array, scale: float, tolerance: float) -> tuple[float, float]:
    # Under flat priors an empty row or column has no bearing on the rest.
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    if min(counts.shape) == 1:
        return 0.0, 0.0
    if min(counts.shape) == 2:
        return float(log_bf10(counts, np.asarray(scale))[0]), 0.0
    return many_columns.log_bf10(counts, scale, tolerance)
