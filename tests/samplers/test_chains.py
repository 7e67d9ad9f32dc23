import numpy as np
import pytest

import bayescourse as bc
from bayescourse import diagnostics
from bayescourse.samplers.chains import count_chains, run_chains

LINE = {"x": np.arange(20.0), "y": np.arange(20) + 3 * np.sin(np.arange(20))}


def test_slow_chains_get_a_longer_run():
    rng = np.random.default_rng(2)
    start = np.full((count_chains(10_000), 1), 50.0)

    def step(x):
        return 0.95 * x + np.sqrt(1 - 0.95**2) * rng.normal(size=x.shape)

    draws = run_chains(step, start, lambda x: x, draws=10_000, warmup=5).draws[..., 0]
    assert draws.shape == (4, 2500)
    assert diagnostics.rhat(draws) < 1.01
    assert abs(draws.mean()) < 4 * diagnostics.mcse(draws)


@pytest.mark.parametrize(("watched", "runs"), [(1, 1), (None, 4)])
def test_one_stuck_chain_of_forty_is_noticed_in_a_watched_column(watched, runs):
    rng, reruns = np.random.default_rng(1), []

    def step(x):
        x = rng.normal(size=x.shape)
        x[7, 1] = 0.0
        return x

    run_chains(
        step,
        np.zeros((40, 2)),
        lambda x: x,
        draws=10_000,
        warmup=0,
        watch=lambda kept: kept[..., :watched],
        retune=reruns.append,
    )
    assert 1 + len(reruns) == runs


@pytest.mark.parametrize(
    ("draws", "expected"),
    [
        (16, [[1, 2, 11, 12], [21, 22, 31, 32], [41, 42, 51, 52], [61, 62, 71, 72]]),
        (12, [[1, 2, 11], [21, 22, 31], [41, 42, 51], [61, 62, 71]]),
        (7, [[1, 11, 21, 31, 41, 51, 61]]),
    ],
)
def test_chains_lie_end_to_end(draws, expected):
    kept = run_chains(lambda x: x + 1, 10.0 * np.arange(8), lambda x: x[:, None], draws=draws, warmup=0).draws
    assert kept[..., 0].tolist() == expected


@pytest.mark.parametrize(("draws", "most", "chains"), [(1, 50, 4), (10_000, 50, 40), (10**6, 50, 48), (10_004, 7, 4)])
def test_chains_come_in_fours(draws, most, chains):
    assert count_chains(draws, most=most) == chains


@pytest.mark.parametrize(
    "fit",
    [
        lambda **options: bc.linear_regression("y ~ x", LINE, **options),
        lambda **options: bc.lasso("y ~ x", LINE, **options),
        lambda **options: bc.robust_regression("y ~ x", LINE, **options),
        lambda **options: bc.metropolis(lambda x: -(x**2), 0, batch=True, **options),
    ],
)
def test_every_fit_has_four_rows(fit):
    assert fit(draws=5004, rng=1).shape == (4, 1251)


def test_chains_that_were_asked_for_keep_their_own_rows():
    fit = bc.metropolis(lambda x: -(x**2), 0, batch=True, chains=5, rng=1)
    assert fit.shape == (5, 2000)
    assert "10,000 draws by Markov chain Monte Carlo." in repr(fit)


@pytest.mark.parametrize(
    ("correlation", "draws", "persist", "expected"),
    [(0, 2000, True, True), (0, 600, True, False), (0, 2000, False, False), (1, 2000, True, False)],
)
def test_a_run_vouches_for_its_draws_only_after_the_full_check(correlation, draws, persist, expected):
    rng = np.random.default_rng(1)

    def step(x):
        return correlation * x + rng.standard_normal(x.shape)

    run = run_chains(step, np.zeros((4, 1)), np.asarray, draws=draws, warmup=0, persist=persist)
    assert run.has_converged == expected


def test_a_run_that_misses_by_chance_is_continued_and_not_thrown_away():
    """The largest R-hat of 2,000 parameters is a little above 1.01 in 800 independent draws."""
    rng, steps, retunings = np.random.default_rng(0), [], []

    def step(count):
        steps.append(count)
        return count + 1

    def record(count):
        return np.column_stack([np.full(4, count), rng.normal(size=(4, 2000))])

    def stop(records):
        retunings.append((len(steps), records[:200, 0].tolist()))

    run_chains(step, 0, record, draws=800, warmup=0, watch=lambda kept: kept[..., 1:], retune=stop)
    assert retunings[0] == (400, list(range(2, 401, 2)))
