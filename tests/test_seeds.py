"""One integer seed gives every analysis its own random numbers, and gives one analysis the same ones every time."""

import os
import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import bayescourse as bc
from bayescourse import bayes_factor as bf
from bayescourse import priors
from bayescourse.data.seeds import as_generator

DRAWS = 4000
# Five standard errors of a correlation. The chains here have at least a quarter as many effective draws as draws.
CHANCE = 5 / np.sqrt(DRAWS / 4)


def table(seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"x": np.linspace(-1, 1, 36), "who": np.arange(36) % 6})
    return data.assign(y=rng.poisson(np.exp(2 + data.x / 2)).astype(float))


def regression(model):
    return lambda data, **how: model("y ~ x", data, **how)


def normal_mean(data):
    return lambda mu: -0.5 * ((data.y.to_numpy() - mu[:, None]) ** 2).sum(axis=1) / 9


ANALYSES = {
    "flat": regression(bc.linear_regression),
    "JZS": regression(partial(bc.linear_regression, prior=priors.JZS())),
    "robust": regression(bc.robust_regression),
    "ridge": regression(bc.ridge),
    "lasso": regression(bc.lasso),
    "multilevel": regression(partial(bc.multilevel, group="who")),
    "poisson": regression(partial(bc.glm, family="poisson")),
    "subsets": lambda data, **how: bc.all_subsets("y ~ x", data).posterior(**how),
    "beta_binomial": lambda data, **how: bc.beta_binomial(data.y, 40, **how),
    "meta_analysis": lambda data, **how: bc.meta_analysis(data.y, np.ones(36), **how),
    "bootstrap": lambda data, **how: bc.bayesian_bootstrap(data.y, **how),
    "grid": lambda data, **how: bc.grid(normal_mean(data), (0, 20), batch=True, **how),
    "metropolis": lambda data, **how: bc.metropolis(normal_mean(data), 5, batch=True, **how),
    "ttest": lambda data, **how: bf.ttest(data.y - 7).posterior(**how),
    "correlation": lambda data, **how: bf.correlation(data.x, data.y).posterior(**how),
    "rank_sum": lambda data, **how: bf.rank_sum(data.y[:18], data.y[18:], draws=2000, rng=1).posterior(**how),
    "binomial": lambda data, **how: bf.binomial(data.y.sum(), 1000).posterior(**how),
    "contingency": lambda data, **how: bf.contingency(data.y.to_numpy()[:4].reshape(2, 2)).posterior(**how),
    "anova": lambda data, **how: bf.anova("y ~ who", data).posterior(**how),
}


def correlation(a, b):
    return abs(stats.spearmanr(np.ravel(a), np.ravel(b)).statistic)


@pytest.mark.parametrize("name", ANALYSES)
def test_other_data_get_other_random_numbers_and_the_same_data_the_same(name):
    first, again, second = (ANALYSES[name](table(seed), draws=DRAWS, rng=1).to_frame() for seed in (1, 1, 2))
    pd.testing.assert_frame_equal(first, again)
    assert max(correlation(first[column], second[column]) for column in first) < CHANCE


def test_other_models_and_priors_of_the_same_data_are_independent():
    stated = [priors.Independent(priors.Normal(0, sd), priors.HalfNormal(10)) for sd in (30, 31)]
    fits = [bc.linear_regression("y ~ x", table(1), prior, draws=DRAWS, rng=1) for prior in (None, *stated)]
    fits += [bc.ridge("y ~ x", table(1), penalty, draws=DRAWS, rng=1) for penalty in (1, 2)]
    correlations = np.corrcoef([fit["x"].ravel() for fit in fits])
    assert np.abs(np.triu(correlations, 1)).max() < CHANCE


def test_mirror_images_are_independent():
    """These pairs have equal Bayes factors, and the densities are equal at the start."""
    tables = [[[3, 9], [8, 2]], [[8, 2], [3, 9]]]
    pairs = [
        [bf.contingency(each, sampling="joint").posterior(DRAWS, rng=1) for each in tables],
        [bf.equal_proportions(k, 20).posterior(DRAWS, rng=1) for k in ([3, 9], [9, 3])],
        [bf.binomial(k, 24).posterior(DRAWS, rng=1) for k in (7, 17)],
        [bc.metropolis(lambda x, m=m: -((x - m) ** 2) / 2, 0, batch=True, draws=DRAWS, rng=1) for m in (-1, 1)],
    ]
    for first, second in pairs:
        assert correlation(first.to_frame().iloc[:, 0], second.to_frame().iloc[:, 0]) < CHANCE


def test_the_difference_of_two_fits_has_the_behrens_fisher_interval():
    """R's PlantGrowth. Each mean has a t posterior, and SciPy's draws from those give the right difference."""
    control = [4.17, 5.58, 5.18, 6.11, 4.50, 4.61, 5.17, 4.53, 5.33, 5.14]
    treated = [4.81, 4.17, 4.41, 3.59, 5.87, 3.83, 6.03, 4.89, 4.32, 4.69]
    rng = np.random.default_rng(0)
    exact = [stats.t(9, np.mean(y), stats.sem(y)).rvs(1_000_000, rng) for y in (treated, control)]
    fits = [bc.linear_regression("y ~ 1", {"y": y}, rng=1)["Intercept"] for y in (treated, control)]
    # The standard error of either limit is 0.012 with 10,000 draws.
    assert bc.interval(fits[0] - fits[1]) == pytest.approx(bc.interval(exact[0] - exact[1]), abs=0.05)


@pytest.mark.parametrize("rng", [None, 1])
@pytest.mark.parametrize("name", ["flat", "robust", "multilevel", "poisson"])
def test_predictions_for_other_rows_and_from_other_fits_have_their_own_noise(name, rng):
    first, second = (ANALYSES[name](table(seed), draws=DRAWS, rng=1) for seed in (1, 2))

    def noise(fit, **row):
        return fit.predict(row, rng=rng) - fit.predict_mean(row)

    here = noise(first, x=0, who=1)
    np.testing.assert_array_equal(here, noise(first, x=0.0, who=1))
    others = [noise(first, x=0.1, who=1), noise(second, x=0, who=1)]
    others += [noise(first, x=0, who=2)] if name == "multilevel" else []
    assert max(correlation(here, other) for other in others) < CHANCE


def test_two_statistics_of_one_sample_share_its_weights():
    y = table(1).y.to_numpy()
    mean = bc.bayesian_bootstrap(y, draws=100, rng=1)["statistic"]
    double = bc.bayesian_bootstrap(y, lambda y, weights: 2 * weights @ y, draws=100, rng=1)["statistic"]
    np.testing.assert_allclose(double, 2 * mean)


samples = st.builds(
    lambda seed, size, origin, unit: unit * (origin + np.random.default_rng(seed).normal(size=size)),
    st.integers(0, 2**32),
    st.integers(3, 3000),
    st.sampled_from([0, 1, 1000]),
    st.sampled_from([1e-100, 1, 1e100]),
)


def first_draw(*analysis):
    return as_generator(1, *analysis).random()


@given(samples)
def test_the_last_bit_of_the_data_does_not_matter(values):
    """Another processor may round a logarithm the other way."""
    nudged = np.nextafter(values, np.where(np.arange(len(values)) % 2, np.inf, -np.inf))
    assert first_draw(values) == first_draw(nudged)


@given(samples)
def test_any_real_change_of_the_data_does(values):
    changed = np.r_[values[:-1], values[-1] + values.std()]
    versions = [values, changed, values[::-1], -values, 2 * values, values + values.std(), values[1:]]
    assert len({first_draw(each) for each in versions}) == len(versions)


@pytest.mark.parametrize("origin", [1e6, 1.7e9, -1.7e9])
def test_so_does_a_small_shift_far_from_zero(origin):
    values = origin + np.array([0.0, 3, 10, 4])
    assert len({first_draw(values + shift) for shift in (0, 1 / 64, 3)}) == 3
    assert first_draw(values) == first_draw(np.nextafter(values, 0))


def test_a_generator_is_used_as_it_is_and_a_seed_sequence_is_a_seed():
    generator, sequence = np.random.default_rng(1), np.random.SeedSequence(1)
    assert as_generator(generator, "one") is generator
    assert as_generator(sequence, "one").random() != as_generator(sequence, "two").random()


def test_another_process_repeats_the_draws():
    prior = "bc.priors.Independent(bc.priors.Normal({'x': 0, 'Intercept': 1}, 30), bc.priors.HalfNormal(9))"
    call = f"bc.linear_regression('y ~ x', {{'x': [1, 2, 4, 7], 'y': [3, 1, 4, 9]}}, {prior}, rng=1)['x'][0, 0]"
    command = [sys.executable, "-c", f"import bayescourse as bc; print({call})"]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": "7"})
    assert float(printed) == eval(call)


def with_prior_sd(sd):
    y = np.random.default_rng(0).normal(50, 100, 200)
    return bc.metropolis(lambda t: stats.norm.logpdf(y, t, 100).sum() - (t / sd) ** 2 / 2, 0, draws=DRAWS, rng=1)


def beside_timestamps(seed):
    data = table(seed).assign(ms=1.7e12 + 864e5 * np.arange(36))
    return bc.bayesian_bootstrap(data, lambda d, w: w @ d.y.to_numpy(), batch=True, draws=DRAWS, rng=1)


def with_labelled_prior(names):
    prior = priors.Normal(0, pd.Series([5, 10], names), on="slopes")
    return bc.linear_regression("y ~ x + who", table(1), prior, draws=DRAWS, rng=1)


NEARLY_ALIKE = {
    "priors that are flat at the start": (with_prior_sd, 20, 50),
    "a shift by whole cells": (lambda m: bc.grid(lambda t: -((t - m) ** 2) / 0.08, (-100, 100), rng=1), 1, 2),
    "a shifted regression": (lambda k: bf.regression("y ~ x", table(1).eval(f"y = y + {k}")).posterior(rng=1), 0, 5),
    "a shifted anova": (lambda k: bf.anova("y ~ who", table(1).eval(f"y = y + {k}")).posterior(rng=1), 0, 5),
    "a large column": (beside_timestamps, 1, 2),
    "a prior's labels": (with_labelled_prior, ["x", "who"], ["who", "x"]),
}


@pytest.mark.parametrize("name", NEARLY_ALIKE)
def test_analyses_that_differ_in_one_thing_are_independent(name):
    fit, *settings = NEARLY_ALIKE[name]
    assert correlation(*(fit(each).to_frame().iloc[:, 0] for each in settings)) < CHANCE


def test_every_short_run_of_zeros_and_ones_has_its_own_stream():
    runs = np.arange(1024)[:, None] >> np.arange(10) & 1
    assert len({as_generator(1, run).random() for run in runs}) == len(runs)


def test_long_identifiers_get_their_own_noise_in_any_type():
    fit = bc.multilevel("y ~ x + (1 | who)", table(1).eval("who = who + 202400000"), draws=DRAWS, rng=1)
    first, as_text, second = (fit.predict({"x": 0, "who": each}) for each in (202400001, "202400001", 202400002))
    assert np.array_equal(first, as_text)
    means = [fit.predict_mean({"x": 0, "who": each}) for each in (202400001, 202400002)]
    assert correlation(first - means[0], second - means[1]) < CHANCE


def test_unseeded_model_averages_keep_their_draws_between_predictions():
    fit = bc.all_subsets("y ~ x", table(1))
    assert np.array_equal(fit.predict({"x": 0}), fit.predict({"x": 0}))


@pytest.mark.parametrize("model", [bc.ridge, partial(bc.linear_regression, prior=priors.Normal(0, 3, on="slopes"))])
def test_a_balanced_design_repeats_whatever_directions_its_rounding_errors_favour(model):
    design = pd.DataFrame((np.arange(32)[:, None] >> np.arange(3) & 1) + 1.0, columns=list("abc"))
    fits = []
    for seed in (1, 2):
        nudged = design * (1 + 2e-16 * np.random.default_rng(seed).normal(size=design.shape))
        fits.append(model("y ~ a + b + c", nudged.assign(y=np.sin(np.arange(32))), draws=100, rng=1).coefficients)
    np.testing.assert_allclose(*fits, atol=1e-6)
