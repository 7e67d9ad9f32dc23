"""What an analysis of variance says unasked: how its subjects differ, and which assumptions the data contradict."""

import numpy as np
import pandas as pd
from scipy import special

from bayescourse.aliases import Array
from bayescourse.bayes_factor.analysis_of_variance.classical import subject_means
from bayescourse.bayes_factor.analysis_of_variance.layout import Layout, Term
from bayescourse.bayes_factor.analysis_of_variance.subjects import Reduction
from bayescourse.bayes_factor.t_tests.spreads import FALSE_ALARM, TOLERATED_RATIO
from bayescourse.results.captions import two_values

LOW_EPSILON = 0.75


def cautions(data: Reduction) -> list[str]:
    """All the notes that go with any comparison on these data."""
    binary = None if data.trials else two_values(data.layout.y, data.layout.response)
    return _subject_notes(data) + ([binary] if binary else _unequal_spreads(data) + _nonspherical(data))


def _residuals(layout: Layout, term: Term) -> tuple[pd.DataFrame, Array]:
    """Each complete subject's contrasts for a term, less what her group and covariates predict; and her first row."""
    means, rows = subject_means(layout, term or layout.within())
    scores = means @ layout.contrasts(term) if term else means.mean(axis=1, keepdims=True)
    columns = pd.DataFrame(np.column_stack([scores, *(x[rows] for x in layout.standardised().covariates.values())]))
    y, X = np.hsplit((columns - columns.groupby(_groups(layout)[rows]).transform("mean")).to_numpy(), [scores.shape[1]])
    return pd.DataFrame(y - X @ np.linalg.lstsq(X, y)[0]), rows


def _groups(layout: Layout) -> Array:
    within = layout.within()
    return layout.cells(tuple(name for name in layout.factors if name not in within))


def _unequal_spreads(data: Reduction) -> list[str]:
    """As for a t test: the groups plainly differ in spread (Bartlett's test), and pooling moves the standard errors."""
    layout, (left, rows) = data.layout, _residuals(data.layout, ())
    groups = left[0].groupby(_groups(layout)[rows]).agg(["size", "var"]).dropna()
    n, variances = groups.to_numpy().T
    if len(n) < 2 or not variances.all():
        return []
    expected = np.ones(len(n))
    if data.trials and data.trials.is_lopsided():  # the model has allowed for the noise of fewer trials
        noise = pd.Series(data.trials.noise).groupby(_groups(data.trials.means)).mean()[groups.index].to_numpy()
        noise = noise * (data.unit / np.ptp(layout.y)) ** 2 / np.prod(layout.sizes(layout.within()))
        expected = noise + max(0, np.average(variances - noise, weights=n - 1))
    shares = variances / expected / np.average(variances / expected, weights=n - 1)
    correction = 1 + (np.sum(1 / (n - 1)) - 1 / np.sum(n - 1)) / (3 * (len(n) - 1))
    p_value = special.chdtrc(len(n) - 1, -(n - 1) @ np.log(shares) / correction)
    ratio = np.sqrt(np.average(shares, weights=expected / n))
    if not p_value < FALSE_ALARM or abs(np.log(ratio)) <= np.log(TOLERATED_RATIO):
        return []
    return [
        "The groups differ in both size and spread, and this test assumes equal variances, so it "
        f"{'over' if ratio > 1 else 'under'}states the evidence for differences between them. Try the response's "
        "logarithm, or compare pairs with ttest(equal_variances=False)."
    ]


def _nonspherical(data: Reduction) -> list[str]:
    """Name each effect in which subjects differ along some patterns far more than along others (John's test)."""
    layout, within, notes = data.layout, data.layout.within(), []
    effects = dict.fromkeys(tuple(name for name in term if name in within) for term in data.terms)
    for term in (term for term in effects if layout.df(term) > 1):
        left, rows = _residuals(layout, term)
        products, size, name = (left.T @ left).to_numpy(), layout.df(term), ":".join(term)
        df = len(rows) - len(set(_groups(layout)[rows])) - len(layout.covariates)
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
