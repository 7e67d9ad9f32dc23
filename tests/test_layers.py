"""Imports point down the table of layers in docs/architecture.md."""

import ast
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "bayescourse"
LAYERS = [
    {"cli", "course"},
    {"models", "bayes_factor", "checks"},
    {"samplers"},
    {"integrate"},
    {"results", "plots"},
    {"data", "design", "priors", "families"},
    {"aliases", "progress", "special", "stacks", "warning"},
]
DEPTH = {part: depth for depth, layer in enumerate(LAYERS) for part in layer}


def parts_imported_by(source):
    """The entries of the package that this code imports, inside functions too."""
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "The package's imports are absolute."
            names += [f"{node.module}.{alias.name}" for alias in node.names]
    return {name.split(".")[1] for name in names if name.startswith("bayescourse.")}


def test_every_form_of_import_is_seen():
    source = """
import numpy, bayescourse.models.glm
from bayescourse import priors
def draw():
    from bayescourse.plots.style import BLUE
"""
    assert parts_imported_by(source) == {"models", "priors", "plots"}


def test_every_part_has_a_layer():
    parts = {path.relative_to(PACKAGE).parts[0].removesuffix(".py") for path in PACKAGE.rglob("*.py")}
    assert parts - {"__init__", "__main__"} == set(DEPTH)


@pytest.mark.parametrize("part", sorted(DEPTH))
def test_nothing_is_imported_from_a_higher_layer(part):
    upward = [
        f"{path.relative_to(PACKAGE)} imports {other}"
        for path in [*PACKAGE.glob(f"{part}.py"), *PACKAGE.glob(f"{part}/**/*.py")]
        for other in parts_imported_by(path.read_text(encoding="utf-8"))
        if DEPTH[other] < DEPTH[part]
    ]
    assert upward == []
