import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from bayescourse import bayes_factor as bf
from bayescourse.results.bayes_factor import describe, format_exp

# Each test as a function of its prior's width.
TESTS = {
    "t": lambda w: bf.ttest_from_stats(2.5, 30, scale=w, alternative="greater"),
    "huge t": lambda w: bf.ttest_from_stats(64, 3200, scale=w),
    "correlation": lambda w: bf.correlation_from_stats(0.4, 30, kappa=w),
    "binomial": lambda w: bf.binomial(17, 24, a=w / 4, b=3 * w / 4),
    "proportion": lambda w: bf.proportion(17, 24, scale=w),
    "point null": lambda w: bf.point_null(39.11, 868, 14, 40, tau=w),
    "proportions": lambda w: bf.equal_proportions([32, 18], 50, K=w),
    "table": lambda w: bf.contingency([[32, 18], [18, 32]], concentration=w),
}


def test_posterior_odds_are_prior_odds_times_the_factor():
    result = bf.binomial(3, 3)  # 1/4 against 1/8
    assert (result.bf10, result.bf01) == pytest.approx((2, 0.5))
    assert result.posterior_probability([0, 0.2, 0.5, 1]) == pytest.approx([0, 1 / 3, 2 / 3, 1])
    with pytest.raises(ValueError, match="prior must be a probability"):
        result.posterior_probability(50)


def test_a_factor_too_large_for_a_float_still_prints():
    result = bf.ttest_from_stats(64, 3200)  # log BF10 = 1313.77747, so log10 BF10 = 570.5663
    assert (result.bf10, result.bf01, result.posterior_probability()) == (np.inf, 0, 1)
    assert all("3.68e+570" in text for text in (repr(result), result._repr_html_(), result.report()))


def test_numbers_are_written_for_reading():
    values = [0.0123, 1, 17.258, 1234.5678, 99_999, 2.5e-7]
    assert [format_exp(np.log(x)) for x in values] == ["0.0123", "1", "17.26", "1235", "1.00e+5", "2.50e-7"]
    assert format_exp(np.log(0.999445134425)) == "0.999"
    assert [describe(x) for x in (0.99996, [2, 2], [0.5, 3])] == ["0.99996", "2", "0.5 to 3"]


def test_report_names_the_direction_and_the_prior():
    text = bf.ttest_from_stats(-8.5, 30, alternative="greater").report()  # exp(3.36339) = 28.89
    assert "strong evidence for the hypothesis that the effect size is 0 over" in text
    assert "is greater than 0 (BF01 = 28.89, t = -8.5, df = 29, p > 0.999)" in text
    assert "Cauchy prior of scale 0.707" in text


def test_names_from_the_data_stay_text():
    result = bf.ttest(pd.Series([1.0, 2.0, 4.0], name="<script>{x}$"))
    assert "<script>" not in result._repr_html_()
    assert "&lt;script&gt;{x}$" in result._repr_html_()
    assert "the mean of <script>{x}$ is 0" in result.report()


def test_arrays_print_as_a_table_and_refuse_what_needs_one_case():
    result = bf.ttest_from_stats([[1], [2], [3]], [10, 20])
    assert result.bf10.shape == result.p_value.shape == (3, 2)
    assert result.summary()["df"].tolist() == [9, 19] * 3
    assert "BF10" in repr(result)
    for method in (result.report, result.plot, result.posterior):
        with pytest.raises(ValueError, match="holds 6"):
            method()


@pytest.mark.parametrize("name", TESTS)
def test_plot_shows_the_test_rerun_at_each_width(name):
    result = TESTS[name](2.0)
    ax = result.plot()
    ax.figure.canvas.draw()
    curve, marker = ax.lines[:2]
    for width, height in curve.get_xydata()[::50]:
        assert height * np.log(10) == pytest.approx(TESTS[name](width).log_bf10, abs=1e-6)
    assert marker.get_xydata()[0] == pytest.approx([2, result.log_bf10 / np.log(10)])


@pytest.mark.parametrize("name", TESTS)
def test_text_can_be_printed_under_any_locale(name):
    result = TESTS[name](2.0)
    assert (repr(result) + result.report()).isascii()


@pytest.mark.parametrize("name", TESTS)
def test_a_seed_fixes_the_posterior(name):
    first, second = (TESTS[name](2.0).posterior(draws=50, rng=3).to_frame() for _ in range(2))
    assert len(first) == 50
    pd.testing.assert_frame_equal(first, second)


@pytest.mark.parametrize("name", TESTS)
def test_a_caution_goes_wherever_the_result_goes(name):
    note = "Beware of <b> & $x$."
    result = pickle.loads(pickle.dumps(replace(TESTS[name](2.0), notes=[note])))
    table, draws = result.summary(), result.posterior(20, rng=1)
    assert result.report().endswith(note)
    for shown in (result, table, table[["bf10"]].round(2), table.T, draws):
        assert repr(shown).count(note) == 1
        assert shown._repr_html_().count("Beware of &lt;b&gt; &amp; $x$.") == 1
    assert result.plot([1, 2]).texts[-1].get_text().startswith("Beware of <b>")


def test_a_result_is_pickled_as_plain_data():
    data = {"y": [1, 3, 2, 6, 5, 9], "x": [0, 0, 0, 1, 1, 1]}
    results = [test(2.0) for test in TESTS.values()]
    results += [bf.contingency([[3, 9, 1], [8, 2, 4], [1, 1, 5]]), bf.equal_proportions([3, 9], 20, scale=1)]
    results += [bf.regression("y ~ x", data), bf.regression_from_r2(0.3, 20, 2), bf.anova("y ~ x", data)]
    for result in results:
        stored = pickle.dumps(result)
        assert b"cloudpickle" not in stored
        copy = pickle.loads(stored)
        assert copy.report() == result.report()
        assert copy.sensitivity.log_bf10(np.ones(1)) == result.sensitivity.log_bf10(np.ones(1))
        assert copy.posterior(2000, rng=1).to_frame().equals(result.posterior(2000, rng=1).to_frame())


def test_a_bound_says_that_it_is_one():
    bound = bf.point_null_bound(39.11, 868, sigma=14, null=40)
    many = bf.point_null_bound([39, 38], 868, sigma=14, null=40)
    for text in (bound.report(), repr(bound.summary()), repr(bound.posterior(20, rng=1)), repr(many)):
        assert "upper bound" in text
