"""A mixture of t distributions, which can follow a skewed or curved posterior as one t cannot."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from bayescourse.aliases import Array
from bayescourse.integrate.standard_t import log_t_fall, standard_t
from bayescourse.samplers.metropolis import Jump
from bayescourse.samplers.t_proposal import TProposal

SHARE_OF_WHOLE = 0.2
# A chain sticks wherever the proposal is too thin, so it pays to err on the wide side.
WIDENING = 1.2


class TMixture(Jump):
    """Draws from ``parts[k]`` with probability ``shares[k]``."""

    def __init__(self, parts: Sequence[TProposal], shares: Array) -> None:
        self.dfs, self.cuts = np.array([part.df for part in parts]), shares.cumsum()[:-1]
        self.centres, self.roots = np.array([part.centre for part in parts]), np.array([part.root for part in parts])
        self.inverse_roots = np.array([part.inverse_root for part in parts])
        self.log_peaks = np.log(shares) + [part.log_peak for part in parts]

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        part = self.cuts.searchsorted(rng.random(count))
        z = standard_t(self.dfs[part], count, self.centres.shape[1], rng)
        return self.centres[part] + np.einsum("nij,nj->ni", self.roots[part], z)

    def log_terms(self, points: Array) -> Array:
        """The log of each part's share times its density, shaped (part, point)."""
        z = self.inverse_roots @ (points.T - self.centres[..., None])
        return self.log_peaks[:, None] - log_t_fall(z.swapaxes(1, 2), self.dfs[:, None])

    def log_density(self, points: Array) -> Array:
        return np.logaddexp.reduce(self.log_terms(points))


def fit_mixture(whole: TProposal, points: Array, count: int = 3, earlier: TMixture | None = None) -> TMixture:
    """Fit `count` parts to draws by the EM algorithm, and add `whole`, their single t, to keep its tails.

    The algorithm goes on from an `earlier` fit with as many parts, if there is one.
    """
    z, size = whole.standardise(points), points.shape[1]
    if earlier:
        members = special.softmax(earlier.log_terms(points)[1:], axis=0)
    else:  # start from slices across the direction in which the draws are most skewed
        along = z @ (np.log1p((z**2).sum(axis=1)) @ (z - z.mean(axis=0)))
        members = np.eye(count)[:, along.argsort().argsort() * count // len(z)]
    # Wide parts with heavy tails would propose points so far out that a user's density loses all its digits.
    parts = [replace(whole, df=5 + 2 * whole.df)] * count
    for _ in range(4):
        counts = members.sum(axis=1)
        trusts = counts / (counts + 5 * size**2)
        parts = [part.refit(points, trusts[k], members[k], rounds=1) for k, part in enumerate(parts)]
        members = special.softmax(TMixture(parts, counts / len(z)).log_terms(points), axis=0)
    parts = [replace(part, root=WIDENING * part.root) for part in parts]
    return TMixture([whole, *parts], np.r_[SHARE_OF_WHOLE, (1 - SHARE_OF_WHOLE) * counts / len(z)])
