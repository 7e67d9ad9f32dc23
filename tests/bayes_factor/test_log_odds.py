"""The normal prior on log odds ratios, against computations that share nothing with the library's."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from bayescourse import bayes_factor as bf
from bayescourse.bayes_factor.tables import many_columns
from bayescourse.results.diagnostics import mcse

ASPIRIN = pd.DataFrame([[26, 11008], [10, 11027]], ["placebo", "aspirin"], ["yes", "no"])
SPARSE = np.array([[4, 0, 1], [0, 3, 0], [1, 2, 6], [0, 0, 2]])
PAIRS = [
    ASPIRIN.to_numpy(),
    [[20, 10], [5, 10]],
    [[1, 0], [0, 1]],
    [[0, 40], [7, 2]],
    [[50, 0], [0, 50]],
    [[0, 10**9], [9, 10**9]],
]


def on_a_grid(table, scale=1):
    """Kass and Vaidyanathan's model, with a flat prior on beta: the log Bayes factor, and the posterior."""
    (a, b), (c, d) = table
    beta = np.log((a + c) / (b + d)) + np.arange(-30, 30, 0.04)[:, None]
    psi = np.arange(-20, 20, 0.05)

    def log_likelihood(psi):
        first, second = beta + psi / 2, beta - psi / 2
        return sum(n * special.log_expit(x) for n, x in [(a, first), (b, -first), (c, second), (d, -second)])

    joint = log_likelihood(psi) + stats.norm.logpdf(psi, scale=scale) + np.log(0.05)
    values = {"log_odds_ratio": psi, "first": special.expit(beta + psi / 2), "second": special.expit(beta - psi / 2)}
    return special.logsumexp(joint) - special.logsumexp(log_likelihood(0)), special.softmax(joint), values


def from_the_prior(table, draws=4000):
    """For three columns: draws of the departures, and each one's likelihood ratio with the effects integrated out."""
    departures = np.random.default_rng(1).normal(0, 0.5, (draws, *table.shape))
    steps = np.arange(-7, 7, 0.35)
    effects = np.array([(0, u, v) for u in steps for v in steps]).T

    def likelihood(departures):
        rows = table.sum(axis=1) @ np.log(np.exp(departures) @ np.exp(effects))
        cells = (table * departures).sum(axis=(-2, -1))[..., None]
        return np.exp(cells + table.sum(axis=0) @ effects - rows).sum(axis=-1)

    return departures, likelihood(departures) / likelihood(np.zeros(table.shape))


@pytest.mark.parametrize("scale", [0.3, 1, 2])
@pytest.mark.parametrize("table", PAIRS)
def test_two_by_two_agrees_with_a_grid(table, scale):
    assert bf.contingency(table, scale=scale).log_bf10 == pytest.approx(on_a_grid(table, scale)[0], abs=1e-6)


@pytest.mark.parametrize("table", PAIRS)
def test_posterior_agrees_with_a_grid(table):
    _, mass, values = on_a_grid(table)
    posterior = bf.contingency(table).posterior(rng=1)
    first, second = values["first"], values["second"]
    for draws, exact in [
        (posterior["log_odds_ratio"], values["log_odds_ratio"]),
        (posterior["log_odds_ratio"] ** 2, values["log_odds_ratio"] ** 2),
        (posterior["risk"][..., 1, 0], second),
        (posterior["risk_difference"][..., 0], first - second),
        (np.log(posterior["risk_ratio"][..., 0]), np.log(first / second)),
    ]:
        assert abs(draws.mean() - (mass * exact).sum()) < 4 * mcse(draws)


def test_a_sparse_table_agrees_with_sampling_from_the_prior():
    departures, ratios = from_the_prior(SPARSE)
    result = bf.contingency(SPARSE)
    assert result.bf10 == pytest.approx(ratios.mean(), abs=4 * stats.sem(ratios))
    contrast, weights = np.outer([1, -1, 0, 0], [1, -1, 0]), ratios / ratios.sum()
    before = (departures * contrast).sum(axis=(1, 2))
    after = (np.log(result.posterior(rng=1)["p"]) * contrast).sum(axis=(2, 3))
    error = np.hypot(mcse(after), np.linalg.norm(weights * (before - weights @ before)))
    assert abs(after.mean() - weights @ before) < 4 * error


@pytest.mark.parametrize("shape", [(2, 2), (7, 2), (3, 3), (6, 9), (30, 4)])
def test_huge_counts_reach_the_normal_limit(shape):
    counts = np.random.default_rng(2).poisson(1e8, shape)
    contrasts = np.kron(*(np.diff(np.eye(size), axis=0) for size in shape))
    ratios, noise = contrasts @ np.log(counts).ravel(), contrasts / counts.ravel() @ contrasts.T
    null, alternative = (stats.multivariate_normal(cov=noise + v * contrasts @ contrasts.T) for v in (0, 1 / 4))
    result = bf.contingency(counts)
    assert result.error < 1e-3
    assert result.log_bf10 == pytest.approx(alternative.logpdf(ratios) - null.logpdf(ratios), abs=0.004)


@pytest.mark.parametrize("table", [*PAIRS, np.random.default_rng(3).poisson([1, 6], (40, 2)) + np.array([0, 1])])
def test_the_error_of_importance_sampling_is_honest(table):
    found, error = many_columns.log_bf10(np.array(table, float), 1.0, 1e-3)
    assert abs(found - bf.contingency(table).log_bf10) < 4 * error < 0.005


@given(st.integers(0, 10**6), st.integers(2, 4), st.integers(2, 4))
def test_order_and_transposition_change_nothing(seed, height, width):
    rng = np.random.default_rng(seed)
    counts = rng.geometric(0.05, (height, width))
    plain, shuffled = bf.contingency(counts), bf.contingency(rng.permutation(rng.permutation(counts).T))
    assert shuffled.log_bf10 == pytest.approx(plain.log_bf10, abs=1e-6 + 6 * plain.error)


@pytest.mark.parametrize(("trials", "rate"), [(15, 0.5), (40, 0.3), (10_000, 0.001)])
def test_false_alarms_are_few(trials, rate):
    events = np.stack(np.meshgrid(range(30), range(30)), axis=-1).reshape(-1, 2)
    events = events[(events <= trials).all(axis=1)]
    chances = stats.binom.pmf(events, trials, rate).prod(axis=1)
    assert chances.sum() > 0.9999
    assert chances @ (bf.equal_proportions(events, trials, scale=1).bf10 > 3) < 0.05


def test_rarity_alone_changes_nothing():
    trials = np.array([[1e4], [1e6], [1e9]])
    found = bf.equal_proportions([26, 10], trials, scale=1).bf10
    # With rare events, the first group's share of the 36 is binomial, with the log odds ratio for its log odds.
    limit = stats.norm.expect(lambda psi: stats.binom.pmf(26, 36, special.expit(psi))) / stats.binom.pmf(26, 36, 0.5)
    assert found == pytest.approx(limit, rel=0.01)
    assert found[-1] == pytest.approx(limit, rel=1e-6)


def test_stacks_and_scales_broadcast():
    stack, scales = np.array([SPARSE, SPARSE + 1]), [0.5, 2]
    each = [[bf.contingency(table, scale=scale).log_bf10 for table in stack] for scale in scales]
    assert bf.contingency(stack, scale=np.c_[scales]).log_bf10 == pytest.approx(np.array(each))


@pytest.mark.parametrize("table", [SPARSE, ASPIRIN.to_numpy()])
def test_empty_categories_are_ignored(table):
    with pytest.warns(UserWarning, match="ignores it"):
        padded = bf.contingency(np.pad(table, (1, 0)))
    assert padded.log_bf10 == pytest.approx(bf.contingency(table).log_bf10)
    posterior = padded.posterior(rng=1)
    assert posterior["p"].shape[2:] == table.shape
    assert posterior.labels["risk"][0] == "1 | 1" and "left out" in repr(posterior)


def test_no_events_are_no_evidence():
    result = bf.equal_proportions([0, 0], [50, 5000], scale=1)
    assert result.bf10 == 1
    with pytest.raises(ValueError, match="K=1"):
        result.posterior()
    with pytest.warns(UserWarning, match="ignores it"), pytest.raises(ValueError, match="sampling='rows'"):
        bf.contingency([[0, 50], [0, 5000]]).posterior()


def test_a_group_with_no_trials_is_predicted():
    logits = special.logit(bf.equal_proportions([3e6, 0], [1e7, 0], scale=1).posterior(rng=1)["p"][..., 1])
    assert stats.kstest(logits[:, ::5].ravel(), stats.norm(special.logit(0.3), 1).cdf).pvalue > 1e-3


def test_equal_proportions_has_the_same_posterior():
    _, mass, values = on_a_grid(ASPIRIN.to_numpy())
    posterior = bf.equal_proportions([26, 10], [11034, 11037], scale=1).posterior(rng=1)
    assert abs(posterior["ratio"].mean() - (mass * values["first"] / values["second"]).sum()) < 4 * mcse(
        posterior["ratio"]
    )


@pytest.mark.parametrize(("table", "plan"), [(ASPIRIN, "joint"), (ASPIRIN, "rows"), (ASPIRIN.T, "columns")])
def test_dirichlet_posterior_shows_risks_within_groups(table, plan):
    summary = bf.contingency(table, plan).posterior(rng=1).summary()
    for name, mean in [
        ("risk[yes | placebo]", 27 / 11036),
        ("risk_difference[yes | placebo - aspirin]", 27 / 11036 - 11 / 11039),
        ("risk_ratio[yes | placebo / aspirin]", 27 / 11036 * 11038 / 10),
    ]:
        assert summary.loc[name, "mean"] == pytest.approx(mean, abs=4 * summary.loc[name, "sd"] / 100)
    assert not summary.index.str.startswith("p[").any()


def test_a_ratio_to_no_events_has_no_mean_under_a_dirichlet_prior():
    means = bf.contingency([[5, 5], [0, 10]], "rows").posterior(rng=1).summary("risk_ratio")["mean"]
    assert means.isna().tolist() == [True, False]


@pytest.mark.parametrize(
    ("test", "is_driven"),
    [
        (lambda: bf.contingency(ASPIRIN, "rows"), True),
        (lambda: bf.contingency(ASPIRIN.T, "joint"), True),
        (lambda: bf.contingency(ASPIRIN, "poisson"), True),
        (lambda: bf.contingency([[26, 5000, 6000], [10, 5000, 6000], [9, 5000, 6000]], "rows"), True),
        (lambda: bf.equal_proportions([26, 10, 12, 25], 11000, K=1), True),
        (lambda: bf.equal_proportions([1, 0], 10_000, K=1), True),
        (lambda: bf.binomial(21, 11034, p0=0.001), True),
        (lambda: bf.contingency(ASPIRIN), False),
        (lambda: bf.contingency([[260, 11008], [10, 11027]], "rows"), False),
        (lambda: bf.contingency([[32, 18], [30, 20]], "rows"), False),
        (lambda: bf.binomial(21, 11034, p0=0.001, a=1, b=999), False),
        (lambda: bf.proportion(21, 11034, p0=0.001), False),
    ],
)
def test_reports_say_when_rare_events_drive_the_verdict(test, is_driven):
    assert ("Rare events drive" in test().report()) == is_driven


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bf.contingency(ASPIRIN, "rows", scale=1), "leave out sampling"),
        (lambda: bf.contingency(ASPIRIN, scale=0), "scale must"),
        (lambda: bf.contingency(SPARSE, scale=5), "to 3"),
        (lambda: bf.contingency(np.ones((300, 3))), "limit is 200"),
        (lambda: bf.equal_proportions([1, 2], 5, K=1, scale=1), "only one"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_hundreds_of_groups_with_rare_events_are_pointed_to_the_other_test():
    (note,) = bf.equal_proportions([3] * 300, [1000] * 300, K=1).notes
    assert "in favour of H0" in note and "scale=1" in note


def test_thousands_of_groups_take_one_pass_with_a_progress_bar(monkeypatch, capsys):
    monkeypatch.setenv("BAYESCOURSE_PROGRESS", "1")
    monkeypatch.setattr("bayescourse.progress.SECONDS_BEFORE_BAR", 0)
    rng = np.random.default_rng(1)
    bf.equal_proportions(rng.binomial(50, rng.beta(2, 3, 5000)), 50, scale=1)
    # A bar starts for the parabola and for the integral. Many short passes would each end before a bar showed.
    assert 1 <= capsys.readouterr().err.count("Groups:   0%") <= 2
