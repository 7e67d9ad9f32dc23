import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayescourse as bc

AWKWARD = r"<b>$\frac{ in $</b>"


@pytest.fixture
def fit():
    data = pd.DataFrame(np.random.default_rng(1).normal(size=(20, 3)), columns=["y", "sigma", AWKWARD])
    return bc.linear_regression("y ~ .", data.assign(sigma=1000 * data["sigma"]), draws=1000, rng=2)


def test_a_predictor_called_sigma_does_not_hide_the_residual_scale(fit):
    assert fit.keys() == ["Intercept", "sigma_coefficient", AWKWARD, "sigma"]
    assert fit["sigma"].min() > 0.3 > np.abs(fit["sigma_coefficient"]).max()


def test_names_stay_text_in_html_and_arviz(fit):
    assert AWKWARD not in fit._repr_html_()
    assert "&lt;b&gt;" in fit._repr_html_()
    assert dict(fit.to_arviz()["posterior"].sizes) == {"chain": 4, "draw": 250}


@pytest.mark.parametrize("kind", ["density", "interval", "trace", "autocorrelation", "pair"])
def test_names_stay_text_in_plots(fit, kind):
    figure = fit.plot(kind=kind).flat[0].figure
    figure.canvas.draw()
    texts = [text.get_text().replace("\n", " ") for text in figure.findobj(lambda x: hasattr(x, "get_text"))]
    assert AWKWARD.replace("$", r"\$") in texts


def test_a_drawn_density_has_the_right_height_at_a_boundary():
    x, height = bc.plots.density(np.abs(np.random.default_rng(3).normal(size=200_000))).lines[0].get_data()
    np.testing.assert_allclose(height, stats.halfnorm.pdf(x), atol=0.02)


def test_summary_of_known_draws():
    draws = np.arange(101.0)[None]
    row = bc.Posterior({"x": draws}, independent=True).summary(probability=0.9).loc["x"]
    assert row.to_dict() == pytest.approx({"mean": 50, "sd": np.sqrt(101 * 102 / 12), "5%": 5, "50%": 50, "95%": 95})


def test_moments_that_do_not_exist_are_not_shown():
    table = bc.linear_regression("y ~ 1", {"y": [1, 2, 4]}).summary()
    assert table["sd"].isna().all()
    assert table["mean"].notna().all()


def test_group_draws_wait_until_asked_for():
    calls = []
    lazy = {"a": np.zeros((1, 5)), "p": lambda: calls.append(1) or np.ones((1, 5, 2))}
    posterior = bc.Posterior(lazy, independent=True, labels={"p": ["Ann", "Ann"]})
    assert "'p'" in repr(posterior)
    assert not calls
    assert len(posterior.summary("p")) == posterior["p"].shape[-1] == 2
    assert calls == [1]


def test_every_name_in_a_table_is_an_index():
    draws = np.random.default_rng(1).normal(size=(4, 50, 3))
    names = {"p": ["Ann", "Ann", 308]}
    posterior = bc.Posterior({"g[T.b]": draws, "p": lambda: draws + 1}, independent=True, labels=names)
    for name, row in posterior.summary(["g[T.b]", "p"]).iterrows():
        assert posterior[name].mean() == pytest.approx(row["mean"])
        assert posterior.interval(name) == pytest.approx([row["2.5%"], row["97.5%"]])
        assert posterior.summary(name).index.tolist() == [name]
    assert posterior.plot("p[308]").size == 1
    with pytest.raises(KeyError, match=r"Did you mean 'p\[308\]'"):
        posterior["p[309]"]


def test_draws_cannot_be_overwritten_and_a_misspelt_name_gets_a_suggestion(fit):
    with pytest.raises(ValueError, match="read-only"):
        fit["sigma"][0] = 0
    with pytest.raises(ValueError, match="Did you mean 'Intercept'"):
        fit["intercept"]


def test_a_seeded_fit_repeats_and_survives_pickling():
    data = bc.datasets.load("warpbreaks")
    first, second = (bc.linear_regression("breaks ~ tension", data, draws=101, rng=4) for _ in range(2))
    assert first["sigma"].size == 101
    np.testing.assert_array_equal(first.predict(data[:2]), pickle.loads(pickle.dumps(second)).predict(data[:2]))


def test_log_likelihood_is_the_normal_density(fit):
    expected = stats.norm.logpdf(fit.observed, fit.predict_mean(), fit["sigma"][..., None])
    np.testing.assert_allclose(fit.log_likelihood(), expected)


@pytest.mark.parametrize(("draws", "message"), [(0, "whole number"), (2.5, "whole number"), (10**12, "GB of memory")])
def test_impossible_numbers_of_draws(draws, message):
    with pytest.raises(ValueError, match=message):
        bc.linear_regression("y ~ 1", {"y": [1, 2, 4]}, draws=draws)


@pytest.mark.parametrize("rng", ["a", -1, 0.5])
def test_an_impossible_seed_is_named(rng):
    with pytest.raises(ValueError, match="rng must be a whole number"):
        bc.linear_regression("y ~ 1", {"y": [1, 2, 4]}, rng=rng)


def test_probabilities_and_shortest_intervals_of_an_exponential():
    x = stats.expon.ppf((np.arange(4000) + 0.5) / 4000).reshape(4, -1)
    posterior = bc.Posterior({"x": x, "v": np.dstack([x, -x, x + 1])}, independent=True)
    assert posterior.probability("x", above=1, below=2) == pytest.approx(np.exp(-1) - np.exp(-2), abs=0.001)
    assert posterior.probability("v", below=0).tolist() == [0, 1, 0]
    end = np.log(10)
    shortest = [[0, -end, 1], [end, 0, end + 1]]
    np.testing.assert_allclose(posterior.interval("v", 0.9, kind="hdi"), shortest, atol=0.01)
    np.testing.assert_allclose(posterior.summary("v", 0.9, kind="hdi")[["hdi_low", "hdi_high"]].T, shortest, atol=0.01)
    for bounds in ({}, {"above": 2, "below": 1}):
        with pytest.raises(ValueError, match="above"):
            posterior.probability("x", **bounds)


def test_slopes_have_their_own_axis_and_a_zero_line():
    fit = bc.linear_regression("Reaction ~ Days", bc.datasets.load("sleepstudy"), draws=400, rng=1)
    _, slopes, _ = fit.plot(kind="interval")
    assert slopes.get_xlim()[0] <= 0 < slopes.get_xlim()[1] < 20
    assert list(slopes.lines[-1].get_xdata()) == [0, 0]
    assert len(fit.plot(["Intercept", "Days"], kind="interval")) == 1


def test_the_labels_of_interactions_do_not_overprint():
    data = bc.datasets.load("tooth_growth").rename(columns={"supp": "supplement", "dose": "milligrams"})
    axes = bc.linear_regression("len ~ supplement * C(milligrams)", data, draws=400, rng=1).plot()
    axes[0].figure.canvas.draw()
    boxes = [ax.xaxis.label.get_window_extent() for ax in axes]
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_arviz_finds_our_cross_validation():
    from arviz_stats import loo

    fit = bc.linear_regression("len ~ dose", bc.datasets.load("tooth_growth"), draws=1000, rng=1)
    tree = fit.to_arviz()
    assert loo(tree).elpd == pytest.approx(bc.loo(fit).elpd, abs=0.05)
    np.testing.assert_array_equal(tree["observed_data"]["len"], fit.observed)
    np.testing.assert_array_equal(tree["posterior_predictive"]["len"], fit.replicate())
    assert set(fit.to_arviz(pointwise=False).children) == {"posterior", "observed_data"}


def test_arviz_is_told_what_is_left_out():
    data = bc.datasets.load("sleepstudy").query("Days < 2").astype({"Days": "category"})
    repeated = bc.bayes_factor.anova("Reaction ~ Days", data, subject="Subject").posterior(draws=2000, rng=1)
    with pytest.warns(UserWarning, match="Left out log_likelihood and posterior_predictive: A repeated-measures"):
        assert set(repeated.to_arviz().children) == {"posterior", "observed_data"}


def test_a_fit_too_large_for_memory_still_converts(monkeypatch):
    monkeypatch.setattr("bayescourse.data.validation.USABLE_SHARE_OF_MEMORY", 0.001)
    fit = bc.linear_regression("y ~ 1", {"y": np.random.default_rng(1).normal(size=20_000)}, rng=1)
    with pytest.warns(UserWarning, match="GB of memory"):
        assert "log_likelihood" in fit.to_arviz().attrs["left_out"]
