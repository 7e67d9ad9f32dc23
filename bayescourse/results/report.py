"""Sentences for a paper about a regression."""

import re
from typing import Any

import numpy as np

from bayescourse.aliases import Array
from bayescourse.design.matrix import INTERCEPT, Design
from bayescourse.priors import Normal
from bayescourse.priors.intercept import intercept_columns
from bayescourse.results import diagnostics
from bayescourse.results.posterior import interval

MOST_LISTED = 20


def flat_rest(design: Design) -> str:
    return f"flat for {'the intercept and for ' * design.has_intercept}log sigma"


def convention(probability: float) -> str:
    return f"posterior medians with {100 * probability:g}% equal-tailed credible intervals"


def estimate(draws: Array, probability: float, null: float | None = None) -> str:
    """Such as ``0.52 [0.11, 0.94], P(> 0) = 0.99``, with as many decimals as the interval's width calls for."""
    low, high = interval(draws, probability)
    width = min(high - low, low if null == 1 else np.inf)  # a ratio's lower end may be small beside its width
    decimals = int(np.clip(1 - np.floor(np.log10(width / 2)), 0, 20)) if 0 < width < np.inf else 2
    median, low, high = (f"{round(each, decimals) + 0:,.{decimals}f}" for each in (np.median(draws), low, high))
    if null is None:
        return f"{median} [{low}, {high}]"
    if (tied := np.mean(draws == null)) > 0.005:  # as when some models of an average lack the term
        shares = f"P(< {null:g}) = {np.mean(draws < null):.2f}, P(= {null:g}) = {tied:.2f}"
        return f"{median} [{low}, {high}], {shares}"
    side, share = max((">", np.mean(draws > null)), ("<", np.mean(draws < null)), key=lambda pair: pair[1])
    return f"{median} [{low}, {high}], P({side} {null:g}) {'> 0.99' if share > 0.99 else f'= {share:.2f}'}"


def describe_normal(prior: Normal, design: Design) -> str:
    placed = prior.place(design)
    names = [design.coefficient_names[j] for j in placed.columns]
    alike: dict[str, list[str]] = {}
    for name, mean, sd in zip(names, placed.mean, np.linalg.norm(placed.root, axis=1), strict=True):
        alike.setdefault(f"Normal({mean:.3g}, sd {sd:.3g})", []).append(name)
    found = [
        f"{each} for {', '.join(names) if len(names) < 5 else f'{len(names)} coefficients'}"
        for each, names in alike.items()
    ]
    return "; ".join(found[:MOST_LISTED]) + ", with stated correlations" * (prior.covariance is not None)


def method(fit: Any) -> str:
    """The model, its rows, its priors, and how the draws were made."""
    design, count = fit.design, np.prod(fit.shape)
    title = fit.model.removesuffix(f": {design}")
    rows = f"{len(design.y):,} rows{design.size or ''}"
    rows += f", of which {fit.censored.sum():,} were censored" * bool(fit.censored.any())
    rows += f", after dropping {design.dropped:,} with missing values" * bool(design.dropped)
    draws = f"{count:,} independent draws from the posterior."
    if not fit.independent:
        table = diagnostics.table(fit.scalars())
        draws = (
            f"{count:,} draws by {fit.method}. The largest R-hat was {table['r_hat'].max():.3f}, and the smallest bulk "
            f"and tail effective sample sizes were {table['ess_bulk'].min():,.0f} and {table['ess_tail'].min():,.0f}."
        )
    return (
        f"We fitted the model {design.formula} ({title}) to {rows}, with bayescourse. The priors were: "
        f"{fit.describe_priors()}. We made {draws}"
    )


def of_fit(fit: Any, probability: float) -> str:
    design, ratio = fit.design, fit.family.ratio
    curved = [design.names[spline.column] for spline in design.splines]
    names = list(fit.family.shown(design.coefficient_names, fit.coefficients))
    keys = dict(zip(names, fit, strict=False))
    # Without an intercept, a category's columns stand in for it.
    constant = [design.coefficient_names[j] for j in intercept_columns(design)]
    slopes = [name for name in names if name not in curved and name not in constant]
    levels = [name for name in names if name in constant and (name != INTERCEPT or len(names) == 1)]
    found = [
        f"{_meaning(name, design)}: "
        + estimate(np.exp(fit[keys[name]]) if ratio else fit[keys[name]], probability, float(bool(ratio)))
        for name in slopes[:MOST_LISTED]
    ]
    scale = (
        f"{ratio}s for {'a higher ' * bool(design.categories)}{design.response}"
        if ratio
        else f"in the units of {design.response}"
    )
    parts = [method(fit), f"Estimates are {convention(probability)}."]
    if levels:
        listed = "; ".join(f"{name}: {estimate(fit[keys[name]], probability)}" for name in levels[:MOST_LISTED])
        parts.append(f"On the scale of the linear predictor, the level{'s are' if levels[1:] else ' is'} {listed}.")
    if found:
        parts.append(f"Effects are {scale}{', within a group' * bool(ratio and design.groupings)}. {'; '.join(found)}.")
    if unlisted := len(slopes[MOST_LISTED:] + levels[MOST_LISTED:]):
        parts.append(f"{unlisted} more coefficients are not listed.")
    if any(len(term.factors) > 1 for term in design.terms.values()) and any(
        "[T." in each or "[" not in each for each in slopes
    ):
        parts.append(
            "A term that is part of an interaction is the effect where its partners are 0, or at their reference level "
            "(with none, averaged over their levels)."
        )
    parts += [f"The effect of {name} is a curve, which no one number describes." for name in curved]
    parts += [f"{name} is in several terms, so no one coefficient is its effect." for name in design.coding.shared]
    if others := [(name, draws) for name, draws in fit.scalars().items() if name not in keys.values()]:
        listed = "; ".join(f"{name}, {estimate(draws, probability)}" for name, draws in others[:MOST_LISTED])
        parts.append(f"Other estimates were: {listed}.")
    return " ".join([*parts, *fit.notes])


def _meaning(name: str, design: Design) -> str:
    """Say which way a simple coefficient runs."""
    for factor, fitted in design.coding.factors.items():
        if name == factor.label and fitted.levels is None and set(factor.columns).isdisjoint(design.coding.shared):
            return f"{name} true against false" if fitted.is_truth else f"one unit more of {name}"
        if (found := re.fullmatch(rf"{re.escape(factor.label)}\[T\.([^\]]*)\]", name)) and fitted.levels is not None:
            for reference in (each for each in fitted.levels if f"{factor.label}[T.{each}]" not in design.names):
                return f"{factor.label} {found[1]} against {reference}"
    return name
