"""Linear regression whose intercept and slopes vary between the groups of one grouping."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bayescourse.aliases import Array, Missing, Seed
from bayescourse.data.seeds import as_generator
from bayescourse.data.validation import positive, quoted, suggestion, whole_number
from bayescourse.design.factorisation import factorise
from bayescourse.design.matrix import INTERCEPT, Design, build_design
from bayescourse.integrate.density import Density
from bayescourse.models.multilevel.density import MultilevelDensity, ScaledPrior
from bayescourse.models.multilevel.groups import Groups, summarise_groups, too_few_groups, within_group_sigma
from bayescourse.models.multilevel.posterior import GroupEffects, MultilevelPosterior
from bayescourse.models.stated_prior import fit_and_check, with_sigma
from bayescourse.priors import HalfCauchy, Independent, Normal
from bayescourse.priors.scale import ScalePrior, report_pressure
from bayescourse.results.posterior import DEFAULT_DRAWS
from bayescourse.samplers.evidence import bridge_sampling
from bayescourse.samplers.independence import sample_independently
from bayescourse.samplers.t_proposal import TProposal
from bayescourse.samplers.tuning import first_proposal

MOST_VARYING = 6
NO_MARGINAL_LIKELIHOOD = (
    "The default prior is improper or is scaled by the response, so it gives no marginal likelihood. Fit with "
    "sd_prior= and a prior= for every coefficient and for sigma, or compare models by cross-validation."
)


def multilevel(
    formula: str,
    data: Any,
    group: str,
    varying: str | Sequence[str] | None = (),
    *,
    prior: Normal | Independent | None = None,
    sd_prior: ScalePrior | Mapping[str, ScalePrior] | None = None,
    lkj: float = 1.0,
    draws: int = DEFAULT_DRAWS,
    rng: Seed = None,
    missing: Missing = "raise",
) -> MultilevelPosterior:
    """Fit y ~ Normal(X beta + Z b[group], sigma²), with each b ~ Normal(0, S). Lesson: ``multilevel``.

    Z holds a column of ones and the ``varying`` terms, and S is reported as sds and correlations. Only S and
    sigma need a Markov chain: beta and b are integrated out, and then drawn exactly.

    Parameters
    ----------
    formula, data, missing
        As for ``least_squares``. Predictors may be constant within groups.
    group
        The column that says which group each row belongs to.
    varying
        Terms of the formula whose slopes differ between groups. The intercept always does.
    prior
        By default flat in beta and in log sigma. Otherwise ``priors.Normal(...)`` or ``priors.Independent(...)``,
        as for ``linear_regression``.
    sd_prior
        By default the varying predictors are standardised, and each sd is half-Cauchy with the sd of the
        response as its scale, so that no unit or origin matters. Otherwise one scale prior from
        ``bayescourse.priors``, or a dictionary with one for ``"Intercept"`` and each varying coefficient, on
        the predictors as they stand. Either way, results are in the data's own units and origin.
    lkj
        The correlation matrix, on the same predictors as ``sd_prior``, has a density proportional to its
        determinant to the power ``lkj - 1``. The default is uniform; larger values favour small correlations.
    draws, rng
        The number of draws, and a seed or a Generator.

    Returns
    -------
    MultilevelPosterior
        In the example: ``"Intercept"``, ``"Days"``, ``"sd_Intercept"``, ``"sd_Days"``,
        ``"corr_Intercept_Days"``, ``"sigma"`` and, for each group, ``"group_Intercept"`` and ``"group_Days"``.

    Examples
    --------
    >>> import bayescourse as bc
    >>> sleep = bc.datasets.load("sleepstudy")
    >>> fit = bc.multilevel("Reaction ~ Days", sleep, group="Subject", varying=["Days"], rng=1)
    >>> fit.interval("Days").round().tolist()
    [7.0, 14.0]
    """
    if not isinstance(group, str):
        raise ValueError(f"group must be the name of one column, found {type(group).__name__}. For more, use PyMC.")
    if not (prior is None or isinstance(prior, Normal | Independent)):
        raise ValueError(
            f"prior must be None, priors.Normal(...) or priors.Independent(coefficients, sigma), found {prior!r}."
        )
    draws, lkj = whole_number(draws, "draws"), positive(lkj, "lkj")
    design = build_design(formula, data, missing=missing, also=[group])
    fit_with = partial(_fit, design, group, _varying_columns(design, varying), sd_prior, lkj)
    return fit_and_check(fit_with, prior, draws, rng)


def _fit(
    design: Design, group: str, columns: list[int], sd_prior: Any, lkj: float, stated: Any, draws: int, rng: Seed
) -> MultilevelPosterior:
    prior = None if stated is None else with_sigma(stated, design)
    names = [design.coefficient_names[k] for k in columns]
    factor = factorise(design)
    factor.require_full_rank()
    factor.require_residual_noise()
    codes, labels = pd.factorize(design.extra[group], sort=True)
    is_proper = prior is not None and prior.is_proper(design) and sd_prior is not None
    _require_identified(design, columns, codes, group, is_proper)

    # Scaled columns: coefficients = offset + to_coefficients @ beta, and deviations = to_deviations @ b.
    unit, X = float(design.y.std()), design.with_intercept(design.X)
    to_coefficients = unit * np.sqrt(factor.n) * factor.covariance_root()
    offset = factor.to_data_units(factor.slopes())
    to_deviations = unit * _standardiser(X[:, columns], centre=sd_prior is None)
    scaled = np.column_stack([X @ to_coefficients, design.y - X @ offset]) / unit
    groups = summarise_groups(pd.Index(np.asarray(labels)), codes, X[:, columns] @ to_deviations / unit, scaled)
    sigma = within_group_sigma(groups, group, fewest_spare=0 if is_proper else 2)
    groups, shift = _recentre(groups, sigma)
    offset = offset + to_coefficients @ shift

    units = np.r_[unit, np.ones(len(names)) if sd_prior is None else np.diag(to_deviations)]
    scaled_prior = ScaledPrior(None, None, _sd_priors(sd_prior, names), units, lkj)
    if prior is not None:
        rows = prior.coefficients.place(design).as_rows(len(offset))
        system = np.column_stack([rows[:, :-1] @ to_coefficients, rows[:, -1] - rows[:, :-1] @ offset])
        scaled_prior = replace(scaled_prior, coefficients=system, sigma=prior.sigma)
    generator = as_generator(rng, "multilevel", design, codes, columns, prior, sd_prior, lkj)
    model = MultilevelDensity(groups, scaled_prior, sigma)
    density = Density(model, batch=True)
    proposal = _propose(model, density)
    points = sample_independently(density, proposal, draws, generator, is_small=len(labels) < 100)

    flat, seed = points.reshape(draws, -1), int(generator.integers(2**63))
    beta = model.draw_coefficients(flat, generator)
    effects = GroupEffects(groups, beta, *model.scales(flat), to_deviations, seed)
    fit = MultilevelPosterior(
        design,
        (offset + beta @ to_coefficients.T).reshape(*points.shape[:2], -1),
        unit * effects.sigma.reshape(points.shape[:2]),
        effects,
        group,
        columns,
        rng=generator,
        log_marginal_likelihood=partial(_evidence, model, points, seed) if is_proper else NO_MARGINAL_LIKELIHOOD,
    )
    fit.notes += report_pressure(scaled_prior.sigma, fit["sigma"], "sigma")
    for name, each in zip(names, scaled_prior.sds, strict=True):
        fit.notes += report_pressure(each, fit[f"sd_{name}"], f"sd_{name}")
    return fit


def _varying_columns(design: Design, varying: Any) -> list[int]:
    """The places, among the coefficients, of those that vary."""
    if not design.has_intercept:
        raise ValueError(f"The intercept varies between groups, so {design.formula!r} needs one. Remove the 0 or -1.")
    if varying is None:
        varying = []
    elif isinstance(varying, str):
        varying = [varying]
    elif not np.iterable(varying):
        raise ValueError(f"varying must be a list of terms of the formula, found {varying!r}.")
    known = {name: (j,) for j, name in enumerate(design.names)} | {n: t.columns for n, t in design.terms.items()}
    columns = {0}
    for name in map(str, varying):
        if name not in (*known, INTERCEPT, "1"):
            raise ValueError(
                f"varying has {name!r}, which is no term of {design.formula!r}. Add it there, so that the groups' "
                f"slopes have a mean. {suggestion(name, [INTERCEPT, *design.terms])}"
            )
        columns.update(j + 1 for j in known.get(name, ()))
    if len(columns) > MOST_VARYING:
        raise ValueError(f"{len(columns)} coefficients would vary, and at most {MOST_VARYING} can. For more, use PyMC.")
    return sorted(columns)


def _require_identified(design: Design, columns: list[int], codes: Array, group: str, is_proper: bool) -> None:
    first_rows = np.unique(codes, return_index=True)[1]
    is_group_level = (design.X[first_rows[codes]] == design.X).all(axis=0)
    if len(first_rows) == len(codes):
        raise ValueError(
            f"Every group of {group!r} has one row, so variation between groups cannot be told from residual "
            "noise. Use linear_regression."
        )
    for k in columns[1:]:
        if is_group_level[k - 1]:
            raise ValueError(
                f"{design.names[k - 1]!r} is constant within every group of {group!r}, so a group has no slope on "
                "it. Keep it in the formula and take it out of varying."
            )
    if len(first_rows) < (2 if is_proper else 3 + is_group_level.sum()):
        raise too_few_groups(group, len(first_rows))


def _standardiser(Z: Array, centre: bool) -> Array:
    """The matrix T for which each column of Z T has a mean square of 1 and, if asked, each slope's a mean of 0."""
    shift = np.eye(Z.shape[1])
    shift[0, 1:] = -Z[:, 1:].mean(axis=0) * centre
    return shift / np.sqrt(((Z @ shift) ** 2).mean(axis=0))


def _recentre(groups: Groups, sigma: float) -> tuple[Groups, Array]:
    """Take a rough multilevel fit from the response, or a tiny sigma would be lost in sums of squares."""
    rows = np.vstack([groups.within, min(sigma, 1) * groups.projections.reshape(-1, len(groups.within))])
    shift = np.linalg.lstsq(rows[:, :-1], rows[:, -1], rcond=None)[0]
    change = np.eye(len(shift) + 1)
    change[:-1, -1] = -shift
    return replace(groups, projections=groups.projections @ change, within=groups.within @ change), shift


def _sd_priors(sd_prior: Any, names: list[str]) -> list[ScalePrior]:
    if sd_prior is None:
        return [HalfCauchy(1.0)] * len(names)
    by_name = sd_prior if isinstance(sd_prior, Mapping) else dict.fromkeys(names, sd_prior)
    if set(by_name) != set(names) or not all(isinstance(each, ScalePrior) for each in by_name.values()):
        raise ValueError(
            "sd_prior must be a HalfNormal, HalfCauchy, Uniform or InverseGamma from bayescourse.priors, or a "
            f"dictionary with one for each of {quoted(names)}; found {sd_prior!r}."
        )
    return [by_name[name] for name in names]


def _propose(model: MultilevelDensity, density: Density) -> TProposal:
    """A t at the mode, or one that spans several.

    When the prior for beta conflicts with the data, a large sd that bridges the gap can be a further mode.
    """
    starts, system = [model.start()], model.prior.coefficients
    if system is not None and np.linalg.norm(system[:, -1]) > 3:
        gap = np.linalg.norm(np.linalg.lstsq(system[:, :-1], system[:, -1], rcond=0)[0])
        starts += [model.start(gap * direction) for direction in np.eye(model.q)]
    found = [first_proposal(density, start) for start in starts]
    masses = np.array([density.at(each.centre) - each.log_density(each.centre[None])[0] for each in found])
    best = found[masses.argmax()]
    centres = np.array([each.centre for each, mass in zip(found, masses, strict=True) if mass > masses.max() - 8])
    offsets = best.standardise(centres)
    if np.abs(offsets).max() < 1:
        return replace(best, df=2 * best.df)
    widening = np.linalg.cholesky(np.eye(len(best.centre)) + np.cov(offsets.T))
    return replace(best, centre=centres.mean(axis=0), root=best.root @ widening)


def _evidence(model: MultilevelDensity, points: Array, seed: int) -> float:
    return bridge_sampling(model, points, batch=True, rng=seed).log_marginal_likelihood
