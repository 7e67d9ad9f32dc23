"""Moderators, I², Bayes factors and reports. The values from R are those of metafor 3.8-1 and JAGS 4.3.1, after

d <- escalc("RR", ai = tpos, bi = tneg, ci = cpos, di = cneg, data = dat.bcg)
"""

import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special, stats
from statsmodels.stats.meta_analysis import effectsize_2proportions

import bayescourse as bc
from bayescourse.models.meta_analysis.model import Model
from bayescourse.priors import HalfCauchy, HalfNormal, InverseGamma, MetaAnalysisPrior, Uniform

BCG = bc.datasets.load("bcg")
Y, V = effectsize_2proportions(BCG.tpos, BCG.tpos + BCG.tneg, BCG.cpos, BCG.cpos + BCG.cneg, "risk-ratio")
Y, S = np.asarray(Y), np.sqrt(np.asarray(V))
BOTH, NEW = BCG[["ablat", "alloc"]], {"ablat": 40, "alloc": "random"}
NAMES = ["Intercept", "ablat", "alloc[T.random]", "alloc[T.systematic]"]


def fit(moderators=BOTH, rows=13, **options):
    return bc.meta_analysis(Y[:rows], S[:rows], moderators=moderators, rng=1, **options)


def assert_normal(draws, mean, sd):
    assert draws.mean() == pytest.approx(mean, abs=4 * sd / draws.size**0.5)
    assert draws.std() == pytest.approx(sd, rel=4 / (2 * draws.size) ** 0.5)


def test_the_page_runs_and_its_effect_sizes_are_those_of_escalc():
    page, names = (Path(__file__).parents[2] / "docs" / "meta-analysis.md").read_text(encoding="utf-8"), {}
    exec("\n".join(re.findall(r"(?s)```python\n(.*?)```", page)), names)
    assert list(names["y"][:2]) == pytest.approx([-0.88931133, -1.58538866])
    assert list(names["v"][:2]) == pytest.approx([0.32558477, 0.19458112])
    # escalc("SMD", m1i = c(55, 27), sd1i = c(47, 7), n1i = c(155, 31), m2i = c(75, 29), sd2i = c(64, 4),
    #        n2i = c(156, 32)). statsmodels approximates the correction for bias, and takes 3.94 from n in the variance.
    assert list(names["g"]) == pytest.approx([-0.3551696, -0.3479400], rel=1e-4)
    assert list(names["g_variance"]) == pytest.approx([0.0130647, 0.0644689], rel=2e-3)


def test_fixed_effect_agrees_with_metafor():
    # rma(yi, vi, mods = ~ ablat + alloc, data = d, method = "FE")
    means = [0.6048565418, -0.0328256307, -0.2175841184, -0.2583725298]
    errors = [0.15027416030, 0.00318584051, 0.11377910198, 0.13474503598]
    found = fit(model="fixed")
    for name, mean, error in zip(NAMES, means, errors, strict=True):
        assert_normal(found[name], mean, error)
    np.testing.assert_allclose(found["theta"], found.predict_mean())


def test_the_regression_given_tau_agrees_with_metafor():
    # rma(yi, vi, mods = ~ ablat + alloc, data = d, tau2 = 0.09)
    (mean,), (root,) = Model(fit()._studies, None, None).given_tau(np.array([0.3]))
    assert mean[1:] == pytest.approx([-0.0281165174, -0.2458947583, 0.0228586318])
    assert np.linalg.norm(root[1:], axis=1) == pytest.approx([0.00768308634, 0.29010007854, 0.31615820682])


@pytest.mark.parametrize(("moderators", "in_r"), [(None, 0.773055136), (BOTH, 0.593494656)])
def test_i2_agrees_with_metafor(moderators, in_r):
    # rma(yi, vi, data = d, tau2 = 0.09)$I2, and the same with mods = ~ ablat + alloc. Its odds grow as tau².
    found = fit(moderators)
    np.testing.assert_allclose(found["I2"], special.expit(special.logit(in_r) + 2 * np.log(found["tau"] / 0.3)), 1e-6)


def test_random_effects_agree_with_jags():
    """From 400,000 draws after 5,000, with X <- model.matrix(~ ablat + alloc, d) and P <- diag(1e-6, 4):

    for (i in 1:13) { theta[i] ~ dnorm(inprod(X[i,], b), 1 / tau^2); y[i] ~ dnorm(theta[i], 1 / v[i]) }
    b ~ dmnorm(rep(0, 4), P); tau ~ dt(0, 1 / 0.3^2, 1) T(0,); new ~ dnorm(b[1] + 40 * b[2] + b[3], 1 / tau^2)
    """
    found = fit(prior=MetaAnalysisPrior(tau=0.3), draws=40_000)
    ours = [*(found[name] for name in [*NAMES, "tau", "theta[0]"]), found.predict(moderators=NEW)]
    means = [0.317006, -0.027689, -0.260008, 0.033635, 0.367609, -1.077828, -1.051607]
    sds = [0.428738, 0.0097015, 0.368524, 0.404329, 0.170743, 0.337262, 0.455645]
    sizes = [152654, 155280, 227733, 146995, 22763, 228111, 253514]
    for draws, mean, sd, size in zip(ours, means, sds, sizes, strict=True):
        error = sd * np.sqrt(1 / size + 1 / draws.size)
        assert draws.mean() == pytest.approx(mean, abs=4 * error)
        assert draws.std() == pytest.approx(sd, abs=2 * error * np.sqrt(stats.kurtosis(draws, axis=None) + 2))


def test_prediction_and_likelihood_use_the_moderators():
    found = fit()
    mean = found["Intercept"] + 40 * found["ablat"] + found["alloc[T.random]"]
    np.testing.assert_allclose(found.predict_mean(NEW)[..., 0], mean)
    np.testing.assert_allclose(found.predict_mean(BCG).mean(axis=-1), found["mu"])
    assert_normal((found.predict(0.5, moderators=NEW)[..., 0] - mean) / np.hypot(found["tau"], 0.5), 0, 1)
    assert found.predict(S, moderators=BCG).shape == (*found.shape, 13)
    expected = stats.norm.logpdf(Y, found.predict_mean(), np.hypot(found["tau"][..., None], S))
    np.testing.assert_allclose(found.log_likelihood(), expected)
    assert found.plot_forest().get_yticklabels()[-1].get_text() == "New study, average moderators"


@pytest.mark.parametrize("model", ["random", "fixed"])
@pytest.mark.parametrize("name", ["mu", "ablat"])
def test_the_default_bayes_factor_agrees_with_a_grid(name, model):
    x, unit = BCG["ablat"].to_numpy() - BCG["ablat"].mean(), 2 * np.median(S)
    tau = np.geomspace(1e-5, 100, 120)[:, None, None] if model == "random" else np.zeros((1, 1, 1))
    mass = tau.ravel() * stats.t.pdf(tau.ravel(), 0.5, scale=unit) if model == "random" else np.ones(1)
    tested, other, scale = (np.ones(13), x, unit) if name == "mu" else (x, np.ones(13), unit / np.ptp(x))
    b = scale * np.linspace(-10, 10, 801)
    # The other coefficient's flat prior integrates out of the residuals.
    w, r = 1 / (tau**2 + S**2), Y - b[:, None] * tested
    precision = w @ other**2
    squares = (w * r**2).sum(axis=-1) - ((w * r) @ other) ** 2 / precision
    likelihood = mass @ (np.sqrt(w.prod(axis=-1) / precision) * np.exp(-squares / 2))
    expected = integrate.trapezoid(likelihood * stats.cauchy.pdf(b, scale=scale), b) / likelihood[400]
    result = fit(BCG["ablat"], model=model).bayes_factor(name)
    assert result.bf10 == pytest.approx(expected, rel=1e-4)
    assert f"Cauchy prior of centre 0 and scale {scale:.3g}" in repr(result)


def test_a_stated_prior_on_mu_is_the_alternative():
    one, null = (fit(None, prior=MetaAnalysisPrior(mu=mu, tau=0.5)) for mu in [(-0.5, 0.4), (0, 1e-9)])
    result = pickle.loads(pickle.dumps(one.bayes_factor()))
    assert result.log_bf10 == pytest.approx(one.log_marginal_likelihood - null.log_marginal_likelihood, abs=1e-5)
    assert "normal prior of mean -0.5 and sd 0.4" in result.report()
    assert one.bayes_factor(scale=1).log_bf10 == pytest.approx(null.bayes_factor(scale=1).log_bf10)
    assert result.plot([0.2, 0.4]).lines


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_units_and_origins_do_not_change_a_bayes_factor(unit):
    other = bc.meta_analysis(Y * unit, S * unit, moderators=BOTH.assign(ablat=(BCG["ablat"] + 1e6) / unit), draws=4)
    for name in ("mu", "ablat", "alloc[T.random]"):
        assert other.bayes_factor(name).log_bf10 == pytest.approx(fit(draws=4).bayes_factor(name).log_bf10, abs=1e-5)


def test_the_evidence_grows_with_an_effect_on_which_studies_agree():
    found = [bc.meta_analysis([size] * 3, [1, 1, 1], draws=4).bayes_factor().log_bf10 for size in (0, 3, 30, 3000)]
    assert found[0] < 0 < found[1] < found[2] < found[3]


def test_the_report_gives_ratios_in_the_right_direction():
    found = fit(BCG[["alloc", "ablat"]])
    text = found.report(0.9, ratio="risk ratio")
    for start, name in [("as the risk ratio", "mu"), ("each unit of ablat", "ablat")]:
        median, low, high = (f"{x:.3f}" for x in np.exp(np.quantile(found[name], [0.5, 0.05, 0.95])))
        assert re.search(rf"{start}[a-z, ]+{median} \(90% credible interval {low} to {high}\)", text)
    for words in ("13 studies", "alloc was random rather than alternate", "residual I²", "fewer than 10 studies"):
        assert words in text
    assert text.count("half-t") == 1


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"model": "fixed"}, "no unexplained variation"),
        ({"model": "mixture"}, "share of real effects was"),
        ({"rows": 2}, "so few studies"),
        ({"rows": 1, "prior": MetaAnalysisPrior(mu=(0, 2), tau=HalfNormal(1))}, "mean 0 and sd 2; .* half-normal"),
        ({"prior": MetaAnalysisPrior(tau=HalfCauchy(1))}, "half-Cauchy prior of scale 1"),
        ({"prior": MetaAnalysisPrior(tau=InverseGamma(2, 1))}, "shape 2 and scale 1 on its square"),
        ({"prior": MetaAnalysisPrior(tau=Uniform(0, 5))}, "from 0 to 5"),
        ({"prior": MetaAnalysisPrior(tau="flat")}, "tau, had a flat prior"),
    ],
)
def test_the_report_states_each_model_and_prior(options, words):
    assert re.search(words, fit(None, **options).report())


def test_moments_that_do_not_exist_are_not_shown():
    assert fit(BCG["ablat"][:4], 4, prior=MetaAnalysisPrior(tau="flat")).summary()["mean"].isna().all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fit(np.ones((13, 2))), "named columns"),
        (lambda: fit({}), "one or more columns"),
        (lambda: fit(BOTH[:5]), "13 effects and 5 rows"),
        (lambda: fit(BOTH.where(BCG["ablat"] > 13)), "missing values in 'ablat'"),
        (lambda: fit({"kind": ["a", "b"] * 6 + [""]}), "leave those studies out"),
        (lambda: fit({"dose": ["1", "2"] * 6 + ["x"]}), "pandas category"),
        (lambda: fit({"tau": BCG["year"]}), "Rename"),
        (lambda: fit(BCG), "only 13 studies"),
        (lambda: fit({"dose": [1] * 13}), "constant.*out of moderators"),
        (lambda: fit(BOTH.assign(twice=2 * BCG["ablat"])), "linear combination"),
        (lambda: fit(model="mixture"), "no moderators"),
        (lambda: fit(BCG["ablat"][:2], 2), "says nothing about tau"),
        (lambda: fit(BCG["ablat"][:3], 3, prior=MetaAnalysisPrior(tau="flat")), "improper posterior"),
        (lambda: fit(prior=MetaAnalysisPrior(mu=(0, 1))).log_marginal_likelihood, "improper"),
        (lambda: bc.meta_analysis(pd.Series(Y), S, moderators=BOTH[::-1]), "different orders"),
        (lambda: bc.meta_analysis(pd.Series(Y), S, moderators={"x": BCG["year"][::-1]}), "different orders"),
        (lambda: fit().predict(), "depends on 'ablat'"),
        (lambda: fit().predict(NEW), r"predict\(moderators="),
        (lambda: fit().predict(moderators={"ablat": 1}), "lacks 'alloc'"),
        (lambda: fit().predict(moderators=NEW | {"alloc": "by lot"}), "by lot"),
        (lambda: fit().predict([1, 2], moderators=BOTH), "13 rows of moderators and 2"),
        (lambda: fit(None).predict(moderators=NEW), "has no moderators"),
        (lambda: fit().bayes_factor("alloc"), r"alloc\[T.random\]"),
        (lambda: fit().bayes_factor(scale=0), "above 0"),
        (lambda: fit(None, model="mixture").bayes_factor(), "no single effect"),
        (lambda: fit().report(ratio=True), "a name such as"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
