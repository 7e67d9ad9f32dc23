"""A posterior in the form that ArviZ works with."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bayescourse.aliases import Array
from bayescourse.warning import warn

POINTWISE = {"log_likelihood": "log_likelihood", "posterior_predictive": "replicate"}  # ArviZ's group: our method


def response_name(fit: Any) -> str:
    """The left side of the fit's formula, or ``"y"`` if it has none."""
    return str(fit.design.response) if hasattr(fit, "design") else "y"


def _key(name: str) -> str:
    """A DataTree reads "/" as a path, and keeps "chain" and "draw" for its dimensions."""
    return name.replace("/", "∕") + "_" * (name in ("chain", "draw"))


def data_tree(fit: Any, pointwise: bool) -> Any:
    """See ``Posterior.to_arviz``."""
    try:
        from arviz_base import from_dict
    except ImportError as error:
        raise ImportError("to_arviz needs ArviZ's data package: pip install arviz-base") from error
    groups: dict[str, dict[str, Array]] = {}
    left_out: dict[str, list[str]] = {}

    def add(group: str, name: str, compute: Callable[[], Array]) -> None:
        try:
            values = compute()
        except ValueError as reason:
            left_out.setdefault(str(reason), []).append(repr(name) if group == "posterior" else group)
        else:
            groups.setdefault(group, {})[_key(name)] = values if values.flags.writeable else values.copy()

    for name in fit:
        add("posterior", name, partial(fit.__getitem__, name))
    vectors = [name for name, values in groups["posterior"].items() if values.ndim == 3]
    labels = {_key(name): each for name, each in fit.labels.items() if _key(name) in vectors}
    if hasattr(fit, "observed"):
        response = response_name(fit)
        while _key(response) in groups["posterior"]:
            response += "_observed"
        add("observed_data", response, partial(np.array, fit.observed))
        for group, method in POINTWISE.items():
            if pointwise and hasattr(fit, method):
                add(group, response, getattr(fit, method))
        rows = getattr(fit, "rows", pd.RangeIndex(len(fit.observed)))
        labels[_key(response)] = rows if rows.is_unique and rows.nlevels == 1 else range(len(rows))
        # ArviZ tells counts from measurements by their type.
        if getattr(fit, "discrete", False) and np.all(fit.observed % 1 == 0):
            for group in {"observed_data", "posterior_predictive"} & set(groups):
                groups[group] = {name: values.astype(np.int64) for name, values in groups[group].items()}
    dims = {name: [f"{name}_label"] for name in labels}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Found chain dimension to be longer")
        tree = from_dict(groups, dims=dims, coords={f"{name}_label": list(each) for name, each in labels.items()})
    if left_out:
        tree.attrs["left_out"] = " ".join(f"Left out {' and '.join(what)}: {why}" for why, what in left_out.items())
        warn(tree.attrs["left_out"])
    return tree
