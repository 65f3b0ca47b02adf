import ast
import subprocess
import sys
from pathlib import Path

import pytest

import aedtk
from aedtk.cli.main import COMMANDS

PACKAGE = Path(aedtk.__file__).parent
LAYERS = ["data", "features", "models", "decoding", "training", "cli"]
# What each package may import of the others. Scoring needs only data, and serves tuning.
ALLOWED = {name: {*LAYERS[: at + 1], *["scoring"] * (at > 2)} for at, name in enumerate(LAYERS)}
ALLOWED["scoring"] = {"scoring", "data"}


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def modules_after(code):
    code += "\nimport sys; print(*sys.modules)"
    result = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    return set(result.stdout.splitlines()[-1].split())


@pytest.mark.parametrize("package", ALLOWED)
def test_imports_run_one_way(package):
    forbidden = tuple(f"aedtk.{name}." for name in set(ALLOWED) - ALLOWED[package])
    paths = list((PACKAGE / package).rglob("*.py"))
    found = [(path, name) for path in paths for name in imports_of(path)]
    assert found and not [pair for pair in found if f"{pair[1]}.".startswith(forbidden)]


def test_help_imports_nothing_heavy():
    calls = [["--help"], *([name.replace("_", "-"), "--help"] for name in COMMANDS)]
    modules = modules_after(
        f"from aedtk.cli.main import app\nfor call in {calls}: app(call, standalone_mode=False)"
    )
    assert "typer" in modules and not modules & {"torch", "numpy", "h5py", "aedtk.config"}


def test_data_and_scoring_need_no_torch():
    paths = [path for name in ("data", "scoring") for path in (PACKAGE / name).rglob("[!_]*.py")]
    names = [".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts) for path in paths]
    assert "torch" not in modules_after(f"import {', '.join(names)}")
