"""The engine's scales as a table shows them: sds and correlations in the data's units, and the family's parameters."""

from functools import partial
from itertools import combinations

import numpy as np

from bayescourse.aliases import Array
from bayescourse.design.blocks import Block
from bayescourse.design.matrix import Design
from bayescourse.models.glm.model import Model


def covariance_roots(model: Model, values: Array) -> dict[str, Array]:
    """By the name of each block, draws of a root of a member's covariance, for the predictors as they stand."""
    found = zip(model.blocks, model.centrings, model.scales.roots(values), strict=True)
    return {block.name: centring @ root for block, centring, root in found}


def reported_scales(model: Model, values: Array, fixed: Array) -> dict[str, Array]:
    """Each by name, from a row of ``values`` and of the formula's coefficients for each draw."""
    design, roots, found = model.design, covariance_roots(model, values), dict[str, Array]()
    for block in list[Block](design.groupings) + list(design.splines):
        found |= _spreads(design, block, roots[block.name])
    return found | model.family.reported(fixed, model.family.parameters(model.scales.of_family(values)))


def _spreads(design: Design, block: Block, root: Array) -> dict[str, Array]:
    """A block's sds and correlations by name, from draws of a root of its covariance."""
    name, sds = partial(design.parameter_name, block=block), np.linalg.norm(root, axis=2)
    found = {name("sd", name=each): sds[:, k] for k, each in enumerate(block.names)}
    members = np.repeat(np.arange(len(block.set_sizes)), block.set_sizes)
    for a, b in combinations(range(len(members)), 2):
        if members[a] == members[b]:
            correlation = np.vecdot(root[:, a] / sds[:, [a]], root[:, b] / sds[:, [b]])
            found[name("corr", name=f"{block.names[a]}_{block.names[b]}")] = correlation
    return found
