"""Repeat a seeded study many times, on one core or many, with the same result."""

import pickle
from collections.abc import Callable, Mapping
from concurrent.futures import Executor, ProcessPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bayescourse.data.arguments import explains_arguments
from bayescourse.data.seeds import as_generator
from bayescourse.data.validation import quoted, require_memory, whole_number
from bayescourse.progress import progress

Study = Callable[[np.random.Generator], Any]
# Enough to move a progress bar and keep every worker busy; few enough that sending them costs little.
BATCHES = 200


@explains_arguments
def simulate(study: Study, repetitions: int, *, rng: Any = None, executor: Executor | None = None) -> pd.DataFrame:
    """Run ``study(rng)`` many times and collect what it returns, one row for each repetition.

    Each repetition has a generator of its own, which depends only on ``rng`` and on the repetition's number.
    The table is therefore the same for any executor and any number of workers, and a longer run begins with
    the rows of a shorter one. See the lesson ``error-rates``.

    Parameters
    ----------
    study
        Takes a NumPy generator, its only source of randomness. Returns a number, which goes in the column
        ``"value"``, or a dict with a number, truth value or label for each column.
    repetitions
        How many times to run it.
    rng
        A seed or a generator.
    executor
        Any ``concurrent.futures`` executor, such as ``ProcessPoolExecutor()`` or a Dask client's
        ``get_executor()``. It is left running. A process pool needs a ``study`` that it can import.

    Examples
    --------
    >>> import bayescourse as bc
    >>> def study(rng):
    ...     sample = rng.normal(size=10)
    ...     return {"mean": sample.mean(), "covered": abs(sample.mean()) < 1.96 / 10**0.5}
    >>> bc.simulate(study, 1000, rng=1).shape
    (1000, 2)
    """
    if not callable(study):
        raise ValueError(f"study must be a function of a generator, found {study!r:.60}. Pass it uncalled.")
    repetitions = whole_number(repetitions, "repetitions")
    require_memory(40 * repetitions, f"{repetitions:,} repetitions", "Ask for fewer.")
    _check_executor(executor, study)
    entropy = int.from_bytes(as_generator(rng).bytes(16), "little")
    count = min(repetitions, BATCHES)
    batches = [range(repetitions * i // count, repetitions * (i + 1) // count) for i in range(count)]
    # After an error or an interrupt, an executor's map cancels the batches that have not begun.
    results = (map if executor is None else executor.map)(partial(_run_batch, study, entropy), batches)
    rows = [row for batch in progress(results, "Simulating", total=count) for row in batch]
    for number, row in enumerate(rows):
        if row.keys() != rows[0].keys():
            raise ValueError(
                f"study returned {quoted(rows[0])} in repetition 0 and {quoted(row)} in repetition {number}. "
                "Return the same names every time, with NaN where there is no value."
            )
    return pd.DataFrame(rows)


def _check_executor(executor: Any, study: Study) -> None:
    if isinstance(executor, type) or not (executor is None or hasattr(executor, "submit")):
        raise ValueError(f"executor must be an executor such as ProcessPoolExecutor(4), found {executor!r}.")
    if isinstance(executor, ProcessPoolExecutor):
        try:
            pickle.dumps(study)
        except (pickle.PicklingError, AttributeError, TypeError) as error:
            raise ValueError(
                f"study cannot be sent to another process ({error}). Define it with def at the top level "
                "of a module, or use a Dask executor, which accepts any function."
            ) from None


def _run_batch(study: Study, entropy: int, batch: range) -> list[dict[Any, Any]]:
    rows = []
    for number in batch:
        seed = np.random.SeedSequence(entropy, spawn_key=(number,))
        try:
            result = study(np.random.Generator(np.random.PCG64(seed)))
            named = result.items() if isinstance(result, Mapping | pd.Series) else [("value", result)]
            rows.append({name: _single(value, name) for name, value in named})
        except Exception as error:
            error.add_note(f"This happened in repetition {number} of the simulation, counting from 0.")
            raise
    return rows


def _single(value: Any, name: Any) -> Any:
    if np.isscalar(value):
        return value
    if isinstance(value, np.ndarray) and value.size == 1:
        return value.item()
    raise ValueError(
        f"study must return a number or a dict of numbers, found {value!r:.60} for {name!r}. "
        "Give each number its own key, and use NaN where there is no value."
    )
