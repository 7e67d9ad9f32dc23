"""The classical F tests of an analysis of variance, with type III sums of squares."""

import math

import numpy as np
from scipy import special

from bayescourse.aliases import Array
from bayescourse.bayes_factor.analysis_of_variance.layout import Layout, Model
from bayescourse.models.least_squares import FTest


def f_test(layout: Layout, model: Model, tested: Model, one_variance: bool) -> FTest | None:
    """Test some terms of a model, or return None if no F test exists.

    With repeated measures each subject's cell means are reduced to contrasts, and a term is tested against
    the variation of its own contrasts between subjects. Terms with different errors are tested jointly,
    unless some lie between subjects and some within. If those errors have ``one_variance`` they are pooled, and
    otherwise the degrees of freedom are Satterthwaite's approximation.
    """
    within = tuple(name for name in layout.within() if any(name in term for term in model))
    stratum_of = {term: tuple(name for name in term if name in within) for term in [(), *model]}
    strata = dict.fromkeys(stratum_of[term] for term in tested)
    means, first_rows = subject_means(layout, within)
    if not strata or (() in strata and len(strata) > 1) or len(means) < 2:
        return None
    if any((name,) in model for name in layout.changing_covariates()):
        return None  # a covariate that changes within a subject belongs to no one stratum
    sums, layout = [], layout.standardised()
    for stratum in strata:
        contrasts: Array = np.ones((1, 1))
        for name, size in zip(within, layout.sizes(within), strict=True):
            # Take contrasts over the stratum's factors, and average over the others.
            weights = layout.contrasts((name,)) if name in stratum else np.full((size, 1), size**-0.5)
            contrasts = np.kron(contrasts, weights)
        scores = means @ contrasts
        # The tested terms come last, so that QR gives what they add to the others.
        terms = sorted((term for term in stratum_of if stratum_of[term] == stratum), key=lambda term: term in tested)
        blocks = [layout.columns(tuple(name for name in term if name not in within))[first_rows] for term in terms]
        kept = sum(block.shape[1] for term, block in zip(terms, blocks, strict=True) if term not in tested)
        width = sum(block.shape[1] for block in blocks)
        R = np.asarray(np.linalg.qr(np.hstack([*blocks, scores]), mode="r"))
        if len(scores) <= width or np.abs(np.diag(R)[:width]).min() < 1e-9:
            return None
        gain, error = np.sum(R[kept:width, width:] ** 2), np.sum(R[width:, width:] ** 2)
        sums.append([gain, error, (width - kept) * scores.shape[1], (len(scores) - width) * scores.shape[1]])
    gains, errors, dfs, error_dfs = np.sum(sums, axis=0, keepdims=True).T if one_variance else np.transpose(sums)
    if errors.sum() <= 1e-26 * np.sum(means**2):
        return None
    expected = dfs * errors / error_dfs  # each stratum's gain if H0 is true
    statistic, shares = float(gains.sum() / expected.sum()), expected / expected.sum()
    df, df_error = (round(1 / np.sum(shares**2 / each), 9) for each in (dfs, error_dfs))
    return FTest(statistic, df, df_error, float(special.fdtrc(df, df_error, statistic)))


def subject_means(layout: Layout, within: tuple[str, ...]) -> tuple[Array, Array]:
    """The standardised mean in each cell for the subjects who have every cell, and a row number for each."""
    subjects = np.arange(len(layout.y)) if layout.subjects is None else layout.subjects
    first_rows, cells = np.unique(subjects, return_index=True)[1], math.prod(layout.sizes(within))
    if cells > len(subjects):
        return np.empty((0, cells)), first_rows[:0]
    index, size = subjects * cells + layout.cells(within), len(first_rows) * cells
    y = (layout.y - layout.y.mean()) / np.ptp(layout.y)
    counts, sums = (np.bincount(index, weights, size).reshape(-1, cells) for weights in (None, y))
    complete = counts.all(axis=1)
    return sums[complete] / counts[complete], first_rows[complete]
