"""The functions that a formula may call. Most are formulaic's, with a check where it would go wrong in silence."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from bayescourse.data.levels import as_numerals, in_natural_order, is_in_text_order, match_levels
from bayescourse.data.validation import quoted

CONTRASTS = {"Treatment", "Sum", "Helmert", "Diff", "Poly"}
MODULES = {"np", "contr"}
CONSTANTS = {"TRUE": True, "FALSE": False, "pi": np.pi}
PLAIN = {"abs": np.abs, "round": np.round, "len": len, "min": min, "max": max, "sum": sum, "range": range, "list": list}
TYPES = {"int": int, "float": float, "str": str, "bool": bool}
FROM_NUMPY = ["sqrt", "exp", "exp2", "log2", "log10", "log1p"]
# These remember what they learnt from the fitted rows, such as a mean, in an argument called _state.
REMEMBERING = {"center", "scale", "standardize", "poly", "bs", "cr", "cs", "cc"}
FUNCTIONS = {"C", "I", "log", "exp10", *FROM_NUMPY, *PLAIN, *TYPES, *REMEMBERING, *CONTRASTS}

_CATEGORIES = "For categories, write C(x). To set their order, write C(x, levels=['low', 'high'])."
_GROUPS = "For repeated measures, pass subject= to bayes_factor.anova, or add (1 | subject) in multilevel."
_SPLINE = (
    "For a natural cubic spline, write cr(x, df=4, constraints='center'); for a B-spline, bs(x, df=4). In glm and "
    "multilevel, s(x) added as a term of its own is a spline whose smoothness is learned."
)
_SUMMARY = "To centre a column write center(x), and to standardise it scale(x)."
FROM_R = {
    **dict.fromkeys(["factor", "as.factor", "ordered", "as.character"], _CATEGORIES),
    **dict.fromkeys(["Error", "cluster"], _GROUPS),
    **dict.fromkeys(["ns", "te", "rcs"], _SPLINE),
    **dict.fromkeys(["mean", "sd"], _SUMMARY),
    **dict.fromkeys(
        ["median", "quantile", "rank"], "Make the column in the table first, where pandas has that method."
    ),
    **dict.fromkeys(["logit", "qlogis"], "Write log(p / (1 - p))."),
    "strata": "Every row has the same shape. Add C(x) as a predictor, or fit each stratum by itself.",
    **dict.fromkeys(["cbind", "trials"], "Put the successes alone on the left, and pass the totals as trials= to glm."),
    **dict.fromkeys(["as.numeric", "as.integer"], "Convert the column in the table, with pandas.to_numeric."),
    "Surv": "Put the time alone on the left, and call glm with family='weibull' and censored='waiting'. That column is "
    "the opposite of R's status, and true where there was no event: data['waiting'] = data['status'] == 0, or == 1 if "
    "events are coded 2.",
    "s": "Only glm and multilevel take it, and only as a term of its own: s(x) + g. For a curve in each group, fit "
    "the groups apart, or write g * cr(x, df=4, constraints='center').",
    "relevel": "To choose the reference level, write C(x, Treatment('level')).",
    "offset": "For counts, pass exposure= to glm, as the exposure itself and not its logarithm. For a measurement, "
    "write y - w on the left or, in a family on the log scale, y / exposure. Other families take no offset.",
    "ifelse": "Write np.where(condition, a, b).",
    "pmin": "Write np.minimum(a, b).",
    "pmax": "Write np.maximum(a, b).",
    "c": "Write a list in square brackets, as in levels=['low', 'high'].",
    "cut": "For two bands write C(x > 65). For more, make a column with pandas.cut.",
    "interaction": "Write C(a):C(b), or C(a) * C(b) to include the main effects.",
    "lag": "Make the column first, with data['x'].shift(1), and pass missing='drop'.",
}


@dataclass(frozen=True)
class Categorised:
    """Labels, and the formulaic contrasts that turn them into columns."""

    labels: pd.Categorical
    contrasts: Any = None


def categorise(values: Any, contrasts: Any = None, *, levels: Sequence[Any] | None = None) -> Categorised:
    """``C()`` in a formula."""
    if isinstance(values, Categorised):
        values = values.labels
    elif getattr(values, "dtype", None) == "category":
        values = pd.Categorical(values).remove_unused_categories()  # recoding can empty a level
    labels = pd.Categorical(values)
    labels = in_natural_order(labels) if is_in_text_order(labels) else labels
    found = labels.categories
    if found.dtype.kind == "f" and getattr(values, "dtype", None) != "category" and (found % 1 == 0).all():
        labels = labels.rename_categories([int(level) for level in found])
    if levels is not None:
        labels = _with_levels(labels, levels)
    contrasts = _as_contrasts(contrasts)
    is_alphabetical = levels is None and len(found) > 2 and is_in_text_order(labels) and as_numerals(found) is None
    if is_alphabetical and isinstance(contrasts, namespace()["Poly"]):
        raise ValueError(
            f"Poly fits a trend, and the labels have no stated order. Add levels={list(labels.categories)}, from the "
            "lowest to the highest, or make the column an ordered pandas category."
        )
    return Categorised(labels, contrasts)


def _with_levels(labels: pd.Categorical, levels: Sequence[Any]) -> pd.Categorical:
    present = labels.remove_unused_categories()
    if isinstance(levels, str | set) or len(set(levels)) < len(levels):
        raise ValueError("levels must be a list that names each level once, such as ['low', 'high'].")
    positions = match_levels(present.categories, levels)
    if (positions < 0).any():
        raise ValueError(
            f"levels leaves out {quoted(present.categories[positions < 0])}. List every level, or remove those rows "
            "from the table."
        )
    return pd.Categorical.from_codes(np.where(present.codes < 0, -1, positions[present.codes]), list(levels))


def _as_contrasts(contrasts: Any) -> Any:
    from formulaic.transforms.contrasts import Contrasts, CustomContrasts

    if contrasts is None or isinstance(contrasts, Contrasts):
        return contrasts
    if callable(contrasts):
        return contrasts()
    if isinstance(contrasts, dict) or np.ndim(contrasts) == 2:
        return CustomContrasts(contrasts)
    raise ValueError(
        "C takes one column, and then a coding. To choose the reference level, write C(x, Treatment('level')); to "
        "order the levels, C(x, levels=['low', 'high']); for the combinations of two columns, C(a):C(b)."
    )


def log(x: Any, base: float = np.e) -> Any:
    return np.log(x) / np.log(base)


def poly(x: Any, degree: int = 1, raw: bool = False, *, _state: dict[str, Any]) -> Any:
    from formulaic.transforms import poly as orthogonal_polynomials

    # Past this degree the column is rounding error, which formulaic would scale up to look like data.
    if not (raw or _state) and degree >= (distinct := len(np.unique(x))):
        raise ValueError(f"The degree must be below the number of different values, which is {distinct}.")
    return orthogonal_polynomials(x, degree, raw, _state=_state)


def bs(x: Any, df: int | None = None, knots: Sequence[float] | None = None, *more: Any, **options: Any) -> Any:
    from formulaic.transforms import basis_spline

    basis = basis_spline(x, df, None if knots is None else sorted(knots), *more, **options)
    if (np.diff(options["_state"]["knots"]) < 0).any():
        raise ValueError(f"The knots must lie within the data, which run from {np.min(x):g} to {np.max(x):g}.")
    return basis


@cache
def namespace() -> dict[str, Any]:
    """Everything that a formula can name, apart from columns."""
    from formulaic.transforms import TRANSFORMS

    borrowed = {name: TRANSFORMS[name] for name in (*MODULES, *CONTRASTS, *REMEMBERING, "I")}
    own = {"C": categorise, "log": log, "exp10": lambda x: 10.0**x, "poly": poly, "bs": bs}
    return borrowed | {name: getattr(np, name) for name in FROM_NUMPY} | PLAIN | TYPES | CONSTANTS | own
