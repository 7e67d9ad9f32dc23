"""Calibration trials for the families, groupings and splines of ``glm``. SciPy gives the data and their likelihood.

Where the library would refuse a data set, or fit another model to it, parameters and data are both drawn again. A rule
that looks only at the data leaves the posterior of every kept data set as it was, so the ranks stay uniform.
"""

from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import special, stats

import bayescourse as bc
from bayescourse import priors

DRAWS, ROWS = 396, 24
SCALE, SD = 0.7, 1.0  # of the half-normal priors on a family's scale, and on the sds of groups
COEFFICIENTS = priors.Normal([0.5, 0], sd=[1, 0.5])
CUTS = ["cut_0|1", "cut_1|2", "cut_2|3"]
# The groups are unbalanced. a and b cross with some cells empty, and the same labels of room recur in each a.
TABLE = pd.DataFrame(
    {
        "x": np.random.default_rng(2).uniform(-1, 2, ROWS),
        "a": np.repeat(range(4), [3, 5, 7, 9]),
        "b": np.arange(ROWS) % 5,
        "room": np.arange(ROWS) % 2,
        "cluster": np.repeat(range(10), [2, 3, 2, 2, 3] * 2),
    }
)
X = TABLE.x.to_numpy()
FOLLOW_UP = np.geomspace(0.5, 8, ROWS)

# A group term, and for each grouping that it stands for: the sets of coefficients that are correlated.
INTERCEPTS = [["Intercept"]]
TERMS = {
    "": {},
    "(1 | b)": {"b": INTERCEPTS},
    "(1 | cluster)": {"cluster": INTERCEPTS},
    "(1 | a) + (1 | b)": {"a": INTERCEPTS, "b": INTERCEPTS},
    "(1 | a/room)": {"a": INTERCEPTS, "a:room": INTERCEPTS},
    "(1 + x | a)": {"a": [["Intercept", "x"]]},
    "(1 + x || a)": {"a": [["Intercept"], ["x"]]},
    "(1 + x | a) + (1 | b)": {"a": [["Intercept", "x"]], "b": INTERCEPTS},
}


class Ordinal:
    """Four categories, in the manner of a SciPy distribution."""

    @staticmethod
    def rvs(linear, cuts, random_state):
        return np.searchsorted(cuts, random_state.logistic(linear))

    @staticmethod
    def logpmf(y, linear, cuts):
        edges = np.r_[-np.inf, cuts, np.inf]
        return np.log(special.expit(edges[y + 1] - linear) - special.expit(edges[y] - linear) + 1e-300)


def negative_binomial(linear, p):
    return stats.nbinom, 1 / p["dispersion"], 1 / (1 + p["dispersion"] * np.exp(linear))


# Each family's distribution and its arguments, from the linear predictor and the parameters.
DISTRIBUTIONS = {
    "normal": lambda linear, p: (stats.norm, linear, p["sigma"]),
    "student": lambda linear, p: (stats.t, p["df"], linear, p["sigma"]),
    "lognormal": lambda linear, p: (stats.lognorm, p["sigma"], 0, np.exp(linear)),
    "gamma": lambda linear, p: (stats.gamma, p["shape"], 0, np.exp(linear) / p["shape"]),
    "weibull": lambda linear, p: (stats.weibull_min, p["shape"], 0, np.exp(linear)),
    "binomial": lambda linear, p: (stats.binom, 1, special.expit(linear)),
    "ordinal": lambda linear, p: (Ordinal, linear, [p[cut] for cut in CUTS]),
    "poisson": lambda linear, p: (stats.poisson, np.exp(linear)),
    "zero_inflated_poisson": lambda linear, p: (stats.poisson, np.exp(linear)),
    "zero_inflated_negative_binomial": negative_binomial,
}
# The parameter that a stated scale prior is for, and the power of the scale that gives it.
POWERS = {
    **dict.fromkeys(["normal", "student", "lognormal"], ("sigma", 1)),
    "gamma": ("shape", -2),
    "weibull": ("shape", -1),
    "zero_inflated_negative_binomial": ("dispersion", 2),
}


def prior_for(family):
    return priors.Independent(COEFFICIENTS, priors.HalfNormal(SCALE)) if family in POWERS else COEFFICIENTS


def draw_population(family, rng):
    truth = dict(zip(["Intercept", "x"], rng.normal(COEFFICIENTS.mean, COEFFICIENTS.sd), strict=True))
    if family in POWERS:
        name, power = POWERS[family]
        truth[name] = abs(rng.normal(0, SCALE)) ** power
    if family == "student":
        truth["df"] = 1 + rng.gamma(2, 10)
    if family.startswith("zero_inflated"):
        truth["zero_probability"] = rng.uniform()
    if family == "ordinal":
        # The gaps keep their default prior, and the intercept is minus the mean of the cuts.
        cuts = np.r_[0, np.abs(rng.standard_cauchy(2)).cumsum()]
        truth |= dict(zip(CUTS, cuts - cuts.mean() - truth.pop("Intercept"), strict=True))
    return truth


def draw_response(family, linear, truth, rng):
    distribution, *arguments = DISTRIBUTIONS[family](linear, truth)
    y = distribution.rvs(*arguments, random_state=rng)
    return np.where(rng.random(ROWS) < truth.get("zero_probability", 0), 0, y)


def log_density(family, y, linear, p, censored=None):
    distribution, *arguments = DISTRIBUTIONS[family](linear, p)
    with np.errstate(all="ignore"):
        if hasattr(distribution, "logpdf"):
            seen = distribution.logpdf(y, *arguments)
            return seen if censored is None else np.where(censored, distribution.logsf(y, *arguments), seen)
        extra = p.get("zero_probability", 0)
        return np.logaddexp(np.log(extra * (y == 0)), np.log1p(-extra) + distribution.logpmf(y, *arguments))


@cache
def codes(grouping):
    return TABLE.groupby(grouping.split(":")).ngroup().to_numpy()


def draw_groups(truth, grouping, names, suffix, sd, lkj, rng):
    """The sds, the correlation if there are two names, and each group's own coefficients."""
    sds, correlation = np.abs(rng.normal(0, sd, len(names))), 2 * rng.beta(lkj, lkj) - 1
    root = np.array([[1, 0], [correlation, (1 - correlation**2) ** 0.5]])[: len(names), : len(names)]
    deviations = sds[:, None] * root @ rng.normal(size=(len(names), codes(grouping).max() + 1))
    found = {f"corr_{a}_{b}{suffix}": correlation for a, b in combinations(names, 2)}
    for name, spread, deviation in zip(names, sds, deviations, strict=True):
        found |= {f"sd_{name}{suffix}": spread, f"group_{name}{suffix}": population(truth, name) + deviation}
    return found


def population(p, name):
    """An ordinal model has cuts in place of an intercept."""
    return p.get(name, 0)


def regression(rng, family, terms="", censor=False, sd=SD, lkj=1):
    sets = [
        (grouping, names, f"|{grouping}" * (len(TERMS[terms]) > 1))
        for grouping, its_sets in TERMS[terms].items()
        for names in its_sets
    ]

    def linear(p):
        total = p.get("Intercept", 0) + p["x"] * X
        for grouping, names, suffix in sets:
            for name in names:
                deviations = p[f"group_{name}{suffix}"] - population(p, name)
                total += deviations[codes(grouping)] * (X if name == "x" else 1)
        return total

    while True:
        truth = draw_population(family, rng)
        for each in sets:
            truth |= draw_groups(truth, *each, sd, lkj, rng)
        y = draw_response(family, linear(truth), truth, rng)
        censored, y = (y > FOLLOW_UP, np.minimum(y, FOLLOW_UP)) if censor else (None, y)
        lacks_a_category = family == "ordinal" and len(set(y)) <= len(CUTS)
        if not (lacks_a_category or (censor and censored.all())):
            break
    options = {"sd_prior": priors.HalfNormal(sd), "lkj": lkj} if terms else {}
    options |= {"prior": prior_for(family), "censored": "censored" if censor else None, "draws": DRAWS, "rng": rng}
    formula = f"y ~ x + {terms}" if terms else "y ~ x"
    fit = bc.glm(formula, TABLE.assign(y=y, censored=censored), family, **options)
    return truth, fit, lambda p: log_density(family, y, linear(p), p, censored)


@cache
def basis():
    """The one thing that is taken from the library. It depends on x alone."""
    return bc.glm("y ~ s(x, k=6)", TABLE.assign(y=TABLE.b), "normal", draws=DRAWS, rng=1).design.splines[0].basis()


def spline(rng, family):
    truth = draw_population(family, rng) | {"sd_s(x)": abs(rng.normal(0, SD))}
    curve = truth["Intercept"] + truth["x"] * X + basis() @ rng.normal(0, truth["sd_s(x)"], basis().shape[1])
    y = draw_response(family, curve, truth, rng)
    options = {"prior": prior_for(family), "sd_prior": priors.HalfNormal(SD), "draws": DRAWS, "rng": rng}
    fit = bc.glm("y ~ s(x, k=6)", TABLE.assign(y=y), family, **options)
    curves = fit.predict_mean() if family == "normal" else np.log(fit.predict_mean())
    draws = bc.Posterior({name: fit[name] for name in truth} | {"curve": curves}, independent=True)
    return truth | {"curve": curve}, draws, lambda p: log_density(family, y, p["curve"], p)
