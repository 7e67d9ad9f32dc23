"""From the arguments of ``glm`` to a model: its design, its family and its priors."""

import numbers
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bayescourse.aliases import Array, Missing
from bayescourse.data.validation import one_of, quoted, require
from bayescourse.design.block_terms import build_design_with_blocks, with_grouping
from bayescourse.design.blocks import Block, Grouping
from bayescourse.design.matrix import INTERCEPT, Design, ResponseKind
from bayescourse.design.sizes import Size
from bayescourse.families import FAMILIES, Family
from bayescourse.families.continuous import Continuous
from bayescourse.families.ordinal import Ordinal
from bayescourse.families.wrappers import Censored
from bayescourse.models.glm.model import Model
from bayescourse.models.glm.prior import coefficient_prior
from bayescourse.models.glm.scales import Scales
from bayescourse.priors import HalfCauchy, Independent, Normal
from bayescourse.priors.scale import FlatInLog, ScalePrior, require_sd_prior

# What survival data call the opposite of a censored column.
EVENT_WORD = re.compile(r"\b(events?|status|fustat|dead|death|died|fail(ed|ure)?|observed|uncensored)\b")
NEGATION = re.compile(r"\b(not?|non|without|before|a?waiting|pending|free|cens\w*)\b")


def design_and_family(
    formula: str,
    data: Any,
    name: str,
    sizes: Mapping[str, Any],
    censored: str | None,
    missing: Missing,
    group: str | None = None,
    varying: Any = None,
) -> tuple[Design, Family]:
    """Read the table, and refuse a response that the family cannot give."""
    family = FAMILIES[one_of(name, FAMILIES, "family")]
    size, is_binary = _size(family, name, sizes), name == "binomial" and sizes["trials"] is None
    if censored is not None and not (isinstance(censored, str) and isinstance(family, Continuous)):
        names = [name for name, each in FAMILIES.items() if isinstance(each, Continuous)]
        raise ValueError(f"censored must be the name of a column, and the family one of {quoted(names)}.")
    also = [column for column in (size and size.source, censored, group) if isinstance(column, str)]
    kind: ResponseKind = "binary" if is_binary else "ordered" if name == "ordinal" else "numbers"
    design = replace(build_design_with_blocks(formula, data, missing=missing, also=also, response=kind), size=size)
    y, response = design.y, f"The response {design.response!r}"
    if group is not None:
        design = with_grouping(design, group, varying)
    if is_binary:
        rule = "be 0 or 1, boolean or two labels (for counts, give trials= or family='poisson')"
        require((y == 0) | (y == 1), y, response, rule)
    if kind == "ordered":
        if not design.has_intercept:
            raise ValueError("The cut points of an ordinal model are its intercepts. Remove the 0 or -1.")
        family = Ordinal(np.unique(y), design.categories)
    if censored is not None and isinstance(family, Continuous):
        design, family = replace(design, censored=_truth_values(design, censored)), Censored(family)
    family.check(y, design.known(), response)
    return design, family


def _size(family: Family, name: str, sizes: Mapping[str, Any]) -> Size | None:
    for role, source in sizes.items():
        if source is not None and role != family.size:
            takes = f"{family.size}, not" if family.size else "no"
            raise ValueError(f"family={name!r} takes {takes} {role}. Change the family or the argument.")
    if family.size is None:
        return None
    source = 1 if sizes[family.size] is None else sizes[family.size]
    if isinstance(source, bool) or not isinstance(source, str | numbers.Real):
        raise ValueError(
            f"{family.size} must be the name of a column or one number, found {type(source).__name__}. Add the values "
            "to the table as a column."
        )
    return Size(family.size, source if isinstance(source, str) else float(source))


def _truth_values(design: Design, column: str) -> Array:
    words = re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", column).lower()
    if EVENT_WORD.search(words) and not NEGATION.search(words):
        raise ValueError(
            f"censored= marks the rows that have not had the event, and a column called {column!r} usually marks those "
            f"that have. Make a column 'waiting' that is true where the event is still to come, as with "
            f"data[{column!r}] == 0, and pass censored='waiting'."
        )
    values = design.extra[column].to_numpy()
    if not set(values) <= {0, 1}:
        raise ValueError(
            f"The censored column {column!r} must be true or 1 where the event is still to come, and otherwise false "
            f"or 0; found {quoted(dict.fromkeys(values), 5)}."
        )
    return values.astype(bool)


def assemble(design: Design, family: Family, prior: Any, sd_prior: Any, lkj: float) -> Model:
    """Complete what the user stated with the default priors."""
    y, unit = design.y, family.unit(design.y)
    priors = family.scale_priors(y) | ({"sigma": FlatInLog(unit)} if family.is_normal else {})
    is_stated = isinstance(prior, Independent) and prior.is_proper(design)
    if isinstance(prior, Independent) and family.stated_scales(y):
        priors |= dict.fromkeys(family.stated_scales(y), prior.with_sigma(design).sigma)
        prior = prior.coefficients
    if not (prior is None or isinstance(prior, Normal)):
        raise ValueError(
            "prior must be None, priors.Normal(...) or, for a family with a scale such as sigma, "
            f"priors.Independent(coefficients, scale); found {type(prior).__name__}."
        )
    coefficients = coefficient_prior(
        design,
        None if prior is None else prior.place(design),
        weights=design.known().get("trials", np.ones(len(y))),
        level=-np.median(design.offset()) if family.discrete else np.median(family.link(y, {})),
        unit=None if family.is_normal else unit,
    )
    originals: list[Block] = [*design.splines, *_in_order_of_elimination(design.groupings)]
    centrings = [_centring(each, is_wanted=sd_prior is None) for each in originals]
    blocks = [each.centred(matrix) for each, matrix in zip(originals, centrings, strict=True)]
    defaults = {
        design.parameter_name("sd", block, name): HalfCauchy(unit / size)
        for block in blocks
        for name, size in zip(block.names, block.sizes, strict=True)
    }
    scales = Scales(priors | _sd_priors(sd_prior, defaults), [block.set_sizes for block in blocks], lkj)
    has_marginal_likelihood = family.discrete or (is_stated and (sd_prior is not None or not blocks))
    return Model(design, family, coefficients, scales, tuple(blocks), tuple(centrings), has_marginal_likelihood)


def _in_order_of_elimination(groupings: Sequence[Grouping]) -> list[Grouping]:
    """The largest last, and before it the largest that it is nested in."""
    by_size = sorted(groupings, key=lambda each: each.Z.shape[1] * each.count)
    return sorted(by_size, key=lambda each: by_size[-1].is_nested_in(each))


def _centring(block: Block, is_wanted: bool) -> Array:
    """The matrix T for which ``Z @ T`` has a mean of 0 in each slope that may correlate with the intercept."""
    matrix = np.eye(len(block.names))
    if is_wanted and isinstance(block, Grouping) and INTERCEPT in block.names:
        first = block.names.index(INTERCEPT)
        slopes = slice(first + 1, first + next(len(each.names) for each in block.sets if INTERCEPT in each.names))
        matrix[first, slopes] = -block.Z[:, slopes].mean(axis=0)
    return matrix


def _sd_priors(stated: Any, defaults: dict[str, Any]) -> dict[str, ScalePrior]:
    if stated is None:
        return defaults
    names = [name.removeprefix("sd_") for name in defaults]
    if not names:
        raise ValueError("sd_prior was given, but the formula has no group term or spline. Add one, or leave it out.")
    by_name = stated if isinstance(stated, Mapping) else dict.fromkeys(names, stated)
    in_a_dictionary = f"a dictionary with one for each of {quoted(names)}"
    if set(by_name) != set(names):
        raise ValueError(f"sd_prior must be one prior, or {in_a_dictionary}; found {quoted(by_name)}.")
    for each in by_name.values():
        require_sd_prior(each, "sd_prior", f", or {in_a_dictionary}")
    return {f"sd_{name}": by_name[name] for name in names}
