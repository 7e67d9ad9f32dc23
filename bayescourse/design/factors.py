"""A factor is one ingredient of a term: a column, or an expression such as ``log(x)`` or ``C(age > 65)``."""

import ast
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import permutations
from types import CodeType
from typing import Any

import numpy as np
import pandas as pd

from bayescourse.data.levels import is_in_text_order
from bayescourse.data.validation import quoted, suggestion
from bayescourse.design.functions import CONTRASTS, FROM_R, REMEMBERING, namespace
from bayescourse.design.names import Names

COMPARING = {"isin", "in1d", "eq", "ne", "equal", "not_equal"}
RECODING = {"map", "apply", "replace"}


@dataclass(frozen=True)
class Factor:
    """A column or an expression, and the name that it has in a table of coefficients."""

    label: str
    columns: tuple[str, ...]
    code: str | None = None
    """Python that computes the expression, or None for a column as it is."""
    as_labels: frozenset[str] = frozenset()
    """The columns that it treats as labels, even if they look like numbers."""
    compared: tuple[tuple[str, str], ...] = ()
    """Each column that is compared with a text, and that text."""

    def evaluate(self, frame: pd.DataFrame, state: dict[int, Any]) -> Any:
        """The value for these rows. Transforms such as ``scale`` fill an empty ``state`` and obey a full one."""
        if self.code is None:
            return frame[self.label]
        given = {name: frame[name].reset_index(drop=True) for name in self.columns}
        helpers = {"_number": _number, "_truth": _truth, "_recoded": _recoded}
        known = helpers | {"_given": given, "_state": state, "__builtins__": {}}
        try:
            with np.errstate(all="ignore"):
                return eval(_compiled(self.code), namespace() | known)
        except Exception as error:
            raise ValueError(f"Cannot evaluate {self.label}. {str(error).rstrip('.')}.{_hint(error, given)}") from error

    def require_compared_labels(self, frame: pd.DataFrame) -> None:
        """Refuse ``g == 'typo'``, which would be false in every row."""
        for name, text in self.compared:
            if not (frame[name] == text).any():
                found = frame[name].unique()
                way_out = suggestion(text, found) if isinstance(found[0], str) else "Write a number without quotes."
                raise ValueError(f"In {self.label}, column {name!r} never holds the text {text!r}. {way_out}")


def parse_factor(hidden: str, names: Names) -> Factor:
    """Make a factor from text in which ``names`` has hidden the columns."""
    if (column := names.column(hidden)) is not None:
        return Factor(column, (column,))
    label = names.show(ast.unparse(_parse(hidden, names))).strip()
    # As in R, & and | are to bind more loosely than a comparison. Python's "and" and "or" do.
    translator = _Translator(names, label)
    tree = translator.visit(_parse(re.sub(r"&+", " and ", re.sub(r"\|+", " or ", hidden)), names))
    if not translator.columns:
        if label.isidentifier():
            names.alias(label)
        raise ValueError(f"{label} uses no column. Write a name without quotes, or in backticks, as in `2020`.")
    columns, labels = tuple(dict.fromkeys(translator.columns)), frozenset(translator.as_labels)
    return Factor(label, columns, ast.unparse(tree), labels, tuple(translator.compared))


def _parse(hidden: str, names: Names) -> ast.expr:
    """Parse an expression, with its quoted texts put back and ``Sum`` in ``C(g, Sum)`` taken for the coding."""
    tree = ast.parse(hidden.strip(), mode="eval")
    for call in (node for node in ast.walk(tree) if _is_call_of(node, {"C"})):
        for coding in (*call.args[1:], *(each.value for each in call.keywords)):  # type: ignore[attr-defined]
            if isinstance(coding, ast.Name) and names.column(coding.id) in CONTRASTS:
                coding.id = names.show(coding.id)
    return _TextRestorer(names).visit(tree).body


class _TextRestorer(ast.NodeTransformer):
    def __init__(self, names: Names) -> None:
        self.names = names

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Constant(ast.literal_eval(self.names.show(node.id))) if node.id.startswith("_text") else node


class _Translator(ast.NodeTransformer):
    """Rewrites an expression so that Python computes what a statistician means by it, and notes what it reads."""

    def __init__(self, names: Names, label: str) -> None:
        self.names, self.label = names, label
        self.columns: list[str] = []
        self.as_labels: set[str] = set()
        self.compared: list[tuple[str, str]] = []
        self.states = 0

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if (column := self._column(node)) is None:
            return node
        self.columns.append(column)
        return _expression(f"_number(_given[{column!r}])")

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        # To NumPy, True + True is True.
        return ast.BinOp(self._apply("_number", node.left), node.op, self._apply("_number", node.right))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        if isinstance(node.op, ast.Not | ast.Invert):
            return ast.UnaryOp(ast.Invert(), self._apply("_truth", node.operand))
        return ast.UnaryOp(node.op, self._apply("_number", node.operand))

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        sign = " & " if isinstance(node.op, ast.And) else " | "
        return _expression(sign.join(ast.unparse(self._apply("_truth", value)) for value in node.values))

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        if len(node.ops) > 1:
            raise ValueError(f"{self.label} chains two comparisons. Join them with &, as in I((x > 1) & (x < 5)).")
        if isinstance(node.ops[0], ast.Eq | ast.NotEq):
            self._note_texts(node.left, node.comparators[0])
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        method = getattr(node.func, "attr", None)
        if isinstance(node.func, ast.Attribute) and method in COMPARING:
            self._note_texts(node.func.value, *node.args, *(each.value for each in node.keywords))
        # NumPy would take one argument more for the place to write its result.
        name = ast.unparse(node.func)
        function = getattr(np, name.removeprefix("np."), None)
        if isinstance(function, np.ufunc) and len(node.args) > function.nin and name != "log":
            raise ValueError(f"In {self.label}, {name} has too many arguments: it takes {function.nin}.")
        if name.startswith("contr.") and node.args and type(getattr(node.args[0], "value", None)) is int:
            raise ValueError(
                f"In {self.label}, R takes the number for a count of levels, and Python does not. Write {name} "
                "with no brackets. To name a reference level, write Treatment(level)."
            )
        first, start = self._column(node.args[0]) if node.args else None, len(self.columns)
        self.generic_visit(node)
        if _is_call_of(node, {"C"}):
            self.as_labels.update(self.columns[start:])
            if first is not None:  # as floats, long identifiers would run together
                node.args[0] = _expression(f"_given[{first!r}]")
        if _is_call_of(node, REMEMBERING):
            self.states += 1
            node.keywords.append(ast.keyword("_state", _expression(f"_state.setdefault({self.states}, {{}})")))
        if isinstance(node.func, ast.Attribute) and method in RECODING:
            return ast.Call(ast.Name("_recoded"), [node, node.func.value], [])
        return node

    def _column(self, node: ast.expr) -> str | None:
        return self.names.column(node.id) if isinstance(node, ast.Name) else None

    def _apply(self, function: str, node: ast.expr) -> ast.expr:
        return ast.Call(ast.Name(function), [self.visit(node)], [])

    def _note_texts(self, *operands: ast.expr) -> None:
        for node, other in permutations(operands, 2):
            if (column := self._column(node)) is None:
                continue
            for each in getattr(other, "elts", [other]):
                if isinstance(each, ast.Constant) and isinstance(each.value, str):
                    self.compared.append((column, each.value))
                    self.as_labels.add(column)


def _is_call_of(node: ast.AST, functions: set[str]) -> bool:
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in functions


def _expression(code: str) -> ast.expr:
    return ast.parse(code, mode="eval").body


@lru_cache(maxsize=256)
def _compiled(code: str) -> CodeType:
    return compile(code, "<formula>", "eval")


def _number(value: Any) -> Any:
    """Floats in place of truth values, and of whole numbers that might overflow."""
    return value.astype(float) if np.ndim(value) and hasattr(value, "dtype") and value.dtype.kind in "biu" else value


def _recoded(value: Any, source: Any) -> Any:
    """When no two levels get the same value, pandas keeps their old order, which only a chosen one deserves."""
    if getattr(value, "dtype", None) != "category":
        return value
    is_plain = value.dtype.categories.dtype.kind in "biuf" or is_in_text_order(pd.Categorical(source))
    return pd.Series(np.asarray(value)) if is_plain else value


def _truth(value: Any) -> Any:
    if not np.isin(value, (0, 1)).all():
        raise ValueError("&, | and ~ need truth values, such as x > 0.")
    return np.asarray(value, dtype=bool)


def _hint(error: Exception, given: Mapping[str, pd.Series]) -> str:
    if "truth value of" in str(error):
        return " Row by row, write np.maximum(a, b), np.minimum(a, b) or np.where(condition, a, b)."
    if "unexpected keyword argument 'ref" in str(error):
        return f" {FROM_R['relevel']}"
    if isinstance(error, TypeError):
        for name, column in given.items():
            if column.dtype == "category":
                return f" Column {name!r} holds categories, not numbers: {quoted(column.cat.categories, 5)}."
    return ""
