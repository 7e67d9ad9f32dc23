"""Start the engine's chains around the peaks, tune them, and run them."""

import numpy as np

from bayescourse.aliases import Array
from bayescourse.models.glm.chains import Chains
from bayescourse.models.glm.conditional import to_z
from bayescourse.models.glm.model import Model
from bayescourse.models.glm.reported import reported_scales
from bayescourse.models.glm.separation import is_separated_by_spline
from bayescourse.models.glm.stand_in import StandIn
from bayescourse.models.glm.start import Peak
from bayescourse.models.glm.warp import Warp
from bayescourse.progress import progress
from bayescourse.results.blocks import FLOATS_PER_BLOCK, pooled
from bayescourse.samplers.chains import count_chains, run_chains
from bayescourse.samplers.swing import WIDEST, Swing
from bayescourse.samplers.t_mixture import fit_mixture
from bayescourse.samplers.t_proposal import TProposal

FEWEST_ROUNDS, MOST_ROUNDS = 3, 10
STATES_FOR_STAND_IN = 64
CHEAP = 1500  # floats for each chain; a model this small can afford more effective draws than it must have
FAIR_ACCEPTANCE, GOOD_ACCEPTANCE = 0.7, 0.77
SLIGHT_RISE = 0.05  # in energy; the stand-in is then all but exact, as on tall data


def run(peaks: list[Peak], draws: int, rng: np.random.Generator) -> tuple[Chains, Array, Array]:
    """The chains, and their draws of the scales' values and of the coefficients, shaped (chain, draw, parameter)."""
    model, size = peaks[0].stand_in.model, len(peaks[0].values)
    with np.errstate(all="ignore"):
        chains = _start(peaks, draws, rng)
        _tune(chains, draws)
        here = chains.position
        is_hopeless = model.has_loose_spline and is_separated_by_spline(model, here.values, here.coefficients)
        kept, chains.has_converged = run_chains(
            Chains.sweep,
            chains,
            Chains.record,
            draws=draws,
            warmup=0,
            watch=lambda kept: _watched(model, kept[..., :size], kept[..., size:]),
            persist=not is_hopeless,
            efficiency=0.15 if chains.stand_in.floats_per_chain < CHEAP else 0,
            retune=lambda _: _tune(chains, 4 * draws),
        )
    return chains, kept[..., :size], kept[..., size:]


def _watched(model: Model, values: Array, coefficients: Array) -> Array:
    """All that the fit will check, so that a failure asks for a longer run before it becomes a warning."""
    fixed = coefficients[..., : model.X.shape[1]]
    scales = [each.reshape(fixed.shape[:2]) for each in reported_scales(model, pooled(values), pooled(fixed)).values()]
    return np.dstack([fixed, *scales, *model.least_mixed(coefficients).values()])


def _start(peaks: list[Peak], draws: int, rng: np.random.Generator) -> Chains:
    stand_in, best = peaks[0].stand_in, peaks[0].values
    count = count_chains(draws, int(np.clip(draws / 40, 25, 100)), most=100, floats_each=stand_in.floats_per_chain)
    chains, warp = Chains(stand_in, count, rng), Warp(best[: len(stand_in.model.scales.priors)])
    if not best.size:
        chains.place(best[None], warp)
        return chains
    around = rng.permutation(np.vstack([TProposal(each.values, each.root, 30).draw(1000, rng) for each in peaks]))
    # Where moves are few, they are needed for the tails, which a swing across the centre serves less well.
    chains.swing = Swing(_fit_t(warp.to_points(around)), WIDEST if chains.sweeps_per_move == 1 else np.pi / 2)
    chains.place(around[:count], warp)
    chains.place(np.where(np.isfinite(chains.position.log_density)[:, None], around[:count], best), warp)
    return chains


def _tune(chains: Chains, draws: int) -> None:
    """In each round, fit the stand-in and the proposals to where the chains have been, until they stop drifting."""
    model, size = chains.model, chains.model.scales.size
    length = max(8, max(150 + 40 * size, draws // 16) // chains.sweeps_per_move // chains.count)
    states = min(max(STATES_FOR_STAND_IN, chains.count), max(4, 8 * FLOATS_PER_BLOCK // len(model.X)))
    settled: list[Array] = []
    has_drifted = True
    for number in progress(range(MOST_ROUNDS), "Tuning"):
        values, moves, zs, rises = [], [], [], []
        coefficients: list[Array] = []
        for _ in range(length):
            if size:
                moves.append(chains.move_scales(chains.swing))
                chains.swing.tune(moves[-1])
            if not model.is_normal:
                rises.append(chains.move_coefficients())
                chains.path.tune(rises[-1])
                zs.append(chains.z[:, : model.dense_size])
                coefficients = [*coefficients, chains.position.coefficients][-states // chains.count :]
            values.append(chains.position.values)
        settled = [*settled, *values] if not has_drifted else values[length // 3 :]
        has_drifted = size > 0 and _refit_scales(chains, np.concatenate(settled))
        if zs and number:
            # A z that strays further than a standard normal needs a longer path to cross its range.
            chains.path.stretch(np.clip(np.concatenate(zs[length // 3 :]).std(axis=0).max() / 1.4, 1, 5))
        is_all_but_exact = bool(rises) and np.abs(rises).mean() < SLIGHT_RISE and chains.path.leaps < 0.5
        if (is_all_but_exact and not size) or (number + 1 >= FEWEST_ROUNDS and not has_drifted):
            break
        if zs:
            _refit_stand_in(chains, np.concatenate(values)[-states:], np.concatenate(coefficients)[-states:])
        length += length // 2 * (number + 1 >= FEWEST_ROUNDS)
    visited, chains.mixture = chains.warp.to_points(np.concatenate(settled)), None
    if size and np.mean(moves) < GOOD_ACCEPTANCE and np.sum(moves) > 10 * size**2:
        chains.mixture = fit_mixture(chains.swing.shape, visited)
    chains.moves_together = bool(size and is_all_but_exact and np.mean(moves) > FAIR_ACCEPTANCE)
    chains.sweeps = chains.divergences = 0


def _fit_t(points: Array) -> TProposal:
    rough = TProposal(points.mean(axis=0), np.diag(points.std(axis=0)), df=2 + 2 * points.shape[1])
    return rough.refit(points, rounds=3)


def _refit_scales(chains: Chains, visited: Array) -> bool:
    """Fit the warp and the swing's t. Return whether the chains were far from where the old t had them."""
    old, size = chains.swing.shape, visited.shape[1]
    worth = len(visited) * (chains.swing.angle / chains.swing.widest) ** 2 / 3
    offsets = old.standardise(chains.warp.to_points(visited))
    # Draws from the old t steady the new one, as far as the chains' own are few.
    steadying = chains.warp.to_values(old.draw(int(len(visited) * min(3, (10 + 2 * size**2) / worth)), chains.rng))[0]
    pool = np.vstack([visited, steadying[np.isfinite(steadying).all(axis=1)]])
    warp = Warp.least_skewed(pool[:, : len(chains.warp.centres)])
    chains.swing.shape = _fit_t(warp.to_points(pool))
    chains.place(chains.position.values, warp)
    return bool(
        np.abs(offsets.mean(axis=0)).max() > 0.15 + 3 / np.sqrt(max(worth, 100)) or offsets.std(axis=0).max() > 1.6
    )


def _refit_stand_in(chains: Chains, values: Array, coefficients: Array) -> None:
    model, before = chains.model, chains.position
    values = values if model.scales.size else before.values
    chains.stand_in = StandIn.around(model, model.linear(coefficients), values, coefficients[:, : model.X.shape[1]])
    # The chains stay where they are, which is now at another z.
    chains.z = to_z(chains.stand_in, before.values, before.setting, before.coefficients)
    chains.place(before.values, chains.warp)
