"""Which effects vary between subjects, and the data reduced to what the models need.

Each subject has a level of her own, and her own departure from each effect within subjects. These are the
*varying* terms, and the level is the empty term. Subjects who were measured in the same cells, equally often,
are of one *kind* and share all their algebra. A balanced design has one kind for each group of subjects.
"""

from collections import defaultdict
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg, optimize

from bayescourse.aliases import Array
from bayescourse.bayes_factor.analysis_of_variance.layout import MOST_COLUMNS, MOST_TERMS, Layout, Model
from bayescourse.bayes_factor.analysis_of_variance.trials import Trials, subject_cells
from bayescourse.data.validation import require_memory
from bayescourse.design.factorisation import ROUNDING


class Kind(NamedTuple):
    """A row for each cell in which these subjects were measured, with a column of ``means`` for each subject."""

    cells: Layout
    counts: Array
    means: Array

    def columns(self, terms: Model) -> Array:
        """One subject's design matrix, weighted so that a cell's row stands for all its trials."""
        blocks = [np.empty((len(self.counts), 0)), *map(self.cells.columns, terms)]
        return np.hstack(blocks) * np.sqrt(self.counts)[:, None]


def sort_into_kinds(layout: Layout, weights: Array | None = None) -> tuple[list[Kind], float]:
    """The kinds of subject, and the sum of squares between the trials of one subject in one cell.

    If each cell has one row, ``weights`` may say how many rows that one is worth.
    """
    y = layout.y
    subjects = np.zeros(len(y), int) if layout.subjects is None else layout.subjects
    keys = np.column_stack(
        [subjects, *(factor.codes for factor in layout.factors.values()), *layout.covariates.values()]
    )
    cell = pd.Series(y).groupby(list(keys.T)).ngroup().to_numpy()
    first_rows, counts = np.unique(cell, return_index=True, return_counts=True)[1:]
    counts = counts if weights is None else weights[first_rows]
    means = pd.Series(y).groupby(cell).mean().to_numpy()
    pattern = np.column_stack([keys[first_rows, 1:], counts])
    alike = defaultdict(list)
    for own in np.split(np.arange(len(means)), np.flatnonzero(np.diff(subjects[first_rows])) + 1):
        alike[pattern[own].tobytes()].append(own)
    kinds = []
    for members in alike.values():
        rows = first_rows[members[0]]
        factors = {name: factor[rows] for name, factor in layout.factors.items()}
        covariates = {name: x[rows] for name, x in layout.covariates.items()}
        cells = replace(layout, y=y[rows], factors=factors, subjects=None, covariates=covariates)
        kinds.append(Kind(cells, counts[members[0]], means[np.transpose(members)]))
    return kinds, float(np.sum((y - means[cell]) ** 2))


def varying_terms(layout: Layout, terms: Model, kinds: list[Kind]) -> Model:
    """The level, and each effect within subjects whose variation these data can tell from the noise.

    With one row in each cell, this leaves out the highest interaction.
    """
    if layout.subjects is None or layout.subjects.max() + 1 == len(layout.y):
        return ()  # a subject's only row cannot tell her level from the noise
    within = layout.within()
    if len(within) <= np.log2(MOST_TERMS + 1) and np.prod(layout.sizes(within)) <= MOST_COLUMNS + 1:
        effects = {each for size in range(len(within) + 1) for each in combinations(within, size)}
    else:
        effects = {(), *(tuple(name for name in term if name in within) for term in terms)}
    candidates = tuple(sorted(effects, key=lambda term: (len(term), sorted(term))))
    # The noise and each term add a pattern to the covariance of the rows. These are the patterns' inner products.
    owner = np.repeat(np.eye(len(candidates)), [layout.df(term) for term in candidates], axis=0)
    overlap = np.zeros((len(candidates) + 1,) * 2)
    overlap[0, 0] = len(layout.y)
    for kind in kinds:
        Z, members = kind.columns(candidates), kind.means.shape[1]
        overlap[1:, 0] += members * np.sum(Z**2, axis=0) @ owner
        overlap[1:, 1:] += members * owner.T @ (Z.T @ Z) ** 2 @ owner
    overlap[0] = overlap[:, 0]
    overlap /= np.sqrt(np.outer(np.diag(overlap), np.diag(overlap)))
    kept = [0, 1]
    for new in range(2, len(overlap)):
        # Terms of one order are judged against simpler ones alone, or the alphabet would choose among them.
        simpler = [0, *(old for old in kept[1:] if len(candidates[old - 1]) < len(candidates[new - 1]))]
        without, beside = (
            np.linalg.matrix_rank(overlap[np.ix_(at, at)], tol=1e-11) for at in (simpler, [*simpler, new])
        )
        if beside > without and overlap[new, kept].max() < 1 - 1e-11:
            kept.append(new)
    return tuple(candidates[index - 1] for index in kept[1:])


class Reduction:
    """The columns of ``terms`` and the standardised response, regressed on each subject's varying terms.

    Attributes
    ----------
    trials, n
        The subjects' cell means if they stand in for the rows, and the number of values that the models describe.
    could_vary, varying
        The terms in which these data can show subjects to differ, and those that the models let vary.
    members, information
        For each kind: its number of subjects, and Z'Z for the columns Z of one subject's varying terms.
    scores, scatter
        For each kind: the coefficients of every column on Z, with the response last and averaged over the
        subjects, and the sums of squares and products of the subjects' coefficients about that average.
    residuals, residual_df
        A triangular factor of what the regressions leave of the columns, and its degrees of freedom.
    gram
        X'X for the columns X of the terms, the intercept first.
    """

    def __init__(self, layout: Layout, terms: Model, varying_effects: bool, average_trials: bool) -> None:
        self.layout, self.terms = layout, ((), *terms)
        centred = layout.y - layout.y.mean()
        self.unit = float(linalg.norm(centred))
        if self.unit <= ROUNDING * linalg.norm(layout.y):
            raise ValueError(f"The response {layout.response!r} is constant (zero variance). Check the column.")
        layout, self.trials = replace(layout.standardised(), y=centred / self.unit), None
        if average_trials and layout.subjects is not None and subject_cells(layout).max() + 1 < len(layout.y):
            self.trials = Trials(layout)
            layout = self.trials.means
        kinds, noise = sort_into_kinds(layout)
        self.could_vary = varying_terms(layout, terms, kinds)
        self.varying = varying = self.could_vary if varying_effects else self.could_vary[:1]
        self.widths = np.array([layout.df(term) for term in varying], int)
        floats = 8 * len(kinds) * self.widths.sum() * (self.widths.sum() + sum(map(layout.df, terms)))
        require_memory(floats, "Subjects with so many different counts of trials", "Average each subject's cells.")
        self.n = len(layout.y)
        self._reduce(kinds, noise)
        if self.trials and self.trials.is_lopsided():
            self._weigh_means(self.trials)

    def _reduce(self, kinds: list[Kind], noise: float) -> None:
        self.members, self.residual_df = np.array([kind.means.shape[1] for kind in kinds]), self.n
        information, scores, scatter, residuals, gram = [], [], [], [], []
        for kind, members in zip(kinds, self.members, strict=True):
            X, Z = kind.columns(self.terms), kind.columns(self.varying)
            Y = kind.means * np.sqrt(kind.counts)[:, None]
            mean = Y.mean(axis=1, keepdims=True)
            columns, width = np.hstack([X, mean, Y - mean]), X.shape[1] + 1
            found, rank = _regress(columns, Z)
            left = columns - Z @ found
            information.append(Z.T @ Z)
            scores.append(found[:, :width])
            scatter.append(found[:, width:] @ found[:, width:].T)
            residuals.append(np.sqrt(members) * left[:, :width])
            gram.append(members * X.T @ X)
            noise += np.sum(left[:, width:] ** 2)
            self.residual_df -= members * rank
        residuals.append(np.sqrt(noise) * np.eye(width)[-1:])
        self.information, self.scores, self.scatter = map(np.array, (information, scores, scatter))
        self.residuals, self.gram = np.asarray(np.linalg.qr(np.vstack(residuals), mode="r")), np.sum(gram, axis=0)

    def _unexplained(self) -> tuple[float, int]:
        """The sum of squares that no term accounts for, and its degrees of freedom."""
        X, y = self.residuals[:, :-1], self.residuals[:, -1]
        inverse, rank = linalg.pinv(X, atol=1e-9, return_rank=True)
        return linalg.norm(y - X @ inverse @ y) ** 2, self.residual_df - rank

    def _weigh_means(self, trials: Trials) -> None:
        """Count a mean for less where it rests on fewer trials.

        Its variance is the trials' noise plus a part that more trials would not remove. That part is chosen so that
        the weighted residuals are as large as they should be, as Paule and Mandel do in a meta-analysis.
        """

        def excess(rest: float) -> float:
            variances = trials.noise + rest
            self._reduce(*sort_into_kinds(trials.means, variances.mean() / variances))
            squares, df = self._unexplained()
            return squares / variances.mean() - df

        squares, df = self._unexplained()
        if df > 0 and excess(0.0) > 0:
            excess(optimize.brentq(excess, 0.0, 2 * squares / df, xtol=1e-3 * trials.noise.min()))

    def positions(self, terms: Model) -> Array:
        """Where the columns of these terms are."""
        owner = np.repeat(np.arange(len(self.terms)), [self.layout.df(term) for term in self.terms])
        return np.concatenate([np.flatnonzero(owner == self.terms.index(term)) for term in terms])


def _regress(columns: Array, Z: Array) -> tuple[Array, int]:
    """Least-squares coefficients, and the rank of Z. Where cells are missing, the level takes all that it can."""
    if not Z.size:
        return columns[:0], 0
    level, effects = Z[:, :1], Z[:, 1:]
    average = level.T / np.sum(level**2)
    inverse, rank = linalg.pinv(effects - level @ (average @ effects), atol=1e-9, return_rank=True)
    slopes = inverse @ (columns - level @ (average @ columns))
    return np.vstack([average @ (columns - effects @ slopes), slopes]), rank + 1
