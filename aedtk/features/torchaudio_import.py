"""Importing torchaudio beside any build of torch."""

import sys
from importlib import import_module
from types import ModuleType


def import_torchaudio() -> ModuleType:
    """PyPI's torchaudio is compiled for one CUDA version, and fails beside other builds of torch.

    Its filter banks are plain Python, and it imports without its compiled part if it finds none.
    """
    try:
        return import_module("torchaudio")
    except (OSError, RuntimeError):
        if not (loader := sys.modules.get("torchaudio._extension.utils")):
            raise
        vars(loader)["_load_lib"] = lambda name: False
        return import_module("torchaudio")
