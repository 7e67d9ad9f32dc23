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
RARE_EVENTS = "Rare events drive this Bayes factor towards {}, because its prior is on the probabilities themselves."
WIDE_PRIOR = "The default K = 1 expects the groups to differ enormously, which drives this Bayes factor towards {}."


def has_rare_outcome(totals: Array) -> bool:
    """Whether any outcome has far less than an equal share of these totals."""
    return bool(totals.min() < RARE * totals.mean())


def disagree(log_bf10: Array, on_log_odds: Array | float) -> Array:
    """Whether a prior on log odds changes the Bayes factor threefold, short of both being extreme."""
    return (np.minimum(log_bf10, on_log_odds) <= np.log(max(GRADES))) & (abs(on_log_odds - log_bf10) >= np.log(3))


def refuse_unchosen_prior(counts: Array, log_bf10: Array) -> None:
    """Refuse the default of ``equal_proportions`` if rare events would drive a verdict. A stack's rate is pooled."""
    is_rare = has_rare_outcome(counts.reshape(-1, 2).sum(axis=0))
    if is_rare and disagree(log_bf10, log_odds.rough_log_bf10(counts, np.ones(()))).any():
        raise ValueError(
            "One outcome is rare, and the default K = 1 would base its verdict on that rarity more than on the "
            "difference between the groups. Pass scale=1 for a prior on log odds ratios, which suits any rate, or "
            "choose a K."
        )


def caution(log_bf10: Array, on_log_odds: float, way_out: str, cause: str = RARE_EVENTS) -> list[str]:
    """A note for one test, if the two priors disagree."""
    if not disagree(log_bf10, on_log_odds):
        return []
    return [
        f"{cause.format('H0' if log_bf10 < on_log_odds else 'H1')} A prior on the log odds gives BF10 = "
        f"{format_exp(on_log_odds)}; {way_out}."
    ]


def table_caution(
    counts: Array, log_bf10: Array, outcomes: list[int], way_out: str, is_default: bool = False
) -> list[str]:
    """The same for a table. Summing over each axis in ``outcomes`` gives totals that the design left free.

    A prior that the user did not choose is checked even if events are common.
    """
    if np.ndim(log_bf10):
        count = is_default and sum(map(has_rare_outcome, counts.sum(axis=-2).reshape(-1, 2)))
        return [f"In {count:,} of the tests an outcome is rare, which can drive the verdict. Pass scale=1."] * bool(
            count
        )
    is_rare = any(has_rare_outcome(counts.sum(axis=axis)) for axis in outcomes)
    if not (is_rare or is_default):
        return []
    if sum(counts.shape) > log_odds.MOST_CATEGORIES:  # too slow, or too large, to work out for a note
        remedy = f"A prior on the log odds does not; {way_out}."
        remedy = remedy if log_odds.is_within_limit(counts.shape) else "Merging them would lessen that."
        cause = "Some categories are rare" if is_rare else "Some differences are small"
        return [f"{cause}, which this prior counts in favour of H0. {remedy}"] if log_bf10 < 0 else []
    on_log_odds = float(log_odds.rough_log_bf10(counts, np.ones(())))
    if is_rare:
        return caution(log_bf10, on_log_odds, way_out)
    return caution(log_bf10, on_log_odds, way_out, WIDE_PRIOR) if on_log_odds > log_bf10 else []
