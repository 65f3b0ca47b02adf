import warnings

import pytest


@pytest.fixture(scope="session")
def sed_eval():
    with warnings.catch_warnings(action="ignore"):  # it imports the deprecated pkg_resources
        import sed_eval
    return sed_eval
