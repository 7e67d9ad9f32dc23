"""Replicated data from a few of a fit's draws, without the cost of them all."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np

from bayescourse.aliases import Array, Seed
from bayescourse.results.blocks import blocks, pooled
from bayescourse.results.group_draws import GroupDraws
from bayescourse.results.regression import RegressionPosterior


def some_replicates(fit: Any, count: int, rng: Seed) -> Array:
    """Copies of the response from at most ``count`` evenly spaced draws, shaped (1, draw, row)."""
    if not isinstance(fit, RegressionPosterior):
        copies = pooled(fit.replicate(rng=rng))
        return copies[None, _spaced(len(copies), count)]
    kept = _spaced(fit.coefficients[..., 0].size, count)
    # This copy is fit only to replicate: it has just those draws that a prediction reads.
    thin = copy.copy(fit)
    thin.coefficients = pooled(fit.coefficients)[None, kept]
    thin._draws, thin._main = {"coefficients": thin.coefficients}, ["coefficients"]
    thin.parameters = {name: values[kept] for name, values in fit.parameters.items()}
    thin.bends = [bends[kept] for bends in fit.bends]
    thin.group_draws = [_thinned(each, kept) for each in fit.group_draws]
    return thin.replicate(rng=rng)


def _spaced(total: int, count: int) -> Array:
    return np.linspace(0, total - 1, min(count, total)).round().astype(int)


def _thinned(each: GroupDraws, kept: Array) -> GroupDraws:
    def of_groups(places: Array) -> Array:
        parts = blocks(len(places), each.root[..., 0].size)
        return np.concatenate([each.of_groups(places[at])[kept] for at in parts], axis=-1)

    return replace(each, root=each.root[kept], of_groups=of_groups)
