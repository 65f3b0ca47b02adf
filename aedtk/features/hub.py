"""Opening a Hugging Face checkpoint, by id or folder. Only JSON and safetensors files are read."""

import json
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import safetensors
import torch
from torch import Tensor

from aedtk.errors import UserError
from aedtk.features.frontend import Checkpoint
from aedtk.features.pretrained import Pretrained
from aedtk.features.spectrogram_transformer import SpectrogramTransformer
from aedtk.features.whisper import Whisper

ENCODERS: dict[str, type[Pretrained]] = {
    "whisper": Whisper,
    "audio-spectrogram-transformer": SpectrogramTransformer,
}
SETTINGS = ["preprocessor_config.json", "config.json"]
WEIGHTS = ["model.safetensors", "model-*-of-*.safetensors"]


def restore(checkpoint: Checkpoint) -> Pretrained:
    return ENCODERS[checkpoint.settings["model_type"]](checkpoint)


def open_pretrained(name: str) -> Pretrained:
    """The settings come first, so that nothing large is fetched for a model that can't be used."""
    try:
        settings: dict[str, Any] = {}
        for path in _files(name, SETTINGS):
            settings |= json.loads(path.read_bytes())
        activation = settings.get("activation_function", settings.get("hidden_act"))
        if settings.get("model_type", "") not in ENCODERS or activation != "gelu":
            raise UserError(
                f"features.pretrained: {name} has model_type {settings.get('model_type')} in its "
                f"config.json. Name a {' or '.join(ENCODERS)} model, with the usual GELU."
            )
        tensors = _encoder_tensors(_files(name, WEIGHTS), ENCODERS[settings["model_type"]].prefix)
        encoder = restore(Checkpoint(settings, tensors))
        encoder.embed(torch.zeros(1))  # a missing or misshapen tensor shows here, not midway
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise UserError(
            f"features.pretrained: {name} is damaged, or its weights don't fit its config.json "
            f"({error}). Download or save it again."
        ) from None
    return encoder


def _encoder_tensors(paths: list[Path], prefix: str) -> dict[str, Tensor]:
    """The tensors under `prefix`, or all of them in a checkpoint of the bare encoder."""
    files = [safetensors.safe_open(path, "pt") for path in paths]
    owners = {key: file for file in files for key in file.keys()}  # noqa: SIM118
    keys = [key for key in owners if prefix in key] or list(owners)
    return {key.split(prefix, 1)[-1]: owners[key].get_tensor(key).clone() for key in keys}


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
    if not find_spec("huggingface_hub"):
        raise UserError(
            f"features.pretrained: {name} is not a folder, and downloading it needs the "
            "pretrained extra: pip install 'aedtk[pretrained]'"
        )
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(name, allow_patterns=patterns))
    except Exception as error:  # the hub's errors, and its HTTP client's, share no other base
        reason = str(error).strip().partition("\n")[0]
        raise UserError(
            f"features.pretrained: {name} is not a folder and can't be downloaded ({reason}). "
            "Check the name and the network, or name a folder that holds the model."
        ) from None
