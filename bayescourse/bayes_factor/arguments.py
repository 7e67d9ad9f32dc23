"""What the classical tests share: the direction of H1, and turning arguments into checked arrays."""

from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from bayescourse.aliases import Array
from bayescourse.data.validation import as_numbers, one_of, require, require_same_labels

Alternative: TypeAlias = Literal["two-sided", "greater", "less"]
SIDES = {"two-sided": 0, "greater": 1, "less": -1}
RELATIONS = {0: "differs from", 1: "is greater than", -1: "is less than"}
TRUNCATIONS = {0: "", 1: ", restricted to the upper side", -1: ", restricted to the lower side"}


def side_of(alternative: str) -> int:
    """Return the sign of the effect under H1, or 0 if it may have either."""
    return SIDES[one_of(alternative, SIDES, "alternative")]


def common_shape(**arrays: Array) -> tuple[int, ...]:
    """Return the shape that the named arrays broadcast to."""
    try:
        return np.broadcast(*arrays.values()).shape
    except ValueError:
        found = ", ".join(f"{name} {array.shape}" for name, array in arrays.items() if array.ndim)
        raise ValueError(f"The shapes do not match: {found}. Give equal lengths, or single numbers.") from None


def sample_size(n: Any, name: str, minimum: int) -> Array:
    """Return whole numbers of at least ``minimum``, as floats."""
    n = as_numbers(n, name)
    require((n >= minimum) & (n == np.floor(n)), n, name, f"be at least {minimum} and a whole number")
    return n


def samples(given: dict[str, Any], *, paired: bool, missing: str, axis: int) -> list[Array]:
    """Return each sample with its observations along the last axis, and NaN for those dropped."""
    one_of(missing, ("raise", "drop"), "missing")
    arrays = {name: as_numbers(values, name, allow_missing=True) for name, values in given.items()}
    for name, array in arrays.items():
        if not -array.ndim <= axis < array.ndim or array.size == 0:
            raise ValueError(f"{name} must be a list or column of observations, found shape {array.shape}.")
    gaps = [f"{count} in {name}" for name, array in arrays.items() if (count := np.isnan(array).sum())]
    if gaps and missing == "raise":
        raise ValueError(f"There are missing values: {', '.join(gaps)}. Fill them in, or pass missing='drop'.")
    moved = {name: np.moveaxis(array, axis, -1) if array.ndim > 1 else array for name, array in arrays.items()}
    common_shape(**{f"samples in {name}": array[..., 0] for name, array in moved.items()})
    tables = {name: v.T if axis % 2 else v for name, v in given.items() if isinstance(v, pd.DataFrame)}
    require_same_labels(**{f"the samples in {name}": table.columns.to_series() for name, table in tables.items()})
    if not paired:
        return list(moved.values())
    x, y = moved.values()
    if x.shape[-1] != y.shape[-1]:
        raise ValueError(f"x and y must be paired, but have {x.shape[-1]} and {y.shape[-1]} observations.")
    require_same_labels(**(given | tables))
    incomplete = np.isnan(x) | np.isnan(y)
    return [np.where(incomplete, np.nan, x), np.where(incomplete, np.nan, y)]


def count(sample: Array, name: str, minimum: int) -> Array:
    """Return the number of observations, refusing too few."""
    n = np.sum(~np.isnan(sample), axis=-1, dtype=float)
    require(n >= minimum, n, f"The number of observations in {name}", f"be at least {minimum}")
    return n


def magnitude(sample: Array) -> Array:
    """Return the largest absolute value, which sets the size of the sample's rounding errors."""
    return np.fmax.reduce(np.abs(sample), axis=-1)


def centred(sample: Array) -> tuple[Array, Array, Array]:
    """Return the mean, the deviations from it (0 where missing) and their Euclidean length."""
    # Working from one of the values keeps the deviations of a constant sample at exactly zero.
    origin = np.fmax.reduce(sample, axis=-1, keepdims=True)
    mean = np.nanmean(sample - origin, axis=-1, keepdims=True)
    deviations = np.where(np.isnan(sample), 0, sample - origin - mean)
    unit = np.maximum(magnitude(deviations), np.finfo(float).tiny)  # so that squares cannot overflow
    return (origin + mean)[..., 0], deviations, unit * np.linalg.norm(deviations / unit[..., None], axis=-1)


def require_variation(sd: Array, size: Array, name: str) -> None:
    """Refuse a standard deviation that is no more than the rounding error of numbers of this size."""
    if np.any(sd <= 2 * np.finfo(float).eps * size):
        raise ValueError(
            f"There is zero variance in {name}: the values are constant, apart from any rounding error, so "
            "the effect size is undefined. Check that these are the intended data."
        )


def names_of(x: Any, y: Any) -> tuple[str, str]:
    """Return two names that tell the samples apart."""
    first, second = name_of(x, "x"), name_of(y, "y")
    return (first, second) if first != second else (f"{first} in the first sample", f"{second} in the second")


def name_of(values: Any, default: str) -> str:
    """Return a column's own name, if it has one."""
    name = getattr(values, "name", None)
    return name if isinstance(name, str) and name else default
