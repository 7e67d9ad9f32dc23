"""Take lme4's group terms and ``s(x)`` out of a formula, and make blocks of them."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayescourse.aliases import Array, Missing
from bayescourse.data.columns import as_frame
from bayescourse.data.validation import suggestion
from bayescourse.design.blocks import Grouping, Spline, Varying
from bayescourse.design.formula import outside_brackets, parse_formula
from bayescourse.design.matrix import INTERCEPT, Design, ResponseKind, build_design, learn_coding
from bayescourse.design.names import TEXT, Names

DEFAULT_KNOTS, MOST_KNOTS = 20, 200


@dataclass(frozen=True)
class GroupTerm:
    varying: str
    by: tuple[str, ...]
    is_correlated: bool


def build_design_with_blocks(
    formula: str, data: Any, *, missing: Missing, also: Sequence[str], response: ResponseKind
) -> Design:
    """As ``build_design``, for a formula that may have terms such as ``(1 + x | g)`` and ``s(x)``."""
    table = as_frame(data)
    if not isinstance(formula, str) or len(sides := _split(formula, "~")) != 2:
        return build_design(formula, table)  # which says what is wrong
    left, columns = sides[0], tuple(table.columns)
    fixed, group_terms, splines = _sort_terms(sides[1], Names(columns))
    parsed = {term: parse_formula(f"{left}~{term.varying}", columns) for term in group_terms}
    groups = [name for term in group_terms for name in term.by]
    _require_clear_dot(fixed, group_terms, Names(columns))
    slopes = [name for each in parsed.values() for name in each.predictors]
    design = build_design(
        f"{left}~{fixed}",
        table,
        missing=missing,
        also=[*also, *groups],
        needed=list(parsed.values()),
        response=response,
    )
    frame = pd.DataFrame({name: design.extra[name].array for name in slopes}, index=design.rows)
    sets: dict[tuple[str, ...], list[tuple[Varying, Array]]] = {}
    for term in group_terms:
        coding, X = learn_coding(parsed[term], frame, table)
        names = [INTERCEPT, *(name for each in coding.names for name in each)]
        places = list(range(not parsed[term].has_intercept, len(names)))
        for together in [places] if term.is_correlated or not places else [[place] for place in places]:
            varying = Varying(tuple(names[j] for j in together), coding, tuple(together))
            by = next((by for by in sets if set(by) == set(term.by)), term.by)
            sets.setdefault(by, []).append((varying, varying.pick(X)))
    groupings = tuple(_grouping(design, by, each) for by, each in sets.items())
    curves = tuple(_spline(design, left, columns, *each) for each in splines.items())
    return replace(design, formula=formula, groupings=groupings, splines=curves)


def with_grouping(design: Design, group: str, varying: Any) -> Design:
    """Add the term ``(1 + varying | group)``, where ``varying`` lists terms or coefficients of the formula."""
    if not design.has_intercept:
        raise ValueError(f"The intercept varies between groups, so {design.formula!r} needs one. Remove the 0 or -1.")
    if not (varying is None or np.iterable(varying)):
        raise ValueError(f"varying must be a list of terms of the formula, found {varying!r}.")
    known = {name: (j,) for j, name in enumerate(design.names)} | {n: t.columns for n, t in design.terms.items()}
    places = {0}
    for name in map(str, [] if varying is None else [varying] if isinstance(varying, str) else varying):
        if name not in (*known, INTERCEPT, "1"):
            raise ValueError(
                f"varying has {name!r}, which is no term of {design.formula!r}. Add it there, so that the groups' "
                f"slopes have a mean. {suggestion(name, [INTERCEPT, *design.terms])}"
            )
        places.update(j + 1 for j in known.get(name, ()))
    if any(each.by == (group,) for each in design.groupings):
        raise ValueError(f"The formula already has a term for {group!r}. Leave out group= and varying=.")
    chosen = Varying(tuple(design.coefficient_names[j] for j in sorted(places)), design.coding, tuple(sorted(places)))
    return replace(
        design, groupings=(*design.groupings, _grouping(design, (group,), [(chosen, chosen.pick(design.X))]))
    )


def _split(text: str, sign: str) -> list[str]:
    """Split at a sign that stands outside all brackets and quotes."""
    masked = outside_brackets(re.sub(rf"`[^`]*`|{TEXT}", lambda match: "@" * len(match[0]), text))
    edges = [0, *(edge for match in re.finditer(sign, masked) for edge in match.span()), len(text)]
    return [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]


def _inside(term: str, opening: str) -> str | None:
    """What stands between ``opening`` and its closing bracket, if those are the ends of the term."""
    found = re.fullmatch(rf"\s*{opening}\s*(\(.*\))\s*", term, flags=re.DOTALL)
    return found[1][1:-1] if found and len(_split(found[1], r"[^@]")) == 1 else None


def _sort_terms(right: str, names: Names) -> tuple[str, list[GroupTerm], dict[str, int]]:
    """The ordinary terms with each spline's predictor among them, the group terms, and each spline's knots."""
    fixed: list[str] = []
    group_terms, splines = [], {}
    for summand in _split(right, r"\+"):
        term, *removed = _split(summand, r"(?<=@)\s*-")
        if (inside := _inside(term, "")) is not None and len(parts := _split(inside, r"\|\|?")) == 2:
            is_correlated = len(_split(inside, r"\|\|")) == 1
            group_terms += [GroupTerm(parts[0], by, is_correlated) for by in _nestings(parts[1], names)]
            if removed:
                fixed.append("-".join([fixed.pop() if fixed else "1", *removed]))
        elif (inside := _inside(term, "s")) is not None:
            predictor, knots = _spline_arguments(inside)
            splines[predictor] = knots
            fixed.append("-".join([predictor, *removed]))
        else:
            fixed.append(summand)
    return "+".join(fixed) or "1", group_terms, splines


def _require_clear_dot(fixed: str, group_terms: list[GroupTerm], names: Names) -> None:
    """In ``. + (1 | a/b)``, b may be a treatment, as in a split plot, or a mere label."""
    whole = {term.by[0] for term in group_terms if len(term.by) == 1}
    parts = [name for term in group_terms for name in term.by if name not in whole]
    if not parts or "." not in (words := re.findall(r"[\w.]+", names.hide(fixed))):
        return
    for name in parts:
        if names.alias(name) not in words:
            shown = names.show(names.alias(name))
            raise ValueError(
                f"{name!r} is part of a grouping, and may or may not be meant by the dot. Write . + {shown} if it is "
                f"a predictor too, and . - {shown} if it only labels the groups."
            )


def _nestings(text: str, names: Names) -> list[tuple[str, ...]]:
    """``school/room`` stands for the groupings ``school`` and ``school:room``."""
    found: list[tuple[str, ...]] = [()]
    for level in names.hide(text).split("/"):
        columns = [names.column(re.sub(r"^C\((.*)\)$", r"\1", part.strip())) for part in level.split(":")]
        if None in columns:
            raise ValueError(
                f"After the bar there must be a column, a:b for the combinations of two, or a/b for b nested in a; "
                f"found {text.strip()!r}. For crossed groups, write (1 | a) + (1 | b)."
            )
        found.append(tuple(dict.fromkeys([*found[-1], *map(str, columns)])))
    return found[1:]


def _spline_arguments(text: str) -> tuple[str, int]:
    predictor, *options = _split(text, ",")
    found = re.fullmatch(r"\s*k\s*=\s*(\d+)\s*", ",".join(options) or f"k={DEFAULT_KNOTS}")
    if not found or not 4 <= int(found[1]) <= MOST_KNOTS:
        raise ValueError(
            f"A spline reads s(x), or s(x, k=30) for another number of knots, from 4 to {MOST_KNOTS}; found s({text}). "
            "For mgcv's bs='re', write (1 | g), and for by=g, g * cr(x, df=4, constraints='center')."
        )
    return predictor.strip(), int(found[1])


def _grouping(design: Design, by: tuple[str, ...], sets: list[tuple[Varying, Array]]) -> Grouping:
    Z = np.hstack([columns for _, columns in sets])
    grouping = Grouping.of({name: design.extra[name] for name in by}, [varying for varying, _ in sets], Z)
    if not all(grouping.set_sizes) or not sets:
        raise ValueError(f"Nothing varies between the groups of {grouping.name!r}. Write (1 | {grouping.name}).")
    for name, count in Counter(grouping.names).most_common(1):
        if count > 1:
            raise ValueError(
                f"{name!r} varies twice between the groups of {grouping.name!r}. A term has an intercept unless it "
                "starts with 0, as in (1 | g) + (0 + x | g)."
            )
    return grouping


def _spline(design: Design, left: str, columns: tuple[str, ...], predictor: str, knots: int) -> Spline:
    parsed = parse_formula(f"{left}~{predictor}", columns)
    factors = parsed.factors
    term = design.terms.get(factors[0].label) if len(factors) == 1 and parsed.has_intercept else None
    if term is None or len(term.columns) != 1 or design.coding.factors[factors[0]].levels is not None:
        raise ValueError(f"s({predictor}) needs one numeric predictor. For arithmetic, put it inside I().")
    return Spline.of(f"s({factors[0].label})", term.columns[0], design.X[:, term.columns[0]], knots)
