"""Find a label among known levels, whatever type it arrives in: 10, 10.0 and "10" are one dose."""

import contextlib
import numbers
import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from bayescourse.aliases import Array
from bayescourse.data.validation import quoted

TRUTH_VALUES = {"true": 1, "false": 0}


def match_levels(values: Any, levels: Iterable[Any]) -> Array:
    """The position of each value among ``levels``, or -1. A value that could be either of two levels is neither."""
    exact = {level: position for position, level in enumerate(levels)}
    codes, distinct = pd.factorize(pd.Series(values), use_na_sentinel=False)
    found = [exact.get(value, -1) for value in distinct]
    if -1 in found:
        keys = [_in_any_type(level) for level in exact]
        counts = Counter(keys)
        alike = {key: position for position, key in enumerate(keys) if counts[key] == 1}
        found = [exact.get(value, alike.get(_in_any_type(value), -1)) for value in distinct]
    return np.array(found, dtype=int)[codes]


def codes_of_known_levels(values: Any, levels: Iterable[Any], what: str) -> Array:
    """As ``match_levels``, refusing a level that a fit never saw."""
    codes = match_levels(values, levels)
    if (codes < 0).any():
        unseen = pd.Series(values)[codes < 0]
        raise ValueError(
            f"{what} has the level {quoted(unseen.iloc[:1])}, which the fit never saw. It knows {quoted(levels)}."
        )
    return codes


def as_number(value: Any) -> int | float | None:
    """The number that a label stands for, if it stands for one. Whole numbers keep every digit."""
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real):
        return float(value)
    text = str(value).strip().lower()
    if "_" not in text:  # Python would read the code 1_2 as 12
        for kind in (int, float):
            with contextlib.suppress(ValueError):
                return kind(text)
    return TRUTH_VALUES.get(text)


def is_alphabetical(labels: pd.Categorical) -> bool:
    """Whether three or more labels are in order only by their spelling."""
    names = labels.categories
    are_words = names.inferred_type == "string" and any(as_number(name) is None for name in names)
    return len(names) > 2 and are_words and not labels.ordered and names.is_monotonic_increasing


def _in_any_type(value: Any) -> Hashable:
    number = as_number(value)
    if number is None or not np.isfinite(float(number)):
        return unicodedata.normalize("NFC", str(value)).strip().removesuffix(" 00:00:00")
    # A fraction may have passed through single precision.
    return number if number % 1 == 0 else np.float32(number)
