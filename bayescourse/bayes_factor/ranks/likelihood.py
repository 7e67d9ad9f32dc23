"""The likelihood of the ranks as a curve in θ, by path sampling.

The slope of its logarithm is the mean slope of the latent values' log density, over values in the observed order.
So chains at a few θ measure slopes, and a spline through them is integrated from θ = 0. Unlike a density ratio at
θ = 0, this works however far from 0 the posterior lies, and one curve serves every prior.
"""

import numpy as np

from bayescourse.aliases import Array
from bayescourse.bayes_factor.ranks.chains import OrderedChains
from bayescourse.bayes_factor.ranks.latent import Latent
from bayescourse.integrate.quadrature import draw, log_integral
from bayescourse.progress import progress

NODES, CHAINS, WARMUP = 16, 8, 25
FEWEST_DRAWS = NODES * CHAINS * 10
NEGLIGIBLE = 20  # a fall in the log likelihood
KNOTS = np.linspace(-2, 2, 5)


class RankLikelihood:
    """The log likelihood less that of θ = 0. Beyond the nodes it is negligible or level, and is held constant."""

    def __init__(self, model: Latent, draws: int, rng: np.random.Generator) -> None:
        from scipy.interpolate import CubicSpline

        self.model, self.nodes = model, _choose_nodes(model, rng)
        slopes = _slopes(model, self.nodes, CHAINS, draws // (NODES * CHAINS), rng)
        self.curve = CubicSpline(self.nodes, slopes.mean(axis=1)).antiderivative()
        self.each_chain = CubicSpline(self.nodes, slopes).antiderivative()

    def log_bf10(self, side: int, width: Array) -> Array:
        """Likelihood times prior, integrated over one side of 0 or both."""
        return log_integral(self._log_joint, width, side=side, **self._guess(side, width)) + np.log(2 if side else 1)

    def error(self, side: int, width: Array) -> float:
        """The standard error of ``log_bf10``: how the chains' own curves differ, averaged over the posterior."""
        theta = self.draw(side, width, (1, 1000), np.random.default_rng(0))[0].clip(*self.nodes[[0, -1]])
        heights = self.each_chain(theta).mean(axis=0) - self.each_chain(0)
        return float(heights.std(ddof=1) / np.sqrt(CHAINS))

    def draw(self, side: int, width: Array, size: tuple[int, int], rng: np.random.Generator) -> Array:
        """Independent draws of θ under H1."""
        return draw(self._log_joint, width, side=side, size=size, rng=rng, **self._guess(side, width))

    def is_unbounded(self, side: int) -> bool:
        """Whether the likelihood is still near its top where the nodes end."""
        grid = self._grid(side)
        heights = self.curve(grid)
        return bool(heights[np.abs(grid) == self.model.limit].max(initial=-np.inf) > heights.max() - 3)

    def _log_joint(self, theta: Array, width: Array) -> Array:
        return self.curve(theta.clip(*self.nodes[[0, -1]])) - self.curve(0) + self.model.log_prior(theta, width)

    def _grid(self, side: int) -> Array:
        return np.linspace(0 if side > 0 else self.nodes[0], 0 if side < 0 else self.nodes[-1], 400)

    def _guess(self, side: int, width: Array) -> dict[str, Array]:
        grid = self._grid(side)
        peak = grid[self._log_joint(grid, width[..., None]).argmax(axis=-1)]
        return {"centre": peak, "width": np.minimum(width, np.ptp(grid) / 20)}


def _choose_nodes(model: Latent, rng: np.random.Generator) -> Array:
    """A short run over every θ shows where the likelihood becomes negligible on each side of 0."""
    from scipy.interpolate import PchipInterpolator

    nodes, ends = model.limit * np.sinh(np.linspace(-1, 1, 17)) / np.sinh(1), []
    curve = PchipInterpolator(nodes, _slopes(model, nodes, 3, WARMUP, rng).mean(axis=1)).antiderivative()
    for side in (-1, 1):
        grid = side * np.linspace(0, model.limit, 1000)
        last = np.flatnonzero(curve(grid) > curve(grid).max() - NEGLIGIBLE)[-1]
        ends.append(grid[min(last + 1, len(grid) - 1)])
    return np.linspace(ends[0], ends[1], NODES)


def _slopes(model: Latent, nodes: Array, chains: int, length: int, rng: np.random.Generator) -> Array:
    """Each chain's estimate of the slope of the log likelihood, shaped (node, chain)."""
    sampler, records = OrderedChains(model, nodes.repeat(chains), rng), []
    for step in progress(range(WARMUP + length), "Sampling"):
        sampler.step(tuning=step < WARMUP)
        if step >= WARMUP:
            z, theta = sampler.values(), sampler.theta
            slope = (model.log_density(z, theta + 1e-5) - model.log_density(z, theta - 1e-5)).sum(axis=1) / 2e-5
            records.append(np.column_stack([slope, *_controls(model, z, theta, sampler.unit)]))
    kept, found = np.stack(records, axis=1).reshape(len(nodes), chains, length, -1), np.empty((len(nodes), chains))
    for node, chain in np.ndindex(found.shape):
        # Whatever part of the slope's noise the controls predict can be taken out, as their own mean is zero.
        # The regression uses the other chains, or the chains would agree better than they deserve to.
        # With few values the controls are nearly collinear, and rcond keeps their weights from exploding.
        others = np.concatenate(np.delete(kept[node], chain, axis=0))
        others -= others.mean(axis=0)
        weights = np.linalg.lstsq(others[:, 1:], others[:, 0], rcond=1e-2)[0]
        found[node, chain] = kept[node, chain].mean(axis=0) @ np.r_[1, -weights]
    return found


def _controls(model: Latent, z: Array, theta: Array, unit: Array) -> list[Array]:
    """Quantities with mean zero: Σ h(z) × gradient + h′(z), for smooth bends h, none of which changes an order."""
    gradient = model.gradient(z, theta)
    shift, found = gradient.sum(axis=(1, 2)), [(z * gradient + 1).sum(axis=(1, 2))]
    for knot in KNOTS:
        bend = np.tanh(z - knot * unit)
        # Less its value at 0, so that sizes stay positive.
        found.append((bend * gradient + 1 - bend**2).sum(axis=(1, 2)) + np.tanh(knot * unit.ravel()) * shift)
    return found if model.folded else [*found, shift]
