"""Refuse a model that is too large, or that its data cannot identify."""

from typing import Any

import numpy as np

from bayescourse.aliases import Array
from bayescourse.data.validation import require_memory
from bayescourse.design.blocks import Grouping
from bayescourse.design.factorisation import Factorisation
from bayescourse.design.matrix import INTERCEPT, Design
from bayescourse.families import Family
from bayescourse.models.glm.model import Model
from bayescourse.models.glm.reduction import reduce_by_group

MOST_COEFFICIENTS = 500
MOST_CORRELATED = 6
MOST_SCALES = 60
MOST_FACTOR_COST = 2e10  # multiplications: about five times those of lme4's InstEval


def require_workable_size(model: Model, draws: int) -> None:
    (n, width), correlated = model.X.shape, max((max(block.set_sizes) for block in model.blocks), default=0)
    if width > MOST_COEFFICIENTS and not model.is_normal:
        raise ValueError(
            f"The model has {width:,} coefficients, and glm fits at most {MOST_COEFFICIENTS}. Use fewer, or write a "
            "category with many levels as a group term, (1 | g)."
        )
    if correlated > MOST_CORRELATED or model.scales.size > MOST_SCALES:
        raise ValueError(
            f"At most {MOST_CORRELATED} coefficients can vary with correlations in one term, and a model can have "
            f"{MOST_SCALES} sds and correlations; found {correlated} and {model.scales.size}. Write || for |, let "
            "fewer vary, or use PyMC."
        )
    if model.factor_cost > MOST_FACTOR_COST:
        raise ValueError(
            f"The model has {model.dense_size:,} coefficients besides the {model.size - model.dense_size:,} of its "
            "largest grouping and any that it is nested in. "
            "The first number squared, times the second plus the first, can be at most "
            f"{MOST_FACTOR_COST:.0e}. Let less vary in the smaller groupings, fit a part of the data, or use PyMC."
        )
    kept = draws * model.drawn_size
    require_memory(
        kept + 8 * n * width + 20 * model.dense_size * model.size,
        "This model",
        "Ask for fewer draws or use fewer rows.",
    )


def require_identified_groups(design: Design, family: Family, has_sd_prior: bool) -> None:
    trials = design.known().get("trials")
    is_all_or_none = trials is None or np.all(family.pull(design.y, design.known()))
    can_separate = family.discrete and family.size != "exposure" and is_all_or_none and not has_sd_prior
    outcomes = design.y if trials is None else design.y > 0
    for grouping in design.groupings:
        name, first_rows = grouping.name, np.unique(grouping.codes, return_index=True)[1]
        # One row a group can show the extra variance of a count, which has none of its own to estimate.
        has_fixed_variance = family.size is not None and (trials is None or trials.max() > 1)
        if grouping.count == len(design.y) and not has_fixed_variance:
            raise ValueError(
                f"Every group of {name!r} has one row, so variation between groups cannot be told from residual "
                "noise. Leave the grouping out: use glm, or linear_regression."
            )
        if grouping.count < 2:
            raise too_few_groups(grouping)
        if can_separate and (outcomes[first_rows[grouping.codes]] == outcomes).all():
            raise ValueError(
                f"The response never varies within a group of {name!r}, so the data put no upper limit on the "
                "groups' sd. If it was measured once for each group, keep one row of each. Otherwise state sd_prior=."
            )
        is_constant = (grouping.Z[first_rows[grouping.codes]] == grouping.Z).all(axis=0)
        for slope in np.compress(is_constant, grouping.names):
            if slope != INTERCEPT and (
                INTERCEPT in grouping.names or not grouping.Z[:, grouping.names.index(slope)].any()
            ):
                raise ValueError(
                    f"{str(slope)!r} is constant within every group of {name!r}, so a group has no slope on it. Keep "
                    "it among the ordinary terms, and do not let it vary."
                )
        for other in design.groupings[: design.groupings.index(grouping)]:
            if other.count == grouping.count and grouping.is_nested_in(other) and {*other.names} & {*grouping.names}:
                raise ValueError(f"{other.name!r} and {name!r} divide the rows into the same groups. Leave one out.")


def require_proper_posterior(model: Model, factor: Factorisation, stated: list[int]) -> None:
    """The data must settle whatever a stated prior does not."""
    design, trials = model.design, model.known.get("trials")
    if model.is_normal:
        factor.require_full_rank()
        factor.require_residual_noise()
        basis, y = model.X @ factor.covariance_root(), model.family.link(design.y, {})
        is_proper = model.prior.is_proper and model.scales.priors["sigma"].is_proper
        for grouping in design.groupings:
            _require_variation(grouping, basis, (y - y.mean()) / np.linalg.norm(y - y.mean()), 0 if is_proper else 2)
    elif set(range(model.X.shape[1])) - {*stated, *[0] * design.has_intercept} or not stated:
        factor.require_full_rank(spare_rows=0)
        if (
            trials is not None
            and np.linalg.matrix_rank(model.X[trials > 0] @ factor.covariance_root()) < model.X.shape[1]
        ):
            raise ValueError("Some coefficient is seen only in rows with 0 trials. Remove those rows.")
    if not (model.is_normal or model.family.discrete) and factor.residual_df > 0 and not stated:
        factor.require_residual_noise()


def _require_variation(grouping: Grouping, basis: Array, y: Array, fewest_spare: int) -> None:
    """Something must be left both within the groups and between them. The columns have a length of 1."""
    reduced: Any = reduce_by_group(grouping.codes, grouping.count, grouping.Z, np.column_stack([basis, y]))
    (n, q), effects_seen = grouping.Z.shape, np.count_nonzero(np.diagonal(reduced.R))
    left, singular, _ = np.linalg.svd(reduced.residuals[:, :-1], full_matrices=False)
    varies, response = left[:, singular > 1e-6], reduced.residuals[:, -1]
    between = len(singular) - varies.shape[1]
    if grouping.count < 2 + fewest_spare // 2:
        raise too_few_groups(grouping)
    if n - effects_seen - varies.shape[1] < 1:
        raise ValueError(
            f"{n} rows in {grouping.count} groups of {grouping.name!r} leave nothing over once each group has its own "
            f"{q} coefficient(s), so variation between groups cannot be told from residual noise. Use fewer "
            "varying terms or, with one row for each group, linear_regression."
        )
    if np.linalg.norm(response - varies @ (response @ varies)) < 1e-9:
        raise ValueError(
            f"The response is fitted exactly within every group of {grouping.name!r}, so the posterior of sigma is "
            "improper. If it was measured once for each group, keep one row of each and use linear_regression."
        )
    if effects_seen - between < fewest_spare * q:
        raise too_few_groups(grouping)


def too_few_groups(grouping: Grouping) -> ValueError:
    return ValueError(
        f"With {grouping.count} group(s) of {grouping.name!r}, too few differences between groups are left to estimate "
        "their spread: two more groups are needed than group-level coefficients, counting the intercept, each with "
        "rows enough for its slopes. Keep the grouping out of the ordinary terms, use fewer group-level predictors, "
        "give both prior= and sd_prior=, or treat the groups as an ordinary predictor."
    )
