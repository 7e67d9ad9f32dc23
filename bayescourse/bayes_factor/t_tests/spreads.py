"""Notice when the two-sample test's assumption of equal variances changes its answer."""

import numpy as np
from scipy.special import fdtr

from bayescourse.aliases import Array

TOLERATED_RATIO = 1.25
FALSE_ALARM = 0.01


def unequal_spread_notes(lengths: tuple[Array, Array], sizes: tuple[Array, Array]) -> list[str]:
    """A caution if the spreads plainly differ, and pooling them moves the standard error by over a quarter.

    ``lengths`` are the roots of each sample's sum of squares. With equal ``sizes``, pooling changes nothing.
    """
    n1, n2 = sizes
    if (np.asarray(n1 == n2) | (n1 < 2) | (n2 < 2)).all():
        return []
    with np.errstate(all="ignore"):
        share = (lengths[0] / np.hypot(*lengths)) ** 2
        first, second = share / (n1 - 1), (1 - share) / (n2 - 1)
        ratio = np.sqrt((first / n1 + second / n2) * (n1 + n2 - 2) / (1 / n1 + 1 / n2))
        below = fdtr(n1 - 1, n2 - 1, first / second)
        matters = (np.abs(np.log(ratio)) > np.log(TOLERATED_RATIO)) & (np.minimum(below, 1 - below) < FALSE_ALARM / 2)
    if not matters.any():
        return []
    where = f"In {matters.sum():,} of the tests, the" if matters.ndim else "The"
    effect = "" if matters.ndim else f" Allowing for that, t would be {1 / ratio:.2g} times as large."
    return [
        f"{where} samples differ in both size and spread, and this test assumes equal variances.{effect} Pass "
        "equal_variances=False to give each its own."
    ]
