import pickle

import numpy as np
import pandas as pd
import pytest
from anova_cases import balanced, cases, crossed
from reference import ENTRIES, assert_matches
from scipy import stats

import bayescourse as bc

bf = bc.bayes_factor
CASES = cases()
TEETH = CASES["factorial"][1]
# log BF10 from anova_cases.brute_force; then from BayesFactor 0.9.12-4.4, with the error that it states:
# lmBF(y ~ a + b + a:b + s, d, whichRandom = "s", iterations = 3e5) / lmBF(y ~ s, d, whichRandom = "s")
EXPECTED = {
    "factorial": (34.295099, 34.2783, 0.0043),
    "unbalanced": (19.588869, 19.5845, 0.0043),
    "tiny": (1.902826, 1.8923, 0.0170),
    "sleep": (2.457836, 2.4577, 0.0043),
    "within": (3.768290, 3.7742, 0.0098),
    "mixed": (-2.234522, -2.2332, 0.0043),
    "gaps": (3.338530, 3.3253, 0.0056),
}


def fit(name, **options):
    formula, data, subject = CASES[name]
    return bf.anova(formula, data, subject=subject, **options)


def test_one_way():
    result = bf.anova("value ~ variable", pd.DataFrame(ENTRIES["anova.bf10"]["data"]).melt())
    assert_matches("anova.bf10", result.bf10)
    assert_matches("anova.F_p", [result.statistics["F"], result.p_value])
    assert "moderate evidence for the hypothesis that the model is value ~ variable" in result.report()


def test_two_groups_are_a_t_test():
    result, test = bf.anova("y ~ a", TEETH[5:]), bf.ttest(*(group.y for _, group in TEETH[5:].groupby("a")))
    assert (result.log_bf10, result.p_value) == pytest.approx((test.log_bf10, test.p_value), abs=1e-7)


@pytest.mark.parametrize("name", EXPECTED)
def test_against_a_full_grid_and_r(name):
    grid, r, r_error = EXPECTED[name]
    found = fit(name, varying_effects=False).log_bf10
    assert found == pytest.approx(grid, abs=1e-4)
    assert found == pytest.approx(r, abs=4 * r_error)


@pytest.mark.parametrize(
    "design",
    [
        (2, 10, 1, 1e-6),
        (2, 25_000, 1, 1e-6),
        (3, 2, 3, 1),
        (2, 500, 0, 1, 1e-9),
        (3, 300, 0.1, 1, 1),
        (4, 20, 0.3, 1, 1),
    ],
)
def test_against_exact_balanced_designs(design):
    formula, data, subject, expected = balanced(*design)
    result = bf.anova(formula, data, subject=subject, varying_effects=False)
    assert result.error < (3e-4 if design[0] == 4 else 3e-5)
    assert result.log_bf10 == pytest.approx(expected, abs=max(1e-4, 4 * result.error))


@pytest.mark.parametrize(
    ("name", "f", "df"),
    [
        ("unbalanced", [9.76463, 49.93210, 2.18568], [42, 42, 42]),  # drop1(lm(y ~ a * b), ~ .) with contr.sum
        ("within", [29.12321, 0.93282, 2.25572], [7, 14, 14]),  # aov(y ~ a * b + Error(s / (a * b)))
        ("mixed", [0.02607, 0.39979, 0.88839], [7, 14, 14]),  # aov(y ~ a * b + Error(s / b)); b by drop1
    ],
)
def test_f_tests_against_r(name, f, df):
    table = fit(name).terms()
    assert table["F"].tolist() == pytest.approx(f, abs=1e-5)
    assert table["df2"].tolist() == df
    assert table["p_value"].tolist() == pytest.approx(stats.f.sf(f, [1, 2, 2], df), rel=1e-3)


def test_f_test_of_the_whole_model():
    assert fit("unbalanced").p_value == pytest.approx(
        bc.least_squares("y ~ a * C(b)", CASES["unbalanced"][1]).f_test()[3]
    )
    full, null = (bc.least_squares(f"y ~ C(s){rest}", crossed()) for rest in (" + a * C(b)", ""))
    assert fit("within").statistics["F"] == pytest.approx(full.f_test(null).statistic)
    assert fit("within", varying_effects=False).p_value == pytest.approx(full.f_test(null).p_value)
    assert np.isnan(fit("mixed").p_value)


def test_f_tests_use_cell_means_of_complete_subjects():
    gaps, complete = fit("gaps"), crossed().query("s not in (0, 1, 3)")
    doubled = pd.concat([complete.assign(y=complete.y + shift) for shift in (-1, 1)])
    assert gaps.terms()["F"].tolist() == pytest.approx(
        bf.anova("y ~ a * b", doubled, subject="s").terms()["F"].tolist()
    )
    assert "the 5 subjects with every cell" in repr(gaps)


def test_terms_models_and_against_agree():
    result = fit("factorial")
    logs, direct = result.models()["log_bf10"], fit("factorial", against="y ~ b + a")
    assert list(logs.index) == ["a + b + a:b", "a + b", "b", "a", "1"]
    assert [direct.log_bf10, result.term("b:a").log_bf10] == pytest.approx([logs.iloc[0] - logs.iloc[1]] * 2)
    assert direct.p_value == result.term("a:b").p_value
    assert pickle.loads(pickle.dumps(result)).terms().equals(result.terms())
    with pytest.raises(ValueError, match="no term 'c'"):
        result.term("c")


def test_posterior_against_r():
    # posterior(lmBF(...), iterations = 1e5), counted as 10,000 effective draws.
    error = 4 * np.sqrt(1 / 40_000 + 1 / 10_000)
    draws = fit("unbalanced").posterior(40_000, rng=1)
    table = draws.summary().loc[["Intercept", "a[OJ]", "b[0.5]", "b[2]", "a:b[OJ, 1]", "a:b[VC, 2]"]]
    sd = np.array([0.6058, 0.6007, 0.9356, 0.8442, 0.6876, 0.7332])
    assert np.all(np.abs(table["mean"] - [19.2151, 1.5641, -7.6543, 7.0378, 0.7748, 1.0302]) < error * sd)
    assert table["sd"].to_numpy() == pytest.approx(sd, rel=error)
    assert np.mean(draws["sigma"] ** 2) == pytest.approx(16.2035, abs=error * 3.6357)
    variance = draws["b"].var(axis=-1)
    assert np.allclose(draws["eta2"][..., 1], variance / (variance + draws["sigma"] ** 2))
    sleep = fit("sleep").posterior(40_000, rng=2)
    assert sleep["a"][..., 1].mean() == pytest.approx(0.6741, abs=error * 0.2479)
    assert sleep["Intercept"].std() == pytest.approx(0.6037, rel=error)
    assert np.median(sleep["subject_sd"]) == pytest.approx(1.5975, abs=1.25 * error * sleep["subject_sd"].std())


def test_the_posterior_predicts_as_a_regression_does():
    data = CASES["unbalanced"][1]
    draws = fit("unbalanced").posterior(4000, rng=1)
    new = pd.DataFrame({"b": [2, 0.5], "a": ["VC", "OJ"]})
    by_hand = [
        draws["Intercept"] + draws["a[VC]"] + draws["b[2]"] + draws["a:b[VC, 2]"],
        draws["Intercept"] + draws["a"][..., 0] + draws["b"][..., 0] + draws["a:b"][..., 0],
    ]
    assert draws.predict_mean(new) == pytest.approx(np.dstack(by_hand))
    standardised = (draws.predict(new) - draws.predict_mean(new)) / draws["sigma"][..., None]
    assert stats.kstest(standardised.ravel(), "norm").pvalue > 1e-3
    assert draws.intervals(new)["mean"].tolist() == pytest.approx(np.mean(by_hand, axis=(1, 2)))
    expected = stats.norm.logpdf(data.y.to_numpy(), draws.predict_mean(data), draws["sigma"][..., None])
    assert np.allclose(draws.log_likelihood(), expected)
    assert 0.05 < bc.predictive_check(draws, np.std).p_upper < 0.95
    assert bc.loo(draws).elpd == pytest.approx(bc.loo(bc.linear_regression("y ~ a * C(b)", data, rng=1)).elpd, abs=1.5)
    with pytest.raises(ValueError, match="never saw"):
        draws.predict({"a": "OJ", "b": 1.5})


def test_the_posterior_keeps_awkward_names_and_the_fitted_rows():
    data = TEETH.assign(y=TEETH.y.mask(TEETH.index == 3)).rename(columns={"a": "sigma", "b": "dose (mg)"})
    result = bf.anova("log(y) ~ `dose (mg)` * sigma", data, missing="drop")
    draws = pickle.loads(pickle.dumps(result.posterior(400, rng=1)))
    assert "59 rows (1 dropped" in repr(draws)
    assert draws.observed == pytest.approx(np.log(data.y.dropna()))
    assert np.array_equal(draws["sigma_effect[VC]"], draws["sigma_effect"][..., 1])
    assert np.corrcoef(draws.predict_mean().mean(axis=(0, 1)), draws.observed)[0, 1] > 0.85


def test_repeated_measures_predict_for_new_subjects():
    draws = fit("within").posterior(4000, rng=1)
    new = {"a": 1, "b": 2}
    mean = draws["Intercept"] + draws["a[1]"] + draws["b[2]"] + draws["a:b[1, 2]"]
    sd = np.sqrt(draws["sigma"] ** 2 + draws["subject_sd"] ** 2 + np.sum(draws["effect_sd"] ** 2, axis=-1))
    assert draws.predict_mean(new)[..., 0] == pytest.approx(mean)
    assert stats.kstest(((draws.predict(new)[..., 0] - mean) / sd).ravel(), "norm").pvalue > 1e-3
    assert draws.intervals(new).iloc[0, -2:].tolist() == pytest.approx(bc.interval(draws.predict(new)).ravel())
    for refused in (bc.loo, lambda fit: bc.predictive_check(fit, np.std)):
        with pytest.raises(ValueError, match="multilevel"):
            refused(draws)


def test_plot_against_the_prior_width():
    result = fit("sleep")
    assert result.sensitivity.log_bf10([0.2]) == pytest.approx(fit("sleep", scale=0.2).log_bf10, abs=0.01)
    assert result.plot([0.2, 1]).get_xscale() == "log"


@pytest.mark.parametrize("name", ["unbalanced", "mixed", "gaps"])
def test_units_and_orders_change_nothing(name):
    _, data, subject = CASES[name]
    levels = pd.Categorical(data.b, np.roll(np.unique(data.b), 1))
    changed = data.assign(y=(data.y + 1e4) * -1e-9, b=levels).sample(frac=1, random_state=1).iloc[:, ::-1]
    first, second = fit(name), bf.anova("y ~ b * a", changed, subject=subject)
    assert second.log_bf10 == pytest.approx(first.log_bf10, abs=1e-7)
    assert second.term("a").p_value == pytest.approx(first.term("a").p_value)


def test_ways_to_write_the_same_model():
    data = CASES["sleep"][1].rename(columns={"a": "drug given", "y": "sigma"})
    for formula in ("sigma ~ drug given + s", "sigma ~ C(drug given)", "I(2 * sigma) ~ ."):
        assert bf.anova(formula, data, subject="s").log_bf10 == pytest.approx(EXPECTED["sleep"][0], abs=1e-4)


@pytest.mark.parametrize(
    ("formula", "data", "subject", "message"),
    [
        ("y ~ a + age", TEETH.assign(age=np.arange(60) % 20), None, "looks like a measurement"),
        ("y ~ b", TEETH.assign(b=["oops", *TEETH.b[1:]]), None, "'oops'"),
        ("y ~ a * b", TEETH[10:], None, "No row has a = VC and b = 0.5"),
        ("y ~ a + c", TEETH.assign(c=TEETH.a), None, "confounded"),
        ("y ~ a:b", TEETH, None, r"a \* b"),
        ("y ~ log(b)", TEETH, None, "must be columns"),
        ("y ~ a * b", TEETH[::10], None, "perfectly"),
        ("y ~ b", TEETH.assign(y=TEETH.b * 0.1), None, "perfectly"),
        ("y ~ a", TEETH.assign(y=0.3), None, "constant"),
        ("y ~ a", TEETH.assign(y=TEETH.y.shift()), None, "missing"),
        ("y ~ a", TEETH.assign(s=range(60)), "s", "measured once"),
        ("y ~ a * s", crossed(), "s", "vary between subjects by default"),
        ("y ~ C(s)", crossed(102), None, "100 degrees of freedom"),
        ("y ~ 1", TEETH, None, "nothing to test"),
    ],
)
def test_refusals(formula, data, subject, message):
    with pytest.raises(ValueError, match=message):
        bf.anova(formula, data, subject=subject)


def test_cautions_reach_every_output():
    result = fit("gaps")
    term = result.term("a")
    shown = [result, result.terms(), result.models(), result.summary(), result.posterior(20, rng=1), term]
    for text in [*map(repr, shown), result.report(), term.report()]:
        assert "the 5 subjects with every cell" in text
