"""The loop that every Markov chain sampler shares. All chains advance together, as one array."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from bayescourse.aliases import Array
from bayescourse.data.validation import require_memory, whole_number
from bayescourse.progress import progress
from bayescourse.results.diagnostics import ESS_LIMIT, looks_mixed

State = TypeVar("State")
THINNING = (1, 3, 9, 27)


def count_chains(draws: int, length: int = 250, most: int = 50) -> int:
    """The most chains, of about ``length`` draws or more, that share ``draws`` equally."""
    draws = whole_number(draws, "draws")
    wanted = min(most, max(4, draws // length))
    return max(chains for chains in range(1, wanted + 1) if draws % chains == 0)


def run_chains(
    step: Callable[[State], State],
    state: State,
    record: Callable[[State], Array],
    *,
    draws: int,
    warmup: int,
    persist: bool = True,
    retune: Callable[[Array], None] | None = None,
) -> Array:
    """Warm up, then return ``draws`` records in all, shaped (chain, draw, parameter).

    ``record(state)`` is shaped (chain, parameter). Start the chains far apart, so that agreement means
    something. While they disagree and ``persist`` is set, the run so far becomes warm-up and a thinned run
    three times as long follows, up to 27 times the first. ``retune`` gets the discarded records first.
    """
    chains, width = record(state).shape
    require_memory(4 * draws * width, f"{draws:,} draws of {width:,} parameters")
    kept = np.empty((draws // chains, chains, width))
    for _ in progress(range(warmup), "Warming up"):
        state = step(state)
    for thinning in THINNING:
        if retune and thinning > 1:
            retune(kept.reshape(-1, width))
        for draw in progress(range(len(kept)), "Sampling"):
            for _ in range(thinning):
                state = step(state)
            kept[draw] = record(state)
        if not persist or draws < ESS_LIMIT or looks_mixed(kept.swapaxes(0, 1)):
            break
    return kept.swapaxes(0, 1)
