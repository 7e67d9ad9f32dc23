"""The Metropolis algorithm, for any log density."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bayescourse.aliases import Array, Seed
from bayescourse.data.arguments import explains_arguments
from bayescourse.data.seeds import as_generator
from bayescourse.data.validation import as_numbers, as_positive, whole_number
from bayescourse.integrate.density import Density, DensityPosterior, LogDensity, density_and_start, parameter_names
from bayescourse.integrate.mode import NON_CENTRED
from bayescourse.integrate.widths import axis_widths, first_strides
from bayescourse.results.diagnostics import ESS_LIMIT, ConvergenceWarning, ess
from bayescourse.results.posterior import DEFAULT_DRAWS, independent_shape
from bayescourse.samplers.chains import count_chains
from bayescourse.samplers.metropolis import Walk
from bayescourse.samplers.t_proposal import TProposal
from bayescourse.samplers.tuning import first_proposal, sample, tune
from bayescourse.samplers.walk_and_jump import Chains
from bayescourse.warning import warn


class MetropolisPosterior(DensityPosterior):
    """Draws from Metropolis chains, and the share of proposals accepted, as ``.acceptance_rate``.

    Lesson: ``metropolis``.
    """

    def __init__(self, points: Array, names: Sequence[str], acceptance_rate: float, **details: Any) -> None:
        self.acceptance_rate = acceptance_rate
        super().__init__(points, names, notes=[f"{acceptance_rate:.0%} of proposals were accepted."], **details)


@explains_arguments
def metropolis(
    log_density: LogDensity,
    start: ArrayLike,
    *,
    batch: bool = False,
    names: Sequence[str] | None = None,
    draws: int = DEFAULT_DRAWS,
    rng: Seed = None,
    step: ArrayLike | None = None,
    chains: int | None = None,
    warmup: int | None = None,
) -> MetropolisPosterior:
    """Draw from any posterior of a few continuous parameters. Lesson: ``metropolis``.

    By default the sampler climbs to the mode, scatters chains around it, and tunes two proposals: a
    random walk, and independent draws from a fitted t distribution or, if the posterior is skewed or
    curved, a mixture of a few. No sampler can be relied on to find a second mode far from the first, so try
    several starts if there may be one.

    Parameters
    ----------
    log_density
        Log likelihood plus log prior, up to a constant. It gets a number or a vector, as `start` is.
    start
        Any point at which the log density is finite.
    batch
        True if `log_density` takes many points, one in each row, and returns a value for each.
    step
        Asks for the plain, untuned random walk from around `start`, with normal steps. Give their standard
        deviation, one for each parameter, or a covariance matrix.
    chains
        How many chains share the draws. By default four with `step`, and otherwise up to 48, which are laid
        end to end in the four rows of the draws. If this is given, each chain has its own row.
    warmup
        Steps to discard from each chain: by default 1,000 with `step`, and otherwise none beyond tuning.

    Examples
    --------
    >>> import bayescourse as bc
    >>> fit = bc.metropolis(lambda mu: -0.5 * ((mu - 3) / 2) ** 2, start=0, names=["mu"], rng=1)
    >>> round(float(fit["mu"].mean())), round(float(fit["mu"].std()))
    (3, 2)
    """
    density, point = density_and_start(log_density, start, batch)
    labels = parameter_names(names, len(point))
    draws = math.prod(independent_shape(draws, len(point)))
    rows = None if chains is None else whole_number(chains, "chains")
    if rows and draws % rows:
        raise ValueError(f"draws must be a multiple of chains, found {draws} and {rows}.")
    chains = rows or (count_chains(draws) if step is None else 4)
    if warmup is None:
        warmup = 0 if step is None else 1000
    warmup = whole_number(warmup, "warmup", 0)
    walk = None if step is None else _step_root(step, len(point))
    generator = as_generator(rng, "metropolis", density.signature(point), walk, chains, warmup)
    if walk is None:
        sampler = Chains(density, first_proposal(density, point), chains, generator)
        tune(sampler)
    else:
        sampler = Chains(density, TProposal(point, np.diag(first_strides(density, point)), 4), chains, generator)
        sampler.walk, sampler.jump_share = Walk(walk), 0.0
    points = density.as_given(sample(sampler, draws, warmup, persist=step is None, rows=rows))
    model = "Metropolis-Hastings with tuned proposals" if step is None else "Random-walk Metropolis"
    fit = MetropolisPosterior(points, labels, float(sampler.accepted.sum() / sampler.tried.sum()), model=model)
    if step is None and _is_doubtful(fit, sampler) and (reason := _uneven_width(density, points, labels)):
        fit.converged = False
        fit.notes.insert(-1, reason)
        warn(reason, ConvergenceWarning)
    return fit


def _is_doubtful(fit: MetropolisPosterior, sampler: Chains) -> bool:
    """Chains that needed a second run can agree and all miss a neck. Slow tails are the sign of that."""
    if not fit.converged:
        return True
    return bool(sampler.rescale) and np.min(ess(fit.points, "tail")) < max(ESS_LIMIT, np.prod(fit.shape) / 10)


def _uneven_width(density: Density, points: Array, labels: Sequence[str]) -> str | None:
    """Name a funnel or a spike, if the density is far narrower at some of these points than at others."""
    draws = points.reshape(-1, len(labels))
    widths = np.array([axis_widths(density, draw) for draw in draws[:: 1 + len(draws) // 50]])
    ratios = widths.max(axis=0) / widths.min(axis=0)
    if ratios.max() < 30:
        return None
    return (
        f"The posterior is {ratios.max():,.0f} times as wide in {labels[ratios.argmax()]!r} at one place as at "
        "another, as in a funnel or near a spike, so the chains may miss part of it however long they run. "
        f"Work with the log or logit of a bounded parameter. {NON_CENTRED}"
    )


def _step_root(step: ArrayLike, size: int) -> Array:
    given = as_numbers(step, "step")
    if given.shape in ((), (size,)):
        return np.eye(size) * as_positive(given, "step")
    if given.shape == (size, size) and np.allclose(given, given.T, atol=0):
        try:
            return np.linalg.cholesky(given)
        except np.linalg.LinAlgError:
            pass
    raise ValueError(
        f"step must be one standard deviation, {size} of them, or a symmetric, positive definite "
        f"{size} by {size} covariance matrix; found {given.tolist()}."
    )
