"""What a fit of ``glm`` or ``multilevel`` gives after sampling, against hand arithmetic, SciPy and quadrature."""

import pickle
import time
import warnings
from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, special, stats

import bayescourse as bc
from bayescourse.models.glm import chains
from bayescourse.priors import HalfNormal, Independent, Normal, Uniform

# Most checks here hold draw by draw, so short chains serve.
pytestmark = pytest.mark.filterwarnings("ignore::bayescourse.ConvergenceWarning")

RNG, ROWS, DRAWS = np.random.default_rng(5), 60, 2000
TABLE = pd.DataFrame({"x": RNG.uniform(0, 2, ROWS), "a": np.repeat(list("pqrst"), 12), "b": np.arange(ROWS) % 4})
X, A, B = TABLE.x.to_numpy(), np.arange(ROWS) // 12, TABLE.b.to_numpy()
LINEAR = 0.3 + 0.5 * X + RNG.normal(0, 0.4, 5)[A] + RNG.normal(0, 0.4, 4)[B]
TABLE = TABLE.assign(
    y=RNG.normal(LINEAR, 0.5),
    time=np.exp(LINEAR) * RNG.gamma(4, 0.25, ROWS),
    waiting=RNG.random(ROWS) < 0.25,
    yes=RNG.random(ROWS) < special.expit(LINEAR - 1),
    count=RNG.poisson(np.exp(LINEAR)),
    sparse=RNG.poisson(np.exp(LINEAR)) * (RNG.random(ROWS) < 0.7),
    grade=np.array([1, 2, 5, 9])[np.searchsorted([-0.3, 0.8, 2], RNG.logistic(LINEAR))],
    hours=RNG.uniform(0.9, 1.1, ROWS),
)
MEAN, SD = [0.5, 0.2], [1, 0.5]
COEFFICIENTS = Normal(MEAN, sd=SD)
STATED = Independent(COEFFICIENTS, HalfNormal(0.7))
CUTS = ["cut_1|2", "cut_2|5", "cut_5|9"]


@cache
def fitted(formula, family="normal", **options):
    options = {"sd_prior": HalfNormal(0.5) if "|" in formula else None} | options
    prior = COEFFICIENTS if family in ("binomial", "ordinal", "poisson", "zero_inflated_poisson") else STATED
    return bc.glm(formula, TABLE, family, **{"prior": prior, "draws": DRAWS, "rng": 1} | options)


def crossed():
    return fitted("y ~ x + (x | a) + (1 | b)")


def nested():
    return fitted("count ~ x + (1 | a/b)", "poisson", exposure="hours")


def ordinal():
    return fitted("grade ~ x + (1 | a)", "ordinal")


def by_row(fit):
    """Each scalar parameter, ready to broadcast over rows."""
    return {name: fit[name][..., None] for name in fit if fit[name].ndim == 2}


def assert_independent_standard_normal(*samples):
    flat = np.reshape(samples, (len(samples), -1))
    assert min(stats.ks_1samp(each, special.ndtr).pvalue for each in flat) > 1e-4
    assert_allclose(np.cov(flat), np.eye(len(flat)), atol=4.5 * (2 / DRAWS) ** 0.5)


def assert_same_law(first, second):
    assert stats.ks_2samp(np.ravel(first), np.ravel(second), method="asymp").pvalue > 1e-4


def test_old_crossed_groups():
    fit, new = crossed(), {"x": np.array([0.5, 7]), "a": ["t", "p"], "b": [0, 3]}
    for rows, x, a, b in ((None, X, A, B), (new, new["x"], [4, 0], [0, 3])):
        own = fit["group_Intercept|a"][..., a] + fit["group_x|a"][..., a] * x + fit["group_Intercept|b"][..., b]
        assert_allclose(fit.predict_mean(rows), own - fit["Intercept"][..., None], atol=1e-10)
    noise = (fit.predict(new) - fit.predict_mean(new)) / fit["sigma"][..., None]
    assert_independent_standard_normal(noise[..., 0], noise[..., 1])
    assert_allclose(fit.group_coefficients(group="a")["x"], fit["group_x|a"].mean(axis=(0, 1)))


def test_new_crossed_groups():
    fit = crossed()
    new = {"x": [0, 1, 0, 0, 0], "a": ["new", "new", "p", "new", "other"], "b": [1, 1, 9, 9, 1]}
    first, at_one, old_a, both, other = np.moveaxis(fit.predict_mean(new, new_groups=True), -1, 0)
    level_a, slope = first - fit["group_Intercept|b"][..., 1], at_one - first - fit["x"]
    level_b, level_other = old_a - fit["group_Intercept|a"][..., 0], other - fit["group_Intercept|b"][..., 1]
    assert_allclose(both, fit["Intercept"] + level_a + level_b, atol=1e-10)
    z, r = level_a / fit["sd_Intercept|a"], fit["corr_Intercept_x|a"]
    rest = (slope / fit["sd_x|a"] - r * z) / np.sqrt(1 - r**2)
    assert_independent_standard_normal(z, rest, level_b / fit["sd_Intercept|b"], level_other / fit["sd_Intercept|a"])


def test_old_and_new_nested_groups():
    fit = nested()
    outer, inner = (fit[f"group_Intercept|{name}"] - fit["Intercept"][..., None] for name in ("a", "a:b"))
    line = fit["Intercept"][..., None] + fit["x"][..., None] * X
    assert_allclose(fit.predict_mean(), TABLE.hours.to_numpy() * np.exp(line + outer[..., A] + inner[..., 4 * A + B]))
    # The label 9 is another room in each school, and so is 0 in a new school.
    new = {"x": 0, "hours": 3, "a": ["p", "q", "new", "new"], "b": [9, 9, 0, 1]}
    p, q, first, second = np.moveaxis(np.log(fit.predict_mean(new, new_groups=True) / 3), -1, 0) - fit["Intercept"]
    school, room = fit["sd_Intercept|a"], fit["sd_Intercept|a:b"]
    assert_independent_standard_normal(
        (p - outer[..., 0]) / room,
        (q - outer[..., 1]) / room,
        (first - second) / (2**0.5 * room),
        (first + second) / np.sqrt(4 * school**2 + 2 * room**2),
    )


def test_a_missing_or_unseen_group_needs_asking_for():
    fit = crossed()
    with pytest.raises(ValueError, match="no column 'b'"):
        fit.predict({"x": [0], "a": ["p"]})
    with pytest.raises(ValueError, match="'p:9', which the fit never saw"):
        nested().predict({"x": [0], "hours": [1], "a": ["p"], "b": [9]})
    level = fit.predict_mean({"x": [0, 0], "a": ["p", "q"]}, new_groups=True) - fit["group_Intercept|a"][..., :2]
    assert_allclose(level[..., 0], level[..., 1], atol=1e-10)
    assert_independent_standard_normal(level[..., 0] / fit["sd_Intercept|b"])


def test_a_new_group_is_the_same_in_any_type():
    first, second = (crossed().predict_mean({"x": [0], "a": ["p"], "b": [b]}, new_groups=True) for b in (9, 9.0))
    assert_array_equal(first, second)


def test_population_mean_of_normal_and_log_links():
    new = {"x": np.array([0.0, 3]), "hours": np.array([2.0, 5])}
    p = by_row(crossed())
    assert_allclose(crossed().population_mean(new), p["Intercept"] + p["x"] * new["x"])
    p = by_row(nested())
    variance = p["sd_Intercept|a"] ** 2 + p["sd_Intercept|a:b"] ** 2
    assert_allclose(
        nested().population_mean(new), new["hours"] * np.exp(p["Intercept"] + p["x"] * new["x"] + variance / 2)
    )


@pytest.mark.parametrize("x", [0.5, 6])
def test_population_mean_of_a_probability_with_correlated_slopes(x):
    # The default sd_prior centres x, which must not show in the results.
    fit = fitted("yes ~ x + (x | a)", "binomial", sd_prior=None)
    p = {name: values.ravel()[::100] for name, values in by_row(fit).items()}
    slope = x * p["sd_x"]
    sd = np.sqrt(p["sd_Intercept"] ** 2 + 2 * p["corr_Intercept_x"] * p["sd_Intercept"] * slope + slope**2)

    def weighted(z):
        return special.expit(p["Intercept"] + p["x"] * x + sd * z) * np.exp(-z * z / 2) / np.sqrt(2 * np.pi)

    assert_allclose(fit.population_mean({"x": [x]}).ravel()[::100], integrate.quad_vec(weighted, -9, 9)[0], atol=1e-3)


def ordinal_probabilities(fit, x, a):
    cuts = np.stack([fit[name] for name in CUTS], axis=-1)
    linear = fit["x"][..., None] * x + fit["group_Intercept"][..., a]
    return np.diff(stats.logistic.cdf(cuts[:, :, None], linear[..., None]), prepend=0, append=1)


def test_predict_probabilities():
    fit, new = ordinal(), {"x": np.array([-1.0, 3]), "a": ["q", "t"]}
    expected = ordinal_probabilities(fit, new["x"], [1, 4])
    assert_allclose(fit.predict_probabilities(new), expected, atol=1e-12)
    assert_allclose(fit.predict_mean(new), expected @ [1, 2, 5, 9])
    shares = (fit.predict(new)[..., None] == [1, 2, 5, 9]).mean(axis=(0, 1))
    assert_allclose(shares, expected.mean(axis=(0, 1)), atol=0.045)
    with pytest.raises(ValueError, match="Only family='ordinal'"):
        crossed().predict_probabilities()


def prior_line(x, rng, count=20_000):
    return rng.normal(MEAN, SD, (count, 2)) @ [1, x], np.abs(rng.normal(0, 0.7, count))


def test_prior_predictive_with_crossed_groups():
    rng = np.random.default_rng(1)
    line, sigma = prior_line(3, rng)
    sds, r = np.abs(rng.normal(0, 0.5, (3, len(line)))), rng.uniform(-1, 1, len(line))
    shared = rng.normal(line, np.sqrt(sds[0] ** 2 + 6 * r * sds[0] * sds[1] + 9 * sds[1] ** 2))
    expected = rng.normal(shared, np.hypot(sds[2], sigma), (2, len(line)))
    found = crossed().prior_predictive({"x": 3, "a": "p", "b": [0, 1]})
    assert_same_law(found[..., 0], expected[0])
    assert_same_law(found[..., 0] - found[..., 1], expected[0] - expected[1])


ONE_OF_EACH = {
    "normal": "y",
    "student": "y",
    "lognormal": "time",
    "gamma": "time",
    "weibull": "time",
    "binomial": "yes",
    "poisson": "count",
    "negative_binomial": "count",
    "zero_inflated_poisson": "sparse",
    "zero_inflated_negative_binomial": "sparse",
}


def distribution(family, linear, p):
    """SciPy's, before any extra zeros."""
    mean = np.exp(linear)
    return {
        "normal": lambda: stats.norm(linear, p["sigma"]),
        "student": lambda: stats.t(p["df"], linear, p["sigma"]),
        "lognormal": lambda: stats.lognorm(p["sigma"], scale=mean),
        "gamma": lambda: stats.gamma(p["shape"], scale=mean / p["shape"]),
        "weibull": lambda: stats.weibull_min(p["shape"], scale=mean),
        "binomial": lambda: stats.bernoulli(special.expit(linear)),
        "poisson": lambda: stats.poisson(mean),
        "negative_binomial": lambda: stats.nbinom(1 / p["dispersion"], 1 / (1 + p["dispersion"] * mean)),
    }[family.removeprefix("zero_inflated_")]()


@pytest.mark.parametrize("family", ONE_OF_EACH)
def test_prior_predictive_of_each_family(family):
    rng = np.random.default_rng(1)
    line, scale = prior_line(1.5, rng)
    p = {"sigma": scale, "dispersion": scale**2, "shape": scale ** (-2 if family == "gamma" else -1)}
    expected = distribution(family, line, p | {"df": 1 + rng.gamma(2, 10, len(line))}).rvs(random_state=rng)
    if family.startswith("zero"):
        expected *= rng.random(len(line)) < 0.5
    assert_same_law(fitted(f"{ONE_OF_EACH[family]} ~ x", family).prior_predictive({"x": [1.5]}), expected)


@pytest.mark.filterwarnings("ignore::bayescourse.PriorWarning")
def test_a_stated_scale_prior_covers_every_gap_between_cuts():
    fit = bc.glm("grade ~ x", TABLE, "ordinal", prior=Independent(COEFFICIENTS, Uniform(0, 0.5)), draws=400, rng=1)
    assert np.diff([fit[name] for name in CUTS], axis=0).max(axis=(1, 2)).tolist() == pytest.approx(
        [0.5, 0.5], abs=0.05
    )


def test_a_stated_scale_prior_gives_no_probability_above_one():
    try:
        fit = fitted("sparse ~ x", "zero_inflated_poisson", prior=Independent(COEFFICIENTS, HalfNormal(9)))
    except ValueError:
        return  # the family has no half-Cauchy to replace, so a refusal is right too
    # Below 1 this prior is all but uniform, like the default.
    fits = fit, fitted("sparse ~ x", "zero_inflated_poisson")
    stated, default = (np.mean(each.prior_predictive({"x": [0]}) == 0) for each in fits)
    assert stated == pytest.approx(default, abs=0.05)


def assert_loo_matches(fit, expected):
    """With no influential row, smoothing hardly changes the plain importance-sampling estimate."""
    assert_allclose(fit.log_likelihood(), expected, atol=1e-6)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The estimate is unreliable")
        found = bc.loo(fit).pointwise
    plain = np.log(DRAWS) - special.logsumexp(-expected, axis=(0, 1))
    calm = found["pareto_k"].to_numpy() < 0.5
    assert calm.mean() > 0.9
    assert_allclose(found["elpd"][calm], plain[calm], atol=0.03)


@pytest.mark.parametrize("family", ONE_OF_EACH)
def test_loo_of_each_family(family):
    fit, y = fitted(f"{ONE_OF_EACH[family]} ~ x", family), TABLE[ONE_OF_EACH[family]].to_numpy(float)
    p = by_row(fit)
    each, extra = distribution(family, p["Intercept"] + p["x"] * X, p), p.get("zero_probability", 0)
    assert_loo_matches(fit, np.log(extra * (y == 0) + (1 - extra) * each.pmf(y)) if fit.discrete else each.logpdf(y))


def test_loo_of_ordinal_and_censored_responses():
    chosen = TABLE.grade.to_numpy()[:, None] == [1, 2, 5, 9]
    assert_loo_matches(ordinal(), np.log(ordinal_probabilities(ordinal(), X, A)[..., chosen]))
    fit = fitted("time ~ x", "weibull", censored="waiting")
    p, y = by_row(fit), TABLE.time.to_numpy()
    each = distribution("weibull", p["Intercept"] + p["x"] * X, p)
    assert_loo_matches(fit, np.where(TABLE.waiting, each.logsf(y), each.logpdf(y)))
    assert (fit.replicate() <= y)[..., TABLE.waiting].all()


def half_normal_nodes(scale, count=40):
    nodes, weights = special.roots_legendre(count)
    sds = 3 * scale * (nodes + 1)
    return sds, 3 * scale * weights * stats.halfnorm.pdf(sds, scale=scale)


def assert_evidence(fit, expected):
    assert fit.evidence.standard_error < 0.03
    assert fit.log_marginal_likelihood == pytest.approx(expected, abs=4 * fit.evidence.standard_error + 0.002)


def test_the_marginal_likelihood_of_a_grouped_binomial():
    y, n, group = np.array([1, 3, 6, 4, 0, 2, 5]), np.array([6, 8, 7, 5, 4, 9, 9]), np.array([0, 0, 1, 1, 2, 2, 3])
    options = {"trials": "n", "prior": Normal([0.3], sd=[1.2]), "sd_prior": HalfNormal(1), "draws": 4000, "rng": 1}
    fit = bc.glm("y ~ (1 | g)", {"y": y, "n": n, "g": group}, **options)
    z, (sds, sd_weights) = np.linspace(-6, 6, 81), half_normal_nodes(1)
    weights = stats.norm.pdf(z) * (z[1] - z[0])
    p = special.expit(0.3 + 1.2 * z[:, None, None] + sds[:, None] * z)
    rows = stats.binom.pmf(y, n, p[..., None])
    joint = np.prod([rows[..., group == g].prod(axis=-1) @ weights for g in range(4)], axis=0)
    assert_evidence(fit, np.log(weights @ joint @ sd_weights))


@pytest.mark.parametrize("family", ["normal", "lognormal"])
def test_the_marginal_likelihood_of_a_crossed_normal_model(family):
    table = TABLE.iloc[::5]
    y, design = table.y.to_numpy(), np.column_stack([np.ones(12), table.x])
    data = table if family == "normal" else table.assign(y=np.exp(y))
    fit = bc.glm("y ~ x + (1 | a) + (1 | b)", data, family, prior=STATED, sd_prior=HalfNormal(0.5), draws=4000, rng=1)
    (sds, weights), (sigmas, sigma_weights) = half_normal_nodes(0.5, 20), half_normal_nodes(0.7, 60)
    same_a, same_b = (np.equal.outer(codes[::5], codes[::5]) for codes in (A, B))
    shared = (
        design * np.square(SD) @ design.T + sds[:, None, None, None] ** 2 * same_a + sds[:, None, None] ** 2 * same_b
    )
    values, vectors = np.linalg.eigh(shared)
    spreads = np.sqrt(values + sigmas[:, None, None, None] ** 2)
    joint = stats.norm.pdf((y - design @ MEAN) @ vectors, scale=spreads).prod(axis=-1)
    assert_evidence(fit, np.log(sigma_weights @ (joint @ weights @ weights)) - (family == "lognormal") * y.sum())


def test_a_prior_that_is_scaled_by_the_response_has_no_marginal_likelihood():
    with pytest.raises(ValueError, match="no marginal likelihood"):
        _ = bc.multilevel("y ~ x + (1 | a)", TABLE, prior=STATED, draws=400, rng=1).evidence


@pytest.mark.parametrize(
    "make", [crossed, nested, ordinal, lambda: fitted("time ~ s(x, k=5)", "gamma", censored="waiting", draws=400)]
)
def test_a_pickled_fit_gives_the_same(make):
    fit, new = make(), TABLE.iloc[:3].assign(a=["p", "new", "q"])
    copy = pickle.loads(pickle.dumps(fit))
    pd.testing.assert_frame_equal(copy.summary(), fit.summary())
    assert_array_equal(copy.predict(new, new_groups=True), fit.predict(new, new_groups=True))
    assert_array_equal(copy.log_likelihood(), fit.log_likelihood())


def large_table(rows, predictors=0, **groups):
    rng = np.random.default_rng(1)
    columns = {f"x{j}": rng.normal(size=rows) for j in range(predictors)}
    return (
        {"y": rng.integers(2, size=rows)} | columns | {name: rng.integers(n, size=rows) for name, n in groups.items()}
    )


FIVE_SLOPES = "x0 + x1 + x2 + x3 + x4"


@pytest.mark.parametrize(
    ("right", "sizes", "options", "message"),
    [
        ("C(g)", {"rows": 3000, "g": 600}, {}, "at most 500"),
        (f"({FIVE_SLOPES} + x5 | g)", {"rows": 500, "predictors": 6, "g": 20}, {}, "At most 6 coefficients"),
        (
            " + ".join(f"({FIVE_SLOPES} | {g})" for g in "abc"),
            {"rows": 500, "predictors": 5, "a": 9, "b": 9, "c": 9},
            {},
            "63",
        ),
        ("(1 | a) + (1 | b)", {"rows": 50_000, "a": 5000, "b": 5000}, {}, "largest grouping"),
        ("(1 | a) + (1 | b)", {"rows": 50_000, "a": 5000, "b": 5000}, {"family": "normal"}, "largest grouping"),
        ("(1 | g)", {"rows": 50_000, "g": 10_000}, {"draws": 10**8}, "GB of memory"),
    ],
)
def test_a_model_past_the_limits_is_refused_quickly(right, sizes, options, message):
    table, start = large_table(**sizes), time.process_time()
    with pytest.raises(ValueError, match=message):
        bc.glm(f"y ~ {right}", table, **options)
    assert time.process_time() - start < 3


def fit_with_failing_paths(monkeypatch, every):
    """Once tuning is over, give the first chain a path that ends at no number, in one sweep of ``every``."""
    sweep, evaluate, broken = chains.Chains.sweep, chains.at_z, []

    def no_number(*arguments):
        found = evaluate(*arguments)
        found.log_density[0] = np.nan
        return found

    def failing_sweep(self):
        broken.append(len(broken) % every == 0)
        with monkeypatch.context() as patch:
            patch.setattr(chains, "at_z", no_number if broken[-1] else evaluate)
            return sweep(self)

    monkeypatch.setattr(chains.Chains, "sweep", failing_sweep)
    return bc.glm("yes ~ x", TABLE, draws=200, rng=1), sum(broken)


def test_many_divergences_are_counted_and_warned_of(monkeypatch):
    with pytest.warns(bc.ConvergenceWarning) as caught:
        fit, count = fit_with_failing_paths(monkeypatch, 2)
    assert fit.divergences == count and not fit.converged and np.isfinite(fit.coefficients).all()
    assert any(f"{count} of 200 Hamiltonian paths diverged" in str(each.message) for each in caught)
    assert "narrower prior" in " ".join(fit.notes)


def test_a_rare_divergence_is_only_noted(monkeypatch):
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*diverged")
        fit, _ = fit_with_failing_paths(monkeypatch, 1000)
    assert fit.divergences == 1 and "1 of 200 Hamiltonian paths diverged and were rejected" in " ".join(fit.notes)


def test_group_labels_of_one_grouping_or_of_several():
    assert list(ordinal().group_labels()) == list("pqrst") and list(crossed().group_labels("b")) == [0, 1, 2, 3]
    with pytest.raises(ValueError, match="name one as group="):
        crossed().group_labels()


@pytest.mark.parametrize("family", ["gamma", "weibull"])
def test_wild_draws_from_a_prior_are_still_numbers(family):
    copies = bc.glm("time ~ x + (1 | a)", TABLE, family, rng=1).prior_predictive()
    assert (copies >= 0).all()


@pytest.mark.parametrize(("response", "family"), [("y", "normal"), ("time", "gamma"), ("b", "ordinal")])
def test_the_sampler_judges_the_length_of_its_run_by_what_the_fit_reports(response, family, monkeypatch):
    """With an uncentred slope, the intercept's sd is not one of the sampler's own scales."""
    judged = []
    monkeypatch.setattr("bayescourse.samplers.chains._worst", lambda kept: judged.append(kept) or (1, np.inf))
    fit = bc.glm(f"{response} ~ x + (x | a)", TABLE, family, draws=DRAWS, rng=1)
    for draws in fit.scalars().values():
        assert (judged[0] == draws[..., None]).all(axis=(0, 1)).any()
