"""Reading a Hugging Face model's files, by id or folder. Only JSON and safetensors are opened."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import safetensors
from torch import Tensor

from aedtk.errors import UserError

SETTINGS = ["preprocessor_config.json", "config.json"]
WEIGHTS = ["model.safetensors", "model-*-of-*.safetensors"]


def read_settings(name: str) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for path in _files(name, SETTINGS):
        settings |= json.loads(path.read_bytes())
    return settings


def read_tensors(name: str, prefix: str, wanted: Callable[[str], bool]) -> dict[str, Tensor]:
    """The wanted tensors under `prefix`, without it. A bare encoder's have no prefix."""
    files = [safetensors.safe_open(path, "pt") for path in _files(name, WEIGHTS)]
    owners = {key: file for file in files for key in file.keys()}  # noqa: SIM118
    keys = [key for key in owners if prefix in key] or list(owners)
    names = {key.split(prefix, 1)[-1]: key for key in keys}
    return {
        name: owners[key].get_tensor(key).clone() for name, key in names.items() if wanted(name)
    }


def _files(name: str, patterns: list[str]) -> list[Path]:
    folder = Path(name).expanduser()
    if not folder.is_dir():
        folder = _download(name, patterns)
    if paths := [path for pattern in patterns for path in sorted(folder.glob(pattern))]:
        return paths
    raise UserError(
        f"features.pretrained: {name} has no {' or '.join(patterns)}. "
        "Name a model in Hugging Face's layout with safetensors weights; pickles are never loaded."
    )


def _download(name: str, patterns: list[str]) -> Path:
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(name, allow_patterns=patterns))
    except Exception as error:  # the hub's errors, and its HTTP client's, share no other base
        reason = str(error).strip().partition("\n")[0]
        raise UserError(
            f"features.pretrained: {name} is not a folder and can't be downloaded ({reason}). "
            "Check the name and the network, or name a folder that holds the model."
        ) from None
