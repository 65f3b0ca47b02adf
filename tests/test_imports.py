import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import aedtk
from aedtk.cli.main import COMMANDS

PACKAGE = Path(aedtk.__file__).parent
# From the bottom up. A folder imports only those before it.
LAYERS = ["errors", "console", "jobs", "storage", "config", "data", "features", "models", "scoring"]
LAYERS += ["events", "inference", "detection", "training", "experiments", "review", "cli"]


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


def module_name(path):
    parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
    return ".".join(parts).removesuffix(".__init__")


def import_graph():
    """Each module with the package's modules that it imports, inside functions too."""
    paths = {module_name(path): path for path in PACKAGE.rglob("*.py")}
    del paths["aedtk"], paths["aedtk.__main__"]
    return {
        module: {n if n in paths else n.rpartition(".")[0] for n in imports_of(path)} & paths.keys()
        for module, path in paths.items()
    }


def test_a_folder_imports_only_folders_below_it():
    def layer(module):
        return LAYERS.index(module.split(".")[1])

    pairs = [(module, other) for module, others in import_graph().items() for other in others]
    assert pairs and not [
        (module, other) for module, other in pairs if layer(other) > layer(module)
    ]


def test_no_files_import_each_other_in_a_circle():
    graph = import_graph()
    assert len(list(TopologicalSorter(graph).static_order())) == len(graph)


def test_help_imports_nothing_heavy():
    calls = [["--help"], *([name.replace("_", "-"), "--help"] for name in COMMANDS)]
    modules = modules_after(
        f"from aedtk.cli.main import app\nfor call in {calls}: app(call, standalone_mode=False)"
    )
    assert "typer" in modules and not modules & {"torch", "numpy", "h5py", "aedtk.config.schema"}


def test_data_scoring_and_events_need_no_torch():
    paths = [
        path
        for name in ("data", "scoring", "events")
        for path in (PACKAGE / name).rglob("[!_]*.py")
    ]
    names = [".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts) for path in paths]
    assert "torch" not in modules_after(f"import {', '.join(names)}")
