"""Each layer imports only those before it, and public examples run."""

import ast
import doctest
import importlib
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
LAYERS = ["theory", "numerics", "verify", "files", "report", "cli"]
SOURCES = sorted(path.relative_to(ROOT) for name in LAYERS for path in (ROOT / name).rglob("*.py"))


def imported_layers(source):
    for node in ast.walk(ast.parse((ROOT / source).read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level == len(source.parts):
            names = [node.module] if node.module else [alias.name for alias in node.names]
            yield from (name.split(".")[0] for name in names)
        elif isinstance(node, ast.ImportFrom) and node.level == 0:
            assert not node.module.startswith("stickbreak"), f"{source}: use a relative import"


def test_layers_import_only_earlier_layers():
    for source in SOURCES:
        layer = source.parts[0]
        earlier = [] if layer == "numerics" else LAYERS[: LAYERS.index(layer)]
        assert set(imported_layers(source)) <= {layer, *earlier}, source


@pytest.mark.parametrize(
    "source", [s for s in SOURCES if ">>>" in (ROOT / s).read_text(encoding="utf-8")], ids=str
)
def test_docstring_examples(source):
    name = ".".join(["stickbreak", *source.with_suffix("").parts]).removesuffix(".__init__")
    outcome = doctest.testmod(importlib.import_module(name), optionflags=doctest.ELLIPSIS)
    assert outcome.attempted > 0
    assert outcome.failed == 0
