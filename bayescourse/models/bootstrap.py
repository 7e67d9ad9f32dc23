"""Rubin's Bayesian bootstrap."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayescourse.aliases import Array, Missing, Seed
from bayescourse.data.arguments import explains_arguments
from bayescourse.data.columns import as_frame
from bayescourse.data.seeds import as_generator
from bayescourse.data.validation import as_numbers, one_of
from bayescourse.results.blocks import blocks
from bayescourse.results.posterior import DEFAULT_DRAWS, Posterior, independent_shape

FLOATS_FOR_A_CALL = 250  # allows for the statistic's own work, however few the rows
NO_SPREAD = (
    "Every draw is the same, which is no sign of certainty. Either the statistic ignores its weights, or the rows are "
    "too much alike: the bootstrap knows of no value that was not observed."
)


@explains_arguments
def bayesian_bootstrap(
    data: Any,
    statistic: Callable[[Any, Array], Any] | None = None,
    *,
    batch: bool = False,
    draws: int = DEFAULT_DRAWS,
    rng: Seed = None,
    missing: Missing = "raise",
) -> Posterior:
    """The posterior of any weighted statistic, with no model for the data (Rubin, 1981). Lesson: bootstrap.

    The population is taken to hold only the observed rows, in unknown shares. The posterior of those shares
    is Dirichlet(1, ..., 1), and each draw of them gives one draw of the statistic. With few rows, or for a
    statistic that depends on extremes, the intervals are too narrow.

    Parameters
    ----------
    data
        A vector, a matrix or a table, with one row for each independent observation.
    statistic
        Called as ``statistic(data, weights)``, with weights that sum to 1. It returns a number, an array, or
        a Series or dictionary whose labels are kept. The default is the weighted mean of each column.
    batch
        True if ``statistic`` takes weights shaped (draw, row) and returns one result for each draw.
    draws, rng
        The number of draws, and a seed or a Generator.
    missing
        ``"drop"`` leaves out the rows that have a missing value in any column.

    Returns
    -------
    Posterior
        With the one parameter ``"statistic"``.

    Examples
    --------
    >>> import numpy as np
    >>> import bayescourse as bc
    >>> def median(x, weights):
    ...     return np.quantile(x, 0.5, weights=weights, method="inverted_cdf")
    >>> bc.bayesian_bootstrap(np.arange(1, 12), median, draws=2000, rng=1).interval("statistic", 0.5).tolist()
    [5.0, 7.0]
    """
    if not (statistic is None or callable(statistic)):
        raise ValueError(f"statistic must be a function of the data and the weights, found {statistic!r}.")
    data, labels = _complete_rows(data, missing), None
    if statistic is None:
        labels = list(data.columns) if isinstance(data, pd.DataFrame) else None
        data, statistic, batch = as_numbers(data, "data (for the default statistic, the mean)"), _mean, True
    # The weights are the unknowns, so two statistics of the same data rightly share them.
    shape, generator = independent_shape(draws), as_generator(rng, "bootstrap", data)
    parts: list[Array] = []
    for weights in _weights(len(data), shape[0] * shape[1], generator, batch):
        try:
            result = statistic(data, weights)
        except TypeError as error:
            raise ValueError(
                f"statistic is called as statistic(data, weights), which failed: {error}. For a median, write "
                "lambda x, w: numpy.quantile(x, 0.5, weights=w, method='inverted_cdf')."
            ) from error
        if not parts:
            labels = labels or _labels(result, batch)
        parts.append(_as_block(result, len(weights) if batch else None, labels))
        if len(parts) == 1:
            independent_shape(draws, parts[0][0].size)
        elif parts[-1].shape[1:] != parts[0].shape[1:]:
            raise ValueError(
                f"statistic must return the same shape every time, found {parts[0].shape[1:]} and then "
                f"{parts[-1].shape[1:]}."
            )
    values = np.concatenate(parts)
    if not np.isfinite(values).all():
        raise ValueError("statistic returned a missing or infinite value. It must be defined for all positive weights.")
    return Posterior(
        {"statistic": values.reshape(*shape, *values.shape[1:])},
        model=f"Bayesian bootstrap, {len(data):,} rows",
        independent=True,
        notes=[NO_SPREAD] * (len(values) > 1 and np.allclose(values, values[0], rtol=1e-14, atol=0)),
        labels={"statistic": labels} if labels else None,
        log_marginal_likelihood="The Bayesian bootstrap's prior is improper, so it has no marginal likelihood.",
    )


def _mean(data: Array, weights: Array) -> Array:
    return weights @ data


def _complete_rows(data: Any, missing: str) -> Any:
    """A copy of the complete rows, so that no statistic can alter the caller's data."""
    one_of(missing, ("raise", "drop"), "missing")
    if isinstance(data, Mapping) or hasattr(data, "get_columns"):
        data = as_frame(data)
    if not isinstance(data, pd.DataFrame | pd.Series):
        data = as_numbers(data, "data", allow_missing=True)
    if data.ndim not in (1, 2) or data.size == 0:
        raise ValueError(f"data must be a vector, a matrix or a table with some rows, found shape {data.shape}.")
    gaps = pd.DataFrame(data).isna()
    if missing == "raise" and gaps.any(axis=None):
        counts = ", ".join(f"{count} in column {name!r}" for name, count in gaps.sum().items() if count)
        raise ValueError(f"data has missing values: {counts}. Fill them, or pass missing='drop'.")
    data = data[~gaps.any(axis=1).to_numpy()].copy()
    if len(data) < 2:
        raise ValueError(f"data must have at least 2 complete rows to show any uncertainty, found {len(data)}.")
    if isinstance(data, np.ndarray):
        data.flags.writeable = False
    return data


def _weights(n: int, draws: int, rng: np.random.Generator, batch: bool) -> Iterator[Array]:
    """Dirichlet weights, made a block at a time to keep memory small."""
    for at in blocks(draws, max(n, FLOATS_FOR_A_CALL), "Bootstrap"):
        block = rng.dirichlet(np.ones(n), len(range(draws)[at]))
        # A square block would hide a statistic that has mixed up its axes.
        yield from np.split(block, [1] if len(block) == n else []) if batch else block


def _labels(result: Any, batch: bool) -> list[Any] | None:
    labelled = isinstance(result, Mapping | (pd.DataFrame if batch else pd.Series))
    return list(result.keys()) if labelled else None


def _as_block(result: Any, count: int | None, labels: list[Any] | None) -> Array:
    """The result of one call, with the draws along the first axis."""
    if labels and isinstance(result, Mapping):
        result = np.stack([result[label] for label in labels], axis=-1)
    elif labels and count is None and list(result.keys()) != labels:
        result = result.reindex(labels)
    try:
        values = np.array(result, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"statistic must return numbers, found {type(result).__name__}.") from error
    if count is not None and values.shape[:1] != (count,):
        raise ValueError(
            f"With batch=True, statistic must return one result for each of the {count} rows of weights, found "
            f"shape {values.shape}. Sum over the last axis, or leave batch out."
        )
    return values[None] if count is None else values
