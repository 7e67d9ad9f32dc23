"""Are the rows and columns of a table of counts independent?"""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bayescourse.aliases import Array
from bayescourse.bayes_factor import arguments
from bayescourse.bayes_factor.tables import dirichlet, log_odds
from bayescourse.bayes_factor.tables.classical import pearson
from bayescourse.bayes_factor.tables.estimates import dirichlet_posterior, log_odds_posterior
from bayescourse.bayes_factor.tables.rare_events import table_caution
from bayescourse.bayes_factor.tables.slips import require_counts_alone
from bayescourse.data.arguments import explains_arguments
from bayescourse.data.validation import as_numbers, as_trials, one_of, quoted, require
from bayescourse.results.bayes_factor import BayesFactor, Sensitivity, describe
from bayescourse.warning import warn


@explains_arguments
def contingency(
    table: ArrayLike,
    sampling: str | None = None,
    concentration: ArrayLike | None = None,
    *,
    scale: ArrayLike | None = None,
) -> BayesFactor:
    """Test whether the rows and columns of a table of counts are independent.

    H1 gives every log odds ratio in the table a normal prior with sd ``scale``, and H0 sets them all to 0. How common
    each row and column is has a flat prior, on the log scale, under both. For a 2 × 2 table this is the logit
    test of Kass and Vaidyanathan (1992), with a flat prior on the overall log odds where R's abtest has N(0, 1).
    Lesson: ``classical-tests``.

    Parameters
    ----------
    table
        Counts without their totals, as from ``pandas.crosstab``, with any groups in the rows. A stack of tables
        gives a test for each. Rows and columns may number 200 together, or any number if there are two of either.
    sampling
        Naming this or ``concentration`` asks instead for Gunel and Dickey's test, as in R's BayesFactor, whose
        Dirichlet prior on the cells leans towards H0 when events are rare. It says what the design fixed: the grand
        total (``"joint"``), the totals of the ``"rows"`` or of the ``"columns"``, nothing (``"poisson"``), or both
        margins of a 2 × 2 table (``"hypergeometric"``).
    concentration
        The Dirichlet parameter of each cell, from 1 (uniform, the default) up. Larger values expect weaker dependence.
    scale
        The prior standard deviation of a log odds ratio: at most 10, or 3 with more than two rows and columns. The
        default of 1 expects odds ratios between 1/7 and 7, and pulls the estimate of a larger one towards them.

    Returns
    -------
    BayesFactor
        Its ``posterior()`` holds ``"cramers_v"``, the ``"risk"`` of each outcome in each group, and each cell's
        share ``"p"`` of the whole table. Two groups add each outcome's ``"risk_difference"`` and ``"risk_ratio"``
        (first against second), and a 2 × 2 table the ``"log_odds_ratio"``. The p-value is Pearson's, without a
        continuity correction.

    Examples
    --------
    >>> import bayescourse as bc
    >>> round(bc.bayes_factor.contingency([[26, 11008], [10, 11027]]).bf10, 1)
    9.2
    >>> round(bc.bayes_factor.contingency([[32, 18], [18, 32]], sampling="rows").bf10, 2)
    12.02
    """
    counts = as_trials(table, "table")
    if counts.ndim < 2 or min(counts.shape[-2:]) < 2:
        raise ValueError(f"table must have at least 2 rows and 2 columns, found shape {counts.shape}.")
    frame = table if isinstance(table, pd.DataFrame) else pd.DataFrame(np.zeros(counts.shape[-2:]))
    require_counts_alone(counts, frame)
    if sampling is None and concentration is None:
        details = _log_odds_test(counts, frame, scale)
    elif scale is None:
        a = as_numbers(1 if concentration is None else concentration, "concentration")
        details = _dirichlet_test(counts, frame, "joint" if sampling is None else sampling, a)
    else:
        raise ValueError("scale is for the prior on log odds ratios, so leave out sampling and concentration.")
    subject = f"{frame.index.name or 'the rows'} and {frame.columns.name or 'the columns'}"
    statistics, p_value = pearson(counts)
    return BayesFactor(
        test="test of independence",
        null=f"{subject} are independent",
        alternative=f"{subject} are associated",
        statistics=statistics,
        classical_p=p_value,
        data=counts,
        **details,
    )


def _log_odds_test(counts: Array, frame: pd.DataFrame, scale: ArrayLike | None) -> dict[str, Any]:
    if not log_odds.is_within_limit(counts.shape):
        raise ValueError(
            f"table has {len(frame)} rows and {len(frame.columns)} columns, and the limit is "
            f"{log_odds.MOST_CATEGORIES} together. Merge categories, or pass sampling='joint' for a Dirichlet prior."
        )
    details = log_odds.weigh(counts, scale)
    _warn_of_empty_categories(counts, frame, "It says nothing about odds ratios, so the Bayes factor ignores it.")
    details["sampler"] = partial(log_odds_posterior, counts, frame, details["sensitivity"].value, details["prior"])
    return details


def _dirichlet_test(counts: Array, frame: pd.DataFrame, sampling: str, a: Array) -> dict[str, Any]:
    one_of(sampling, dirichlet.PLANS, "sampling")
    require(a >= 1, a, "concentration", "be at least 1")
    if sampling == "hypergeometric" and counts.shape[-2:] != (2, 2):
        raise ValueError(f"sampling='hypergeometric' needs a 2 × 2 table, found shape {counts.shape}.")
    arguments.common_shape(tables=counts[..., 0, 0], concentration=a)
    kept = "It was kept, as a category that could have occurred."
    _warn_of_empty_categories(counts, frame, f"{kept} If it could not, remove it: the Bayes factor will change.")
    curve = partial(dirichlet.log_bf10, counts, sampling)
    log_bf10, prior = curve(a), f"a Dirichlet prior of concentration {describe(a)} and {dirichlet.PLANS[sampling]}"
    outcomes = {"rows": [0], "columns": [1]}.get(sampling, [0, 1])
    return {
        "log_bf10": log_bf10,
        "prior": prior,
        "sensitivity": Sensitivity("concentration of the prior (larger is narrower)", a, curve, smallest=1),
        "sampler": partial(dirichlet_posterior, counts, frame, a, sampling, prior),
        "notes": table_caution(counts, log_bf10, outcomes, "for that test, pass the table alone"),
    }


def _margins(counts: Array, frame: pd.DataFrame) -> list[tuple[str, pd.Index, Array]]:
    return [("row", frame.index, counts.sum(-1)), ("column", frame.columns, counts.sum(-2))]


def _warn_of_empty_categories(counts: Array, frame: pd.DataFrame, consequence: str) -> None:
    for kind, labels, margin in _margins(counts, frame):
        empty = (margin == 0).reshape(-1, len(labels)).any(axis=0)
        if empty.any():
            warn(f"table has no counts in {kind} {quoted(labels[empty])}. {consequence}")
