"""From a user's ``rng`` argument to a stream of random numbers that belongs to one analysis.

Two fits that drew the same random numbers would have correlated draws, and the difference between them would look far
more certain than it is. So a seed is mixed with a description of the analysis: its name, its data and its prior.
"""

import dataclasses
import functools
import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayescourse.aliases import Array, Seed

GOLDEN_RATIO = (1 + 5**0.5) / 2
MOST_COLUMNS = 1000


def as_generator(rng: Seed, *analysis: Any) -> np.random.Generator:
    """Return the Generator for ``rng``. A seed gives each ``analysis`` its own stream; a Generator is used as it is."""
    try:
        generator = np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        raise ValueError(f"rng must be a whole number from 0 up, a NumPy Generator or None, found {rng!r}.") from error
    if not analysis or isinstance(rng, np.random.Generator | np.random.BitGenerator | np.random.RandomState | None):
        return generator
    digest = hashlib.sha256(generator.bytes(16) + _describe(analysis).encode(errors="backslashreplace")).digest()
    return np.random.default_rng(int.from_bytes(digest, "little"))


def prediction_generator(rng: Seed, fit_seed: int, *question: Any) -> np.random.Generator:
    """Return the Generator for one question put to a fit. Without ``rng``, the fit's own seed repeats the answer."""
    return as_generator(0 if rng is None else rng, str(fit_seed), *question)


def _describe(part: Any) -> str:
    """Text that differs between analyses, and is the same on every machine and for every container of the data."""
    if part is None or isinstance(part, str):
        return str(part)
    if isinstance(part, int | float | np.number):
        # Eight digits, because processors disagree about the last digits of a logarithm. Adding 0 turns -0 into 0.
        return f"{part + 0.0:.7e}"
    if hasattr(part, "identity"):
        return _describe(part.identity)
    if dataclasses.is_dataclass(part):
        compared = [getattr(part, field.name) for field in dataclasses.fields(part) if field.compare]
        return type(part).__name__ + _describe(compared)
    if isinstance(part, Mapping):
        return _describe(sorted(_describe(item) for item in part.items()))
    if isinstance(part, pd.DataFrame):
        numbers = part.select_dtypes(["number", "bool"]).to_numpy(dtype=float, na_value=np.nan)
        return _describe(numbers) + "".join(map(_describe, part.select_dtypes(exclude=["number", "bool"]).T.to_numpy()))
    if isinstance(part, list | tuple):
        return f"({', '.join(map(_describe, part))})"
    values = np.asarray(part)
    if values.ndim == 0:
        return type(part).__name__
    if values.dtype.kind in "fiub" and values.ndim == 2 and values.shape[1] <= MOST_COLUMNS:
        return _describe(list(values.T))  # or a column of timestamps would hide the others
    if values.dtype.kind in "fiub":
        return _describe(_summarise(values.ravel().astype(float, copy=False)))
    return ", ".join(map(str, values.ravel()))


def _summarise(values: Array) -> tuple[float | str, ...]:
    """A few numbers that change with any value. Rounding every value would let one of a million round the other way."""
    finite = values if np.isfinite(values).all() else values[np.isfinite(values)]
    if finite.size == 0:
        return (values.size,)
    low, high = finite.min(), finite.max()
    with np.errstate(over="ignore"):
        spread = high - low
        # Adding the spread keeps a lowest value of "zero, give or take rounding" from counting.
        summary = values.size, low + GOLDEN_RATIO * spread, spread, _weights(finite.size) @ (finite - low)
        if abs(low) > 1e4 * spread > 0:
            # This far from zero, eight digits could miss a shift as large as the spread.
            return *summary, f"{low:.{4 + round(np.log10(abs(low) / spread))}e}"
    return summary


@functools.lru_cache(maxsize=2)
def _weights(count: int) -> Array:
    """Weights with no pattern, so that no two orders of the same zeros and ones have one sum."""
    return np.random.default_rng(0).random(count)
