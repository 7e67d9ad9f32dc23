import numpy as np
import pandas as pd
import pytest
from reference import ENTRIES, EXPECTED, HARD_CASES, assert_matches
from scipy import signal
from statsmodels.tsa.stattools import acf

import bayescourse as bc
from bayescourse import diagnostics

TABLE = pd.read_csv(EXPECTED / "draws.csv")
CHAINS = {name: TABLE[name].to_numpy().reshape(4, 300) for name in ENTRIES["diagnostics.rhat"]["labels"]}


@pytest.mark.parametrize(
    ("entry", "function"),
    [
        ("rhat", diagnostics.rhat),
        ("rhat_split", lambda x: diagnostics.rhat(x, "split")),
        ("ess_bulk", diagnostics.ess),
        ("ess_tail", lambda x: diagnostics.ess(x, "tail")),
        ("ess_mean", lambda x: diagnostics.ess(x, "mean")),
        ("mcse_mean", diagnostics.mcse),
        ("psrf", diagnostics.gelman_rubin),
        ("psrf_second_half", lambda x: diagnostics.gelman_rubin(x[:, 150:])),
    ],
)
def test_reference_chains(entry, function):
    assert_matches(f"diagnostics.{entry}", [function(chains) for chains in CHAINS.values()])


# R, posterior 1.4.0: x <- matrix(read.csv("draws.csv")[[name]][1:(chains * length)], ncol = chains)
# signif(c(rhat(x), rhat_basic(x), ess_bulk(x), ess_tail(x), ess_mean(x), mcse_mean(x)), 7)
@pytest.mark.parametrize(
    ("name", "chains", "length", "expected"),
    [
        ("drifting", 1, 300, [1.394468, 1.393044, 2.26294, 21.25507, 2.283787, 0.9402164]),
        ("sticky", 1, 299, [1.026435, 1.01679, 20.11332, 74.35238, 20.57521, 0.2449021]),
        ("cauchy", 1, 51, [1.017859, 0.9824572, 29.87141, 33.25008, 35.40952, 0.9862458]),
        ("narrow", 4, 299, [1.151627, 1.002685, 699.4962, 783.1297, 697.4151, 0.03272732]),
        ("shifted", 3, 101, [0.9988416, 1.000116, 198.9315, 237.9506, 196.2145, 0.06647358]),
        ("sticky", 40, 30, [1.296463, 1.298115, 140.8634, 357.2993, 140.5166, 0.0861543]),
        ("shifted", 48, 25, [1.211437, 1.228749, 236.6154, 579.9006, 221.5398, 0.07808139]),
        ("drifting", 100, 11, [1.417086, 1.41931, 500, 500, 500, 0.05872545]),
        ("narrow", 2, 13, [0.9819946, 0.9161346, 31.38068, 33.12507, 33.12507, 0.0328716]),
        ("cauchy", 1, 7, [0.8721037, 0.9811095, 3, 3, 3, 5.004841]),
        ("shifted", 8, 150, [1.211148, 1.227939, 30.08152, 115.2486, 27.98784, 0.2196791]),
    ],
)
def test_one_chain_odd_lengths_and_many_chains_agree_with_r(name, chains, length, expected):
    x = TABLE[name].to_numpy()[: chains * length].reshape(chains, length)
    sizes = [diagnostics.ess(x, method) for method in ("bulk", "tail", "mean")]
    found = [diagnostics.rhat(x), diagnostics.rhat(x, "split"), *sizes, diagnostics.mcse(x)]
    assert found == pytest.approx(expected, rel=1e-6)


def test_multivariate_factor():
    found = diagnostics.multivariate_gelman_rubin(np.stack(list(CHAINS.values()), axis=-1))
    assert found == pytest.approx(ENTRIES["diagnostics.mpsrf"]["value"][0], abs=1e-6)


def test_autocorrelation_agrees_with_statsmodels():
    np.testing.assert_allclose(diagnostics.autocorrelation(CHAINS["sticky"], 20)[1], acf(CHAINS["sticky"][1], nlags=20))


@pytest.mark.parametrize("function", [diagnostics.rhat, diagnostics.ess, diagnostics.mcse])
@pytest.mark.parametrize("levels", [[HARD_CASES["D28"]["inputs"]["value"]] * 4, [1, 2, 3, 4]])
def test_d28_stuck_chains_never_look_good(function, levels):
    with pytest.warns(bc.ConvergenceWarning, match="same value"):
        assert np.isnan(function(np.repeat(levels, 500).reshape(4, 500)))


@pytest.mark.parametrize("unit", [1e-18, 1e-200, 1e200])
def test_d29_units_do_not_matter(unit):
    chains, expected = pd.read_csv(EXPECTED / "ar1-chains.csv").to_numpy().T * unit, HARD_CASES["D29"]["expect"]
    found = [diagnostics.rhat(chains), diagnostics.ess(chains), diagnostics.ess(chains, "mean")]
    np.testing.assert_allclose(found, [expected[k] for k in ("rhat", "ess_bulk", "ess_mean")], rtol=expected["rtol"])


@pytest.mark.parametrize("name", ["shifted", "narrow", "drifting", "cauchy", "sticky"])
@pytest.mark.parametrize("repeats", [1, 2])
def test_faulty_chains_say_so_unasked(name, repeats):
    with pytest.warns(bc.ConvergenceWarning, match="not converged: 'x'.*more draws"):
        posterior = bc.Posterior({"x": np.tile(CHAINS[name], (repeats, 1))})
    assert not posterior.converged
    assert "not converged" in repr(posterior)


def test_sound_chains_pass_and_one_stuck_among_forty_does_not():
    draws = signal.lfilter([1], [1, -0.3], np.random.default_rng(1).normal(size=(40, 250)))
    assert bc.Posterior({"x": draws}).converged
    draws[7] = 0.1
    with pytest.warns(bc.ConvergenceWarning):
        bc.Posterior({"x": draws})


@pytest.mark.parametrize("seed", range(8))
def test_no_r_hat_above_the_limit_goes_unmentioned(seed):
    draws = signal.lfilter([1], [1, -0.62], np.random.default_rng(seed).normal(size=(40, 300)))[:, 50:]
    assert (diagnostics.convergence_problem({"x": draws}) is None) == (diagnostics.rhat(draws) <= 1.01)


def test_a_chain_that_lingers_in_a_tail_is_noticed():
    draws = np.random.default_rng(3).normal(size=(40, 250))
    draws[0, :40], draws[1, :40] = 4.5, 4.6
    assert "not converged" in diagnostics.convergence_problem({"x": draws})


def test_many_parameters_at_once_are_judged_as_each_alone():
    stacked = np.stack(list(CHAINS.values()), axis=-1)
    for function in (diagnostics.rhat, diagnostics.ess, diagnostics.mcse, lambda x: diagnostics.ess(x, "tail")):
        np.testing.assert_allclose(function(stacked), [function(chains) for chains in CHAINS.values()])
    np.testing.assert_allclose(diagnostics.rhat_and_ess(stacked)[0], diagnostics.rhat(stacked))
    np.testing.assert_allclose(
        diagnostics.autocorrelation(stacked)[..., 1], diagnostics.autocorrelation(stacked[..., 1])
    )
