"""What a table's posterior shows: the strength of the association, and each group's risks."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bayescourse.aliases import Array
from bayescourse.bayes_factor.tables.classical import pearson
from bayescourse.bayes_factor.tables.log_odds_draws import draw_cells
from bayescourse.results.posterior import Posterior, independent_shape

FAR_PULL = 1.5
PULLED = (
    "The test's prior doubts so strong an association, and has pulled these estimates well towards independence. To "
    "estimate a large effect, use glm, or pass sampling='rows'."
)


def log_odds_posterior(
    counts: Array, frame: pd.DataFrame, scale: Array, prior: str, draws: int, rng: np.random.Generator
) -> Posterior:
    """The posterior under the normal prior on log odds ratios, of the rows and columns that hold counts."""
    rows, columns = counts.any(axis=1), counts.any(axis=0)
    if min(rows.sum(), columns.sum()) < 2:
        raise ValueError(
            "All the counts lie in one row or one column, so they say nothing about odds ratios. To estimate the "
            "risks, put the prior on them with sampling='rows'."
        )
    p, risk = draw_cells(counts[rows][:, columns], float(scale), draws, rng)
    found, labels = _estimates(p, risk, frame.loc[rows, columns])
    notes = [] if rows.all() and columns.all() else ["The rows and columns with no counts are left out."]
    notes += [PULLED] * _is_pulled(counts[rows][:, columns], risk)
    return Posterior(found, model=f"Table, with {prior}", labels=labels, notes=[_reading("row"), *notes])


def _is_pulled(counts: Array, risk: Array) -> bool:
    """Whether a plain association is weakened: some risk is well away from its own row's, in that row's errors."""
    if pearson(counts)[1] > 1e-3:
        return False
    totals = counts.sum(axis=1, keepdims=True) + 1
    own = (counts + 0.5) / totals
    return bool(np.any(np.abs(risk.mean(axis=(0, 1)) - own) > FAR_PULL * np.sqrt(own * (1 - own) / totals)))


def dirichlet_posterior(
    counts: Array, frame: pd.DataFrame, a: Array, sampling: str, prior: str, draws: int, rng: np.random.Generator
) -> Posterior:
    """The posterior under a Dirichlet prior. A margin that the design fixed is kept."""
    shape, by_column = independent_shape(draws, 3 * counts.size), sampling == "columns"
    p = rng.dirichlet((counts + a).ravel(), shape).reshape(shape + counts.shape)
    axis = -2 if by_column else -1
    risk = p / p.sum(axis=axis, keepdims=True)
    if sampling in ("rows", "columns"):
        p = risk * counts.sum(axis=axis, keepdims=True) / counts.sum()
    found, labels = _estimates(p, risk, frame, by_column)
    # A ratio's moments stop short of the first shape of the beta variable that it divides by.
    shapes = (counts.T if by_column else counts)[-1] + a
    ratios = {f"risk_ratio[{label}]": shapes[j] for j, label in enumerate(labels.get("risk_ratio", []))}
    return Posterior(
        found,
        model=f"Table, with {prior}",
        independent=True,
        labels=labels,
        notes=[_reading("column" if by_column else "row")],
        without_mean=[name for name, shape in ratios.items() if shape <= 1],
        without_sd=[name for name, shape in ratios.items() if shape <= 2],
    )


def _estimates(
    p: Array, risk: Array, frame: pd.DataFrame, by_column: bool = False
) -> tuple[dict[str, Any], dict[str, list[str]]]:
    """The draws and their labels. No outcome is singled out, since any of them may be the event."""
    found: dict[str, Any] = {}
    labels = {"p": [f"{row}, {column}" for row in frame.index for column in frame.columns]}
    if frame.shape == (2, 2):
        found["log_odds_ratio"] = np.log(risk[..., 0, 0] * risk[..., 1, 1] / (risk[..., 0, 1] * risk[..., 1, 0]))
    found["cramers_v"] = np.sqrt(pearson(p)[0]["chi2"] / (min(frame.shape) - 1))
    if by_column:
        risk, frame = np.swapaxes(risk, -2, -1), frame.T
    found["risk"] = risk
    labels["risk"] = [f"{outcome} | {group}" for group in frame.index for outcome in frame.columns]
    if len(frame) == 2:
        first, second = frame.index
        found["risk_difference"] = risk[..., 0, :] - risk[..., 1, :]
        labels["risk_difference"] = [f"{outcome} | {first} - {second}" for outcome in frame.columns]
        found["risk_ratio"] = risk[..., 0, :] / risk[..., 1, :]
        labels["risk_ratio"] = [f"{outcome} | {first} / {second}" for outcome in frame.columns]
    # Shares of the whole table are easily misread as risks, so they appear only when asked for.
    return found | {"p": partial(np.asarray, p)}, labels


def _reading(group: str) -> str:
    return (
        f"Each {group} is a group: risk[outcome | group] is the chance of that outcome within it. "
        "'p' holds the cells' shares of the whole table."
    )
