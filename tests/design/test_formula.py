"""Whatever a formula says is used as it was meant, or refused with the spelling that works."""

import re

import formulaic
import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import stats

import bayescourse as bc
from bayescourse.design.matrix import build_design

RNG = np.random.default_rng(3)
DATA = pd.DataFrame({name: RNG.uniform(1, 9, 48) for name in ("y", "x", "z")})
DATA = DATA.assign(g=list("abc") * 16, h=["u"] * 24 + ["v"] * 24, dose=[10, 10, 20, 40] * 12)
DATA = DATA.assign(s=RNG.random(48) < 0.5, t=RNG.random(48) < 0.5)
y, x, z, g, dose, s, t = (DATA[name] for name in ("y", "x", "z", "g", "dose", "s", "t"))


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        ("y - x", y - x),
        ("(y - x)", y - x),
        ("{y - x}", y - x),
        ("-y", -y),
        ("1 - y", 1 - y),
        ("y - 1", y - 1),
        ("y / x", y / x),
        ("100 * y", 100 * y),
        ("y^2", y**2),
        ("(y + x) / 2", (y + x) / 2),
        ("log(y) - log(x)", np.log(y / x)),
        ("g == 'a'", g == "a"),
    ],
)
def test_the_response_is_arithmetic(response, expected):
    np.testing.assert_allclose(build_design(f"{response} ~ h", DATA).y, expected.astype(float))


def test_a_change_score_has_the_bayes_factor_of_that_column():
    changed = DATA.assign(change=y - x)
    for test in (bc.bayes_factor.anova, bc.bayes_factor.regression):
        assert test("y - x ~ h", DATA).log_bf10 == pytest.approx(test("change ~ h", changed).log_bf10)


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("I((x > 3) + (z > 3))", (x > 3) * 1 + (z > 3) * 1),
        ("I(s + t)", s * 1 + t * 1),
        ("I(s & ~t)", s & ~t),
        ("I(dose == 10 | s)", (dose == 10) | s),
        ("I(x > 2 & x < 5)", x.between(2, 5)),
        ("I(g == 'a' | g == 'c')", g != "b"),
        ("I(g.isin(['a', 'c']))", g != "b"),
        ("np.isin(g, ['a', 'c'])", g != "b"),
        ("g.map({'a': 1, 'b': 2.5, 'c': 7})", np.tile([1, 2.5, 7], 16)),
        ("log(g.map({'a': 1, 'b': 2.5, 'c': 7}))", np.log(np.tile([1, 2.5, 7], 16))),
        ("C(g.map({'a': 3, 'b': 1, 'c': 2}))", g == "c"),
        ("dose.astype('category')", dose == 20),
        ("0 + I(1 * s)", s),
        ("0 + s + g", s),
        ("log(x, 10)", np.log10(x)),
        ("log (x)", np.log(x)),
        ("exp10(x)", 10**x),
        ("poly(x, 1, raw=TRUE)", x),
        ("np.where(x > 5, 'high', 'low')", x <= 5),
        ("C(dose, levels=['40', '10', '20'])", dose == 10),
    ],
)
def test_expressions_mean_what_they_do_in_r(term, expected):
    np.testing.assert_allclose(build_design(f"y ~ {term}", DATA).X[:, 0], expected.astype(float))


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("x - z", x - z),
        ("-x", -x),
        ("x - 5", x - 5),
        ("g + (x - z)", x - z),
        ("g * (x + 1)", x + 1),
        ("x / z", x / z),
        ("x / 1000", x / 1000),
        ("2 * x", 2 * x),
        ("2:x", 2 * x),
        ("x * x", x * x),
        ("x:z:x", x * z * x),
        ("x^2", x**2),
        ("(x)^2", x**2),
        ("x**0.5", x**0.5),
        ("log(x)^2", np.log(x) ** 2),
    ],
)
def test_arithmetic_among_the_terms_is_refused_with_a_spelling_that_works(term, expected):
    with pytest.raises(ValueError, match=r"I\(") as refusal:
        build_design(f"y ~ {term}", DATA)
    spelling = re.search(r"(I\([^)].*?\))\.(?: |$)", str(refusal.value))[1]
    np.testing.assert_allclose(build_design(f"y ~ {spelling}", DATA).X[:, 0], expected)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y + x ~ g", r"one response.*I\(y \+ x\)"),
        ("y:x ~ g", "one response"),
        ("y ~ . - typo", "no column 'typo'"),
        ("y ~ C(g) + x - g", "g is not among"),
        ("y ~ I(x**2) + (1 | g)", "multilevel"),
        ("y ~ C(g, levels=['a', 'b'])", "leaves out 'c'"),
        ("y ~ C(g, levels=['a', 'b', 'C'])", "leaves out 'c'"),
        ("y ~ C(g, 'b')", r"Treatment\('level'\)"),
        ("y ~ C(g, ref='b')", r"Treatment\('level'\)"),
        ("y ~ C(g, Treatment('q'))", "whose levels are"),
        ("y ~ I(g == 'a' | g == 'B')", "never holds the text 'B'. Did you mean 'b'"),
        ("y ~ np.isin(g, ['a', 'bb'])", "never holds the text 'bb'"),
        ("y ~ g.isin(values=['a', 'bb'])", "never holds the text 'bb'"),
        ("y ~ I(g.eq('bb') | s)", "never holds the text 'bb'"),
        ("y ~ 0 + s + x", r"write C\(s\).*write I\(1 \* s\)"),
        ("y ~ I(x > 5) - 1", "no level of their own"),
        ("y ~ 0 + s:g", "no level of their own"),
        ("y ~ interaction(dose, g)", r"C\(a\):C\(b\)"),
        ("y ~ C(dose, contr.treatment(10))", "count of levels"),
        ("y ~ sin(x)", r"np\.sin"),
        ("y ~ poly(x, 2, raw=T)", "write True"),
        ("y ~ x / s", "For a ratio"),
        ("y ~ x + I(dose == '10')", "without quotes"),
        ("y ~ I(2 < x < 5)", "Join them with &"),
        ("y ~ I(s & x)", "need truth values"),
        ("y ~ I(!s)", "write ~x"),
        ("y ~ poly(dose, 3)", "number of different values, which is 3"),
        ("y ~ bs(x, knots=[3, 30])", "within the data"),
        ("y ~ np.maximum(x, z, dose)", "too many arguments"),
        ("y ~ max(x, z)", r"np\.maximum"),
        ("y ~ I(x.mean())", "one value for each row"),
        ("y ~ log(g)", "'g' holds categories"),
        ("cbind(dose, dose) ~ x", "trials="),
        ("Surv(y, s) ~ x", "censored="),
        ("y ~ relevel(g, ref='b')", r"C\(x, Treatment\('level'\)\)"),
        ("y ~ splines::ns(x, 3)", r"cr\(x, df=4, constraints='center'\)"),
        ("y ~ cr(x, df=4)", "constraints='center'"),
        ("y ~ g + Error(h/g)", "subject="),
        ("y ~ x + offset(log(z))", "exposure="),
    ],
)
def test_refusals_give_the_way_out(formula, message):
    with pytest.raises(ValueError, match=message):
        bc.least_squares(formula, DATA)


def test_knots_may_come_in_any_order():
    first, second = (build_design(f"y ~ bs(x, knots={knots})", DATA).X for knots in ([3, 6], [6, 3]))
    np.testing.assert_array_equal(first, second)


def test_sum_contrasts_stay_sum_contrasts_without_an_intercept():
    last = build_design("y ~ 0 + C(g, Sum) * C(h, Sum)", DATA).X[:, -1]
    np.testing.assert_array_equal(last, g.map({"a": 0, "b": 1, "c": -1}) * DATA.h.map({"u": 1, "v": -1}))


def test_every_level_has_its_column():
    design = build_design("y ~ g", DATA.assign(g=g.replace({"a": "A", "b": "__other__"})))
    assert design.names == ("g[T.__other__]", "g[T.c]")


def test_padded_and_empty_categories_are_read_as_text_is():
    typed = g.mask(DATA.index == 0, "a ").mask(DATA.index == 1, "")
    first, second = (build_design("y ~ g", DATA.assign(g=v), missing="drop") for v in (typed, typed.astype("category")))
    assert first.names == second.names == ("g[T.b]", "g[T.c]")
    np.testing.assert_array_equal(first.X, second.X)


def test_columns_named_by_numbers():
    numbered = pd.DataFrame(DATA[["x", "z", "dose"]].to_numpy()).assign(y=y)
    assert build_design("y ~ .", numbered).names == ("0", "1", "2")
    assert build_design("y ~ . - `1`", numbered).coefficient_names == ("Intercept", "0", "2")
    assert build_design("y ~ 1", numbered).coefficient_names == ("Intercept",)
    np.testing.assert_array_equal(build_design("2 ~ y", numbered).y, dose)
    for terms, name in [("0 + 1", "`0`"), (". - 1", "`1`"), ("2", "`2`")]:
        with pytest.raises(ValueError, match=name):
            build_design(f"y ~ {terms}", numbered)


def test_a_name_that_reads_as_a_formula():
    table = DATA.assign(**{"IL-6": z, "x-1": z, "x:z": y**2})
    np.testing.assert_allclose(build_design("y ~ log(IL-6)", table).X[:, 0], np.log(z))
    with pytest.raises(ValueError, match="`x-1` between backticks"):
        build_design("y ~ x-1", table)
    assert build_design("y ~ x - 1", table).coefficient_names == ("x",)
    with pytest.raises(ValueError, match="one name"):
        build_design("y ~ x:z + `x:z`", table)


@pytest.mark.parametrize("name", ["Diff", "Sum", "C", "I", "log", "np", "df", "class", "in", "None", "µg", "5HT"])
def test_a_column_may_be_named_like_a_function_or_a_keyword(name):
    formula = "y ~ {0} + log({0}) + np.sqrt(z * {0}) + C(g, Sum):I({0}**2) + bs({0}, df=3):s"
    found = build_design(formula.format(name), DATA.rename(columns={"x": name}))
    np.testing.assert_array_equal(found.X, build_design(formula.format("x"), DATA).X)


def test_mu_may_be_typed_as_the_greek_letter_or_the_micro_sign():
    assert build_design("y ~ log(\u03bcg)", DATA.rename(columns={"x": "\u00b5g"})).names == ("log(\u00b5g)",)


names = st.text("ab1 .~+-*:|^()%$'\"\\{µ_", min_size=1, max_size=5)


@settings(max_examples=200)
@given(st.lists(names, min_size=3, max_size=3, unique=True))
@example(["y", "Change (%)", "Change ($)"])
@example(["1", "0", "."])
@example(["_column1_", "_column0_", "_text0_"])
def test_names_in_backticks_never_change_the_numbers(chosen):
    table = DATA[["y", "x", "z"]].set_axis(chosen, axis=1)
    design = build_design("`{}` ~ scale(`{}`) + scale(`{}`)".format(*chosen), table)
    np.testing.assert_array_equal(design.y, y)
    np.testing.assert_allclose(design.X, stats.zscore(np.c_[x, z], ddof=1))
    np.testing.assert_array_equal(build_design(f"`{chosen[0]}` ~ .", table).X, np.c_[x, z])


FACTORS = ["x", "log(z)", "g", "h", "C(dose)", "poly(y, 2)", "bs(w, df=4, include_intercept=True)", "C(k, Helmert)"]


@settings(max_examples=100)
@given(st.permutations(FACTORS), st.lists(st.sampled_from(["+", "*", ":"]), max_size=3), st.booleans())
def test_ordinary_formulas_have_formulaics_columns_and_names(factors, signs, has_intercept):
    table = DATA.assign(w=x * z, k=list("pqrs") * 12, response=y)
    if not has_intercept or ":" in signs:  # formulaic can swap such contrasts for others
        factors = [factor.replace(", Helmert", "") for factor in factors]
    terms = factors[0] + "".join(f" {sign} {factor}" for sign, factor in zip(signs, factors[1:], strict=False))
    terms += "" if has_intercept else " - 1"
    design, expected = build_design(f"response ~ {terms}", table), formulaic.model_matrix(terms, table)
    assert design.coefficient_names == tuple(expected.columns)
    np.testing.assert_allclose(design.with_intercept(design.X), expected.to_numpy(dtype=float))


def test_a_formula_may_be_long_but_not_multiply_out_without_bound():
    wide = pd.DataFrame(RNG.normal(size=(5, 1500))).add_prefix("x")
    assert len(build_design("x0 ~ " + " + ".join(wide.columns[1:]), wide).names) == 1499
    with pytest.raises(ValueError, match="multiplies out"):
        build_design("x0 ~ .^3", wide)


@pytest.mark.parametrize("dtype", [bool, "boolean", object, int, float])
@pytest.mark.parametrize("terms", ["b / x", "b + x %in% b", "I(b > 0) / x"])
def test_nesting_in_truth_values_gives_a_slope_for_each(terms, dtype):
    """R's lm(y ~ b / x), with a logical b."""
    data = pd.DataFrame({"y": [3, 1, 4, 1, 5, 9, 2, 6], "x": [2, 7, 1, 8, 2, 8, 3, 5], "b": [True, False] * 4})
    fit = bc.least_squares(f"y ~ {terms}", data.astype({"b": dtype}))
    np.testing.assert_allclose(fit.coefficients, [6.5833333333, -1.0833333333, -0.3333333333, -1.0000000000])
    np.testing.assert_array_equal(fit.design.code({"b": True, "x": 2}), [[1, 0, 2]])
