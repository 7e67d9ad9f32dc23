"""The loop that every Markov chain sampler shares. All chains advance together, as one array."""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from bayescourse.aliases import Array
from bayescourse.data.validation import whole_number
from bayescourse.progress import progress
from bayescourse.results.blocks import pooled
from bayescourse.results.diagnostics import ESS_LIMIT, RHAT_LIMIT, rhat_and_ess
from bayescourse.results.posterior import independent_shape

State = TypeVar("State")
THINNING = (1, 3, 9, 27)
CHANCE = 20  # over the effective sample size, about how far the largest of many R-hats can exceed 1 in sound chains
# Chains share the fixed cost of NumPy's calls. In a step of this size it is slight, and more only add warm-up.
FLOATS_PER_STEP = 50_000


class Run(NamedTuple):
    draws: Array
    has_converged: bool
    """Whether the watched parameters have passed the check that a result would make, which then need not."""


def count_chains(draws: int, length: int = 250, most: int = 50, floats_each: int = 1) -> int:
    """The most chains that get ``length`` draws each: a multiple of four, from 4 up to ``most``.

    They are fewer if a step works on many numbers, ``floats_each``, for each chain.
    """
    return 4 * max(1, min(most, whole_number(draws, "draws") // length, FLOATS_PER_STEP // floats_each) // 4)


def run_chains(
    step: Callable[[State], State],
    state: State,
    record: Callable[[State], Array],
    *,
    draws: int,
    warmup: int,
    watch: Callable[[Array], Array] = np.asarray,
    efficiency: float = 0.1,
    persist: bool = True,
    retune: Callable[[Array], None] | None = None,
    rows: int | None = None,
) -> Run:
    """Warm up, then make ``draws`` records in all, shaped (4, draws / 4, parameter).

    ``record(state)`` is shaped (chain, parameter). Each of the four rows holds a quarter of the chains, laid
    end to end, like the super-chains of nested R-hat. So fits have one shape however many chains they ran.
    There is one row if 4 does not divide ``draws``, and ``rows`` asks for another number.

    Start the chains far apart, so that agreement means something. They have mixed when the parameters that ``watch``
    picks (by default all) pass R-hat, and the share ``efficiency`` of their draws is effective. Until then,
    if ``persist`` is set, the run so far becomes warm-up and a thinned run three times as long follows, up to 27
    times the first. ``retune`` gets the discarded records first. But a run that misses by no more than chance is
    first continued for as long again, and every second draw of the whole is kept.
    """
    chains, width = record(state).shape
    usual_rows, _ = independent_shape(draws, width)
    rows = rows or usual_rows
    length = math.ceil(draws / chains)
    records = np.empty((chains, length, width))
    # Unless the chains share the draws equally, the end of a row cuts its last chain short.
    kept = records.reshape(rows, -1, width)[:, : draws // rows]
    # Short chains that have not moved can agree on average, so each must be worth several independent draws.
    needed = max(10 * chains, efficiency * draws, min(ESS_LIMIT, draws / 2))

    def advance(state: State, first: int, thinning: int) -> State:
        for draw in progress(range(first, length), "Sampling"):
            for _ in range(thinning):
                state = step(state)
            records[:, draw] = record(state)
        return state

    for _ in progress(range(warmup), "Warming up"):
        state = step(state)
    for thinning in THINNING:
        if retune and thinning > 1:
            retune(pooled(kept))
        state = advance(state, 0, thinning)
        if not persist or draws < ESS_LIMIT:
            break
        rhat, size = _worst(watch(kept))
        if size >= needed and RHAT_LIMIT < rhat < 1 + CHANCE / size:
            records[:, : length // 2] = records[:, 1::2]
            state = advance(state, length // 2, 2 * thinning)
            rhat, size = _worst(watch(kept))
        if rhat <= RHAT_LIMIT and size >= needed:
            return Run(np.ascontiguousarray(kept), has_converged=needed >= ESS_LIMIT)
    return Run(np.ascontiguousarray(kept), has_converged=False)


def _worst(kept: Array) -> tuple[float, float]:
    rhats, sizes = rhat_and_ess(kept)
    return rhats.max(), sizes.min()
