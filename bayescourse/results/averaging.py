"""The mean response, averaged over rows and over the population of groups."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayescourse.aliases import Array
from bayescourse.data.validation import require_memory
from bayescourse.families import Given
from bayescourse.results.blocks import blocks, pooled

MOST_EXACT_ROWS, MOST_SIGNS, PROBES = 1000, 3, 20
BIN_WIDTH, STEP = 0.1, 1e-4  # on the scale of the link
LARGEST_SHIFT = 300  # so that a wild draw of an sd gives a huge mean, and not an infinite one
# Points of a standard normal, by the largest sd that they serve. A larger needs many, and close near the middle.
HERMITE_RULES = {sd: np.polynomial.hermite_e.hermegauss(count) for sd, count in [(1.0, 11), (2.5, 31)]}
NODES = 0.3 * np.sinh(np.linspace(-4, 4, 101))
WEIGHTS = np.exp(-(NODES**2) / 2) * np.hypot(0.3, NODES)


def over_normal(function: Callable[[Array], Array], linear: Array, sd: Array, is_exponential: bool) -> Array:
    """The mean of ``function(linear + sd * z)`` for a standard normal z."""
    if is_exponential or not sd.any():
        return function(linear + np.minimum(sd**2 / 2, LARGEST_SHIFT))
    nodes, weights = next((rule for most, rule in HERMITE_RULES.items() if sd.max() < most), (NODES, WEIGHTS))
    with np.errstate(over="ignore"):
        total = sum(weight * function(linear + node * sd) for node, weight in zip(nodes, weights, strict=True))
    return np.asarray(total) / weights.sum()


def _row_keys(rows: Array) -> Array:
    return pd.util.hash_pandas_object(pd.DataFrame(rows), index=False).to_numpy()


class Averager:
    """Averages ``function(linear, given)`` over a fit's rows, for one trial or one unit of exposure.

    Equal rows are taken once. Past a thousand different ones, rows with nearly the same linear predictor are pooled,
    and their scatter is treated as normal, like that between groups.
    """

    def __init__(self, fit: Any, function: Callable[[Array, Given], Array] | None, draws: slice = slice(None)) -> None:
        """With no ``function``, the mean is the linear predictor itself."""
        self.design, self.function, self.is_exponential = fit.design, function, fit.family.has_log_link
        self.coefficients = np.hstack([pooled(fit.coefficients), *fit.bends])[draws]
        self.roots = [each.root[draws] for each in fit.group_draws]
        self.parameters = {name: values[draws] for name, values in fit.parameters.items()}
        self.weights, self.most_exact_rows = fit.design.weights, MOST_EXACT_ROWS

    def __call__(self, table: pd.DataFrame) -> Array:
        """The table's average, with a row for each draw."""
        X, *varying = self.columns(table)
        if self.function is None:
            return self.coefficients @ np.average(X, axis=0, weights=self.weights)[:, None]
        return self._average(self._pools(X, *varying), X, *varying)

    def slope(self, table: pd.DataFrame, rates: list[Array]) -> Array:
        """How fast that average changes, if the table's ``columns`` change at these rates."""
        if self.function is None:
            return self.coefficients @ np.average(rates[0], axis=0, weights=self.weights)[:, None]
        columns = self.columns(table)
        loadings = [self.coefficients[:: 1 + len(self.coefficients) // 20].T, *(root[0] for root in self.roots)]
        step = STEP / (max(np.abs(rate @ each).max() for rate, each in zip(rates, loadings, strict=True)) or 1)
        below, above = ([each + way * rate for each, rate in zip(columns, rates, strict=True)] for way in (-step, step))
        pools = self._pools(*below)  # the same for both, so that they subtract well
        return (self._average(pools, *above) - self._average(pools, *below)) / (2 * step)

    def columns(self, table: pd.DataFrame) -> list[Array]:
        """What multiplies the coefficients, and then each grouping's effects."""
        X = self.design.code(table)
        bends = [replace(spline, x=X[:, spline.column]).basis() for spline in self.design.splines]
        varying = [grouping.predictors(table) for grouping in self.design.groupings]
        return [np.hstack([self.design.with_intercept(X), *bends]), *varying]

    def _pools(self, X: Array, *varying: Array) -> list[Array]:
        keys = _row_keys(np.hstack([X, *varying]))
        if len(pd.unique(keys)) > self.most_exact_rows:
            keys = _row_keys(self._bins(X, *varying))
        codes = pd.factorize(keys)[0]
        pools = np.split(np.argsort(codes), np.bincount(codes).cumsum()[:-1])
        return [rows for rows in pools if self.weights[rows].any()]

    def _bins(self, X: Array, *varying: Array) -> Array:
        """A row of whole numbers for each row of ``X``. Rows that agree in them are alike enough to pool."""
        middle = np.median(self.coefficients, axis=0)
        # Far out, the bins widen, so that a wild predictor cannot make thousands.
        level = 10 * np.arcsinh(X @ middle / 10)
        loadings = np.hstack([X[:, :0], *(Z @ root.mean(axis=0) for Z, root in zip(varying, self.roots, strict=True))])
        places = np.floor(np.column_stack([level, np.linalg.norm(loadings, axis=1)]) / BIN_WIDTH)
        # Rows at z and -z vary equally between groups, but a change in z moves their spreads in opposite ways.
        signs = loadings[:, loadings.std(axis=0).argsort()[-MOST_SIGNS:]] > 0
        # Rows that agree at the middle may part in other draws, as those of a level with no events do.
        swings = X @ (self.coefficients[:: 1 + len(self.coefficients) // PROBES] - middle).T
        return np.hstack([places, signs, np.trunc(swings - np.median(swings, axis=0)) + 0])  # adding 0 turns -0 into 0

    def _average(self, pools: list[Array], X: Array, *varying: Array) -> Array:
        require_memory((3 + len(varying)) * len(pools) * len(self.coefficients), "This average")
        roots = [self.coefficients[..., None], *self.roots]
        linear, variance = np.zeros((2, len(pools), len(self.coefficients)))
        known: dict[tuple[int, bytes], Array] = {}  # many pools have the same varying predictors
        for j, rows in enumerate(pools):
            shares = self.weights[rows] / self.weights[rows].sum()
            centre = X[rows[0]] + shares @ (X[rows] - X[rows[0]])
            linear[j] = self.coefficients @ centre
            scatters = zip([X[rows] - centre, *(Z[rows] for Z in varying)], roots, strict=True)
            for k, (columns, root) in enumerate(scatters):
                weighted = np.sqrt(shares)[:, None] * columns
                if (key := (k, weighted.tobytes())) not in known:
                    reduced = np.linalg.qr(weighted, mode="r")
                    known[key] = np.sum(np.tensordot(reduced, root, (1, 1)) ** 2, axis=(0, 2))
                variance[j] += known[key]
        shares = np.array([self.weights[rows].sum() for rows in pools]) / self.weights.sum()
        order = variance.max(axis=0).argsort()  # so that a few large sds do not make every block take many points
        parts = (order[at] for at in blocks(len(order), 4 * len(pools), "Averaging"))
        means = [self._mean(linear[:, at].T, variance[:, at].T, shares, at) for at in parts]
        return np.concatenate(means)[order.argsort()]

    def _mean(self, linear: Array, variance: Array, shares: Array, at: Array) -> Array:
        function, given = (
            self.function,
            {"trials": 1.0} | {name: values[at] for name, values in self.parameters.items()},
        )
        assert function is not None
        sd = np.sqrt(variance)
        return over_normal(lambda each: shares @ np.atleast_3d(function(each, given)), linear, sd, self.is_exponential)
