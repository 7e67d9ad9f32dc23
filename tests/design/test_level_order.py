"""Levels come in the order that their type, or the formula, gives them."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest

import bayescourse as bc

DAYS = pd.Series(np.repeat([1, 2, 7, 14, 28], 10))
WORDS = ["none", "low", "mid", "high", "max"]
RATED = pd.Series(pd.Categorical(np.repeat(WORDS, 10), WORDS, ordered=True))
Y = np.repeat([1.0, 2, 3, 4, 5], 10) + np.tile([-0.1, 0.1], 25)


def in_arrow(column):
    return pd.Series(pd.arrays.ArrowExtensionArray(pa.array(column)))


@pytest.mark.parametrize(
    "column",
    [
        DAYS.astype(str),
        (DAYS - 10).astype(str),
        DAYS.astype(str).astype("category"),
        pd.to_timedelta(DAYS, unit="D"),
        in_arrow(pd.to_timedelta(DAYS, unit="D")),
        pd.Timestamp("2020-01-01") + pd.to_timedelta(DAYS, unit="D"),
        RATED,
        in_arrow(RATED),
    ],
    ids=lambda column: str(column.dtype),
)
def test_a_straight_trend_is_straight_in_any_type(column):
    data = pd.DataFrame({"y": Y, "w": column})[::-1]
    found = bc.least_squares("y ~ C(w, Poly)", data).summary().iloc[:, 0]
    assert found.to_numpy() == pytest.approx([3, np.sqrt(10), 0, 0, 0], abs=1e-9)


def test_a_trend_over_the_alphabet_is_refused_with_the_spelling_that_works():
    data = {"y": Y, "w": RATED.astype(str)}
    with pytest.raises(ValueError, match="Add levels="):
        bc.least_squares("y ~ C(w, Poly)", data)
    assert bc.least_squares(f"y ~ C(w, Poly, levels={WORDS})", data).summary().iloc[1, 0] == pytest.approx(np.sqrt(10))


@pytest.mark.parametrize(
    ("response", "convert"),
    [("q", pd.Series), ("C(q)", pd.Series), ("q", in_arrow), (f"C(q, levels={WORDS})", lambda q: q.astype(str))],
)
def test_a_rating_that_nobody_chose_still_counts_in_the_scores(response, convert):
    answers = RATED[RATED.isin(["none", "high", "max"])].reset_index(drop=True)
    fit = bc.glm(f"{response} ~ 1", {"q": convert(answers)}, "ordinal", draws=2000, rng=1)
    assert fit.observed.tolist() == [1] * 10 + [4] * 10 + [5] * 10
    assert "none as 1, high as 4, max as 5" in repr(fit)
    assert "none as 1, high as 4, max as 5" in fit.means(score=True).report()


def test_the_reference_of_a_response_or_a_test_can_be_named():
    teeth = bc.datasets.load("tooth_growth")
    fit = bc.glm("C(supp, Treatment('VC')) ~ len", teeth, draws=2000, rng=1)
    assert np.array_equal(fit.observed, teeth["supp"] == "OJ") and "is 'OJ'" in repr(fit)
    named = bc.bayes_factor.ttest("len ~ C(supp, Treatment('VC'))", teeth, alternative="greater")
    juice, acid = (teeth["len"][teeth["supp"] == each] for each in ("OJ", "VC"))
    assert named.bf10 == pytest.approx(bc.bayes_factor.ttest(juice, acid, alternative="greater").bf10)


@pytest.mark.parametrize("new", [[1, 2, 3, 4, 5], ["1", "2", "10", "11", "12"]])
def test_recoded_words_take_the_order_of_their_new_values(new):
    formula = f"y ~ C(w.map({dict(zip(WORDS, new, strict=True))}), Poly)"
    assert bc.least_squares(formula, {"y": Y, "w": RATED.astype(str)}).summary().iloc[1, 0] == pytest.approx(
        np.sqrt(10)
    )


def test_padding_gives_no_order():
    with pytest.raises(ValueError, match="Add levels="):
        bc.least_squares("y ~ C(w, Poly)", {"y": Y, "w": RATED.astype(str).replace("mid", " mid").astype("category")})


def test_ratings_written_as_numerals_score_as_those_numbers():
    assert bc.glm("C(q) ~ 1", {"q": DAYS.astype(str)}, "ordinal", draws=2000, rng=1).observed.tolist() == DAYS.tolist()


def test_a_labelled_scale_keeps_its_unused_steps(tmp_path):
    labels = {"q": {-1: "refused"} | dict(enumerate(WORDS, 1)) | {9: "not asked"}}
    pd.DataFrame({"q": [2, 4, 5] * 9}).to_stata(tmp_path / "a.dta", write_index=False, value_labels=labels)
    with pytest.raises(ValueError, match=re.escape(f"Write C(q, levels={WORDS})")):
        bc.glm("q ~ 1", bc.read_table(tmp_path / "a.dta"), "ordinal")


def test_a_missing_code_is_no_step_of_a_scale(tmp_path):
    labels, answers = {"q": dict(enumerate(["refused", *WORDS], 1))}, pd.DataFrame({"q": [2.0, 4, 5, 6] * 5})
    pyreadstat.write_sav(answers, str(tmp_path / "a.sav"), variable_value_labels=labels, missing_ranges={"q": [1]})
    assert bc.read_table(tmp_path / "a.sav")["q"].cat.categories.tolist() == WORDS


def test_a_time_is_found_whatever_digits_its_neighbours_need():
    data = pd.DataFrame({"y": Y, "t": pd.Timestamp("2020-01-01 09:00") + pd.to_timedelta(DAYS / 4, unit="s")})
    fit = bc.least_squares("y ~ C(t)", data)
    assert [fit.predict(data[i : i + 1]).item() for i in range(0, 50, 10)] == pytest.approx([1, 2, 3, 4, 5])


def test_levels_can_be_merged():
    fit = bc.least_squares("y ~ w.mask(w == 'high', 'max')", {"y": Y, "w": RATED.astype(str)})
    assert fit.summary().iloc[:, 0].to_numpy() == pytest.approx([2, 2.5, 1, -1])


def test_columns_whose_repeated_row_labels_differ_are_refused():
    with pytest.raises(ValueError, match="different row labels"):
        bc.least_squares("y ~ w", {"y": pd.Series(Y, DAYS), "w": DAYS})
