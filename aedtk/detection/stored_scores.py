"""A model's raw scores on labelled audio, kept beside it so that tuning needs no network."""

import zlib
from collections.abc import Sequence
from pathlib import Path

import torch

from aedtk.errors import UserError
from aedtk.events.fitting import Scored
from aedtk.inference.excerpts import Example
from aedtk.models.network import Network
from aedtk.models.tensor_file import load_tensors, save_tensors
from aedtk.storage.files import fingerprint, remove_leftovers

NAME = "tuning.safetensors"


class ScoreFile:
    """Holds one set's scores, for one network's weights."""

    def __init__(self, model: Path, network: Network) -> None:
        self.path, self.weights = model.with_name(NAME), weights_digest(network)

    def write(self, examples: Sequence[Example], scored: Sequence[Scored]) -> None:
        scores = torch.cat([torch.from_numpy(each.scores).half() for each in scored])
        about = {"inputs": self._inputs(examples), "parts": [(len(s), at) for s, at in scored]}
        remove_leftovers(self.path.parent, [NAME])
        save_tensors(self.path, "score file", {"scores": scores}, about)

    def read(self, examples: Sequence[Example]) -> list[Scored] | None:
        """The examples' scores, if these are the ones that it holds."""
        try:
            tensors, about = load_tensors(self.path, "score file", "")
        except UserError:
            return None
        if about["inputs"] != self._inputs(examples):
            return None
        lengths, starts = zip(*about["parts"], strict=True)
        parts = tensors["scores"].float().split(lengths)
        return [Scored(part.numpy(), start) for part, start in zip(parts, starts, strict=True)]

    def _inputs(self, examples: Sequence[Example]) -> str:
        audio = [(recording.entry.checksum, *excerpt[1:3]) for excerpt, recording in examples]
        return fingerprint(self.weights, audio)


def weights_digest(network: Network) -> list[int]:
    return [zlib.crc32(tensor.cpu().numpy().tobytes()) for tensor in network.state_dict().values()]
