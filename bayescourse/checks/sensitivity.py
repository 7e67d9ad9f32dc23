"""How far a conclusion moves with the prior."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayescourse.aliases import Seed
from bayescourse.data.arguments import explains_arguments
from bayescourse.priors import Normal
from bayescourse.priors.intercept import intercept_columns
from bayescourse.progress import progress
from bayescourse.results.noted_table import with_notes
from bayescourse.results.posterior import Posterior

WIDTHS = {"sceptical": 0.2, "moderate": 1.0, "wide": 5.0}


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
        the change over two sds of a slope's column is 0.2, 1 and 5: on the scale of the link or, in a family with a
        ``sigma``, in sds of the response. A column of two values counts the step between them.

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
        return table.assign(above_0=[np.mean(draws > 0) for draws in found.scalars(names).values()])

    tables, draws = {"as fitted": summarise(fit)}, int(np.prod(fit.shape))
    for name, prior in progress((priors or _usual_priors(fit)).items(), "Fitting again"):
        tables[name] = summarise(fit.refit(prior, draws, rng))
    table = pd.concat(tables, names=["prior", "of"]).swaplevel().loc[list(tables["as fitted"].index)]
    return with_notes(table, fit.notes)


def _usual_priors(fit: Any) -> dict[str, Any]:
    design, constants = fit.design, intercept_columns(fit.design)
    columns = dict(zip(design.coefficient_names, design.with_intercept(design.X).T, strict=True))
    slopes = {name: x for j, (name, x) in enumerate(columns.items()) if j not in constants}
    if not slopes:
        raise ValueError("The model has no slopes, so there is no effect to be sceptical of. Give priors=.")
    steps = np.array([np.ptp(x) if len(np.unique(x)) == 2 else 2 * x.std() for x in slopes.values()])
    unit = fit.family.unit(design.y)
    normals = {name: Normal(0, sd=width * unit / steps, on=list(slopes)) for name, width in WIDTHS.items()}
    return {name: fit.prior.with_coefficients(each) if fit.prior else each for name, each in normals.items()}
