"""The call that fits the beta-binomial model."""

from typing import Any

from numpy.typing import ArrayLike

from bayescourse.aliases import Seed
from bayescourse.data.arguments import explains_arguments
from bayescourse.data.seeds import as_generator
from bayescourse.data.validation import as_counts, as_vector, require, require_same_labels
from bayescourse.models.beta_binomial.posterior import BetaBinomialPosterior, trials_for
from bayescourse.models.group_labels import group_labels
from bayescourse.priors.beta_binomial import BetaBinomialPrior
from bayescourse.results.posterior import DEFAULT_DRAWS, independent_shape


@explains_arguments
def beta_binomial(
    successes: ArrayLike,
    trials: ArrayLike,
    *,
    prior: BetaBinomialPrior | None = None,
    labels: Any = None,
    draws: int = DEFAULT_DRAWS,
    rng: Seed = None,
) -> BetaBinomialPosterior:
    """Estimate many rates at once. Lessons: ``exchangeability``, ``shrinkage`` and ``prediction``.

    The model is yⱼ ~ Binomial(nⱼ, pⱼ) with pⱼ ~ Beta(Kη, K(1 − η)). The rates are integrated out and the
    posterior of (logit η, log K) is computed on a grid, so the draws of ``"eta"``, ``"K"`` and ``"p"``
    are independent.

    Parameters
    ----------
    successes, trials
        A count for each group. One number of trials may serve for all.
    prior
        A ``bc.priors.BetaBinomialPrior``. The default is p(η, K) ∝ 1 / (η (1 − η) (1 + K)²).
    labels
        The groups' names.

    Examples
    --------
    >>> import bayescourse as bc
    >>> players = bc.datasets.load("efron_morris")
    >>> fit = bc.beta_binomial(players["hits"], players["at_bats"], labels=players["name"], rng=1)
    >>> fit.groups().loc["Roberto Clemente", ["observed", "mean"]].round(3).tolist()
    [0.4, 0.309]
    """
    prior = BetaBinomialPrior() if prior is None else prior
    if not isinstance(prior, BetaBinomialPrior):
        raise ValueError(f"prior must be a bc.priors.BetaBinomialPrior or None, found {prior!r}.")
    require_same_labels(successes=successes, trials=trials, labels=labels)
    y = as_counts(as_vector(successes, "successes"), "successes")
    n = trials_for(trials, len(y))
    require(y <= n, y, "successes", "be at most the group's trials (are the arguments swapped?)")
    for outcome, total, shape in zip(("success", "failure"), (y.sum(), (n - y).sum()), prior.eta, strict=True):
        if total == 0 and shape == 0:
            raise ValueError(
                f"No group has a {outcome}, so the posterior is improper under this prior. Use a proper "
                "prior on eta, such as prior=bc.priors.BetaBinomialPrior(eta=(1, 1))."
            )
    names = group_labels(labels, successes, len(y))
    generator = as_generator(rng, "beta-binomial", y, n, prior)
    return BetaBinomialPosterior(y, n, prior, names, independent_shape(draws, 2), generator)
