"""The posterior of a generalised linear model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayescourse.aliases import Array
from bayescourse.data.columns import as_frame, select_columns
from bayescourse.data.validation import as_counts, as_positive
from bayescourse.design.matrix import Design
from bayescourse.models.glm.density import GlmDensity
from bayescourse.models.glm.overdispersion import report_overdispersion
from bayescourse.models.glm.separation import is_separated
from bayescourse.priors import HalfCauchy, InverseGamma
from bayescourse.results.blocks import pooled
from bayescourse.results.regression import RegressionPosterior
from bayescourse.samplers.evidence import MarginalLikelihood, bridge_sampling


@dataclass(frozen=True)
class Size:
    """Where each row's ``"trials"`` or ``"exposure"`` comes from: a column's name, or one number for all."""

    role: str
    source: str | float

    def read(self, columns: Any, rows: int) -> Array:
        check = as_counts if self.role == "trials" else as_positive
        if isinstance(self.source, str):
            return check(columns[self.source], f"The {self.role} column {self.source!r}")
        return np.full(rows, check(self.source, self.role))

    def read_new(self, new: Any) -> Array:
        frame = as_frame(new, "new")
        if isinstance(self.source, str):
            if self.source not in frame.columns:
                raise ValueError(
                    f"new needs the column {self.source!r}, with each row's {self.role}. Set it to 1 for a "
                    f"{'probability' if self.role == 'trials' else 'rate'}."
                )
            frame = select_columns(frame, [self.source], missing="raise")
        return self.read(frame, len(frame))


class GlmPosterior(RegressionPosterior):
    """Coefficients on the scale of the link, and predictions on the scale of the response.

    ``predict_mean`` gives the expected count, which for one trial is the probability of a success.

    Attributes
    ----------
    mode
        The joint posterior mode, as a Series. The dispersion's is taken on the log scale.
    separated
        Whether the likelihood has no maximum, so that some coefficients are bounded only by the prior.
    """

    def __init__(
        self,
        design: Design,
        density: GlmDensity,
        size: Size,
        to_coefficients: Array,
        mode: Array,
        points: Array,
        rng: np.random.Generator,
        outcome: list[str],
    ) -> None:
        self._outcome = outcome
        self._density, self._size, self._points, self._family = density, size, points, density.family
        self._bridge_seed = int(rng.integers(2**63))
        self.separated = is_separated(design, density, mode)
        width = len(to_coefficients)
        # Each positive count thins the dispersion's tail by one power, and a heavy-tailed prior needs that.
        events = np.count_nonzero(design.y) if isinstance(density.spread_prior, HalfCauchy | InverseGamma) else np.inf
        lacking = ["dispersion"] if self._family.has_dispersion else []
        super().__init__(
            design,
            points[..., :width] @ to_coefficients.T,
            {"dispersion": np.exp(points[..., -1])} if self._family.has_dispersion else {},
            model=self._family.title,
            rng=rng,
            without_mean=lacking if events < 1 else (),
            without_sd=lacking if events < 2 else (),
        )
        self.mode = pd.Series(np.r_[to_coefficients @ mode[:width], np.exp(mode[width:])], self.keys())

    @property
    def trials(self) -> Array | None:
        """Each row's number of trials, or None in a model for counts."""
        return self._density.size if self._size.role == "trials" else None

    @cached_property
    def evidence(self) -> MarginalLikelihood:
        """The log marginal likelihood by bridge sampling, with its Monte Carlo error."""
        return bridge_sampling(self._density, self._points, batch=True, rng=self._bridge_seed)

    @property
    def log_marginal_likelihood(self) -> float:
        """The log of the data's probability, averaged over the prior. ``evidence`` gives its error."""
        return self.evidence.log_marginal_likelihood

    def _check_response(self) -> list[str]:
        return report_overdispersion(self._density, self._points, np.random.default_rng(self._bridge_seed))

    def _captions(self) -> list[str]:
        return [*self._outcome, *super()._captions()]

    def _sizes(self, new: Any) -> Array:
        return self._density.size if new is None else self._size.read_new(new)

    def _mean(self, linear: Array, new: Any) -> Array:
        return self._family.mean(self._sizes(new), linear)

    def _simulate(self, linear: Array, at: slice, new: Any, rng: np.random.Generator) -> Array:
        return self._family.simulate(self._sizes(new), linear, self._log_dispersion(at), rng)

    def _log_density(self, linear: Array, at: slice) -> Array:
        y, size, log_dispersion = self.observed, self._density.size, self._log_dispersion(at)
        kernel = self._family.kernel(y, size, linear, log_dispersion)
        return kernel + self._family.constant(y, size, log_dispersion)

    def _log_dispersion(self, at: slice) -> Array | None:
        return pooled(self._points[..., -1])[at] if self._family.has_dispersion else None
