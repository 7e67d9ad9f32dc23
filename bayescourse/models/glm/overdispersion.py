"""A predictive check that counts vary no more than the Poisson or the binomial allows."""

from dataclasses import replace

import numpy as np

from bayescourse.aliases import Array
from bayescourse.models.glm.model import Model
from bayescourse.models.glm.start import find_peaks
from bayescourse.results.blocks import blocks

HARMLESS_RATIO = 1.3  # intervals are then too narrow by an eighth
REPLICATES = 500
RARE = 0.01
FAINT = 1e-3
FOR_COUNTS = "If there is none, use family='negative_binomial', which estimates the extra variance."
FOR_TRIALS = "If there is none, number the rows in a column 'row', and add (1 | row) to the formula."


def overdispersion(model: Model, draws: Array, rng: np.random.Generator) -> str | None:
    """Say so if the data scatter clearly more than the model allows, and more than nearly all its replicates."""
    family, y, known = model.family, model.design.y, model.known
    # One trial cannot be overdispersed.
    rows = known["trials"] > 1 if family.size == "trials" else np.full(len(y), family.size == "exposure")
    if model.scales.family_count or not rows.any() or len(y) <= model.X.shape[1]:
        return None

    def scatter(counts: Array, linear: Array) -> Array:
        """Squared residuals over their variances. Adding 1 stops one event in an unlikely row from deciding."""
        variance, squares = family.curvature(counts, linear, known), (counts - family.mean(linear, known)) ** 2
        return (squares / (variance + 1)) @ rows / ((variance / (variance + 1)) @ rows + 1e-300)

    # Unlike those from a point estimate, residuals from a draw need no allowance for what was fitted.
    chosen = draws[rng.integers(len(draws), size=REPLICATES)]
    ratio = np.median(scatter(y, model.linear(chosen[:20])))
    if ratio >= HARMLESS_RATIO and not model.blocks:
        # A prior that holds the fit away from the data also leaves large residuals, so all but remove it.
        faint = replace(model.prior, root=FAINT * model.prior.root, shift=FAINT * model.prior.shift)
        mode = find_peaks(replace(model, prior=faint))[0].coefficients
        ratio = scatter(y, model.linear(mode[None]))[0] / (1 - len(mode) / len(y))
    if ratio < HARMLESS_RATIO:
        return None
    linears = (model.linear(chosen[at]) for at in blocks(REPLICATES, len(y)))
    as_scattered = sum(np.sum(scatter(family.simulate(each, known, rng), each) >= scatter(y, each)) for each in linears)
    if as_scattered >= RARE * REPLICATES:
        return None
    name, way_out = ("binomial", FOR_TRIALS) if family.size == "trials" else ("Poisson", FOR_COUNTS)
    return (
        f"The counts are overdispersed: their variance around the fit is about {ratio:,.1f} times what the {name} "
        f"allows, so the intervals are too narrow. Look for a missing term. {way_out}"
    )
