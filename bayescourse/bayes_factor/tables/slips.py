"""Refuse a table that holds something other than a count for each cell."""

import re

import numpy as np
import pandas as pd

from bayescourse.aliases import Array
from bayescourse.data.validation import require

LIKE_A_TOTAL = re.compile(r"(?i)(grand )?totals?|sum|all|overall|n|trials")
FEWEST_TO_JUDGE = 60  # smaller counts can add up by chance
IF_COUNTS = "If these are all counts of different cases, pass table.to_numpy()."


def require_counts_alone(counts: Array, frame: pd.DataFrame) -> None:
    """``frame`` holds the labels."""
    total = counts.sum(axis=(-2, -1))
    require(total > 0, total, "table", "have a total above 0")
    # What each row, and each column, has over the sum of the others.
    excess = [np.moveaxis(2 * counts - counts.sum(axis, keepdims=True), axis, 0) for axis in (-2, -1)]
    if not any(each[-1].any() for each in excess) and min(counts.shape[-2:]) > 2 and total.min() > FEWEST_TO_JUDGE:
        raise ValueError("The last row and column of table are the sums of the others. Pass the counts alone.")
    for kind, labels, overs in zip(("row", "column"), frame.axes, excess, strict=True):
        # A cross-tabulation names its axes, and single letters are answers, as Y and N are.
        may_be_trials = labels.name is None and len(labels) == 2 and max(len(str(label)) for label in labels) > 1
        for label, over in zip(labels, overs, strict=True):
            is_total = (len(labels) > 2 and not over.any()) or (may_be_trials and over.min() >= 0)
            if is_total and LIKE_A_TOTAL.fullmatch(str(label)):
                raise ValueError(
                    f"The {kind} {label!r} of table holds totals. Pass the counts alone, with one for every outcome: "
                    f"events and non-events, not events and trials. {IF_COUNTS}"
                )
    is_numbered = frame.index.name is None and frame.index.dtype.kind == "i" and frame.columns.inferred_type == "string"
    if is_numbered and counts.shape[-1] == 2 and len(frame) >= 20 and counts.max() < 10:
        raise ValueError(
            f"table seems to have a row for each observation. Count them first, with pandas.crosstab. {IF_COUNTS}"
        )
