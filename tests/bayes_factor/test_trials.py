"""Repeated-measures ANOVA on raw trials, which by default is the analysis of each subject's cell means."""

import pickle

import numpy as np
import pandas as pd
import pytest
from anova_cases import people
from scipy import special, stats

import bayescourse as bc

bf = bc.bayes_factor
SUBJECTS, STUDIES = 20, 30


def two_conditions(pairs):
    """BF10 for two values from each subject, summed on a grid from the sums of squares (Rouder et al., 2012)."""
    n, change = len(pairs), pairs[:, 1] - pairs[:, 0]
    effect, noise, levels = n * change.mean() ** 2 / 2, n * change.var() / 2, 2 * n * pairs.mean(axis=1).var()
    x = np.arange(-10, 30, 0.1)
    own, common = 1 + 2 * np.exp(x), 1 + n * np.exp(x)[:, None]

    def log_sum(common, log_weight):
        logs = (n - 1) * np.log(own) + np.log(common) + (2 * n - 1) * np.log(noise + levels / own + effect / common)
        return special.logsumexp(log_weight + stats.invgamma.logpdf(np.exp(x), 0.5, scale=0.5) + x - logs / 2)

    prior = stats.invgamma.logpdf(np.exp(x), 0.5, scale=0.125) + x + np.log(0.1)
    return np.exp(log_sum(common, prior[:, None]) - log_sum(1.0, 0.0))


def study(rng, trials, spread, signal, balanced=True):
    """Trials with noise of sd 1. The effect is ``signal`` times the sd of a subject's observed difference."""
    counts = np.full(2 * SUBJECTS, trials) if balanced else rng.integers(1, trials + 1, 2 * SUBJECTS)
    s, a = np.divmod(np.repeat(np.arange(2 * SUBJECTS), counts), 2)
    effects = rng.normal(signal * np.sqrt(spread**2 + 2 * np.mean(1 / counts)), spread, SUBJECTS)
    return pd.DataFrame({"s": s, "a": a, "y": rng.normal(rng.normal(size=SUBJECTS)[s] + effects[s] * (a - 0.5))})


def test_an_effect_that_19_of_20_readers_show_is_found():
    naming = bc.datasets.load("word_recognition").query("task == 'naming'")
    expected = two_conditions(naming.pivot_table("rt", "id", "density").to_numpy())
    assert expected > 100
    assert bf.anova("rt ~ density", naming, subject="id").bf10 == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("spread", [0, 0.5])
@pytest.mark.parametrize(("trials", "balanced"), [(1, True), (10, True), (300, True), (300, False)])
@pytest.mark.slow
def test_false_alarms_and_power_at_any_number_of_trials(trials, balanced, spread):
    rng = np.random.default_rng(1)
    null, real = ([study(rng, trials, spread, signal, balanced) for _ in range(STUDIES)] for signal in (0, 0.8))
    alarms, found = (sum(bf.anova("y ~ a", data, subject="s").bf10 > 3 for data in each) for each in (null, real))
    assert alarms <= stats.binom.ppf(0.99, STUDIES, 0.05)
    assert found == sum(two_conditions(data.pivot_table("y", "s", "a").to_numpy()) > 3 for data in real)
    assert found > STUDIES / 2


@pytest.mark.parametrize(
    ("formula", "factors", "covariates"),
    [("y ~ a * b", "a b", ()), ("y ~ a * group", "a group", "age"), ("y ~ group", "group", ())],
)
def test_unequal_trials_spread_evenly_over_the_design_give_the_analysis_of_their_means(formula, factors, covariates):
    data = people(9, [2, 3], 3).query("trial <= (s + a + b) % 3").eval("age = sin(s)")
    means = data.groupby(["s", *factors.split()], as_index=False)[["y", "age"]].mean()
    found = bf.anova(formula, data, subject="s", covariates=covariates)
    expected = bf.anova(formula, means, subject="s" if len(means) > 9 else None, covariates=covariates)
    assert found.log_bf10 == pytest.approx(expected.log_bf10, abs=1e-6 + 4 * np.hypot(found.error, expected.error))
    assert found.p_value == pytest.approx(expected.p_value, nan_ok=True)


def test_a_covariate_that_changes_within_subjects_is_sent_to_multilevel():
    data = study(np.random.default_rng(1), 5, 0, 0).eval("length = sin(index)")
    with pytest.raises(ValueError, match=r"multilevel with \(length \| s\)"):
        bf.anova("y ~ a", data, subject="s", covariates="length")


@pytest.mark.parametrize("formula", ["y ~ a", "y ~ group"])
def test_a_prediction_is_for_one_trial(formula):
    data = study(np.random.default_rng(1), 40, 0, 0).eval("group = s % 2")
    fit = bf.anova(formula, data, subject="s").posterior(rng=1)
    # The levels' variance is estimated from 20 subjects, which widens the prediction by a few per cent.
    assert 1 < np.std(fit.predict(data.head(1))) / data.y.std() < 1.15
    with pytest.raises(ValueError, match="multilevel"):
        fit.log_likelihood()


def test_every_output_says_that_trials_were_averaged():
    result = bf.anova("y ~ a * b", people(6, [2, 2], 3), subject="s")
    shown = [result, result.terms(), result.models(), result.posterior(20, rng=1), pickle.loads(pickle.dumps(result))]
    assert all("3 trials in a cell were averaged" in " ".join(text.split()) for text in map(repr, shown))
    with pytest.raises(ValueError, match="average_trials must be True or False"):
        bf.anova("y ~ a", people(6, [2], 3), subject="s", average_trials="no")


def test_a_condition_with_far_fewer_trials_is_pointed_out():
    data = people(8, [2], 8)
    even, lopsided = (bf.anova("y ~ a", each, subject="s") for each in (data, data.query("a == 0 or trial < 2")))
    assert "far fewer trials" in lopsided.report()
    assert "far fewer trials" not in even.report()


def two_groups(rng, trials, spread):
    s = np.repeat(np.arange(20), np.repeat(trials, [5, 15]))
    return pd.DataFrame({"s": s, "group": s < 5, "y": rng.normal(rng.normal(0, spread, 20)[s])})


@pytest.mark.parametrize("spread", [0, 0.3, 3])
def test_means_of_few_trials_are_weighted_as_in_a_meta_analysis(spread):
    data = two_groups(np.random.default_rng(1), [4, 40], spread)
    means = data.groupby("s").y.agg(["mean", "size", "var"])
    y, first = means["mean"].to_numpy(), means.index < 5
    noise = np.average(means["var"], weights=means["size"] - 1) / means["size"].to_numpy()
    left = y - np.where(first, y[first].mean(), y[~first].mean())
    rest = next(x for x in np.r_[0, np.geomspace(1e-6, 100, 50_000)] if np.sum(left**2 / (noise + x)) <= 18)
    variances, contrast = (noise + rest) / np.mean(noise + rest), np.where(first, 1, -1) / np.sqrt(2)

    def log_evidence(g):
        precision = np.linalg.inv(np.diag(variances) + g * np.outer(contrast, contrast))
        squares = y @ precision @ y - (precision @ y).sum() ** 2 / precision.sum()
        return (np.linalg.slogdet(precision)[1] - np.log(precision.sum()) - 19 * np.log(squares)) / 2

    x = np.arange(-9, 20, 0.1)
    prior = stats.invgamma.logpdf(np.exp(x), 0.5, scale=0.125) + x + np.log(0.1)
    expected = special.logsumexp(prior + [log_evidence(g) for g in np.exp(x)]) - log_evidence(0)
    assert bf.anova("y ~ group", data, subject="s").log_bf10 == pytest.approx(expected, abs=2e-3)


def test_a_small_group_with_few_trials_raises_no_false_alarms():
    rng = np.random.default_rng(1)
    alarms = sum(bf.anova("y ~ group", two_groups(rng, [4, 40], 0), subject="s").bf10 > 3 for _ in range(100))
    assert alarms <= stats.binom.ppf(0.99, 100, 0.03)


def test_a_main_effects_row_names_its_two_models():
    teeth = bc.datasets.load("tooth_growth")
    words = "The row for supp compares supp + dose + supp:dose with dose + supp:dose"
    result = bf.anova("len ~ supp * dose", teeth)
    assert all(words in " ".join(repr(each).split()) for each in (result, result.terms()))
    assert "The row for" not in repr(bf.anova("len ~ supp + dose", teeth))
