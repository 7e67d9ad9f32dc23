"""How far a conclusion moves with the prior."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayescourse.aliases import Seed
from bayescourse.data.arguments import explains_arguments
from bayescourse.priors import Normal
from bayescourse.progress import progress
from bayescourse.results.noted_table import with_notes
from bayescourse.results.posterior import Posterior

WIDTHS = {"sceptical": 0.2, "moderate": 1.0, "wide": 5.0}
LEVEL_WIDTH = 10.0


@explains_arguments
def prior_sensitivity(
    fit: Any,
    of: str | Callable[[Any], Posterior],
    priors: Mapping[str, Any] | None = None,
    *,
    probability: float = 0.95,
    rng: Seed = None,
) -> pd.DataFrame:
    """Fit again under other priors, and tabulate one conclusion under each. Lesson: ``prior-sensitivity``.

    Parameters
    ----------
    fit
        From ``linear_regression``, ``robust_regression``, ``glm`` or ``multilevel``.
    of
        The name of a parameter, or a function that gives an effect, such as ``lambda fit: fit.contrast("arm")``.
    priors
        Other values for ``prior=``, by name. By default there are three, normal and centred on no effect. Their sd for
        the change over two sds of a predictor, or between two equal groups, is 0.2, 1 and 5: on the scale of the link
        or, in a family with a ``sigma``, in sds of the response. As in Zellner's prior, only the part of a predictor
        that the others cannot predict counts, so no origin or coding matters.

    Examples
    --------
    >>> import bayescourse as bc
    >>> fit = bc.linear_regression("len ~ supp + dose", bc.datasets.load("tooth_growth"), rng=1)
    >>> bc.prior_sensitivity(fit, "supp[T.VC]", rng=1)["50%"].round().tolist()
    [-4.0, -2.0, -4.0, -4.0]
    """
    if getattr(fit, "refit", None) is None:
        raise ValueError("fit must come from linear_regression, robust_regression, glm or multilevel.")
    if not isinstance(priors, Mapping | None):
        raise ValueError("priors must be a dictionary, as in {'sceptical': priors.Normal(0, sd=0.5, on='slopes')}.")

    def summarise(each: Any) -> pd.DataFrame:
        found, names = (each, of) if isinstance(of, str) else (of(each), None)
        if not isinstance(found, Posterior):
            raise ValueError(
                "of must be a parameter's name, or a function that gives a Posterior, such as lambda fit: "
                f"fit.contrast('arm'); it gave {type(found).__name__}."
            )
        table = found.summary(names, probability).filter(like="%")
        null = getattr(found, "null", None) or 0
        return table.assign(**{f"above_{null:g}": [np.mean(draws > null) for draws in found.scalars(names).values()]})

    tables, draws, notes = {"as fitted": summarise(fit)}, int(np.prod(fit.shape)), list(fit.notes)
    for name, prior in progress((priors or _usual_priors(fit)).items(), "Fitting again"):
        tables[name] = summarise(again := fit.refit(prior, draws, rng))
        notes += [] if again.converged else [f"Under the prior {name!r}, the chains did not converge."]
    notes += [
        f"The bends of {each.name} keep their prior. For that, fit with sd_prior=." for each in fit.design.splines
    ]
    table = pd.concat(tables, names=["prior", "of"]).swaplevel().loc[list(tables["as fitted"].index)]
    return with_notes(table, notes)


def _usual_priors(fit: Any) -> dict[str, Any]:
    design, unit, first = fit.design, fit.family.unit(fit.design.y), int(fit.design.has_intercept)
    if not design.names:
        raise ValueError("The model has no slopes, so there is no effect to be sceptical of. Give priors=.")
    shares = design.weights / design.weights.sum()
    middle = shares @ design.X
    spread = np.asarray(np.linalg.qr(2 * np.sqrt(shares)[:, None] * (design.X - middle), mode="r"))
    # In 0 + g the levels stand in for the intercept. Their differences are effects, and their average is left free.
    constant = np.linalg.lstsq(design.X, np.ones(len(shares)))[0]
    has_level = not first and np.allclose(design.X @ constant, 1)
    mean = has_level * constant * np.mean(fit.coefficients[..., first:] @ middle)
    found = {}
    for name, width in WIDTHS.items():
        R = np.asarray(np.linalg.qr(np.vstack([spread / width, has_level * middle / LEVEL_WIDTH]), mode="r"))
        if np.linalg.matrix_rank(R / np.linalg.norm(R, axis=0).clip(1e-300)) < len(middle):
            raise ValueError("The usual priors need predictors that the data can tell apart. Give priors=.")
        root = unit * np.linalg.inv(R)
        normal = Normal(mean, covariance=root @ root.T, on=design.names)
        found[name] = fit.prior.with_coefficients(normal) if fit.prior else normal
    return found
