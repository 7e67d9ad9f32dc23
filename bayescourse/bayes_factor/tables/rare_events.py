"""A caution for tests whose prior is on the probabilities themselves.

Such a prior expects rates to differ by tens of percentage points. Two rare rates never do, even when one is
several times the other, so the Bayes factor counts their rarity as evidence that they are equal. A
U-shaped prior can err the other way, and take a single event against none for a large difference.
"""

import numpy as np

from bayescourse.aliases import Array
from bayescourse.bayes_factor.tables import log_odds
from bayescourse.results.bayes_factor import GRADES, format_exp

RARE = 0.2  # of an equal share: under 10% for one outcome of two


def has_rare_outcome(totals: Array) -> bool:
    """Whether any outcome has far less than an equal share of these totals."""
    return bool(totals.min() < RARE * totals.mean())


def caution(log_bf10: Array, on_log_odds: float, way_out: str) -> list[str]:
    """A note for one test of rare events, if a prior on log odds would change the Bayes factor threefold."""
    if min(float(log_bf10), on_log_odds) > np.log(max(GRADES)) or abs(on_log_odds - log_bf10) < np.log(3):
        return []
    return [
        f"Rare events drive this Bayes factor towards {'H0' if log_bf10 < on_log_odds else 'H1'}, because its prior "
        f"is on the probabilities themselves. A prior on the log odds gives BF10 = {format_exp(on_log_odds)}; "
        f"{way_out}."
    ]


def table_caution(counts: Array, log_bf10: Array, outcomes: list[int], way_out: str) -> list[str]:
    """The same for a table. Summing over each axis in ``outcomes`` gives totals that the design left free."""
    if np.ndim(log_bf10) or not any(has_rare_outcome(counts.sum(axis=axis)) for axis in outcomes):
        return []
    if sum(counts.shape) > log_odds.MOST_CATEGORIES:  # too slow, or too large, to work out for a note
        remedy = f"A prior on the log odds does not; {way_out}."
        remedy = remedy if log_odds.is_within_limit(counts.shape) else "Merging them would lessen that."
        return [f"Some categories are rare, which this prior counts in favour of H0. {remedy}"] if log_bf10 < 0 else []
    return caution(log_bf10, float(log_odds.rough_log_bf10(counts, np.ones(()))), way_out)
