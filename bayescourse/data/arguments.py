"""A call with an argument that belongs elsewhere is answered with the way out."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from bayescourse.data.validation import suggestion

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# What R and other packages call our arguments.
OTHER_NAMES = {
    "rng": ("seed", "random_seed", "random_state"),
    "draws": ("iter", "iterations", "samples", "n_samples", "size"),
    "probability": ("level", "prob", "conf_level", "ci", "hdi_prob"),
    "missing": ("na_action", "na_rm", "dropna", "nan_policy"),
    "new": ("newdata", "data"),
    "scale": ("rscale", "r"),
    "by": ("group", "groups"),
}
# What a function that takes a formula may be asked for, and where to find it.
ELSEWHERE = {
    ("group", "groups", "random", "varying", "re_formula"): (
        "Write the groups in the formula of glm or multilevel, as in 'y ~ x + (1 | subject)'."
    ),
    ("weights", "weight", "sample_weight", "freq_weights"): (
        "Rows have no weights. For successes out of several trials, give glm trials=; for estimates with known "
        "standard errors, use meta_analysis; for a row that stands for several, repeat it."
    ),
    ("offset", "exposure"): (
        "For counts, give glm exposure=, the column itself and not its log. For a normal response, subtract the "
        "offset from the response."
    ),
    ("family", "trials", "censored"): "That is an argument of glm and multilevel.",
    ("link",): "Each family of glm has one link. For another, write the model in PyMC.",
    ("subset",): "Choose the rows first, as in data.query('age > 18').",
    ("chains", "warmup", "tune", "thin", "cores"): "Samplers tune themselves. Only their number of draws= is set.",
}


class ArgumentError(TypeError, ValueError):
    """A call's arguments do not fit the function."""


def _way_out(keyword: str, known: list[str]) -> str:
    for ours, others in OTHER_NAMES.items():
        if keyword in others and ours in known:
            return f"Here it is called {ours}=."
    if keyword in ("rng", *OTHER_NAMES["rng"]):
        return "It needs no seed. Leave that out."
    for keywords, advice in ELSEWHERE.items():
        if keyword in keywords and "formula" in known:
            return advice
    return suggestion(keyword, known) if known else "It takes none."


def _misfit(function: Callable[..., Any], args: tuple[Any, ...], keywords: dict[str, Any]) -> str | None:
    """Say why these arguments do not fit the function; None if they do."""
    signature, name = inspect.signature(function), function.__qualname__.removesuffix(".__init__").split(".")[-1]
    try:
        signature.bind(*args, **keywords)
    except TypeError as error:
        known = [each for key, each in signature.parameters.items() if key != "self"]
        for keyword in keywords:
            if keyword not in signature.parameters:
                return f"{name} has no argument {keyword}=. {_way_out(keyword, [each.name for each in known])}"
        usage = ", ".join(each.name + "=..." * (each.default is not each.empty) for each in known)
        return f"{name}: {error}. Call it as {name}({usage})."
    return None


def explains_arguments(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Decorate a public function. Nothing is looked at until a call has failed, so a good call loses no time."""

    @functools.wraps(function)
    def call(*args: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        try:
            return function(*args, **keywords)
        except TypeError:
            if problem := _misfit(function, args, keywords):
                raise ArgumentError(problem) from None
            raise

    return call


def explain_methods(kind: type) -> None:
    """Give each public method of a class ``explains_arguments``."""
    for name, member in list(vars(kind).items()):
        if inspect.isfunction(member) and not name.startswith("_"):
            setattr(kind, name, explains_arguments(member))
