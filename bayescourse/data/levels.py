"""Find a label among known levels, whatever type it arrives in: 10, 10.0 and "10" are one dose."""

import contextlib
import numbers
import re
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
        keys = [in_any_type(level) for level in exact]
        counts = Counter(keys)
        alike = {key: position for position, key in enumerate(keys) if counts[key] == 1}
        found = [exact.get(value, alike.get(in_any_type(value), -1)) for value in distinct]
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


def is_in_text_order(labels: pd.Categorical) -> bool:
    """Whether the levels are in order only by their spelling."""
    return (
        labels.categories.inferred_type == "string" and not labels.ordered and labels.categories.is_monotonic_increasing
    )


def as_numerals(labels: Iterable[Any]) -> Array | None:
    """The numbers that the labels stand for, if they all do."""
    found = []
    for label in labels:
        if (number := as_number(label)) is None:
            return None
        found.append(number)
    return np.array(found, float)


def in_natural_order(labels: pd.Categorical) -> pd.Categorical:
    """Sort the levels: numerals by size, where the alphabet would put 10 before 2."""
    sizes = as_numerals(names := labels.categories.sort_values())
    return labels.reorder_categories(names if sizes is None else names[sizes.argsort(kind="stable")])


def in_any_type(value: Any) -> Hashable:
    """A key that a label keeps when it changes its type."""
    number = as_number(value)
    if number is None or not np.isfinite(float(number)):
        # pandas writes a time with as many digits as any other in its column needs.
        text = re.sub(r"(?<=:\d\d)(?:\.0+|(\.\d*[1-9])0+)$", r"\1", unicodedata.normalize("NFC", str(value)).strip())
        return text.removesuffix(" 00:00:00")
    # A fraction may have passed through single precision.
    return number if number % 1 == 0 else np.float32(number)
