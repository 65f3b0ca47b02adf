"""A trained model and its file, which holds all that decoding needs."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from aedtk.config.schema import Config
from aedtk.errors import UserError, some
from aedtk.features.build import build_front_end
from aedtk.features.frontend import Checkpoint, FrontEnd
from aedtk.models.network import Network
from aedtk.models.tensor_file import load_tensors, save_tensors, under_prefix, with_prefix

STORED_SECTIONS = {"features", "model", "chain", "decode"}
STORED_FIELDS = ("thresholds", "reaches", "extensions", "valid_f1", "fingerprint")
REMEDY = "Copy it again, or train it again."


@dataclass
class Model:
    """A class's scores are averaged over its reach, in frames either side.

    An event then needs a score above the class's threshold, and lasts while scores stay above
    that threshold times the class's extension.
    """

    front_end: FrontEnd
    network: Network
    thresholds: list[float]
    reaches: list[int]
    extensions: list[float]
    valid_f1: list[float]
    fingerprint: str

    @property
    def frame_seconds(self) -> float:
        """The time between two output frames."""
        return self.front_end.hop * self.network.encoder.stride

    def save(self, path: Path) -> None:
        about = {
            "config": self.network.config.model_dump(include=STORED_SECTIONS),
            "classes": self.network.classes,
            **{key: getattr(self, key) for key in STORED_FIELDS},
        }
        tensors = with_prefix("network", self.network.state_dict())
        if checkpoint := self.front_end.checkpoint:
            about["front_end"] = checkpoint.settings
            tensors |= with_prefix("front_end", checkpoint.tensors)
        save_tensors(path, "model", tensors, about)

    @classmethod
    def load(cls, path: Path) -> "Model":
        """Open a model file, or the one in a system's folder."""
        path = path / "model.safetensors" if path.is_dir() else path
        tensors, about = load_tensors(path, "model", REMEDY)
        try:
            config = Config.model_validate(about["config"])
        except ValidationError as error:
            unknown = some(".".join(map(str, problem["loc"][:2])) for problem in error.errors())
            raise UserError(
                f"{path} has settings that this aedtk doesn't know: {unknown}. Upgrade aedtk."
            ) from None
        network = Network(config, about["classes"]).eval().requires_grad_(False)
        network.load_state_dict(under_prefix("network", tensors))
        stored = Checkpoint(about.get("front_end", {}), under_prefix("front_end", tensors))
        front_end = build_front_end(config.features, stored)
        return cls(front_end, network, *(about[key] for key in STORED_FIELDS))

    @staticmethod
    def fingerprint_of(path: Path) -> str:
        """The digest of the data and settings that a model file was trained with."""
        return load_tensors(path, "model", REMEDY)[1]["fingerprint"]
