"""From a formula to the factors, terms and contrasts of an analysis of variance."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from itertools import product
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy import linalg

from bayescourse.aliases import Array, Missing
from bayescourse.data.columns import as_frame, select_columns
from bayescourse.data.validation import require_memory
from bayescourse.design.formula import Formula, parse_formula
from bayescourse.design.matrix import code_response

Term: TypeAlias = tuple[str, ...]
Model: TypeAlias = tuple[Term, ...]

MOST_TERMS = 15
MOST_COLUMNS = 100
MOST_NUMERIC_LEVELS = 12


@dataclass(frozen=True)
class Layout:
    """A response, the factors that classify its rows, and the subject of each row if there is one."""

    rows: pd.Index
    dropped: int
    response: str
    y: Array
    factors: dict[str, pd.Categorical]
    subjects: Array | None
    covariates: dict[str, Array] = field(default_factory=dict)
    """Numeric columns. Each is a term by itself, with one slope."""
    stretch: float = 1.0
    """The scale of the slopes' prior over that of the factors' prior."""

    def is_slope(self, term: Term) -> bool:
        """Whether the term is made of covariates."""
        return any(name in self.covariates for name in term)

    def standardised(self) -> "Layout":
        """The same layout with each covariate at mean 0 and sd 1."""
        return replace(self, covariates={name: (x - x.mean()) / x.std() for name, x in self.covariates.items()})

    def contrasts(self, term: Term) -> Array:
        """A row for each cell of the term. The columns are orthonormal, and sum to zero over each factor."""
        return reduce(np.kron, [linalg.helmert(size).T for size in self.sizes(term)], np.ones((1, 1)))

    def sizes(self, term: Term) -> list[int]:
        """The number of levels of each factor."""
        return [len(self.factors[name].categories) for name in term]

    def cells(self, term: Term) -> Array:
        """The cell of the term in which each row lies."""
        cells = np.zeros(len(self.y), int)
        for name, size in zip(term, self.sizes(term), strict=True):
            cells = cells * size + self.factors[name].codes
        return cells

    def cell_labels(self, term: Term) -> list[str]:
        """The levels that make up each cell of the term."""

        def label(level: Any) -> str:
            return level if isinstance(level, str) else str(level).removesuffix(".0")

        return [", ".join(map(label, cell)) for cell in product(*(self.factors[name].categories for name in term))]

    def columns(self, term: Term) -> Array:
        """The term's columns of the design matrix. The empty term is the intercept."""
        if self.is_slope(term):
            return np.column_stack([self.covariates[name] for name in term])
        return self.contrasts(term)[self.cells(term)]

    def df(self, term: Term) -> int:
        """The number of those columns."""
        return len(term) if self.is_slope(term) else math.prod(size - 1 for size in self.sizes(term))

    def within(self) -> Term:
        """The factors that vary within a subject."""
        return tuple(name for name, factor in self.factors.items() if self._changes(factor.codes))

    def changing_covariates(self) -> Term:
        """The covariates that do."""
        return tuple(name for name, x in self.covariates.items() if self._changes(x))

    def _changes(self, values: Array) -> bool:
        return bool((values != values[self._first_rows]).any())

    @cached_property
    def _first_rows(self) -> Array | slice:
        """For each row, its subject's first. Without subjects, that is the row itself."""
        return slice(None) if self.subjects is None else np.unique(self.subjects, return_index=True)[1][self.subjects]


def spell(model: Model) -> str:
    """The right side of the model's formula."""
    return " + ".join(map(":".join, model)) or "1"


def read_layout(
    formulas: Sequence[str], data: Any, subject: str | None, missing: Missing, covariates: Sequence[str] = ()
) -> tuple[Layout, list[Model]]:
    """Return the rows that are complete for all the formulas, and each formula's terms."""
    table = as_frame(data)
    for formula in formulas:
        if not isinstance(formula, str):
            raise ValueError(f"A formula must be text such as 'y ~ a * b', found {type(formula).__name__}.")
    if not (subject is None or isinstance(subject, str)):
        raise ValueError(f"subject must be the name of one column, found {type(subject).__name__}.")
    parsed = [parse_formula(each, tuple(table.columns)) for each in formulas]
    response = parsed[0].response
    if any(each.response != response for each in parsed):
        raise ValueError(f"{formulas[0]!r} and {formulas[1]!r} have different responses. Give both the same one.")
    models = [_terms(each, subject) for each in parsed]
    absent = [(name,) for name in covariates if not any(name in term for model in models for term in model)]
    models = [(*model, *absent) for model in models]
    names = list(dict.fromkeys(name for model in models for term in model for name in term))
    if set(response.columns) & {*names, subject}:
        raise ValueError(f"{formulas[0]!r} uses its response as a factor or as the subject. Remove it there.")
    ids = [] if subject is None else [subject]
    labels = {*ids, *(name for each in parsed for name in each.as_labels)}
    frame = select_columns(table, [*response.columns, *names, *ids], missing=missing, may_be_text=labels)
    factors = {name: _as_factor(frame[name], name, name in labels) for name in names if name not in covariates}
    numbers = {name: _as_covariate(frame[name], name, name in labels, models) for name in covariates}
    subjects = None if subject is None else pd.Categorical(frame[subject]).codes.astype(int)
    if subjects is not None and not 1 < subjects.max() + 1 < len(subjects):
        raise ValueError(
            f"Column {subject!r} names {subjects.max() + 1} subjects in {len(subjects)} rows. Repeated measures need "
            "at least two subjects and a row for each measurement. If each was measured once, leave out subject=."
        )
    layout = Layout(frame.index, len(table) - len(frame), *code_response(response, frame), factors, subjects)
    layout = replace(layout, covariates=numbers)
    for model in models:
        width = sum(map(layout.df, model))
        if len(model) > MOST_TERMS or width > MOST_COLUMNS:
            raise ValueError(
                f"anova takes up to {MOST_TERMS} terms with {MOST_COLUMNS} degrees of freedom in all, found "
                f"{len(model)} with {width}. Leave out the highest interactions, name a column of identifiers "
                "with subject=, or use multilevel."
            )
        require_memory(5 * len(frame) * (width + 2), "The design matrix", "Use fewer rows or terms.")
    # With the factors of each term in one order, a:b and b:a are the same term in both formulas.
    return layout, [tuple(tuple(sorted(term, key=names.index)) for term in model) for model in models]


def _terms(formula: Formula, subject: str | None) -> Model:
    if not formula.has_intercept:
        raise ValueError("An analysis of variance needs its intercept. Remove the '0 +' or '- 1' from the formula.")
    spellings = {form: name for name in formula.predictors for form in (name, f"C({name})", f"C(`{name}`)")}
    terms = []
    for term in formula.terms:
        label = ":".join(factor.label for factor in term)
        if any(factor.label not in spellings for factor in term):
            raise ValueError(
                f"The factors of anova must be columns, found {label}. Make it a column first. Name a numeric "
                "predictor in covariates=, or use bayes_factor.regression."
            )
        names = tuple(dict.fromkeys(spellings[factor.label] for factor in term))
        if subject in names and len(names) > 1:
            raise ValueError(f"Leave out {label}: with subject=, the effects vary between subjects by default.")
        if subject not in names:
            terms.append(names)
    return tuple({frozenset(term): term for term in terms}.values())


def _as_factor(column: pd.Series, name: str, is_label: bool) -> pd.Categorical:
    factor = pd.Categorical(column)
    count = len(factor.categories)
    if count == 1:
        raise ValueError(f"Column {name!r} is constant: every row has {str(factor[0])!r}. Leave it out.")
    if column.dtype != "category" and not is_label and (count > MOST_NUMERIC_LEVELS or 2 * count > len(column)):
        raise ValueError(
            f"Column {name!r} holds {count} different numbers, which looks like a measurement. For a slope, pass "
            f"covariates={name!r} or use bayes_factor.regression. If they are levels, write C({name}); if they are "
            f"people, pass subject={name!r}."
        )
    return factor


def _as_covariate(column: pd.Series, name: str, is_label: bool, models: list[Model]) -> Array:
    if is_label or column.dtype == "category":
        raise ValueError(f"The covariate {name!r} must be a column of numbers, and not a factor or the subject.")
    if np.ptp(column) == 0:
        raise ValueError(f"Column {name!r} is constant: every row has {column.iloc[0]:g}. Leave it out.")
    if any(name in term and len(term) > 1 for model in models for term in model):
        raise ValueError(
            f"anova gives the covariate {name!r} one slope, so it cannot be in an interaction. To test whether the "
            "slopes differ, use bayes_factor.regression with against=."
        )
    return column.to_numpy()
