"""Analysis of covariance."""

import numpy as np
import pytest

import bayescourse as bc
from bayescourse import bayes_factor as bf

TEETH, LOOMS = bc.datasets.load("tooth_growth"), bc.datasets.load("warpbreaks")
LOOMS["u"] = np.arange(54) * 7 % 11 + LOOMS["breaks"] / 10
LOOMS["v"] = np.arange(54) * 5 % 13 + LOOMS["u"] / 2


def test_one_covariate_agrees_with_r():
    # generalTestBF(len ~ supp * dose, ToothGrowth, iterations = 1e5), whose error is 0.004 for supp + dose
    result = bf.anova("len ~ supp", TEETH, covariates="dose")
    logs = result.models()["log_bf10"]
    assert logs[["supp", "dose"]].tolist() == pytest.approx([0.181285, 26.592241], abs=3e-4)
    assert logs["supp + dose"] == pytest.approx(29.732246, abs=4 * 0.004)
    assert result.null == "the model is len ~ dose"
    assert result.log_bf10 == pytest.approx(logs["supp + dose"] - logs["dose"])


def test_correlated_covariates_agree_with_r():
    # lmBF(f, looms, iterations = 1e5), with errors up to 0.004, and drop1(lm(breaks ~ tension + u + v), test = "F")
    result = bf.anova("breaks ~ tension + u + v", LOOMS, covariates=["u", "v"])
    logs = result.models()["log_bf10"][["tension + u + v", "u + v", "tension + u"]]
    assert logs.tolist() == pytest.approx([3.552753, 0.457008, 3.792252], abs=4 * 0.004)
    assert result.terms()["F"].tolist() == pytest.approx([6.99826, 1.86589, 2.03781], abs=1e-5)
    moved = LOOMS.assign(u=1e9 + 1e3 * LOOMS.u, v=-1e-8 * LOOMS.v)
    assert bf.anova("breaks ~ tension", moved, covariates=["v", "u"]).log_bf10 == pytest.approx(
        result.log_bf10, abs=1e-3
    )


def test_slopes_alone_are_a_jzs_regression():
    result = bf.anova("breaks ~ u + v", LOOMS, "breaks ~ 1", covariates=["u", "v"], covariate_scale=0.8)
    other = bf.regression("breaks ~ u + v", LOOMS, scale=0.8)
    assert result.log_bf10 == pytest.approx(other.log_bf10, abs=1e-6)
    ours, theirs = (each.posterior(rng=1).summary(["Intercept", "u", "v", "sigma"]) for each in (result, other))
    assert (abs(ours["mean"] - theirs["mean"]) < 4 * np.sqrt(2 / 10_000) * theirs["sd"]).all()


def test_the_posterior_predicts_from_factors_and_slopes():
    fit = bf.anova("len ~ dose + supp", TEETH, covariates="dose").posterior(rng=1)
    expected = fit["Intercept"] + fit["supp[OJ]"] + 1.7 * fit["dose"]
    np.testing.assert_allclose(fit.predict_mean({"supp": "OJ", "dose": 1.7}).ravel(), expected.ravel())
    assert fit["dose"].mean() == pytest.approx(
        bc.least_squares("len ~ dose + supp", TEETH).coefficients["dose"], rel=0.05
    )


def test_false_alarms_are_rare_when_the_covariate_explains_the_difference():
    rng, group = np.random.default_rng(1), np.arange(30) % 2
    tables = [{"g": group, "x": x, "y": rng.normal(x)} for x in rng.normal(1.5 * group, 1, (40, 30))]
    assert sum(bf.anova("y ~ g", table, covariates="x").bf10 > 3 for table in tables) <= 7  # 99.9% at a rate of 5%
    assert sum(bf.anova("y ~ g", table).bf10 > 3 for table in tables) > 20


@pytest.mark.parametrize(
    ("formula", "covariates", "message"),
    [
        ("breaks ~ tension * u", "u", "cannot be in an interaction"),
        ("breaks ~ tension", "wool", "column of numbers"),
        ("breaks ~ tension", "w", "no column 'w'"),
        ("breaks ~ tension", "breaks", "uses its response"),
        ("breaks ~ tension", ["u", "twice"], "confounded"),
        ("breaks ~ tension", [1.5], "names of columns"),
        ("breaks ~ tension + u", (), "covariates='u'"),
    ],
)
def test_refusals(formula, covariates, message):
    with pytest.raises(ValueError, match=message):
        bf.anova(formula, LOOMS.assign(twice=2 * LOOMS.u), covariates=covariates)


def test_repeated_measures_agree_with_r():
    # lmBF(extra ~ group + u + ID, sleep, whichRandom = "ID", iterations = 1e5) over the same without group, and
    # aov(extra ~ group + age + Error(ID)). R's errors are 0.005 with u and 0.02 with age.
    sleep = bc.datasets.load("sleep")
    sleep = sleep.assign(u=np.arange(20) * 7 % 11 + sleep["extra"], age=sleep["ID"].astype(int) % 4)
    within, between = (
        bf.anova("extra ~ group", sleep, subject="ID", covariates=name, varying_effects=False) for name in ("u", "age")
    )
    assert within.log_bf10 == pytest.approx(2.9212483 - 0.77692497, abs=4 * 0.005) and np.isnan(within.p_value)
    assert between.log_bf10 == pytest.approx(3.4286075 - 0.86357812, abs=4 * 0.02)
    assert between.terms()["F"].tolist() == pytest.approx([16.501, 2.0919], abs=1e-3)
    assert within.posterior(rng=1)["subject_sd"].mean() > 0
