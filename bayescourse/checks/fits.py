"""What cross-validation asks of a fit, and of two fits that are to be compared.

A fit needs ``observed`` and ``log_likelihood()``. It may also say its ``rows``, whether it is ``discrete``, and each
row's ``trials`` and whether it is ``censored``. Nothing that it does not say is guessed.
"""

from typing import Any

import numpy as np
import pandas as pd

from bayescourse.aliases import Array
from bayescourse.data.validation import quoted
from bayescourse.results.regression import RegressionPosterior

FEWEST_DRAWS = 100


def require_fit(fit: Any) -> None:
    """Refuse an object that cannot score its own rows."""
    if not (callable(getattr(fit, "log_likelihood", None)) and hasattr(fit, "observed")):
        raise ValueError(
            "Cross-validation needs a Bayesian fit with .log_likelihood() and .observed, such as the result of "
            f"linear_regression; found {type(fit).__name__}."
        )


def checked_log_likelihood(fit: Any) -> Array:
    """The fit's log likelihood, finite and shaped (chain, draw, row)."""
    require_fit(fit)
    values, n = np.asarray(fit.log_likelihood(), dtype=float), len(fit.observed)
    if values.ndim != 3 or values.shape[2] != n:
        raise ValueError(f"log_likelihood() must be shaped (chain, draw, {n}), found {values.shape}.")
    if n < 2 or values[..., 0].size < FEWEST_DRAWS:
        raise ValueError(
            f"Cross-validation needs at least 2 rows and {FEWEST_DRAWS} draws, found {n} and {values[..., 0].size}."
        )
    if not np.isfinite(values).all():
        rows = row_labels(fit)[~np.isfinite(values).all(axis=(0, 1))]
        raise ValueError(f"The log likelihood is not finite in rows {quoted(rows)}. Check them against the model.")
    return values


def row_labels(fit: Any) -> pd.Index:
    """A name for each observation."""
    return getattr(fit, "rows", pd.RangeIndex(len(fit.observed)))


def why_incomparable(first: Any, second: Any) -> str | None:
    """Say why the two fits do not describe the same data; None if they do."""

    def differ(name: str) -> bool:
        one, other = getattr(first, name, None), getattr(second, name, None)
        return one is not None and other is not None and not np.array_equal(one, other)

    same_rows = "Fit both to one table, after dropping the rows that either cannot use."
    if len(first.observed) != len(second.observed):
        return f"they were fitted to different rows ({len(first.observed):,} and {len(second.observed):,}). {same_rows}"
    # Studies or groups may have been named for one fit alone.
    if differ("rows") and all(isinstance(fit, RegressionPosterior) for fit in (first, second)):
        return f"they were fitted to different rows, or to rows labelled or ordered differently. {same_rows}"
    if not np.allclose(first.observed, second.observed, rtol=1e-14, atol=0):
        return "their responses differ. Densities of different quantities, such as y and log(y), have different units."
    if differ("discrete"):
        return "one has a discrete likelihood and the other a continuous one, whose density depends on the units."
    if differ("trials"):
        return "their numbers of trials differ, so they describe different data."
    if differ("censored"):
        return "they censor different rows, so they describe different data. Give both the same censored=."
    return None
