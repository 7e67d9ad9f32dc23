"""Means, contrasts and slopes against emmeans 1.8.4, marginaleffects 0.6.0 for Python, and averaging by hand."""

import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special

import bayescourse as bc
from bayescourse.priors import HalfNormal, Independent, Normal
from tests.agreement import assert_agrees

TEETH, DONNER, WINE = map(bc.datasets.load, ["tooth_growth", "donner", "wine"])


@pytest.fixture(scope="module")
def cells():
    return bc.linear_regression("len ~ supp * C(dose)", TEETH, rng=1)


def assert_is_t(draws, estimate, se, df):
    """Under the flat prior, the posterior is the t distribution of the classical interval."""
    assert_agrees(draws, estimate, se * np.sqrt(df / (df - 2)))


def assert_near(draws, estimate, se):
    """As in test_against_r.py: a weak prior and skewness allow 0.3 SE, and a width of 0.85 to 1.2 SE."""
    assert abs(np.median(draws) - estimate) < 0.3 * se and 0.85 < draws.std() / se < 1.2


def test_a_linear_model_against_emmeans(cells):
    # m <- lm(len ~ supp * factor(dose), ToothGrowth); emmeans(m, ~ dose | supp)
    means = cells.means("dose", by="supp")
    for name, estimate in {"dose=0.5, supp=OJ": 13.23, "dose=1, supp=VC": 16.77, "dose=2, supp=VC": 26.14}.items():
        assert_is_t(means[name], estimate, 1.14835, 54)
    # contrast(emmeans(m, ~ dose, weights = "proportional"), "revpairwise")
    pairs = cells.contrast("dose")
    for name, estimate in {"dose=1 - dose=0.5": 9.13, "dose=2 - dose=0.5": 15.495, "dose=2 - dose=1": 6.365}.items():
        assert_is_t(pairs[name], estimate, 1.14835, 54)
    # emtrends(lm(len ~ supp * log(dose), ToothGrowth), ~ supp, var = "dose", at = list(dose = 1), delta.var = 1e-6)
    slopes = bc.linear_regression("len ~ supp * log(dose)", TEETH, rng=1).slope("dose", by="supp", at={"dose": 1})
    assert_is_t(slopes["slope of dose, supp=OJ, dose=1"], 9.25488, 1.20001, 56)
    assert_is_t(slopes["slope of dose, supp=VC, dose=1"], 13.09966, 1.20001, 56)


def test_other_families_against_emmeans():
    # e <- emmeans(ref_grid(glm(survival ~ age + male, binomial), counterfactuals = "male"), "male")
    fit = bc.glm("survival ~ age + male", DONNER, rng=1)
    assert_near(fit.means("male")["male=0"], 0.661177, 0.1086914)
    assert_near(fit.contrast("male")["male=1 - male=0"], -0.325849, 0.135613)
    # emmeans(clm(rating ~ temp + contact, data = wine), ~ rating | temp, mode = "prob")
    ratings = bc.glm("rating ~ temp + contact", WINE, "ordinal", rng=1).means("temp")
    assert_near(ratings["temp=cold, P(2)"], 0.4741479, 0.07586653)
    assert_near(ratings["temp=warm, P(5)"], 0.1747058, 0.05831427)
    assert_allclose(sum(ratings[f"temp=warm, P({k})"] for k in range(1, 6)), 1)
    # contrast(emmeans(glm.nb(breaks ~ wool * tension), ~ wool | tension, type = "response"), "revpairwise")
    fit = bc.glm("breaks ~ wool * tension", bc.datasets.load("warpbreaks"), "negative_binomial", rng=1)
    assert_near(fit.contrast("wool", by="tension", kind="ratio")["wool=B / wool=A, tension=L"], 0.633416, 0.0997975)


def test_a_logistic_model_against_marginaleffects():
    # m = smf.logit("survival ~ age + male", donner).fit()
    fit = bc.glm("survival ~ age + male", DONNER, rng=1)
    # avg_predictions(m, variables={"male": [0, 1]}, by="male")
    assert_near(fit.means("male")["male=1"], 0.335328, 0.081096)
    # avg_comparisons(m, variables="male"), and with comparison="ratioavg"
    assert_near(fit.contrast("male")["male=1 - male=0"], -0.325849, 0.135616)
    assert_near(fit.contrast("male", kind="ratio")["male=1 / male=0"], 0.507168, 0.148312)
    # avg_slopes(m, variables="age"), and with newdata=donner.assign(male=0) and (male=1)
    assert_near(fit.slope("age")["slope of age"], -0.015265, 0.005972)
    slopes = fit.slope("age", by="male")
    assert repr(slopes).splitlines()[0] == "Average changes per unit of age in the probability of survival"
    assert_near(slopes["slope of age, male=0"], -0.014265, 0.004974)
    assert_near(slopes["slope of age, male=1"], -0.015484, 0.006332)


def test_with_groups_a_slope_has_the_uncertainty_of_its_coefficient():
    fit = bc.multilevel("Reaction ~ Days + (Days | Subject)", bc.datasets.load("sleepstudy"), rng=1)
    assert_allclose(fit.slope("Days")["slope of Days"], fit["Days"], rtol=1e-6)


def simulated(rows):
    rng, g = np.random.default_rng(1), np.arange(rows) % 12
    data = pd.DataFrame({"x": rng.normal(size=rows), "z": rng.lognormal(size=rows), "treated": rng.random(rows) < 0.4})
    linear = np.sin(data.x) + data.treated + 0.1 * data.z + rng.normal(size=12)[g] * (1 + data.x / 2) - 1
    return data.assign(g=g, yes=rng.binomial(1, special.expit(linear)), k=rng.poisson(np.exp(linear)), one=1, n=1 + g)


@pytest.mark.parametrize("rows", [200, 1500], ids=["exact", "pooled"])
@pytest.mark.parametrize(
    ("formula", "family"), [("yes ~ treated * x + z", "binomial"), ("k ~ s(x, k=5) + treated + z + (x | g)", "poisson")]
)
@pytest.mark.filterwarnings("ignore::bayescourse.ConvergenceWarning")
def test_against_averaging_every_rows_prediction(formula, family, rows):
    data = simulated(rows)
    fit = bc.glm(formula, data, family, draws=100, rng=1)

    def by_hand(**values):
        return fit.population_mean(data.assign(**values)).mean(axis=-1)

    # Pooling rows is right to the second order, so its error should be far below the posterior's own spread.
    def assert_same(found, expected):
        assert np.median(np.abs(found - expected)) <= (1e-4 if rows == 200 else 0.02) * expected.std()

    assert_same(fit.contrast("treated")["treated=True - treated=False"], by_hand(treated=True) - by_hand(treated=False))
    assert_same(fit.slope("x")["slope of x"], (by_hand(x=data.x + 1e-5) - by_hand(x=data.x - 1e-5)) / 2e-5)
    assert_same(fit.means(at={"x": 2})["mean"], by_hand(x=2))


def test_trials_weight_the_rows_and_an_exposure_gives_a_rate():
    data = simulated(60)
    fit = bc.glm("yes ~ x + treated", data, trials="n", rng=1)
    risks = [fit.predict_mean(data.assign(treated=each)).sum(axis=-1) / data.n.sum() for each in (False, True)]
    odds_ratio = fit.contrast("treated", kind="odds_ratio")["treated=True / treated=False"]
    assert_allclose(np.log(odds_ratio), special.logit(risks[1]) - special.logit(risks[0]), atol=1e-9)
    fit = bc.glm("k ~ treated", data, "negative_binomial", exposure="n", rng=1)
    assert_allclose(fit.means("treated")["treated=False"], np.exp(fit["Intercept"]))
    assert "for each unit of exposure" in repr(fit.means("treated"))


def test_weights_of_ones_own(cells):
    means = cells.means("dose")
    expected = means["dose=2"] - (means["dose=0.5"] + means["dose=1"]) / 2
    for kind in ([-0.5, -0.5, 1], {2: 1, "0.5": -0.5, 1.0: -0.5}):
        assert_allclose(cells.contrast("dose", kind=kind)["-0.5 × dose=0.5 -0.5 × dose=1 +1 × dose=2"], expected)
    assert_allclose(cells.contrast("dose", kind={"high": [-0.5, -0.5, 1], "other": [1, -1, 0]})["high"], expected)


def test_levels_keep_the_models_order_and_names_stay_whole():
    data = TEETH.assign(income=11_000 + 137.0 * np.arange(60))
    fit = bc.linear_regression("len ~ C(supp, levels=['VC', 'OJ']) * income", data, rng=1)
    assert fit.contrast("supp", by="income").keys()[1] == "supp=OJ - supp=VC, income=15042"


def test_after_an_anova():
    fit = bc.bayes_factor.anova("len ~ supp * dose", TEETH).posterior(rng=1)
    assert_allclose(fit.contrast("supp")["supp=VC - supp=OJ"], fit["supp[VC]"] - fit["supp[OJ]"], atol=1e-9)
    assert "Cauchy" in fit.contrast("dose", by="supp").report()


def test_a_fit_does_not_follow_later_changes_to_its_table():
    data = TEETH.copy()
    fit = bc.linear_regression("len ~ supp * log(dose)", data, rng=1)
    before = fit.means("supp")["supp=OJ"]
    data.loc[:, "dose"] = 9.0
    assert_allclose(pickle.loads(pickle.dumps(fit)).means("supp")["supp=OJ"], before)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: fit.means("dos"), "Did you mean 'dose'"),
        (lambda fit: fit.means("C(dose)"), "without any transform"),
        (lambda fit: fit.means("dose", by="dose"), "named twice"),
        (lambda fit: fit.means("dose", at={"supp": ["OJ", "VC"]}), "add it to by="),
        (lambda fit: fit.means("dose", at={"supp": "milk"}), "never saw"),
        (lambda fit: fit.means("dose", at={"dose": 3}), "never saw"),
        (lambda fit: fit.slope("dose"), "no slope"),
        (lambda fit: fit.contrast("dose", kind="odds_ratio"), "Only probabilities"),
        (lambda fit: fit.contrast("dose", kind="diff"), "kind must be one of"),
        (lambda fit: fit.contrast("dose", kind=[1, -1]), "2 weights"),
        (lambda fit: fit.contrast(["dose", "supp"]), "one predictor"),
    ],
)
def test_refusals(cells, call, message):
    with pytest.raises(ValueError, match=message):
        call(cells)


def test_r2_is_near_the_classical_one(cells):
    # summary(lm(len ~ supp * factor(dose), ToothGrowth)) gives 0.7937, and 0.7746 adjusted.
    assert 0.7746 < np.median(cells.r2()["r2"]) < 0.7937


def test_a_report_gives_direction_units_rows_priors_and_cautions():
    data = DONNER.assign(sex=np.where(DONNER.male, "man", "woman"), age=DONNER.age.where(DONNER.index > 1))
    fit = bc.glm("survival ~ age + sex", data, prior=Normal(0, sd=2, on="sex"), missing="drop", rng=1)
    fit.notes.append("A caution.")
    ratio = np.exp(np.median(fit["sex[T.woman]"]))
    for part in ["43 rows, after dropping 2", "Normal(0, sd 2) for sex[T.woman]", "Student t", "R-hat", "A caution."]:
        assert part in fit.report() and part in fit.contrast("sex").report()
    assert f"sex woman against man: {ratio:.2f} [" in fit.report() and "odds ratios for survival" in fit.report()
    assert "90% equal-tailed" in fit.slope("age").report(0.9)


@pytest.mark.parametrize("model", [bc.linear_regression, bc.robust_regression, bc.ridge, bc.lasso])
def test_every_regression_reports_and_has_slopes(model):
    fit = model("len ~ supp + dose", TEETH, rng=1)
    assert_allclose(fit.slope("dose")["slope of dose"], fit["dose"], rtol=1e-6)
    assert "one unit more of dose" in fit.report()
    assert ("for the coefficients, flat" in fit.report()) == (model in (bc.linear_regression, bc.robust_regression))


def test_the_plotted_curve_is_the_median_of_the_means():
    fit = bc.glm("survival ~ age + male", DONNER, draws=1000, rng=1)
    ax = fit.plot_effect("age", by="male")
    (x, y), label = ax.lines[1].get_data(), ax.lines[1].get_label()
    assert label == "male=1" and ax.get_ylabel() == "probability of survival"
    assert y[7] == pytest.approx(np.median(fit.predict_mean({"age": x[7], "male": 1})))
    assert (
        sum(len(each.get_offsets()) for each in ax.collections if hasattr(each, "get_sizes") and len(each.get_sizes()))
        == 45
    )
    plt.close("all")


def test_prior_sensitivity_against_the_normal_formula():
    fit = bc.linear_regression("len ~ supp", TEETH, Independent(Normal(0, sd=99, on="slopes"), HalfNormal(20)), rng=1)
    table = bc.prior_sensitivity(fit, lambda each: each.contrast("supp"), rng=1).loc["supp=VC - supp=OJ"]
    # Least squares gives -3.7 with a standard error of 1.93. Taking sigma as known moves the answer by under 0.1.
    for name, width in {"sceptical": 0.2, "moderate": 1, "wide": 5}.items():
        variance = (width * TEETH.len.std(ddof=0)) ** 2
        assert table.loc[name, "50%"] == pytest.approx(-3.7 * variance / (variance + 1.93**2), abs=0.1 + 4 * 0.024)
    with pytest.raises(ValueError, match="must come from"):
        bc.prior_sensitivity(bc.ridge("len ~ supp", TEETH), "sigma")


@pytest.mark.parametrize("family", ["normal", "poisson"])
@pytest.mark.parametrize("jump", ["I(x >= 65)", "np.where(x > 65, 1, 0)", "I(x == 55)", "I(x // 5)", "C(x >= 75)"])
def test_a_slope_leaves_out_a_jump(jump, family):
    x = np.repeat(np.arange(55, 76), 5)
    data = pd.DataFrame({"x": x, "y": np.random.default_rng(1).poisson(np.exp(x / 30))})
    fit = bc.glm(f"y ~ x + {jump}", data, family, draws=2000, rng=1)
    expected = fit["x"] * (fit.predict_mean().mean(axis=-1) if family == "poisson" else 1)
    assert_allclose(fit.slope("x")["slope of x"], expected, rtol=1e-4)
    with pytest.raises(ValueError, match="no slope"):
        bc.linear_regression(f"y ~ {jump}", data, rng=1).slope("x")


def test_a_slope_holds_over_many_powers_of_ten():
    x = np.repeat(10.0 ** np.arange(-3, 7), 10)
    fit = bc.linear_regression("y ~ log(x)", {"x": x, "y": np.random.default_rng(1).normal(np.log(x))}, rng=1)
    assert_allclose(fit.slope("x")["slope of x"], fit["log(x)"] * np.mean(1 / x), rtol=2e-3)


def test_weights_in_a_series_go_by_their_labels(cells):
    weights = {2: 1, 0.5: -1, 1: 0}
    assert cells.contrast("dose", kind=pd.Series(weights)).keys() == ["-1 × dose=0.5 +1 × dose=2"]
    fit = bc.linear_regression("len ~ C(k, levels=[2, 1, 0])", TEETH.eval("k = floor(dose)"), rng=1)
    assert fit.contrast("k", kind=pd.Series({0: -1, 1: 0, 2: 1})).keys() == ["1 × k=2 -1 × k=0"]


def test_recoded_numbers_have_no_slope():
    with pytest.raises(ValueError, match="no slope"):
        bc.linear_regression("len ~ dose.map({0.5: 0, 1: 1, 2: 5})", TEETH, rng=1).slope("dose")


def test_a_vertical_curve_has_slopes_only_elsewhere():
    x = np.repeat([0, 1, 4, 9], 5)
    data = {"x": x, "y": np.random.default_rng(1).normal(np.sqrt(x))}
    fit = bc.linear_regression("y ~ sqrt(x)", data, rng=1)
    with pytest.raises(ValueError, match="vertical at x = 0"):
        fit.slope("x")
    assert_allclose(fit.slope("x", at={"x": 4})["slope of x, x=4"], fit["sqrt(x)"] / 4, rtol=1e-5)
    parabola = bc.linear_regression("y ~ I(x**2)", data, rng=1)
    assert_allclose(parabola.slope("x")["slope of x"], parabola["I(x ** 2)"] * 2 * x.mean(), rtol=1e-5)


def test_a_contrast_that_the_model_fixes_at_zero_is_not_a_stuck_chain():
    fit = bc.glm("len ~ dose + dose:supp", TEETH, "gamma", draws=2000, rng=1)
    found = fit.contrast("supp", by="dose", at={"dose": [0, 2]})
    assert found.converged and found.summary()["r_hat"].isna().tolist() == [True, False]
    assert fit.contrast("supp", at={"dose": 0}).summary()["mean"].tolist() == [0]


def test_a_log_link_and_three_groups_give_a_median_and_no_mean():
    data = pd.DataFrame({"g": [*"abc"] * 10, "y": np.random.default_rng(1).poisson([2, 20, 90] * 10)})
    fit = bc.glm("y ~ (1 | g)", data, "poisson", rng=1)
    found, exact = fit.means(), fit["Intercept"] + fit["sd_Intercept"] ** 2 / 2
    assert_allclose(np.log(found["mean"])[exact < 100], exact[exact < 100])
    assert found.summary()[["mean", "sd"]].isna().all(axis=None) and "read the median" in repr(found)


def test_values_may_be_a_set_but_not_empty(cells):
    assert cells.means("supp", at={"supp": {"VC", "OJ"}}).keys() == ["supp=OJ", "supp=VC"]
    with pytest.raises(ValueError, match="is empty"):
        cells.means("dose", at={"supp": []})


def test_rows_of_a_level_with_no_events_are_not_pooled_with_others():
    rng, n = np.random.default_rng(0), 1200
    data = pd.DataFrame({"x": rng.normal(size=n), "z": rng.normal(size=n), "g": [*"a" * (n - 20), *"bc" * 10]})
    data["k"] = rng.poisson(np.exp(-1 + 0.4 * data.x + 1.2 * data.z)) * (data.g == "a")
    fit = bc.glm("k ~ x + z + g", data, "poisson", draws=2000, rng=1)
    exact = fit.predict_mean(data.assign(x=0)).mean(axis=-1)
    assert np.abs(fit.means(at={"x": 0})["mean"] - exact).max() < 0.1 * exact.std()
