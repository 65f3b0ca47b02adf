"""bin/aedtk and bin/test, on a tiny project whose installation needs no network."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

import aedtk

REPOSITORY = Path(__file__).parents[2]
# Stands in for the venv and pip modules: it makes a bare environment and records each install.
INSTALLER = """
import os, pathlib, subprocess, sys, time
root = pathlib.Path(__file__).parents[1]
if sys.argv[1] == "--clear":
    bare = [sys.executable, "-I", "-m", "venv", "--without-pip"]
    sys.exit(subprocess.call(bare + sys.argv[1:]))
with (root / "installs.txt").open("a") as record:
    print(sys.argv[-1].removeprefix(str(root)) or "base", file=record)
print("Collecting pages of packages")
if os.environ.get("FAIL"):
    sys.exit("ERROR: no network")
site = next(root.glob(".venv/lib/*/site-packages"))
if os.environ.get("CRASH"):
    (site / "half_a_package").touch()
    os.kill(os.getpid(), 9)
time.sleep(0.2)
for name in ("aedtk", "pytest"):
    (site / f"{name}.py").write_text(f"import sys; print('{name}', sys.argv[1:])")
sys.exit(sys.argv[-1].endswith("[oracle]"))
"""


@pytest.fixture
def checkout(tmp_path):
    root = tmp_path / "a checkout"
    shutil.copytree(REPOSITORY / "bin", root / "bin")
    shutil.copy(REPOSITORY / "setup.cfg", root)
    (root / "mocks").mkdir()
    for name in ("venv", "pip"):
        (root / f"mocks/{name}.py").write_text(INSTALLER)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", root / "bare"], check=True)
    (root / "tools").mkdir()
    for name in ("bash", "dirname"):
        (root / "tools" / name).symlink_to(shutil.which(name))
    return root


def start(root, script, **extra):
    environment = {"PATH": f"{root}/bare/bin:{root}/tools", "PYTHONPATH": f"{root}/mocks"} | extra
    command = [root / "bin" / script, "a b"]
    return subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )


def installs(root):
    return (root / "installs.txt").read_text().split()


def test_an_environment_that_has_aedtk_is_used_as_it_is(checkout):
    path = f"{sysconfig.get_path('scripts')}:{os.environ['PATH']}"
    command = [checkout / "bin/aedtk", "--version"]
    printed = subprocess.check_output(command, env=os.environ | {"PATH": path}, text=True)
    assert printed == f"aedtk {aedtk.__version__}\n"
    assert not (checkout / ".venv").exists()


def test_two_first_runs_install_once_and_new_requirements_install_again(checkout):
    runs = [start(checkout, "aedtk") for _ in range(2)]
    assert [run.communicate()[0] for run in runs] == ["aedtk ['a b']\n"] * 2
    start(checkout, "aedtk").communicate()
    assert installs(checkout) == ["base"]
    with (checkout / "setup.cfg").open("a") as file:
        file.write("# changed\n")
    start(checkout, "aedtk").communicate()
    assert installs(checkout) == ["base", "base"]


def test_an_interrupted_install_starts_afresh_and_the_oracle_is_optional(checkout):
    start(checkout, "aedtk").communicate()
    crashed = start(checkout, "test", CRASH="1")
    assert crashed.communicate()[0] == ""
    assert crashed.returncode
    assert start(checkout, "test").communicate()[0] == "pytest ['a b']\n"
    assert installs(checkout) == ["base", "[test]", "[test]", "[oracle]"]
    assert not list(checkout.rglob("half_a_package"))


def test_pips_output_is_shown_only_when_it_fails(checkout):
    assert "ERROR: no network" in start(checkout, "aedtk", FAIL="1").communicate()[1]
    assert "Collecting" not in start(checkout, "aedtk").communicate()[1]
    assert "Collecting" in (checkout / ".venv.log").read_text()
