"""Tensors and a JSON description in one safetensors file, which can't carry code."""

import json
import zlib
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from aedtk.errors import UserError
from aedtk.storage.files import atomic

FORMAT_VERSION = 2


def save_tensors(path: Path, kind: str, tensors: dict[str, Tensor], about: dict[str, Any]) -> None:
    tensors = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    header = {
        "kind": kind,
        "format_version": FORMAT_VERSION,
        "checksum": _checksum(tensors, about),
        "about": about,
    }
    with atomic(path) as temporary:
        temporary.write_bytes(safetensors.torch.save(tensors, {"aedtk": json.dumps(header)}))


def load_tensors(path: Path, kind: str, remedy: str) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """The tensors and description of a file of this kind. `remedy` says what to do about damage."""
    if not path.is_file():
        raise UserError(f"{path}: no such {kind} file. Check the path.")
    try:
        with safetensors.safe_open(path, "pt") as file:
            header = json.loads(file.metadata()["aedtk"])
            if header["format_version"] > FORMAT_VERSION:
                raise UserError(
                    f"{path} has format version {header['format_version']}, and this aedtk reads "
                    f"up to {FORMAT_VERSION}. Upgrade aedtk."
                )
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if header["kind"] == kind and header["checksum"] == _checksum(tensors, header["about"]):
            return tensors, header["about"]
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError):
        pass
    raise UserError(f"{path} is damaged or is not an aedtk {kind}. {remedy}")


def with_prefix(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {f"{prefix}.{name}": tensor for name, tensor in tensors.items()}


def under_prefix(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {
        name.removeprefix(f"{prefix}."): tensor
        for name, tensor in tensors.items()
        if name.startswith(f"{prefix}.")
    }


def _checksum(tensors: dict[str, Tensor], about: dict[str, Any]) -> int:
    checksum = zlib.crc32(json.dumps(about).encode())
    for name in sorted(tensors):
        data = tensors[name].flatten().view(torch.uint8).numpy().data
        checksum = zlib.crc32(data, zlib.crc32(name.encode(), checksum))
    return checksum
