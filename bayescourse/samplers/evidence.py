"""The marginal likelihood of any model, by importance sampling or bridge sampling."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import optimize, special

from bayescourse.aliases import Array, Seed
from bayescourse.data.arguments import explains_arguments
from bayescourse.data.seeds import as_generator
from bayescourse.data.validation import as_numbers, require_memory, whole_number
from bayescourse.integrate.density import Density, DensityPosterior, LogDensity, density_and_start
from bayescourse.results import diagnostics
from bayescourse.results.estimate import Estimate
from bayescourse.results.posterior import DEFAULT_DRAWS, Posterior
from bayescourse.samplers.t_proposal import TProposal
from bayescourse.samplers.tuning import first_proposal, tune_walk_and_t
from bayescourse.samplers.walk_and_jump import Chains
from bayescourse.warning import warn

LARGEST_DRIFT = 0.05
FEWEST_DRAWS = 200
HEAVY_TAIL = 0.45


@dataclass(frozen=True, repr=False)
class MarginalLikelihood(Estimate):
    """An estimate of the log marginal likelihood, and its Monte Carlo standard error on that scale.

    Lesson: ``marginal-likelihood``.
    """

    method: str
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for note in self.notes:
            warn(note, diagnostics.ConvergenceWarning)

    @property
    def log_marginal_likelihood(self) -> float:
        """The ``value``, under the name that a fit gives it."""
        return self.value

    def _display(self) -> tuple[str, pd.DataFrame, Sequence[str]]:
        row = {
            "estimate": f"{self.log_marginal_likelihood:.4f}",
            "standard error": f"{self.standard_error:.2g}",
        }
        return self.method, pd.DataFrame(row, index=["log marginal likelihood"]), self.notes


@explains_arguments
def importance_sampling(
    log_density: LogDensity,
    start: ArrayLike,
    *,
    batch: bool = False,
    draws: int = DEFAULT_DRAWS,
    rng: Seed = None,
) -> MarginalLikelihood:
    """Average the ratio of the density to a t distribution fitted to it. Lesson: ``marginal-likelihood``.

    `log_density` must include every constant of the likelihood and of a proper prior. The arguments are
    those of :func:`metropolis`, a short run of which fits the t. It cannot allow for a far mode that the
    run never found.

    Examples
    --------
    >>> import numpy as np
    >>> import bayescourse as bc
    >>> from scipy import stats
    >>> found = bc.importance_sampling(lambda p: stats.binom.logpmf(17, 24, p), 0.5, batch=True, rng=1)
    >>> round(float(np.exp(found.log_marginal_likelihood)), 2)
    0.04
    """
    density, point = density_and_start(log_density, start, batch)
    draws = whole_number(draws, "draws", FEWEST_DRAWS)
    require_memory(4 * draws * len(point), f"{draws:,} draws")
    generator = as_generator(rng, "importance sampling", density.signature(point))
    pilot = Chains(density, first_proposal(density, point), 40, generator)
    tune_walk_and_t(pilot)
    points = pilot.fitted.draw(draws, generator)
    log_weights = density.in_blocks(points) - pilot.fitted.log_density(points)
    shares = special.softmax(log_weights)
    notes = []
    if shares.max() > max(0.01, 20 / draws):
        notes.append(
            f"One draw carries {shares.max():.0%} of the weight, so neither the estimate nor its error can be "
            f"trusted. Check log_density at {points[shares.argmax()]}, or use bridge sampling."
        )
    elif _tail_shape(log_weights) > HEAVY_TAIL:
        notes.append(
            "The weights have so heavy a tail that the t misses part of the posterior, as it does with a funnel, a "
            "curved ridge or a spike. The estimate may be too low and its error too small. Use bridge sampling."
        )
    estimate = special.logsumexp(log_weights) - np.log(draws)
    return MarginalLikelihood(
        float(estimate), float(shares.std(ddof=1) * np.sqrt(draws)), "Importance sampling", tuple(notes)
    )


def _tail_shape(log_weights: Array) -> float:
    """Hill's estimate of the Pareto shape of the largest weights. From a half up, their variance is infinite."""
    largest = np.sort(log_weights)[-int(np.sqrt(len(log_weights))) :]
    return float(largest.mean() - largest[0]) if largest[0] > -np.inf else np.inf


@explains_arguments
def bridge_sampling(
    log_density: LogDensity,
    posterior: Posterior | ArrayLike,
    *,
    batch: bool = False,
    names: Sequence[str] | None = None,
    rng: Seed = None,
) -> MarginalLikelihood:
    """Meng and Wong's bridge between the posterior and a fitted t. Lesson: ``marginal-likelihood``.

    The first half of each chain fits the t and the second half enters the estimate. The standard error
    allows for autocorrelation. It cannot allow for a mode that the chains never found.

    Parameters
    ----------
    log_density
        Log likelihood plus log prior, with every constant, on the same scale as the draws.
    posterior
        A ``Posterior``, or draws shaped (chain, draw, parameter) or, for one parameter, (chain, draw).
    names
        Which parameters of a ``Posterior`` the function takes, in order. By default the main ones.

    Examples
    --------
    >>> import numpy as np
    >>> import bayescourse as bc
    >>> log_density = lambda x: -0.5 * x**2
    >>> found = bc.bridge_sampling(log_density, bc.metropolis(log_density, 0, rng=1), rng=2)
    >>> round(float(np.exp(found.log_marginal_likelihood)), 1)
    2.5
    """
    given = _points_of(posterior, names)
    density, points = Density(log_density, batch, scalar=given.ndim == 2), np.atleast_3d(given)
    chains, length, size = points.shape
    fitting, kept = (half.reshape(-1, size) for half in np.split(points, [length // 2], axis=1))
    proposal = _fit_t(fitting)
    proposed = proposal.draw(len(kept), as_generator(rng, "bridge sampling", density.signature(points[0, 0])))
    heights = density.in_blocks(kept), density.in_blocks(proposed)
    at_kept, at_proposed = heights[0] - proposal.log_density(kept), heights[1] - proposal.log_density(proposed)
    if np.isinf(at_kept).any() or np.isinf(at_proposed).all():
        raise ValueError(
            "log_density is -inf or NaN at or near some posterior draws. It must take continuous parameters "
            "in the order and on the scale of the draws."
        )
    # If the draws come from this density, a Metropolis step from one is as likely to go up as down.
    drift = np.exp(np.minimum(at_proposed - at_kept, 0)) * np.sign(heights[1] - heights[0])
    if np.ptp(drift) and abs(drift.mean()) > LARGEST_DRIFT + 5 * diagnostics.mcse(drift.reshape(chains, -1)):
        raise ValueError(
            "These draws do not come from log_density. It must take the parameters in the order and on the scale of "
            "the draws, with the same data, prior and Jacobian."
        )
    effective = min(len(kept), float(np.median(diagnostics.ess(kept.reshape(chains, -1, size)))))
    odds = np.log(effective / len(proposed))

    def terms(estimate: float) -> tuple[Array, Array]:
        """The probability, for each point of either sample, that it came from the other one."""
        return special.expit(estimate - at_kept - odds), special.expit(at_proposed + odds - estimate)

    def imbalance(estimate: float) -> float:
        from_kept, from_proposed = terms(estimate)
        return effective * from_kept.mean() - from_proposed.sum()

    estimate = optimize.brentq(imbalance, at_kept.min() - 800, max(at_kept.max(), at_proposed.max()) + 50)
    from_kept, from_proposed = terms(estimate)
    error = np.hypot(
        diagnostics.mcse(from_kept.reshape(chains, -1)) / from_kept.mean(),
        from_proposed.std(ddof=1) / np.sqrt(len(proposed)) / from_proposed.mean(),
    )
    notes = []
    if problem := diagnostics.convergence_problem({f"parameter {j}": points[..., j] for j in range(size)}):
        notes.append(problem)
    elif isinstance(posterior, DensityPosterior) and not posterior.converged:
        notes.append("The chains may have missed part of the posterior, and so may this estimate. See the fit's notes.")
    if from_proposed.sum() < 25:
        notes.append(
            "The draws and the fitted t hardly overlap, so the error is unreliable. Check that log_density "
            "is on the scale of the draws, and use more of them."
        )
    return MarginalLikelihood(float(estimate), float(error), "Bridge sampling", tuple(notes))


def _points_of(posterior: Posterior | ArrayLike, names: Sequence[str] | None) -> Array:
    if isinstance(posterior, DensityPosterior) and names is None:
        points = posterior.points
    elif isinstance(posterior, Posterior):
        columns = list(posterior.scalars(names).values())
        points = np.stack(columns, axis=-1) if len(columns) > 1 else columns[0]
    elif names is None:
        points = np.atleast_2d(as_numbers(posterior, "posterior"))
    else:
        raise ValueError("names picks parameters from a Posterior. With an array of draws, leave it out.")
    if points.ndim > 3 or points.shape[1] < 20 or points.shape[0] * points.shape[1] < FEWEST_DRAWS:
        raise ValueError(
            f"posterior must be shaped (chain, draw, parameter), with at least 20 draws a chain and "
            f"{FEWEST_DRAWS} in all; found shape {points.shape}. For one chain, pass draws[None]."
        )
    return points


def _fit_t(points: Array) -> TProposal:
    low, centre, high = np.quantile(points, [0.16, 0.5, 0.84], axis=0)
    if np.any(low == high) or np.linalg.matrix_rank((points - centre) / (high - low)) < len(centre):
        raise ValueError(
            "In posterior, a parameter is constant or is determined by the others. Pass only the free, "
            "continuous parameters."
        )
    return TProposal(centre, np.diag(high - low) / 2, df=10 + 2 * len(centre)).refit(points)
