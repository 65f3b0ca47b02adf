"""A trained model and its file, which holds all that decoding needs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from pydantic import ValidationError

from aedtk.config.schema import Plan
from aedtk.errors import UserError, some
from aedtk.features.build import build_front_end
from aedtk.features.frontend import FrontEnd, Weights
from aedtk.models.network import Network
from aedtk.models.tensor_file import load_tensors, save_tensors, under_prefix, with_prefix

STORED_SECTIONS = {"features", "model", "chain", "decode"}
REMEDY = "Copy it again, or train it again."


@dataclass
class Model:
    """`decoder` is an event decoder's stored form.

    Audio at less than a class's `lowest_rates` lacks most of the bands that the class fills.
    """

    front_end: FrontEnd
    network: Network
    decoder: dict[str, Any]
    valid_f1: list[float]
    lowest_rates: list[float]
    fingerprint: str

    def save(self, path: Path) -> None:
        about = {"config": self.network.plan.model_dump(include=STORED_SECTIONS), **self.decoder}
        about |= {key: getattr(self, key) for key in ("valid_f1", "lowest_rates", "fingerprint")}
        tensors = with_prefix("network", self.network.state_dict())
        if weights := self.front_end.weights:
            about["front_end"] = weights.settings
            tensors |= with_prefix("front_end", weights.tensors)
        save_tensors(path, "model", tensors, about)

    @classmethod
    def load(cls, path: Path) -> "Model":
        """Open a model file, or the one in a system's folder."""
        path = model_file(path)
        tensors, about = load_tensors(path, "model", REMEDY)
        try:
            plan = Plan.model_validate(about.pop("config"))
        except ValidationError as error:
            unknown = some(".".join(map(str, problem["loc"][:2])) for problem in error.errors())
            raise UserError(
                f"{path} has settings that this aedtk doesn't know: {unknown}. Upgrade aedtk."
            ) from None
        stored = Weights(about.pop("front_end", {}), under_prefix("front_end", tensors))
        try:
            front_end = build_front_end(plan.features, stored)
            network = Network(plan, about["classes"], front_end.tuned_part())
        except UserError as error:
            raise UserError(f"{path}: {error}") from None
        try:
            network.eval().requires_grad_(False).load_state_dict(under_prefix("network", tensors))
        except RuntimeError:
            raise UserError(
                f"{path} has weights that don't fit its network. Install the version of the "
                "plug-in or of transformers that it was trained with, or train it again."
            ) from None
        valid_f1, fingerprint = about.pop("valid_f1"), about.pop("fingerprint")
        lowest_rates = about.pop("lowest_rates", [0] * len(valid_f1))
        decoder = about | {"frame_seconds": front_end.hop * network.encoder.stride}
        return cls(front_end, network, decoder, valid_f1, lowest_rates, fingerprint)

    def use_device(self, device: torch.device) -> None:
        self.front_end.use_device(device)
        self.network.to(device)

    @staticmethod
    def fingerprint_of(path: Path) -> str:
        """The digest of the data and settings that a model file was trained with."""
        return load_tensors(path, "model", REMEDY)[1]["fingerprint"]


def model_file(path: Path) -> Path:
    return path / "model.safetensors" if path.is_dir() else path
