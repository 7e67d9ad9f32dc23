"""Average each subject's trials in a cell, so that the priors' unit does not depend on how finely she was measured.

In units of one trial's noise, the published prior all but forbids subjects to be as alike as they usually are, and
expects far larger effects than many trials are run to find. In units of a mean's noise it does neither.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayescourse.aliases import Array
from bayescourse.bayes_factor.analysis_of_variance.layout import Layout

UNEQUAL_NOISE = 1.5  # below this ratio, equal weights do no harm and keep JASP's answer


def subject_cells(layout: Layout) -> Array:
    """For each row, a number that it shares with the same subject's other trials in the same cell."""
    keys = [layout.subjects, *(factor.codes for factor in layout.factors.values())]
    return pd.Series(layout.y).groupby(keys).ngroup().to_numpy()


class Trials:
    """A layout with subjects, split into cell means and what the means leave out.

    Attributes
    ----------
    means, counts
        A row for each subject and cell, and the number of trials behind it.
    scatter
        What the response of one trial adds to the variance of a mean.
    noise
        The same for each mean, averaged over the subjects in its group and condition.
    """

    def __init__(self, layout: Layout) -> None:
        assert layout.subjects is not None
        cell = subject_cells(layout)
        first, self.counts = np.unique(cell, return_index=True, return_counts=True)[1:]
        values = np.column_stack([*layout.covariates.values(), layout.y])
        # Measured from the cell's first row, a column that is constant in the cell keeps its value exactly.
        means = values[first] + pd.DataFrame(values - values[first][cell]).groupby(cell).mean().to_numpy()
        self.means = replace(
            layout,
            rows=layout.rows[first],
            y=means[:, -1],
            factors={name: factor[first] for name, factor in layout.factors.items()},
            subjects=layout.subjects[first],
            covariates=dict(zip(layout.covariates, means[:, :-1].T, strict=True)),
        )
        left = layout.y - means[cell, -1]
        self.scatter = float(np.sum(left**2 / self.counts[cell])) / len(first)
        design_cells = [factor.codes for factor in self.means.factors.values()] or np.zeros(len(first))
        shares = pd.Series(1 / self.counts).groupby(design_cells).transform("mean").to_numpy()
        self.noise = shares * np.sum(left**2) / (len(left) - len(first))

    def is_lopsided(self) -> bool:
        """Whether the means of some group or condition rest on far fewer trials than those of another."""
        return bool(self.noise.max() > UNEQUAL_NOISE * self.noise.min())
