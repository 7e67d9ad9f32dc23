"""What an analysis of variance says unasked: how its subjects differ, and which assumptions the data contradict."""

import numpy as np
import pandas as pd
from scipy import special

from bayescourse.bayes_factor.analysis_of_variance.classical import subject_means
from bayescourse.bayes_factor.analysis_of_variance.layout import Layout
from bayescourse.bayes_factor.analysis_of_variance.subjects import Reduction
from bayescourse.bayes_factor.t_tests.spreads import FALSE_ALARM, TOLERATED_RATIO
from bayescourse.results.captions import two_values

LOW_EPSILON = 0.75


def cautions(data: Reduction) -> list[str]:
    """All the notes that go with any comparison on these data."""
    layout, is_weighted = data.layout, data.trials and data.trials.is_lopsided()
    binary = None if data.trials else two_values(layout.y, layout.response)
    spreads = [] if binary or is_weighted or layout.covariates else [*_unequal_spreads(layout), *_nonspherical(layout)]
    return [*_subject_notes(data), *filter(None, [binary]), *spreads]


def _unequal_spreads(layout: Layout) -> list[str]:
    """As for a t test: the groups plainly differ in spread (Bartlett's test), and pooling moves the standard errors."""
    within = layout.within()
    means, first_rows = subject_means(layout, within)
    groups = layout.cells(tuple(name for name in layout.factors if name not in within))[first_rows]
    n, variances = pd.Series(means.mean(axis=1)).groupby(groups).agg(["size", "var"]).dropna().to_numpy().T
    if len(n) < 2 or not variances.all():
        return []
    pooled = np.average(variances, weights=n - 1)
    correction = 1 + (np.sum(1 / (n - 1)) - 1 / np.sum(n - 1)) / (3 * (len(n) - 1))
    p_value = special.chdtrc(len(n) - 1, (n - 1) @ np.log(pooled / variances) / correction)
    ratio = np.sqrt(np.average(variances, weights=1 / n) / pooled)
    if p_value >= FALSE_ALARM or abs(np.log(ratio)) <= np.log(TOLERATED_RATIO):
        return []
    return [
        "The groups differ in both size and spread, and this test assumes equal variances, so it "
        f"{'over' if ratio > 1 else 'under'}states the evidence for differences between them. Try the response's "
        "logarithm, or compare pairs with ttest(equal_variances=False)."
    ]


def _nonspherical(layout: Layout) -> list[str]:
    """Name each factor over whose levels subjects differ in some patterns far more than in others (John's test)."""
    within, notes = layout.within(), []
    groups = layout.cells(tuple(name for name in layout.factors if name not in within))
    for name in (name for name in within if layout.df((name,)) > 1):
        means, first_rows = subject_means(layout, (name,))
        scores = pd.DataFrame(means @ layout.contrasts((name,)))
        left = (scores - scores.groupby(groups[first_rows]).transform("mean")).to_numpy()
        products, size, df = left.T @ left, left.shape[1], len(left) - len(set(groups[first_rows]))
        if df < 2 or not products.any():
            continue
        epsilon = np.trace(products) ** 2 / (size * np.sum(products**2))
        p_value = special.chdtrc(size * (size + 1) / 2 - 1, df * size * (1 / epsilon - 1) / 2)
        if epsilon < LOW_EPSILON and p_value < FALSE_ALARM:
            notes.append(
                f"Subjects differ far more in some patterns over {name} than in others, as when each has her own trend "
                f"(Greenhouse and Geisser's epsilon is {epsilon:.2f}). That can greatly overstate the evidence about "
                f"{name}, and its p-value is not corrected. Use multilevel, and let {name} vary between subjects."
            )
    return notes


def _subject_notes(data: Reduction) -> list[str]:
    """Say how the subjects differ in the model, and where the F tests see the data differently."""
    layout, varying = data.layout, data.varying
    if layout.subjects is None:
        return []
    notes = ["In every model, subjects differ only in their level."]
    if len(varying) > 1:
        effects = ", ".join(map(":".join, varying[1:]))
        notes = [f"In every model, subjects differ in their level and in these effects: {effects}."]
    if data.trials:
        fewest, most = data.trials.counts.min(), data.trials.counts.max()
        count = f"{fewest:,}" + f" to {most:,}" * int(most > fewest)
        averaged = f"Each subject's {count} trials in a cell were averaged, and the priors apply to those means."
        rest = "Any other difference between subjects counts as noise in the means."
        if len(varying) > 1:
            notes = [averaged, *notes, rest]
        else:
            notes = [averaged, *["In every model, subjects differ in their level.", rest] * len(varying)]
        if data.trials.is_lopsided():
            notes.append(
                "Some groups or conditions have far fewer trials than others, so the Bayes factors give their means "
                "less weight. The F tests count all means as equally precise, and can mislead."
            )
    if varying != data.could_vary:
        notes.append(
            "The Bayes factors suppose that an effect is the same in every subject, and the terms' F tests "
            "do not. If it varies, they can overstate the evidence."
        )
    complete = len(subject_means(layout, layout.within())[0])
    if complete < 2:
        notes.append("Too few subjects have every cell for an F test of all the factors; the Bayes factors use all.")
    elif complete <= layout.subjects.max():
        notes.append(f"The F tests use the {complete} subjects with every cell; the Bayes factors use all.")
    return notes
