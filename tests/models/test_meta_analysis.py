import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from models.meta_analysis_coverage import coverage
from reference import ENTRIES, assert_matches
from scipy import integrate, special, stats

import bayescourse as bc
from bayescourse.priors import HalfCauchy, HalfNormal, InverseGamma, MetaAnalysisPrior, Normal, Uniform
from bayescourse.results.diagnostics import mcse

Y = np.array([0.05, -0.12, 0.62, 0.91, 0.10, 0.45, -0.03, 1.20, 0.33, 0.02])
S = np.array([0.1, 0.15, 0.2, 0.25, 0.3, 0.15, 0.08, 0.4, 0.2, 0.12])
FLAT = MetaAnalysisPrior(tau="flat")


def assert_schools(entry, fit):
    draws = fit["mu"].size
    table = fit.summary(["mu", "tau", "theta"])
    assert_matches(f"{entry}.mean", table["mean"], ess=draws)
    assert_matches(f"{entry}.sd", table["sd"], ess=draws)
    assert_matches(f"{entry}.tau", np.quantile(fit["tau"], [0.05, 0.5, 0.95]), ess=draws)


def test_eight_schools():
    schools = bc.datasets.load("eight_schools")
    assert_schools("schools", bc.meta_analysis(schools["effect"], schools["stderr"], prior=FLAT, draws=400_000, rng=1))


def test_eight_schools_with_proper_priors():
    y, s = ENTRIES["schools_rounded.mean"]["data"].values()
    fit = bc.meta_analysis(y, s, prior=MetaAnalysisPrior(mu=(0, 5), tau=5), draws=400_000, rng=2)
    assert_schools("schools_rounded", fit)


@pytest.mark.parametrize(
    ("y", "s"),
    [
        ([0.75, 0.35, 0.55], [0.3, 0.2, 0.35]),
        ([0.4, 0.5], [0.2, 0.3]),
        ([-40, 55], [1, 1]),
        ([-12, 3, 9, 20], [1, 0.01, 2, 300]),
    ],
)
def test_the_default_prior_agrees_with_a_grid(y, s):
    y, s, tau = np.array(y), np.array(s), np.geomspace(1e-6, 1e8, 4000)
    weights = 1 / (s**2 + tau[:, None] ** 2)
    centre, sd = weights @ y / weights.sum(axis=1), weights.sum(axis=1) ** -0.5
    mass = tau * stats.t.pdf(tau, 0.5, scale=2 * np.median(s)) * sd
    mass *= stats.norm.pdf(y, centre[:, None], weights**-0.5).prod(axis=1)
    fit = bc.meta_analysis(y, s, draws=40_000, rng=1)
    below = stats.norm.cdf(fit.interval("mu")[:, None], centre, sd) @ mass / mass.sum()
    assert below == pytest.approx([0.025, 0.975], abs=4 * np.sqrt(0.025 * 0.975 / 40_000))
    assert f"scale {2 * np.median(s):.3g}" in repr(fit)


def test_three_agreeing_trials_give_a_useful_interval():
    low, high = np.exp(bc.meta_analysis([0.75, 0.35, 0.55], [0.3, 0.2, 0.35], rng=1).interval("mu"))
    assert high / low < 4


@pytest.mark.parametrize(("studies", "tau"), [(2, 1), (3, 10), (5, 50)])
def test_coverage_of_the_default(studies, tau):
    assert coverage(studies, tau, 300) > 0.92 - 3 * np.sqrt(0.92 * 0.08 / 300)


@pytest.mark.parametrize("df", [1, 4, np.inf])
def test_marginal_likelihood(df):
    def integrand(tau):
        normal = stats.multivariate_normal(np.full(10, 0.2), 0.5**2 + np.diag(S**2 + tau**2))
        return normal.pdf(Y) * 2 * stats.t.pdf(tau, df, scale=0.3)

    exact, _ = integrate.quad(integrand, 0, 20, epsabs=0)
    fit = bc.meta_analysis(Y, S, prior=MetaAnalysisPrior(mu=(0.2, 0.5), tau=0.3, tau_df=df), draws=4)
    assert fit.log_marginal_likelihood == pytest.approx(np.log(exact), abs=1e-7)


@pytest.mark.parametrize(
    ("prior", "pdf"),
    [
        (HalfNormal(0.3), stats.halfnorm(0, 0.3).pdf),
        (HalfCauchy(0.3), stats.halfcauchy(0, 0.3).pdf),
        (Uniform(0, 2), stats.uniform(0, 2).pdf),
        (InverseGamma(2, 0.1), lambda tau: 2 * tau * stats.invgamma.pdf(tau**2, 2, scale=0.1)),
    ],
)
def test_the_priors_of_the_other_models_serve_here(prior, pdf):
    def integrand(tau):
        return stats.multivariate_normal(np.full(10, 0.2), 0.5**2 + np.diag(S**2 + tau**2)).pdf(Y) * pdf(tau)

    exact, below = (integrate.quad(integrand, 0, end, epsabs=0)[0] for end in (min(prior.high, 20), 0.3))
    both = MetaAnalysisPrior(mu=Normal(0.2, sd=0.5), tau=prior)
    fit = bc.meta_analysis(Y, S, prior=both, rng=1)
    assert fit.log_marginal_likelihood == pytest.approx(np.log(exact), abs=1e-7)
    assert np.mean(fit["tau"] < 0.3) == pytest.approx(below / exact, abs=4 * 0.5 / 100)
    table = bc.meta_analysis(Y, S, model="mixture", prior=both, rng=1).summary()
    assert np.isnan(table.loc["tau", "mean"]) == isinstance(prior, HalfCauchy)


@pytest.mark.parametrize("model", ["random", "mixture"])
def test_a_bound_on_tau_is_kept_and_reported(model):
    with pytest.warns(bc.PriorWarning, match="upper bound"):
        fit = bc.meta_analysis(Y, S, model=model, prior=MetaAnalysisPrior(tau=Uniform(0, 0.1)), rng=1)
    assert fit["tau"].max() <= 0.1


def test_both_modes_of_tau_are_found():
    # Many precise studies agree, and a few vague ones are far away.
    y, s, tau = np.r_[np.zeros(6), -300, 300], np.r_[np.full(6, 0.01), 40, 40], np.geomspace(1e-8, 1e6, 20_000)
    weights = 1 / (s**2 + tau[:, None] ** 2)
    log_mass = stats.norm.logpdf(y, 0, weights**-0.5).sum(axis=1) + np.log(tau / np.sqrt(weights.sum(axis=1)))
    exact = special.softmax(log_mass)[tau > 1].sum()
    assert np.mean(bc.meta_analysis(y, s, prior=FLAT, rng=1)["tau"] > 1) == pytest.approx(exact, abs=4 * 0.5 / 100)


def test_a_fit_says_what_its_observations_are():
    studies, groups = bc.meta_analysis(Y[:2], S[:2], labels=["a", "b"]), bc.beta_binomial([1, 4], 9, labels=["a", "b"])
    assert studies.rows.tolist() == groups.rows.tolist() == ["a", "b"]
    assert (studies.discrete, groups.discrete) == (False, True)
    np.testing.assert_array_equal(studies["theta[b]"], studies["theta"][..., 1])


def test_the_fixed_effect_is_the_weighted_mean():
    fit = bc.meta_analysis(Y, S, model="fixed", rng=3)
    truth = stats.norm(np.average(Y, weights=S**-2), np.sum(S**-2) ** -0.5)
    assert stats.kstest(fit["mu"].ravel(), truth.cdf).pvalue > 1e-3
    assert np.array_equal(fit["theta"][..., 3], fit["mu"])
    assert fit.log_likelihood() == pytest.approx(stats.norm.logpdf(Y, fit["mu"][..., None], S))


def test_the_mixture_agrees_with_jags():
    # JAGS 4.3.1, 4 chains of 150,000 thinned by 5; no standard error was above 0.0017:
    #   z[j] ~ dbern(share); b[j] ~ dnorm(mu, 1/tau^2); theta[j] <- z[j] * b[j]
    #   y[j] ~ dnorm(theta[j], 1/s[j]^2); mu ~ dnorm(0, 1); tau ~ dnorm(0, 4) T(0,); share ~ dbeta(1, 1)
    theta = [0.0087, -0.0037, 0.5873, 0.7278, 0.0982, 0.4717, -0.0004, 0.7355, 0.2492, 0.0073]
    real = [0.1023, 0.1055, 0.9786, 0.9952, 0.3019, 0.9544, 0.0674, 0.9571, 0.5854, 0.1022]
    prior = MetaAnalysisPrior(mu=(0, 1), tau=0.5, tau_df=np.inf)
    fit = bc.meta_analysis(Y, S, model="mixture", prior=prior, draws=40_000, rng=4)
    for name, jags in {"mu": 0.5688, "tau": 0.2798, "share": 0.5123, "theta": theta}.items():
        assert np.all(np.abs(fit[name].mean(axis=(0, 1)) - jags) < 4 * np.hypot(mcse(fit[name]), 0.0017))
    errors = np.hypot(mcse(fit["theta"] != 0), 0.0017)
    assert np.all(np.abs(fit.studies()["probability_real"] - real) < 4 * errors)
    new_is_real = fit.predict() != 0
    assert new_is_real.mean() == pytest.approx(0.5123, abs=4 * np.hypot(mcse(new_is_real), 0.0017))


@given(st.integers(-12, 12), st.sampled_from(["random", "fixed", "mixture"]))
def test_units_change_nothing(power, model):
    unit = 10.0**power
    plain, scaled = (bc.meta_analysis(Y * k, S * k, model=model, rng=5) for k in (1, unit))
    for name in ("mu", "tau")[: 1 + (model != "fixed")]:
        allowed = 4 * np.sqrt(2) * mcse(plain[name])
        assert scaled[name].mean() / unit == pytest.approx(plain[name].mean(), abs=allowed)


def test_prediction_adds_the_variances():
    fit = bc.meta_analysis(Y, S, rng=6)
    z = (fit.predict([0.5])[..., 0] - fit["mu"]) / np.hypot(fit["tau"], 0.5)
    assert stats.kstest(z.ravel(), stats.norm.cdf).pvalue > 1e-3
    assert fit.predict().shape == fit.shape
    assert stats.kstest(((fit.replicate() - fit["theta"]) / S).ravel(), stats.norm.cdf).pvalue > 1e-3


def test_a_flat_prior_and_three_studies_leave_tau_without_a_mean():
    fit = bc.meta_analysis(Y[:3], S[:3], prior=FLAT, rng=7)
    assert fit.summary()["mean"].isna().all()
    assert fit.studies()["mean"].notna().all()


@pytest.mark.parametrize("model", ["random", "fixed", "mixture"])
def test_forest_plot(model):
    ax = bc.meta_analysis(Y, S, model=model, labels=[r"$\bad$", *"bcdefghij"], rng=8).plot_forest()
    ax.figure.canvas.draw()
    assert ax.get_yticklabels()[1].get_text() == "b"
    assert np.array_equal(ax.lines[0].get_xdata(), Y)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bc.meta_analysis([1, 2], [1, 1], prior=FLAT), "improper posterior"),
        (lambda: bc.meta_analysis(Y, S, model="mixture", prior=FLAT), "improper posterior"),
        (lambda: bc.meta_analysis([1], [1]), "One study"),
        (lambda: MetaAnalysisPrior(tau="wide"), "'flat'"),
        (lambda: MetaAnalysisPrior(tau="flat", tau_df=3), "without tau"),
        (lambda: bc.meta_analysis(Y, S[:4]), "10 effects and 4"),
        (lambda: bc.meta_analysis(Y, 0 * S), "above 0"),
        (lambda: bc.meta_analysis(Y, S, model="mixed"), "one of"),
        (lambda: bc.meta_analysis(Y, S).log_marginal_likelihood, "improper"),
        (lambda: MetaAnalysisPrior(mu=(0, -1)), "above 0"),
        (lambda: MetaAnalysisPrior(tau=Normal(0, sd=1)), "HalfNormal"),
        (lambda: MetaAnalysisPrior(tau=HalfNormal(1), tau_df=3), "without tau"),
        (lambda: MetaAnalysisPrior(mu=Normal(0, sd=1, on="slopes")), "leave out on"),
        (lambda: MetaAnalysisPrior(tau_df=3), "without tau"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
