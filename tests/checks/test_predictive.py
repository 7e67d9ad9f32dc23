import tracemalloc

import numpy as np
import pandas as pd
import pytest
from reference import assert_matches

import bayescourse as bc
from bayescourse.plots.predictive import bin_edges


def skewness(y):
    deviations = y - y.mean(axis=-1, keepdims=True)
    return (deviations * deviations**2).sum(axis=-1) / ((y.shape[-1] - 1) * y.std(axis=-1, ddof=1) ** 3)


def fit_babies(draws):
    return bc.linear_regression("birth_weight ~ 1", bc.datasets.load("babyboom"), draws=draws, rng=1)


def test_skewness_of_the_birth_weights():
    check = bc.predictive_check(fit_babies(200_000), skewness, batch=True)
    assert_matches("babyboom.skewness", check.observed)
    assert_matches("babyboom.ppp", check.p_lower, 200_000)
    assert_matches("babyboom.replicate_sd", check.replicated.std(), 200_000)


def test_one_at_a_time_equals_a_batch():
    fit = fit_babies(400)
    single, batch = bc.predictive_check(fit, skewness), bc.predictive_check(fit, skewness, batch=True)
    np.testing.assert_allclose(single.replicated, batch.replicated)
    assert single.plot().get_xlabel() == "skewness"


def test_a_statistic_of_the_wrong_shape_is_refused():
    with pytest.raises(ValueError, match="axis=-1"):
        bc.predictive_check(fit_babies(400), np.min, batch=True)


@pytest.fixture(scope="module")
def sleep():
    return bc.multilevel("Reaction ~ s(Days) + (1 | Subject)", bc.datasets.load("sleepstudy"), draws=2000, rng=1)


def test_a_few_draws_replicate_as_all_of_them_do(sleep):
    before = sleep.replicate()
    few = bc.predictive_check(sleep, draws=500).replicated
    assert few.shape == (500, 180)
    np.testing.assert_allclose(few.mean(axis=0), before.mean(axis=(0, 1)), atol=7)
    np.testing.assert_allclose(few.std(axis=0), before.std(axis=(0, 1)), rtol=0.16)
    np.testing.assert_array_equal(sleep.replicate(), before)


def test_a_picture_of_many_rows_takes_little_memory():
    fit = bc.linear_regression("y ~ 1", {"y": np.random.default_rng(1).normal(size=20_000)}, rng=1)
    tracemalloc.start()
    bc.predictive_check(fit)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6


def test_densities_have_unit_area_and_show_the_outliers():
    ax = bc.predictive_check(bc.linear_regression("time ~ 1", bc.datasets.load("newcomb"), rng=1)).plot()
    x, height = ax.lines[-1].get_data()
    assert np.trapezoid(height, x) == pytest.approx(1, abs=0.01)
    assert x[0] < -44


def test_a_statistic_by_group_uses_each_groups_rows(sleep):
    data = bc.datasets.load("sleepstudy")
    for by in ("Subject", data["Subject"].to_numpy(), data["Subject"].iloc[::-1]):
        check = bc.predictive_check(sleep, np.mean, by=by, draws=50)
        np.testing.assert_allclose(check.summary()["observed"], data.groupby("Subject")["Reaction"].mean())
    assert len(check.plot()[0].get_yticks()) == 18


@pytest.mark.parametrize(
    ("by", "message"),
    [
        ("subject", "Did you mean 'Subject'"),
        ([1, 2], "180 fitted rows"),
        (np.arange(180) / 7, "qcut"),
        ([None] * 180, "missing"),
    ],
)
def test_bad_groups_are_refused(sleep, by, message):
    with pytest.raises(ValueError, match=message):
        bc.predictive_check(sleep, by=by)


def test_ratings_keep_their_labels_as_text():
    labels = ["low", r"$\frac{ $", "high"]
    data = pd.DataFrame({"y": pd.Categorical.from_codes([0, 1, 1, 2, 2, 2] * 8, labels, ordered=True)})
    check = bc.predictive_check(bc.glm("y ~ 1", data, "ordinal", draws=2000, rng=1), by=[labels[1], "b"] * 24)
    assert check.summary()["observed"]["b"].to_dict() == {"low": 0, labels[1]: 8, "high": 16}
    check.plot()[0].figure.canvas.draw()


def test_long_labels_are_all_shown_and_leave_room_for_the_bars():
    labels = [f"Neither agree nor disagree {k}" for k in range(7)]
    data = pd.DataFrame({"y": pd.Categorical(labels * 10, labels, ordered=True)})
    axes = bc.predictive_check(bc.glm("y ~ 1", data, "ordinal", draws=2000, rng=1), by=[*"abcde"] * 14).plot()
    axes[0].figure.canvas.draw()
    assert [label.get_text() for label in axes[0].get_yticklabels()] == labels
    assert min(min(ax.bbox.size) for ax in axes) > axes[0].figure.dpi


@pytest.mark.parametrize("trials", [1, 10, 1000])
def test_bars_count_every_row_once(trials):
    y = np.r_[0, 0, np.random.default_rng(1).integers(trials + 1, size=60)]
    fit = bc.beta_binomial(y, np.full(62, trials), prior=bc.priors.BetaBinomialPrior(K=2), draws=400, rng=1)
    counts = bc.predictive_check(fit).summary()["observed"]
    assert (counts.sum(), counts["0"]) == (62, np.sum(y == 0))
    assert len(counts) <= 32


def test_censored_times_are_drawn_as_the_share_still_followed():
    fit = bc.glm("week ~ fin", bc.datasets.load("rossi"), "weibull", censored="free", draws=2000, rng=1)
    times, shares = bc.predictive_check(fit).plot().lines[-1].get_data()
    assert np.interp(30.5, times, shares) == pytest.approx(np.mean(fit.observed > 30.5))


@pytest.mark.parametrize("rows", [7, 403, 2500])
def test_every_bin_of_a_proportion_holds_as_many_possible_values(rows):
    shares = np.arange(rows + 1) / rows
    assert len(set(np.histogram(shares, bin_edges(shares))[0][:-2])) == 1


def test_a_nested_grouping_can_be_named():
    data = pd.DataFrame({"a": np.repeat([*"pqrs"], 6), "b": [1, 2] * 12, "y": np.sin(np.arange(24))})
    check = bc.predictive_check(bc.multilevel("y ~ (1 | a/b)", data, draws=2000, rng=1), np.mean, by="a:b")
    assert check.checks["q:2"].observed == pytest.approx(data.query("a == 'q' and b == 2")["y"].mean())
