"""A predictive check that counts vary no more than the Poisson or the binomial allows."""

from dataclasses import replace

import numpy as np

from bayescourse.aliases import Array
from bayescourse.families.wrappers import ZeroInflated
from bayescourse.models.glm.model import Model
from bayescourse.models.glm.start import find_peaks
from bayescourse.results.blocks import blocks

HARMLESS_RATIO = 1.3  # intervals are then too narrow by an eighth
REPLICATES = 500
RARE = 0.01
FAINT = 1e-3
FOR_COUNTS = "If there is none, use family='{}negative_binomial', which estimates the extra variance."
FOR_TRIALS = "If there is none, number the rows in a column 'row', and add (1 | row) to the formula."


def overdispersion(model: Model, values: Array, coefficients: Array, rng: np.random.Generator) -> str | None:
    """Say so if the data scatter clearly more than the model allows, and more than nearly all its replicates."""
    family, y, known = model.family, model.design.y, model.known
    counts = family.base if isinstance(family, ZeroInflated) else family
    # One trial cannot be overdispersed.
    rows = known["trials"] > 1 if family.size == "trials" else np.full(len(y), family.size == "exposure")
    if counts.scale_priors(y) or not rows.any() or len(y) <= model.X.shape[1]:
        return None

    def scatter(found: Array, linear: Array) -> Array:
        """Squared residuals over their variances. Adding 1 stops one event in an unlikely row from deciding."""
        variance, squares = counts.curvature(found, linear, known), (found - counts.mean(linear, known)) ** 2
        kept = rows & ((found > 0) | (counts is family))  # a zero may be an extra one
        return np.sum(kept * squares / (variance + 1), axis=1) / (
            np.sum(kept * variance / (variance + 1), axis=1) + 1e-300
        )

    def real_and_replicated(chosen: Array) -> Array:
        linear, given = (
            model.linear(coefficients[chosen]),
            known | family.parameters(model.scales.of_family(values[chosen])),
        )
        return np.array([scatter(y, linear), scatter(family.simulate(linear, given, rng), linear)])

    # Unlike those from a point estimate, residuals from a draw need no allowance for what was fitted.
    chosen = rng.integers(len(values), size=REPLICATES)
    real, replicated = np.median(real_and_replicated(chosen[:20]), axis=1)
    ratio = real if counts is family else real / replicated
    if ratio >= HARMLESS_RATIO and not model.scales.size:
        # A prior that holds the fit away from the data also leaves large residuals, so all but remove it.
        faint = replace(model.prior, root=FAINT * model.prior.root, shift=FAINT * model.prior.shift)
        mode = find_peaks(replace(model, prior=faint))[0].coefficients
        ratio = scatter(y, model.linear(mode[None]))[0] / (1 - len(mode) / len(y))
    if not ratio >= HARMLESS_RATIO:
        return None
    real, replicated = np.hstack([real_and_replicated(chosen[at]) for at in blocks(REPLICATES, len(y))])
    if np.mean(replicated >= real) >= RARE:
        return None
    prefix = "" if counts is family else "zero_inflated_"
    name, way_out = ("binomial", FOR_TRIALS) if family.size == "trials" else ("Poisson", FOR_COUNTS.format(prefix))
    return (
        f"The counts are overdispersed: their variance around the fit is about {ratio:,.1f} times what the {name} "
        f"allows, so the intervals are too narrow. Look for a missing term. {way_out}"
    )
