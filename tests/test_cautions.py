"""Ordinary slips and broken assumptions are pointed out, and sound analyses are left alone."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import bayescourse as bc

bf = bc.bayes_factor


def says(result, words):
    return any(words in note for note in result.notes)


def growth(rng, slope_sd):
    y = rng.normal(rng.normal(size=(20, 1)) + rng.normal(0, slope_sd, (20, 1)) * np.linspace(-2, 2, 8), 0.4)
    return pd.DataFrame({"id": np.repeat(range(20), 8), "t": np.tile(range(8), 20), "y": y.ravel()})


@pytest.mark.parametrize(("slope_sd", "allowed"), [(0, range(3)), (1, [20])])
def test_anova_points_out_personal_trends(slope_sd, allowed):
    rng = np.random.default_rng(1)
    assert sum(says(bf.anova("y ~ t", growth(rng, slope_sd), subject="id"), "epsilon") for _ in range(20)) in allowed


def test_epsilon_is_greenhouse_and_geissers():
    data = growth(np.random.default_rng(1), 0.2)
    centring = np.eye(8) - 1 / 8
    sizes = np.linalg.eigvalsh(centring @ data.pivot(index="id", columns="t", values="y").cov().to_numpy() @ centring)
    assert says(bf.anova("y ~ t", data, subject="id"), f"epsilon is {sizes.sum() ** 2 / 7 / np.sum(sizes**2):.2f}")


@pytest.mark.parametrize(
    ("sizes", "sds", "words"),
    [([10, 50, 40], [4, 1, 1], "overstates"), ([10, 50], [1, 4], "understates"), ([30, 30], [4, 1], None)],
)
def test_anova_points_out_unequal_variances_that_matter(sizes, sds, words):
    data = {"g": np.repeat(sds, sizes) + np.repeat(range(len(sizes)), sizes) / 10}
    result = bf.anova("y ~ g", data | {"y": np.random.default_rng(1).normal(0, np.repeat(sds, sizes))})
    assert says(result, words) if words else not result.notes


def test_the_cautions_of_anova_reach_interactions_and_survive_covariates():
    rng = np.random.default_rng(1)
    data = growth(rng, 1).eval("age = sin(id)")
    mirrored = pd.concat([data.assign(a=0), data.assign(a=1, y=rng.normal(-data.y, 0.4))])
    assert says(bf.anova("y ~ a * t", mirrored, subject="id", covariates="age"), "patterns over a:t")
    groups = np.repeat([0, 1, 2], [60, 60, 8])
    data = {"g": groups, "z": (z := rng.normal(size=128)), "y": rng.normal(20 * z, np.where(groups == 2, 5, 1))}
    assert says(bf.anova("y ~ g", data, covariates="z"), "overstates")


@pytest.mark.parametrize(("trials", "own_sd", "is_unexplained"), [(2, 0, False), (80, 5, True)])
def test_a_spread_that_fewer_trials_explain_needs_no_caution(trials, own_sd, is_unexplained):
    rng, s = np.random.default_rng(1), np.repeat(np.arange(46), np.repeat([trials, 40], [6, 40]))
    data = {"s": s, "g": s < 6, "y": rng.normal(rng.normal(0, own_sd, 46)[s] * (s < 6))}
    assert says(bf.anova("y ~ g", data, subject="s"), "overstates") == is_unexplained


def test_anova_points_out_a_binary_response():
    assert says(bf.anova("len > 20 ~ supp", bc.datasets.load("tooth_growth")), "logistic regression")


def test_the_default_test_of_many_proportions_says_when_its_prior_decides():
    successes = [40, 50, 60, 45, 55, 38, 62, 50]
    assert says(bf.equal_proportions(successes, 100), "A prior on the log odds gives BF10 = 2.")
    assert not bf.equal_proportions(successes, 100, K=1).notes


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ([[30, 20, 50], [18, 32, 50], [48, 52, 100]], "sums of the others"),
        (pd.DataFrame({"events": [30, 18], "total": [50, 50]}), "events and non-events"),
        (pd.DataFrame({"n": [50, 50], "deaths": [30, 18]}), "events and non-events"),
        (pd.DataFrame({"Grand Total": [50, 50], "yes": [30, 18], "no": [20, 32]}), "holds totals"),
        (pd.DataFrame({"yes": [30, 18], "no": [20, 32], "N": [50, 50]}), "holds totals"),
        (pd.DataFrame({"arm": [1, 2] * 20, "outcome": [1] * 18 + [2] * 22}), "crosstab"),
    ],
)
def test_totals_and_raw_rows_are_not_taken_for_counts(table, message):
    with pytest.raises(ValueError, match=message):
        bf.contingency(table)


@pytest.mark.parametrize("answers", [["Y", "N"], pd.Index(["Partial", "Total"], name="operation")])
def test_an_answer_may_be_named_like_a_total(answers):
    counts = [[3, 20], [12, 14]]
    assert bf.contingency(pd.DataFrame(counts, columns=answers)).bf10 == bf.contingency(counts).bf10


def test_a_mean_rate_that_rests_on_the_prior_is_pointed_out_with_a_prior_that_helps():
    counts = [20, 30, 25], [20_000, 30_000, 25_000]
    assert says(bc.beta_binomial(*counts, rng=1), "log_K=(7, 1)")
    fit = bc.beta_binomial(*counts, prior=bc.priors.BetaBinomialPrior(log_K=(7, 1)), rng=1)
    assert not fit.notes and 2e-4 < min(fit.interval("eta")) < max(fit.interval("eta")) < 5e-3


@pytest.mark.parametrize("slip", [np.exp, np.flip])
def test_a_bridge_refuses_draws_from_another_density(slip):
    draws = np.random.default_rng(1).normal([0, 0.5], [0.3, 0.2], (4, 1000, 2))

    def log_density(points):
        return stats.norm.logpdf(points, [0, 0.5], [0.3, 0.2]).sum(axis=1)

    assert bc.bridge_sampling(log_density, draws, batch=True, rng=1).value == pytest.approx(0, abs=0.02)
    with pytest.raises(ValueError, match="do not come from"):
        bc.bridge_sampling(log_density, slip(draws), batch=True, rng=1)


def test_a_bootstrap_with_no_spread_says_why():
    assert says(bc.bayesian_bootstrap([0] * 20, rng=1), "no sign of certainty")
    assert says(bc.bayesian_bootstrap([1, 2, 4], lambda x, w: np.median(x), draws=100, rng=1), "ignores its weights")
    with pytest.raises(ValueError, match=r"statistic\(data, weights\)"):
        bc.bayesian_bootstrap([1, 2, 4], np.mean)


@pytest.mark.filterwarnings("ignore::bayescourse.ModelWarning")
def test_a_table_of_priors_keeps_the_fits_cautions():
    fit = bc.glm("breaks ~ wool", bc.datasets.load("warpbreaks"), "poisson", draws=2000, rng=1)
    assert "overdispersed" in repr(bc.prior_sensitivity(fit, "wool[T.B]", rng=1))
    with pytest.raises(ValueError, match="gives a Posterior"):
        bc.prior_sensitivity(fit, lambda each: each["Intercept"])


@pytest.mark.parametrize("events", [[26, 10, 12, 25], [1, 0], [10_999, 11_000], [[50, 51], [1, 0]]])
def test_rare_events_never_get_their_verdict_from_a_prior_that_nobody_chose(events):
    """K = 1 gives 0.19 for the first table, where p = 0.007, and 110 for one event against none."""
    with pytest.raises(ValueError, match="Pass scale=1"):
        bf.equal_proportions(events, 11_000)


def test_rare_events_keep_the_default_where_the_priors_agree():
    assert bf.equal_proportions([200, 10], 10_000).bf10 == bf.equal_proportions([200, 10], 10_000, K=1).bf10


@pytest.mark.parametrize(
    ("density", "bounds", "start"),
    [
        (lambda p: stats.binom.pmf(17, 24, p), (0, 1), 0.5),
        (lambda p: stats.binom.pmf(0, 10, p), (0, 1), 0.2),
        (lambda p: p**7 * (1 - p) ** 3 if 0 < p < 1 else -np.inf, (0, 1), 0.5),
        (lambda t: stats.norm.pdf([1, 2, 3.5], *t).prod(), [(-5, 8), (0.1, 9)], [1, 1]),
    ],
)
def test_a_density_without_its_logarithm_is_refused(density, bounds, start):
    for function, where in [(bc.grid, bounds), (bc.laplace, start), (bc.metropolis, start)]:
        with pytest.raises(ValueError, match="not its logarithm"):
            function(density, where)


def test_a_grid_sees_even_a_broad_one_end_at_zero():
    with pytest.raises(ValueError, match="not its logarithm"):
        bc.grid(lambda p: stats.binom.pmf(2, 3, p), (0, 1))


@pytest.mark.parametrize(
    ("inside", "mean"),
    [(lambda x: 0.0, 1 / 2), (lambda x: np.log(3) * (x > 0.5), 5 / 8), (lambda x: x, 1 / (np.e - 1))],
)
def test_a_logarithm_may_be_nowhere_negative(inside, mean):
    fit = bc.grid(lambda x: inside(x) if 0 < x < 1 else -np.inf, (0, 1), rng=1)
    assert fit.probabilities @ fit.axes["theta"] == pytest.approx(mean, abs=1e-4)


@pytest.mark.parametrize(
    "name",
    [
        "event",
        "status",
        "fustat",
        "Died",
        "DEATH_EVENT",
        "os_status",
        "hasEvent",
        "noevent",
        "unobserved",
        "event_pending",
    ],
)
def test_an_event_column_is_not_taken_for_a_censored_one(name):
    table = pd.DataFrame({"time": np.arange(1.0, 21), name: [0, 0, 0, 1] * 5})
    if name in ("noevent", "unobserved", "event_pending"):
        assert bc.glm("time ~ 1", table, family="weibull", censored=name, rng=1).censored.sum() == 5
    else:
        with pytest.raises(ValueError, match="have not had the event"):
            bc.glm("time ~ 1", table, family="weibull", censored=name)


def test_a_new_group_has_no_mean_where_a_few_draws_would_swamp_it():
    table = pd.DataFrame({"g": np.repeat(list("abc"), 3), "y": [1, 0, 2, 30, 25, 28, 400, 380, 420], "years": 2})
    fit = bc.glm("y ~ (1 | g)", table, family="poisson", exposure="years", rng=1)
    found = fit.intervals({"g": ["b", "new"], "years": 2}, new_groups=True)
    assert found["mean"][0] == pytest.approx(83 / 3, rel=0.02) and np.isnan(found["mean"][1])
    assert "median" in repr(found)
    assert fit.intervals({"g": ["b", "new"], "years": "2"}, new_groups=True)["mean_low"].equals(found["mean_low"])


def test_a_probability_near_1_keeps_its_mean():
    x, outcome = np.linspace(-3, 3, 40), [0] * 19 + [1, 0] + [1] * 19
    assert bc.glm("b ~ x", {"x": x, "b": outcome}, rng=1).intervals({"x": 3})["mean"].item() > 0.99


def test_a_check_counts_rearranged_values_as_ties():
    fit = bc.glm("survival ~ age", bc.datasets.load("donner").iloc[2:], rng=1)
    # For zeros and ones, the variance rises with this whole number.
    exact, rounded = (bc.predictive_check(fit, f, rng=1) for f in (lambda y: y.sum() * (1 - y).sum(), np.var))
    assert (rounded.p_lower, rounded.p_upper) == (exact.p_lower, exact.p_upper)


def test_a_model_average_reports_its_spike_at_zero():
    data = bc.datasets.load("tooth_growth").assign(cage=list("abcdef") * 10)
    subsets = bc.all_subsets("len ~ dose + cage", data)
    contrast = subsets.posterior(rng=1).contrast("cage")
    assert subsets.inclusion["cage"] < 0.05 and "P(= 0)" in contrast.report()
    assert contrast.summary()["mean"].notna().all()


def test_a_level_with_one_row_has_the_moments_of_its_error():
    data = pd.DataFrame({"g": [*"a" * 8, *"b" * 8, "c"], "y": np.sin(np.arange(17))})
    table = bc.robust_regression("y ~ g", data, df=2, rng=1).summary()
    assert table["mean"].notna().all() and table.index[table["sd"].isna()].tolist() == ["g[T.c]"]


@pytest.mark.parametrize("value", [0, 1, 0.1])
def test_a_bootstrap_of_equal_values_is_no_sign_of_certainty(value):
    assert bc.bayesian_bootstrap(np.full(20, value), rng=1).notes


def test_a_parameter_that_is_a_whole_number_is_named_and_can_be_rounded():
    def log_density(n):
        return stats.binom.logpmf(20, n, 0.3) if 19.5 < n < 200.5 else -np.inf

    for function, where in [(bc.grid, (20, 200)), (bc.metropolis, 60), (bc.importance_sampling, 60)]:
        with pytest.raises(ValueError, match=r"round\(\) it"):
            function(log_density, where)
    found = bc.importance_sampling(lambda n: log_density(round(n)), 60, draws=2000, rng=1)
    assert np.exp(found.log_marginal_likelihood) == pytest.approx(1 / 0.3, rel=0.03)


def test_a_grid_can_take_a_function_that_fails_beyond_its_bounds():
    fit = bc.grid(lambda p: 17 * math.log(p) + 7 * math.log(1 - p), (0, 1))
    assert fit.log_marginal_likelihood == pytest.approx(special.betaln(18, 8))


@pytest.mark.parametrize("terms", ["cohort", "year"])
def test_a_check_censors_each_cohort_as_it_was_followed(terms):
    rng = np.random.default_rng(0)
    times, ends = 5 * rng.weibull(1.3, 400), np.repeat([10, 2], 200)
    data = pd.DataFrame({"cohort": np.repeat(["early", "late"], 200), "year": -ends})
    fit = bc.glm(f"y ~ {terms}", data.assign(y=np.minimum(times, ends), c=times > ends), "weibull", censored="c", rng=1)
    copies, known = fit.replicate(), np.minimum(fit.predict(), ends)
    assert (copies <= ends).all()
    assert copies[..., 200:].mean() == pytest.approx(known[..., 200:].mean(), abs=0.01)


def test_a_ratio_under_other_priors_is_set_against_1_and_a_spline_is_not_called_robust():
    fit = bc.glm("survival ~ s(age, k=5) + male", bc.datasets.load("donner"), draws=2000, rng=1)
    table = bc.prior_sensitivity(fit, lambda each: each.contrast("male", kind="ratio"), rng=1)
    assert table["above_1"].max() < 0.5 and "bends of s(age) keep their prior" in repr(table)


def test_no_replicate_outlasts_the_study():
    rng, site = np.random.default_rng(0), np.arange(600) % 40
    times, ends = np.ceil(5 * rng.weibull(1.3, 600)), np.where(site % 4, 8.0, 2.0)
    data = pd.DataFrame({"site": site, "y": np.minimum(times, ends), "c": times > ends})
    copies = bc.glm("y ~ (1 | site)", data, "weibull", censored="c", draws=2000, rng=1).replicate()
    assert (copies <= ends).all()


def test_a_stack_of_tests_counts_those_with_rare_events():
    assert says(bf.equal_proportions([[5000, 5100], [1, 0]], 11_000), "In 1 of the tests")


@pytest.mark.filterwarnings("ignore:.*unreliable")
def test_a_ranking_keeps_the_caution_on_its_unreliable_rows():
    data = pd.DataFrame({"x": [*range(19), 80], "y": [*np.sin(np.arange(19)), 30]})
    for rows, is_doubted in [(data, True), (data[:19], False)]:
        table = bc.compare({f: bc.linear_regression(f"y ~ {f}", rows, rng=1) for f in ("1", "x")})
        assert ("ranked too high" in repr(table)) == is_doubted
