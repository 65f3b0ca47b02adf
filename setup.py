"""Puts utils/ into the package, for `aedtk new-recipe`. All else is in setup.cfg."""

from setuptools import find_packages, setup

setup(
    packages=[*find_packages(include=["aedtk*"]), "aedtk.template.utils"],
    package_dir={"aedtk": "aedtk", "aedtk.template.utils": "utils"},
)
