"""Group terms mean what they do in lme4, and ``s(x)`` is a penalised natural cubic spline."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.interpolate import CubicSpline

import bayescourse as bc
from bayescourse.design.block_terms import build_design_with_blocks

RNG = np.random.default_rng(3)
TABLE = pd.DataFrame(
    {
        "y": RNG.normal(size=36),
        "x": RNG.uniform(1, 9, 36).round(2),
        "w": RNG.normal(size=36),
        "f": list("uvw") * 12,
        "g": np.repeat(["c", "a", "b"], 12),
        "h": np.tile(np.repeat([10, 2], 6), 3),
        "k": np.arange(36) % 2,
    }
)
X, W = TABLE.x, TABLE.w
COLUMNS = {"Intercept": np.ones(36), "x": X, "w": W, "x:w": X * W, "log(x)": np.log(X), "I(x + w)": X + W}
COLUMNS |= {name: TABLE.f == level for level in "uvw" for name in (f"f[{level}]", f"f[T.{level}]")}


def build(formula, table=TABLE, missing="raise"):
    return build_design_with_blocks(formula, table, missing=missing, also=(), response="numbers")


def structure(design):
    return {grouping.name: [list(each.names) for each in grouping.sets] for grouping in design.groupings}


ONE = [["Intercept"]]


@pytest.mark.parametrize(
    ("terms", "expected"),
    [
        ("(1 | g)", {"g": ONE}),
        ("(1|C(h))", {"h": ONE}),
        ("(x | g)", {"g": [["Intercept", "x"]]}),
        ("(1 + x | g)", {"g": [["Intercept", "x"]]}),
        ("(0 + x | g)", {"g": [["x"]]}),
        ("(x - 1 | g)", {"g": [["x"]]}),
        ("(-1 + x | g)", {"g": [["x"]]}),
        ("(x || g)", {"g": [["Intercept"], ["x"]]}),
        ("(0 + x + w || g)", {"g": [["x"], ["w"]]}),
        ("(1 | g) + (0 + x + w | g)", {"g": [["Intercept"], ["x", "w"]]}),
        ("(x * w | g)", {"g": [["Intercept", "x", "w", "x:w"]]}),
        ("(log(x) + I(x + w) | g)", {"g": [["Intercept", "log(x)", "I(x + w)"]]}),
        ("(f | g)", {"g": [["Intercept", "f[T.v]", "f[T.w]"]]}),
        ("(0 + f | g)", {"g": [["f[u]", "f[v]", "f[w]"]]}),
        # lme4 leaves a factor's columns correlated under ||. This is the reading of afex and brms.
        ("(f || g)", {"g": [["Intercept"], ["f[T.v]"], ["f[T.w]"]]}),
        ("(1 | g) + (x | h)", {"g": ONE, "h": [["Intercept", "x"]]}),
        ("(1 | g:h)", {"g:h": ONE}),
        ("(1 | g:h) + (0 + x | h:g)", {"g:h": [["Intercept"], ["x"]]}),
        ("(1 | g/h)", {"g": ONE, "g:h": ONE}),
        ("(1 | g / h / k)", {"g": ONE, "g:h": ONE, "g:h:k": ONE}),
        ("(x || g/h)", {"g": [["Intercept"], ["x"]], "g:h": [["Intercept"], ["x"]]}),
    ],
)
def test_the_matrix_of_a_group_term(terms, expected):
    design = build(f"y ~ x + {terms}")
    assert structure(design) == expected
    assert design.coefficient_names == ("Intercept", "x")
    for grouping in design.groupings:
        keys = list(TABLE[grouping.name.split(":")].itertuples(index=False, name=None))
        levels = sorted(set(keys))
        assert list(map(str, grouping.labels)) == [":".join(map(str, level)) for level in levels]
        members = np.array([[key == level for level in levels] for key in keys])
        Z = np.hstack([members * np.asarray(COLUMNS[name], float)[:, None] for name in grouping.names])
        assert_allclose(grouping.matrix().toarray(), Z)


@pytest.mark.parametrize(
    ("right", "names"),
    [
        ("(1 | g)", ["Intercept"]),
        ("(x | g)", ["Intercept"]),
        ("(1 | g) + x", ["Intercept", "x"]),
        ("0 + x + (1 | g)", ["x"]),
        ("x + (1 | g) - 1", ["x"]),
        ("-1 + x + (1 | g)", ["x"]),
        ("x * w + (1 | g) - x:w", ["Intercept", "x", "w"]),
        ("(x + w) + (1 | g)", ["Intercept", "x", "w"]),
        (". + (1 | g)", ["Intercept", "x", "w"]),
        (". - w + (x | g)", ["Intercept", "x"]),
        (". + (1 | g) + s(x)", ["Intercept", "x", "w"]),
        ("x + s(x) + (1 | g)", ["Intercept", "x"]),
    ],
)
def test_the_ordinary_terms_beside_them(right, names):
    design = build(f"y ~ {right}", TABLE[["y", "x", "w", "g"]])
    assert list(design.coefficient_names) == names
    assert [grouping.name for grouping in design.groupings] == ["g"]


def test_a_bar_inside_a_function_is_no_group_term():
    design = build("y ~ I((x > 7) | (w > 1)) + (1 | g)")
    assert_array_equal(design.X[:, 0], (X > 7) | (W > 1))
    assert structure(design) == {"g": ONE}


@pytest.mark.parametrize(
    "name", ["school id", "a|b", "a/b", "a:b", "a + b", "a-b", "t (s)", "a~b", "class", "s", "é.1"]
)
def test_an_awkward_name_as_group_slope_or_curve(name):
    (grouping,) = build(f"y ~ (x | `{name}`)", TABLE.rename(columns={"g": name})).groupings
    assert grouping.by == (name,) and list(grouping.labels) == ["a", "b", "c"]
    design = build(f"y ~ s(`{name}`, k=5) + (0 + `{name}` | g)", TABLE.rename(columns={"x": name}))
    assert_array_equal(design.groupings[0].Z[:, 0], X)
    assert_array_equal(design.splines[0].x, X)


def test_a_name_with_spaces_needs_no_backticks():
    table = TABLE.rename(columns={"g": "school id", "x": "study time"})
    assert build("y ~ s(study time) + (study time | school id / h)", table).groupings[1].by == ("school id", "h")


def test_groups_follow_their_categories_and_unused_ones_are_left_out():
    (grouping,) = build("y ~ (1 | g)", TABLE.assign(g=pd.Categorical(TABLE.g, ["b", "z", "c", "a"]))).groupings
    assert list(grouping.labels) == ["b", "c", "a"]
    assert_array_equal(grouping.labels[grouping.codes], TABLE.g)


def test_a_row_with_any_part_missing_is_dropped_from_every_part():
    table = TABLE.assign(y=TABLE.y.mask(TABLE.g == "a"), x=X.mask(X.index == 0), w=W.mask(W.index == 1))
    table = table.assign(h=TABLE.h.mask(X.index == 2), f=None).set_axis([7] * 36)
    formula, kept = "y ~ s(x) + (w | g) + (1 | h)", TABLE.iloc[3:].query("g != 'a'")
    design = build(formula, table, "drop")
    assert design.dropped == 15 and list(design.groupings[0].labels) == ["b", "c"]
    assert_array_equal(design.groupings[0].Z[:, 1], kept.w)
    assert_array_equal(design.groupings[1].labels[design.groupings[1].codes], kept.h)
    assert_array_equal(design.splines[0].x, kept.x)
    for name in "xwh":
        with pytest.raises(ValueError, match=f"'{name}'"):
            build(formula, TABLE.assign(**{name: table[name].to_numpy()}))


@pytest.mark.parametrize(
    ("right", "message"),
    [
        ("(1 | nowhere)", "no column 'nowhere'"),
        ("(nowhere | g)", "no column 'nowhere'"),
        ("(1 | g + h)", "For crossed groups"),
        ("(1 | g * h)", "For crossed groups"),
        ("(1 | log(x))", "After the bar"),
        ("(1 | )", "After the bar"),
        ("(0 | g)", "Nothing varies"),
        ("(0 || g)", "Nothing varies"),
        ("(1 | g) + (x | g)", "'Intercept' varies twice"),
        ("(1 | g) + (1 | g/h)", "'Intercept' varies twice"),
        ("(x | g) + (0 + x | g)", "'x' varies twice"),
        ("x + 1 | g", "is added as in"),
        ("x * (1 | g)", "is added as in"),
        ("(1 | g | h)", "is added as in"),
        ("(1 | g", "is added as in"),
        ("s(x, k=3)", "from 4 to 200"),
        ("s(x, k=201)", "from 4 to 200"),
        ("s(x, w)", "A spline reads"),
        ("s(x, bs='cr')", "A spline reads"),
        ("s(f)", "one numeric predictor"),
        ("s(x + w)", "one numeric predictor"),
        ("s(poly(x, 2))", "one numeric predictor"),
        ("s(h)", "4 or more different values"),
        ("s(x):f", "a term of its own"),
        ("(s(x) | g)", "a term of its own"),
    ],
)
def test_refused_formulas(right, message):
    with pytest.raises(ValueError, match=message):
        build(f"y ~ {right}")


@pytest.mark.parametrize(
    ("right", "options", "message"),
    [
        ("x", {}, "Say what varies"),
        ("x + (1 | g)", {"varying": "x"}, "Say what varies"),
        ("x + (1 | g)", {"group": "g"}, "already has a term"),
        ("x", {"group": ["g", "h"]}, "one column"),
        ("0 + x", {"group": "g"}, "needs one"),
        ("x", {"group": "g", "varying": "w"}, "no term of"),
        ("x", {"group": "g", "varying": 1}, "list of terms"),
        ("(1 | row)", {}, "has one row"),
        ("(1 | same)", {}, "With 1 group"),
        ("(h | g:h)", {}, "constant within every group"),
        ("(1 | g) + (1 | copy)", {}, "the same groups"),
        ("g + (1 | g)", {}, "too few differences"),
    ],
)
def test_refused_groupings(right, options, message):
    with pytest.raises(ValueError, match=message):
        bc.multilevel(f"y ~ {right}", TABLE.assign(row=range(36), same=1, copy=TABLE.g.str.upper()), **options)


@pytest.mark.parametrize(("term", "x", "knots"), [("s(x)", X, 20), ("s(log(x), k = 6)", np.log(X), 6)])
def test_a_spline_is_penalised_by_its_squared_second_derivative(term, x, knots):
    (spline,) = build(f"y ~ w + {term}").splines
    basis = spline.basis()
    assert basis.shape == (36, knots - 2)
    assert_allclose(spline.knots, np.quantile(np.unique(x), np.linspace(0, 1, knots)))
    assert_allclose(basis.T @ np.column_stack([np.ones(36), x]), 0, atol=1e-9)
    assert np.mean(np.sum(basis**2, axis=1)) == pytest.approx(1)
    curve = CubicSpline(spline.knots, spline.heights, bc_type="natural")
    assert_allclose(curve(x), basis, atol=1e-12)
    # Simpson's rule is exact for a product of two second derivatives.
    left, right = spline.knots[:-1], spline.knots[1:]
    parts = [(curve(at, 2), weight) for at, weight in ((left, 1), ((left + right) / 2, 4), (right, 1))]
    penalty = sum(weight * bend.T * (right - left) @ bend for bend, weight in parts)
    assert_allclose(penalty / penalty[0, 0], np.eye(knots - 2), atol=1e-8)


def test_a_spline_ignores_units_and_has_no_more_knots_than_values():
    first, second = (build("y ~ s(x)", TABLE.assign(x=x)).splines[0].basis() for x in (X, 1e9 - 1e5 * X))
    assert_allclose(first @ first.T, second @ second.T, atol=1e-8)
    assert build("y ~ s(x)", TABLE.assign(x=np.arange(36) % 5)).splines[0].count == 3


def fit_to(formula, table):
    options = {"prior": bc.priors.Independent(bc.priors.Normal(0, sd=3, on="slopes"), bc.priors.HalfNormal(2))}
    return bc.multilevel(formula, table, sd_prior=bc.priors.HalfNormal(1), draws=8, rng=1, **options)


FEW_DRAWS = pytest.mark.filterwarnings("ignore::bayescourse.ConvergenceWarning")


@FEW_DRAWS
def test_a_curve_goes_on_straight_beyond_the_data():
    fit = fit_to("y ~ s(x)", TABLE)
    for edge, outwards in ((X.min(), -1), (X.max(), 1)):
        x = edge + outwards * np.array([-1e-5, 0, 1, 50])
        slopes = np.diff(fit.predict_mean({"x": x})) / np.diff(x)
        assert_allclose(slopes - slopes[..., :1], 0, atol=1e-6)


@FEW_DRAWS
def test_the_names_of_the_parameters():
    one = ["Intercept", "x", "sd_Intercept", "sd_x", "corr_Intercept_x", "sigma", "group_Intercept", "group_x"]
    assert fit_to("y ~ x + (x | g)", TABLE).keys() == one
    effects = ["Intercept|g", "w|g", "Intercept|g:h"]
    expected = {"Intercept", "x", "sd_s(x)", "sigma", *(f"{kind}_{e}" for kind in ("sd", "group") for e in effects)}
    assert set(fit_to("y ~ s(x) + (w || g) + (1 | g:h)", TABLE)) == expected


# A column's values, the types in which it may be fitted, and further types in which it may come back.
KINDS = {
    "whole": ([10, 2, 40], [int, "int8", "Int64", float, object, "category", str], []),
    "fractions": ([0.1, 0.5, 2.0], [float, "float32", object, "category", str], []),
    "truth": ([True, False, True], [bool, "boolean", object, "category"], [int, float, str]),
    "text": (["b", "a", "c"], [str, object, "string", "category"], []),
    "dates": (list(pd.date_range("2020-01-30", periods=3)), ["datetime64[ns]", "datetime64[s]", "category"], [str]),
}
CONTAINERS = [
    lambda rows: rows,
    lambda rows: rows.to_dict("list"),
    lambda rows: rows.iloc[:, ::-1].set_axis([7] * len(rows)),
    lambda rows: pl.DataFrame(rows.to_dict("list")),
]
TERMS = ["(1 | v)", "(scale(x) | v)", "(0 + f || v)", "(1 | g/v)", "(x | v:h)", "(1 | v) + (poly(x, 2) | g)"]


@settings(max_examples=150)
@given(st.sampled_from(list(KINDS)), st.sampled_from([*TERMS, "(C(v) | g)", "(0 + C(v):x | g)"]), st.data())
def test_a_fitted_row_finds_its_group_and_slopes_in_any_type(kind, terms, data):
    values, fitted_types, further_types = KINDS[kind]
    column = pd.Series(values * 12)
    design = build(f"y ~ {terms}", TABLE.assign(v=column.astype(data.draw(st.sampled_from(fitted_types)))))
    rows = data.draw(st.lists(st.integers(0, 35), min_size=1, max_size=4))
    new = TABLE.assign(v=column.astype(data.draw(st.sampled_from(fitted_types + further_types)))).iloc[rows]
    for grouping in design.groupings:
        found, places = grouping.for_rows(new, new_groups=False)
        assert_array_equal(places[found.codes], grouping.codes[rows])
        assert_allclose(found.Z, grouping.Z[rows], atol=1e-9)


@pytest.fixture(scope="module")
def rich_fit():
    return fit_to("y ~ s(x, k=5) + (1 | g/h) + (0 + scale(w) || f:k)", TABLE)


@FEW_DRAWS
@settings(max_examples=30)
@given(data=st.data())
def test_a_fitted_row_predicts_the_same_in_any_type(rich_fit, data):
    types = {"x": [float, object, str], "g": KINDS["text"][1], "h": KINDS["whole"][1], "k": [int, bool, float, str]}
    rows = data.draw(st.lists(st.integers(0, 35), min_size=1, max_size=4))
    new = TABLE.astype({name: data.draw(st.sampled_from(each)) for name, each in types.items()}).iloc[rows]
    found = rich_fit.predict_mean(data.draw(st.sampled_from(CONTAINERS))(new))
    assert_allclose(found, rich_fit.predict_mean()[..., rows], atol=1e-9)


@pytest.mark.parametrize("inside", ["x - 1", "log(x) - 1", "x + 0"])
def test_arithmetic_in_a_spline_cannot_remove_the_intercept(inside):
    with pytest.raises(ValueError, match=r"put it inside I\(\)"):
        bc.multilevel(f"y ~ s({inside})", {"x": np.arange(1, 21), "y": np.sin(np.arange(20))})
