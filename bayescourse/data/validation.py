"""Checks of arguments. Each error names the argument, what was found and the way out."""

import difflib
import numbers
from collections.abc import Collection, Iterable
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from bayescourse.aliases import Array

# Temporary copies and the user's other work need the rest.
USABLE_SHARE_OF_MEMORY = 0.5
ALWAYS_AFFORDABLE_BYTES = 50_000_000
MOST_TRIALS = 1e10


def as_numbers(values: Any, name: str, *, allow_missing: bool = False) -> Array:
    """Return a float copy of ``values`` in its own shape, refusing text, infinities and gaps."""
    if isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values.astype(float), np.nan)
    try:
        raw = np.asarray(values)
    except ValueError:
        raise ValueError(f"{name} has rows of different lengths. Give every row the same number of values.") from None
    if raw.dtype.kind not in "fiub":
        raw = _parse_cells(raw, name)
    array = raw.astype(float)
    if not np.isfinite(array).all():
        if np.isinf(array).any():
            raise ValueError(f"{name} holds an infinite value. Correct or remove it.")
        if not allow_missing:
            count = np.isnan(array).sum()
            raise ValueError(f"{name} has {count} missing of {array.size} values. Fill or remove them.")
    return array


def _parse_cells(raw: Array, name: str) -> Array:
    if raw.dtype.kind not in "OUS":
        raise ValueError(f"{name} must hold real numbers, found {raw.dtype} values. Convert them first.")
    cells = pd.Series(raw.ravel(), dtype=object)
    parsed = pd.to_numeric(cells, errors="coerce")
    unreadable = np.flatnonzero(parsed.isna() & cells.notna())
    if unreadable.size:
        raise ValueError(
            f"{name} must hold numbers, found {str(cells[unreadable[0]])!r} at position {unreadable[0]} "
            "(counting from 0). Correct it."
        )
    return parsed.to_numpy(dtype=float, na_value=np.nan).reshape(raw.shape)


def as_vector(values: Any, name: str, *, allow_missing: bool = False) -> Array:
    """Return ``values`` as a one-dimensional float array with at least one element."""
    array = np.atleast_1d(as_numbers(values, name, allow_missing=allow_missing))
    if array.ndim != 1 or array.size == 0:
        raise ValueError(f"{name} must be one list or column of numbers, found shape {array.shape}.")
    return array


def as_pair(values: Any, name: str, example: str) -> tuple[float, float]:
    """Return two numbers, such as the shapes of a beta prior."""
    pair = as_vector(values, name).tolist()
    if len(pair) != 2:
        raise ValueError(f"{name} must be a pair of numbers, such as {example}; found {pair}.")
    return pair[0], pair[1]


def require(holds: Any, values: Any, name: str, rule: str) -> None:
    """Raise "``name`` must ``rule``", quoting the first element of ``values`` where ``holds`` is false."""
    if not np.asarray(holds).all():
        found = np.broadcast_to(values, np.shape(holds))[~np.asarray(holds)].flat[0]
        raise ValueError(f"{name} must {rule}, found {found:.10g}.")


def as_counts(values: Any, name: str) -> Array:
    """Return whole numbers from zero up as floats, whose products cannot overflow."""
    array = as_numbers(values, name)
    require((array >= 0) & (array == np.round(array)), array, name, "hold counts (0, 1, 2, ...)")
    return array


def as_trials(values: Any, name: str) -> Array:
    """Return counts small enough that a difference of log probabilities keeps three decimals."""
    array = as_counts(values, name)
    require(array <= MOST_TRIALS, array, name, "be at most 1e10 (past that, use a normal approximation)")
    return array


def require_same_labels(**arguments: Any) -> None:
    """Refuse pandas objects whose row labels show that pairing them by position would be a mistake.

    Labels with nothing in common, as in two slices of one long table, say nothing either way.
    """
    labelled = {name: each.index for name, each in arguments.items() if isinstance(each, pd.Series | pd.DataFrame)}
    for (first, left), (second, right) in combinations(labelled.items(), 2):
        if len(left) == len(right) and not left.equals(right) and not set(left).isdisjoint(right):
            raise ValueError(
                f"{first} and {second} have their labels in different orders, or share only some. Take both from "
                "one table to pair them by label, or pass one as .to_numpy() to pair them by position."
            )


def as_positive(values: Any, name: str) -> Array:
    """Return an array of numbers above zero."""
    array = as_numbers(values, name)
    require(array > 0, array, name, "be above 0")
    return array


def number(value: Any, name: str) -> float:
    """Return one finite number."""
    array = as_numbers(value, name)
    if array.size != 1:
        raise ValueError(f"{name} must be one number, found {array.size}.")
    return array.item()


def positive(value: Any, name: str) -> float:
    """Return one number above zero."""
    return number(as_positive(value, name), name)


def between_0_and_1(value: Any, name: str) -> float:
    """Return one number strictly between 0 and 1."""
    result = number(value, name)
    require(0 < result < 1, result, name, "lie strictly between 0 and 1")
    return result


def whole_number(value: Any, name: str, minimum: int = 1) -> int:
    """Return one whole number of at least ``minimum``."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise ValueError(f"{name} must be a whole number, found {value!r}.")
    result = number(value, name)
    require(result >= minimum and result.is_integer(), result, name, f"be a whole number from {minimum} up")
    return int(result)


def one_of(value: Any, choices: Collection[str], name: str) -> str:
    """Return ``value`` if it is among ``choices``."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {quoted(choices)}, found {value!r}.")
    return value


def quoted(names: Iterable[Any], most: int = 12) -> str:
    """List names for a message, cutting a long list short."""
    listed = [repr(str(name)) for name in names]
    return ", ".join(listed[:most]) + (f" and {len(listed) - most} more" if len(listed) > most else "")


def suggestion(name: Any, known: Iterable[Any]) -> str:
    """Return a sentence that offers the nearest known name, or else lists them."""
    by_folded = {str(each).casefold(): str(each) for each in known}
    nearest = difflib.get_close_matches(str(name).casefold(), by_folded, n=1)
    if nearest:
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    return f"Choose from {quoted(by_folded.values())}."


def require_memory(floats: float, purpose: str, way_out: str = "Ask for fewer draws.") -> None:
    """Refuse at once if ``floats`` numbers would take more than half of the free memory."""
    needed = 8 * floats
    if needed < ALWAYS_AFFORDABLE_BYTES:
        return
    import psutil

    usable = USABLE_SHARE_OF_MEMORY * psutil.virtual_memory().available
    if needed > usable:
        raise ValueError(
            f"{purpose} would need {needed / 1e9:,.1f} GB of memory, and {usable / 1e9:,.1f} GB "
            f"can be spared. {way_out}"
        )
