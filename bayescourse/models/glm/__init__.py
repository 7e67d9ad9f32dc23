"""Generalised linear models: logistic, binomial, Poisson and negative binomial regression."""

import numbers
from functools import partial
from typing import Any

import numpy as np
from scipy import linalg

from bayescourse.aliases import Array, Missing, Seed
from bayescourse.data.columns import as_frame
from bayescourse.data.seeds import as_generator
from bayescourse.data.validation import one_of, require, require_memory, whole_number
from bayescourse.design.factorisation import Factorisation, factorise
from bayescourse.design.matrix import INTERCEPT, Design, build_design
from bayescourse.integrate.density import Density
from bayescourse.models.glm.density import GlmDensity
from bayescourse.models.glm.families import FAMILIES, Bernoulli, Family
from bayescourse.models.glm.posterior import GlmPosterior, Size
from bayescourse.models.glm.prior import CoefficientPrior, coefficient_prior
from bayescourse.models.stated_prior import fit_and_check
from bayescourse.priors import HalfCauchy, Independent, Normal
from bayescourse.priors.scale import ScalePrior, report_pressure
from bayescourse.results.posterior import DEFAULT_DRAWS
from bayescourse.samplers.independence import sample_independently

MOST_COEFFICIENTS = 500
SEPARATION = (
    "The data show separation: some rows' outcomes are predicted perfectly (as when a group has no events), so "
    "no maximum likelihood estimate exists. The posterior is valid, but the data bound some coefficients on one "
    "side only, so their size depends on the prior. State one that you can defend, as in "
    "prior=priors.Normal(0, sd=2, on='slopes')."
)


def glm(
    formula: str,
    data: Any,
    family: str = "binomial",
    *,
    trials: str | int | None = None,
    exposure: str | float | None = None,
    prior: Normal | Independent | None = None,
    draws: int = DEFAULT_DRAWS,
    rng: Seed = None,
    missing: Missing = "raise",
) -> GlmPosterior:
    """Fit a regression for a yes-or-no outcome or a count. Lesson: ``glm``.

    Parameters
    ----------
    formula, data, missing
        As for ``least_squares``.
    family
        ``"binomial"``: y ~ Binomial(trials, p) with logit p = X beta. Without ``trials`` the response is 0 or
        1, boolean, or two labels, of which the later counts as a success. ``"poisson"``: y has mean
        m = exposure × exp(X beta). ``"negative_binomial"``: the same mean, and variance m + dispersion × m².
        R's ``theta`` is 1 / dispersion. Binomial or Poisson counts that are clearly overdispersed give a
        ``ModelWarning``.
    trials, exposure
        The name of a column, which rows to predict must also have, or one number for all rows.
    prior
        By default each term has its own Student t prior with 3 degrees of freedom, centred on no effect, with a
        scale of 5 for the change in X beta over a typical difference in its predictor. The intercept, taken at the
        middle of the predictors, has such a prior with a scale of 10, centred on even odds or on one event for
        the median exposure.

        A typical difference is that between two categories or, for a number, twice the median distance of its
        distinct values from their median, less the part that the other predictors determine. No unit, origin or
        reference level matters. With more than four terms, the 5 becomes 10 / sqrt(terms). The square root of the
        dispersion is half-Cauchy with scale 1.

        ``priors.Normal(0, sd=0.5, on="slopes")`` replaces the default, in the data's units, for the coefficients
        that it names. ``priors.Independent(Normal(...), scale_prior)`` also replaces the half-Cauchy. Marginal
        likelihoods depend on the prior's width, so state a considered prior before comparing them.
    draws, rng
        The number of draws, and a seed or a Generator.

    Returns
    -------
    GlmPosterior
        Each coefficient by name and, for the negative binomial, ``"dispersion"``.

    Examples
    --------
    >>> import bayescourse as bc
    >>> fit = bc.glm("breaks ~ wool", bc.datasets.load("warpbreaks"), "negative_binomial", rng=1)
    >>> fit.interval("wool[T.B]").round(1).tolist()
    [-0.4, 0.0]
    """
    distribution = FAMILIES[one_of(family, FAMILIES, "family")]
    size = _size_of(family, trials, exposure)
    _split_prior(prior, distribution)
    draws = whole_number(draws, "draws")
    also = [size.source] if isinstance(size.source, str) else []
    is_binary = family == "binomial" and trials is None
    design = build_design(formula, data, missing=missing, also=also, binary_response=is_binary)
    sizes = size.read(design.extra, len(design.y))
    _check_design(design, sizes, family, is_binary)
    outcome = _describe_outcome(design, data) if is_binary else []
    return fit_and_check(partial(_fit, factorise(design), family, size, outcome), prior, draws, rng)


def _fit(
    factor: Factorisation, family: str, size: Size, outcome: list[str], prior: Any, draws: int, rng: Seed
) -> GlmPosterior:
    design, distribution = factor.design, FAMILIES[family]
    sizes = size.read(design.extra, factor.n)
    if family == "binomial" and (sizes == 1).all():
        distribution = Bernoulli()
    normal, spread_prior = _split_prior(prior, distribution)
    coefficients = _coefficient_prior(factor, normal, sizes, family)
    to_coefficients = _coordinates(factor, coefficients)
    basis = design.with_intercept(design.X) @ to_coefficients
    density = GlmDensity(
        distribution, design.y, sizes, basis, coefficients.in_coordinates(to_coefficients), spread_prior
    )
    generator, proposal = as_generator(rng, "glm", design, family, sizes, prior), density.at_mode()
    to_reported = linalg.block_diag(to_coefficients, np.eye(int(distribution.has_dispersion)))
    gradient = None if distribution.has_dispersion else density.gradient
    points = sample_independently(
        Density(density, batch=True),
        proposal,
        draws,
        generator,
        is_small=factor.n <= 500,
        gradient=gradient,
        to_reported=to_reported,
    )
    fit = GlmPosterior(design, density, size, to_coefficients, proposal.centre, points, generator, outcome)
    if fit.separated:
        fit.notes.append(SEPARATION)
    if distribution.has_dispersion:
        fit.notes += report_pressure(spread_prior, np.sqrt(fit["dispersion"]), "the square root of the dispersion")
    return fit


def _size_of(family: str, trials: Any, exposure: Any) -> Size:
    given = {"trials": trials, "exposure": exposure}
    role, other = ("trials", "exposure") if family == "binomial" else ("exposure", "trials")
    if given[other] is not None:
        raise ValueError(f"family={family!r} takes {role}, not {other}. Change the family or the argument.")
    source = 1 if given[role] is None else given[role]
    if isinstance(source, bool) or not isinstance(source, str | numbers.Real):
        raise ValueError(
            f"{role} must be the name of a column or one number, found {type(source).__name__}. Add the values "
            "to the table as a column."
        )
    return Size(role, source if isinstance(source, str) else float(source))


def _split_prior(prior: Any, family: Family) -> tuple[Normal | None, ScalePrior]:
    if prior is None or isinstance(prior, Normal):
        return prior, HalfCauchy(1.0)
    if isinstance(prior, Independent) and family.has_dispersion:
        return prior.coefficients, prior.sigma
    raise ValueError(
        "prior must be None, priors.Normal(...) or, for the negative binomial, priors.Independent(...); found "
        f"{type(prior).__name__}."
    )


def _check_design(design: Design, sizes: Array, family: str, is_binary: bool) -> None:
    y, name, width = design.y, f"The response {design.response!r}", len(design.coefficient_names)
    if is_binary:
        rule = "be 0 or 1, boolean or two labels (for counts, give trials= or family='poisson')"
        require((y == 0) | (y == 1), y, name, rule)
    require((y >= 0) & (y == y.round()), y, name, "hold counts (0, 1, 2, ...), not rates or proportions")
    if family == "binomial":
        require(y <= sizes, y, name, "be at most the number of trials")
        if not sizes.any():
            raise ValueError("trials is 0 in every row, so there are no data.")
    if width > MOST_COEFFICIENTS:
        raise ValueError(f"The model has {width:,} coefficients, and glm fits at most {MOST_COEFFICIENTS}. Use fewer.")
    require_memory(3 * len(y) * width, f"A model with {len(y):,} rows and {width} coefficients", "Use fewer rows.")


def _describe_outcome(design: Design, data: Any) -> list[str]:
    """Say which of two outcomes the coefficients are about."""
    table = as_frame(data)
    for name in table.columns:
        if design.response.startswith(f"{name} = "):
            label, column = design.response.removeprefix(f"{name} = "), name if name.isidentifier() else f"`{name}`"
            value = next((each for each in table[name].dropna().unique().tolist() if str(each) == label), label)
            return [
                f"The coefficients are for the log odds that {name} is {label!r}. To model the other outcome, write "
                f"I({column} != {value!r}) as the response."
            ]
    return [f"The coefficients are for the log odds that {design.response} is 1 (true)."]


def _coefficient_prior(factor: Factorisation, normal: Normal | None, sizes: Array, family: str) -> CoefficientPrior:
    design = factor.design
    stated = None if normal is None else normal.place(design)
    left = [name for j, name in enumerate(design.coefficient_names) if stated is None or j not in stated.columns]
    if stated is None or left not in ([], [INTERCEPT]):
        factor.require_full_rank(spare_rows=0)
        if not sizes.all():
            basis = design.with_intercept(design.X[sizes > 0]) @ factor.covariance_root()
            if np.linalg.matrix_rank(basis) < basis.shape[1]:
                raise ValueError("Some coefficient is seen only in rows with 0 trials. Remove those rows.")
    if family == "binomial":
        return coefficient_prior(design, stated, weights=sizes, level=0.0)
    return coefficient_prior(design, stated, weights=np.ones(factor.n), level=-np.log(np.median(sizes)))


def _coordinates(factor: Factorisation, prior: CoefficientPrior) -> Array:
    """A matrix that gives the coefficients from coordinates that are well scaled even if columns are redundant."""
    stacked = np.vstack([factor.reduced_system()[0], prior.root]) / np.sqrt(factor.n)
    return linalg.solve_triangular(np.linalg.qr(stacked, mode="r"), np.eye(len(prior.root)))
