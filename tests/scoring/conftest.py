import warnings
from pathlib import Path

import pytest
from typer.testing import CliRunner

from aedtk.cli.main import app

SHARED = Path(__file__).parents[3] / "shared" / "data" / "scoring"


@pytest.fixture
def real_files():
    if not SHARED.is_dir():
        pytest.skip("needs real references and system outputs in ../shared/data/scoring")
    return SHARED


@pytest.fixture(scope="session")
def sed_eval():
    with warnings.catch_warnings(action="ignore"):  # it imports the deprecated pkg_resources
        import sed_eval
    return sed_eval


@pytest.fixture
def aedtk():
    """Run a command in this process and return its result. A UserError is raised."""

    def run(*arguments):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result

    return run
