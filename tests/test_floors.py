"""Each package imports only from the packages before it."""

import ast
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "gradframe_nb"
FLOORS = [
    "robust",
    "method",
    "baselines",
    "tables",
    "models",
    "evaluation",
    "shift",
    "practice",
    "studies",
]
MODULES = sorted(path for path in PACKAGE.glob("*/*.py") if path.stem != "__init__")


def imported(path):
    """Every module or name that the file imports, inside functions too."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name(
                "." * node.level + (node.module or ""),
                f"gradframe_nb.{path.parent.name}",
            )
            yield from (f"{module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize(
    "path", MODULES, ids=lambda path: f"{path.parent.name}.{path.stem}"
)
def test_a_module_imports_from_no_later_floor(path):
    allowed = {"course", *FLOORS[: FLOORS.index(path.parent.name) + 1]}
    used = {
        name.split(".")[1]
        for name in imported(path)
        if name.startswith("gradframe_nb.")
    }
    assert used <= allowed


@pytest.mark.parametrize(
    "path", sorted(PACKAGE.glob("robust/*.py")), ids=lambda p: p.stem
)
def test_robust_imports_only_torch(path):
    outside = {
        name.split(".")[0]
        for name in imported(path)
        if not name.startswith("gradframe_nb.robust.")
    }
    assert outside <= {"torch", *sys.stdlib_module_names}
