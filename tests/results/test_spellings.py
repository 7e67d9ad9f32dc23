"""One model says the same of its data, however its formula is spelt and its table is cut."""

import numpy as np
import pandas as pd
import pytest

import bayescourse as bc

SLEEP, TEETH = bc.datasets.load("sleepstudy"), bc.datasets.load("tooth_growth")
RATES = pd.DataFrame(
    {"old": [0, 0, 1, 1], "smokes": [0, 1, 0, 1], "deaths": [90, 180, 50, 100], "years": [90_000, 90_000, 1000, 1000]}
)


def test_an_average_rate_is_events_over_exposure():
    fit = bc.glm("deaths ~ old + smokes", RATES, "poisson", exposure="years", rng=1)
    assert fit.means()["mean"].mean() == pytest.approx(420 / 182_000, rel=0.01)
    assert fit.contrast("smokes")["smokes=1 - smokes=0"].mean() == pytest.approx(140 / 91_000, rel=0.01)
    assert "(exposure: years)" in fit.report() and "(exposure: years)" in repr(fit)


@pytest.mark.parametrize("size", [{"family": "poisson", "exposure": "years"}, {"trials": "years"}])
@pytest.mark.filterwarnings("ignore::bayescourse.ModelWarning")
def test_the_sizes_of_rows_explain_nothing(size):
    assert bc.glm("deaths ~ 1", RATES, **size, rng=1).r2()["r2"].max() < 1e-12
    fit = bc.glm("deaths ~ old", RATES, **size, rng=1)
    fitted, rates = fit.predict_mean()[0, 0] / RATES.years, RATES.deaths / RATES.years
    explained, left = (np.cov(each, aweights=RATES.years) for each in (fitted, rates - fitted))
    assert fit.r2()["r2"][0, 0] == pytest.approx(explained / (explained + left))


@pytest.mark.parametrize("terms", ["Days", "center(Days)", "scale(Days)"])
def test_a_groups_coefficients_give_its_own_line(terms):
    fit = bc.multilevel(f"Reaction ~ {terms} + (Days | Subject)", SLEEP, draws=4000, rng=1)
    own = fit.group_coefficients().iloc[0]
    line = fit.predict_mean({"Days": [0, 9], "Subject": own.name}).mean(axis=(0, 1))
    assert own["Intercept"] + own["Days"] * np.array([0, 9]) == pytest.approx(line)


def test_a_groups_coefficients_give_its_own_cell_means():
    data = SLEEP.assign(week=np.where(SLEEP.Days < 5, "first", "second"))
    fit = bc.multilevel("Reaction ~ week + (0 + week | Subject)", data, draws=4000, rng=1)
    own = fit.group_coefficients().iloc[0]
    means = fit.predict_mean({"week": ["first", "second"], "Subject": own.name}).mean(axis=(0, 1))
    assert own[["week[first]", "week[second]"]].tolist() == pytest.approx(means)


def test_a_report_does_not_take_levels_for_effects():
    text = bc.glm("len ~ 0 + supp + dose", TEETH, "gamma", rng=1).report()
    levels, effects = text.split("the levels are ")[1].split("Effects are")
    assert "supp[OJ]" in levels and "P(" not in levels and "supp" not in effects and "dose" in effects


def test_a_report_does_not_take_part_of_a_curve_for_its_slope():
    text = bc.linear_regression("len ~ dose + I(dose^2)", TEETH, rng=1).report()
    assert "one unit more" not in text and "no one coefficient is its effect" in text


@pytest.mark.parametrize("absent", ["dose == 2 and supp == 'VC'", "dose == 0.5 and supp == 'OJ'"])
def test_an_empty_cell_is_named_as_the_cause(absent):
    with pytest.raises(ValueError, match="combination of these levels may have no rows"):
        bc.linear_regression("len ~ supp * C(dose)", TEETH.query(f"not ({absent})"))


def test_nesting_with_in_adds_no_main_effect():
    """R's lm(len ~ dose %in% supp, ToothGrowth)."""
    fit = bc.least_squares("len ~ dose %in% supp", TEETH)
    assert fit.coefficients.tolist() == pytest.approx([7.4225, 10.563095238, 8.964047619], rel=1e-6)


def test_a_dot_does_not_guess_whether_a_nested_column_is_a_predictor():
    plots = TEETH.assign(block=np.arange(60) % 5)
    with pytest.raises(ValueError, match=r"Write \. \+ supp"):
        bc.multilevel("len ~ . + (1 | block/supp)", plots)
    for sign, names in {"+": {"dose", "supp[T.VC]"}, "-": {"dose"}}.items():
        assert set(bc.multilevel(f"len ~ . {sign} supp + (1 | block/supp)", plots, rng=1).design.names) == names


@pytest.mark.parametrize(
    "terms", ["C(dose)", "C(dose, Treatment(1))", "C(dose, Sum)", "0 + C(dose)", "I(dose + 2000) + I((dose + 2000)^2)"]
)
def test_the_usual_priors_shrink_an_effect_alike_under_every_coding(terms):
    fit = bc.linear_regression(f"len ~ {terms}", TEETH, rng=1)
    table = bc.prior_sensitivity(fit, lambda each: each.contrast("dose", at={"dose": [0.5, 2]}), rng=1)
    # Given sigma, Zellner's prior keeps the share g / (1 + g) of the estimate. Sigma is summed out on a grid.
    y, sigma = TEETH.len, np.linspace(2, 15, 500)
    fitted = y.groupby(TEETH.dose).transform("mean")
    g = 60 * (0.2 * y.std(ddof=0) / 2 / sigma) ** 2
    misfit = np.sum((y - fitted) ** 2) + np.sum((fitted - y.mean()) ** 2) / (1 + g)
    weights = sigma**-60.0 / (1 + g) * np.exp(-misfit / 2 / sigma**2)
    expected = 15.495 * np.average(g / (1 + g), weights=weights)
    assert table["50%"].xs("sceptical", level="prior").item() == pytest.approx(expected, abs=0.15)


def test_bare_deviations_are_called_so():
    data = SLEEP.assign(week=np.where(SLEEP.Days < 5, "first", "second"))
    tables = [
        bc.multilevel(f"Reaction ~ {f} + (1 | Subject)", data, rng=1).group_coefficients() for f in ("week", "0 + week")
    ]
    assert ["its deviation" in repr(each) for each in tables] == [False, True]


def test_a_name_that_ends_in_another_gives_that_one_no_reference_level():
    data = TEETH.assign(old_supp=["OJ", "VC"] * 30)
    assert "Reference level: old_supp = OJ." in repr(bc.linear_regression("len ~ 0 + supp + old_supp", data, rng=1))


def test_a_table_says_when_the_tests_prior_pulls_its_estimates():
    steep, mild = (bc.bayes_factor.contingency([[k, 100 - k], [100 - k, k]]).posterior(rng=1) for k in (95, 60))
    assert "pulled" in repr(steep) and "pulled" not in repr(mild)


def test_part_of_a_curve_is_not_passed_off_as_the_populations_slope():
    fit = bc.multilevel("Reaction ~ Days + I(Days^2) + (center(Days) | Subject)", SLEEP, rng=1)
    assert "'center(Days)', so each group's is its deviation" in repr(fit.group_coefficients())


@pytest.mark.parametrize("model", [bc.ridge, bc.lasso])
def test_a_penalty_does_not_act_unremarked_on_what_happens_at_zero(model):
    with pytest.raises(ValueError, match="Remove the 0"):
        model("len ~ 0 + supp + dose", TEETH)
    with pytest.warns(bc.PriorWarning, match=r"center\(dose\)"):
        model("len ~ supp * dose", TEETH, rng=1)
    assert not model("len ~ supp * center(dose)", TEETH, rng=1).notes


def test_the_names_of_factors_do_not_choose_which_effects_vary():
    """Yates' peas, R's npk: each block has half of the eight treatments."""
    plots = [f"{int(digit):03b}" for digit in "360547122741471260535630"]
    y = [49.5, 62.8, 46.8, 57, 59.8, 58.5, 55.5, 56, 62.8, 55.8, 69.5, 55]
    y += [62, 48.8, 45.5, 44.2, 52, 51.5, 49.8, 48.8, 57.2, 59, 53.2, 56]
    found = []
    for name in ("A", "urea"):
        data = (
            pd.DataFrame(map(list, plots), columns=[name, "P", "K"]).astype(int).assign(y=y, block=np.arange(24) // 4)
        )
        found.append(bc.bayes_factor.anova(f"y ~ {name} + P + K", data, subject="block").term(name))
    assert found[0].log_bf10 == pytest.approx(found[1].log_bf10, abs=4 * np.hypot(found[0].error, found[1].error))


@pytest.mark.parametrize("levels", [[5, 4, 3, 2, 1], list("edcba")])
def test_a_rank_test_follows_a_categorys_order_with_or_without_a_formula(levels):
    grade = pd.Series(pd.Categorical.from_codes([0, 1, 1, 2, 2, 3, 3, 4, 3, 4], levels, ordered=True))
    assert bc.bayes_factor.rank_correlation(grade, range(10), draws=2000, rng=1).statistics["r_s"] > 0.9
    assert bc.bayes_factor.rank_sum(grade[5:], grade[:5], draws=2000, rng=1).statistics["W"] == 25
