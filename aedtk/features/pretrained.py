"""A frozen transformer encoder as a front end.

The encoders compute straight from a checkpoint's tensors. So a model file can carry those
tensors, and opens without a network or any library's classes for them.
"""

import zlib
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from aedtk.features.frontend import Checkpoint, FrontEnd
from aedtk.storage.files import fingerprint

WINDOW_SECONDS = 10
MARGIN_SHARE = 0.1  # of a window, at each end: heard as context, and embedded by the next window


class LayerNames(NamedTuple):
    """What a checkpoint calls the parts of a layer. `layer` has a place for its number."""

    layer: str
    attention_norm: str
    query: str
    key: str
    value: str
    out: str
    mlp_norm: str
    expand: str
    contract: str


class Pretrained(FrontEnd):
    """`positions` is the most frames that the encoder can take at once."""

    prefix: str  # of the encoder's tensors, in a checkpoint that has more than the encoder
    names: LayerNames
    layers: int
    heads: int
    epsilon: float
    positions: int
    sample_rate = 16000

    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__()
        self.checkpoint = checkpoint
        self.weights = {name: tensor.float() for name, tensor in checkpoint.tensors.items()}
        checksums = {
            name: zlib.crc32(tensor.contiguous().numpy().data)
            for name, tensor in self.weights.items()
        }
        self.digest = fingerprint(checkpoint.settings, checksums)

    @abstractmethod
    def embed(self, samples: Tensor) -> Tensor:
        """(samples,) to (`frame_count(samples)`, width), in one pass."""

    def stream(self, blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        hop = round(self.hop * self.sample_rate)
        length = min(round(WINDOW_SECONDS / self.hop), self.positions - 1)
        margin = int(MARGIN_SHARE * length)
        pending, first = np.zeros(0, np.float32), 0
        for block in blocks:
            pending = np.concatenate([pending, block])
            while len(pending) > length * hop:
                window = torch.from_numpy(pending[: length * hop])
                yield self.embed(window)[first : length - margin].contiguous().numpy()
                pending, first = pending[(length - 2 * margin) * hop :], margin
        yield self.embed(torch.from_numpy(pending))[first:].contiguous().numpy()

    def transform(self, x: Tensor) -> Tensor:
        """The pre-norm transformer layers, (tokens, width) to the same."""
        for number in range(self.layers):
            layer = self.names.layer.format(number)
            names = LayerNames(*(f"{layer}.{name}" for name in self.names))
            normed = self.norm(names.attention_norm, x)
            query, key, value = (
                self.linear(name, normed).view(1, len(x), self.heads, -1).transpose(1, 2)
                for name in (names.query, names.key, names.value)
            )
            attended = functional.scaled_dot_product_attention(query, key, value)
            x = x + self.linear(names.out, attended[0].transpose(0, 1).flatten(1))
            hidden = functional.gelu(self.linear(names.expand, self.norm(names.mlp_norm, x)))
            x = x + self.linear(names.contract, hidden)
        return x

    def linear(self, name: str, x: Tensor) -> Tensor:
        return functional.linear(x, *self.affine(name))

    def norm(self, name: str, x: Tensor) -> Tensor:
        return functional.layer_norm(x, (self.width,), *self.affine(name), self.epsilon)

    def affine(self, name: str) -> tuple[Tensor, Tensor | None]:
        return self.weights[f"{name}.weight"], self.weights.get(f"{name}.bias")
