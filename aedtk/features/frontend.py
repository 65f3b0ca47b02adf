"""What turns a waveform into frames."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor, nn

from aedtk.config.schema import Features
from aedtk.data.audio import read_blocks


class Checkpoint(NamedTuple):
    """A pretrained encoder's settings and weights."""

    settings: dict[str, Any]
    tensors: dict[str, Tensor]


class FrontEnd(nn.Module, ABC):
    """Frame t of `width` values describes the audio at t × `hop` seconds."""

    settings: Features
    sample_rate: int
    hop: float
    width: int
    checkpoint: Checkpoint | None = None
    digest = ""  # of the checkpoint, whose name alone doesn't say that its weights are the same

    @abstractmethod
    def stream(self, blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """Blocks of mono samples to blocks of (frames, width), however the samples are cut."""

    def frame_count(self, samples: int) -> int:
        """The most frames that `stream` gives for so many samples."""
        return 1 + samples // round(self.hop * self.sample_rate)

    def usable_width(self, recorded_rate: int) -> int:
        """How many leading values of a frame carry sound, for audio recorded at this rate."""
        return self.width

    def read(self, path: Path, channel: str = "auto") -> Iterator[np.ndarray]:
        """An audio file's frames, in bounded memory."""
        return self.stream(read_blocks(path, self.sample_rate, channel=channel))
