"""What turns a waveform into frames."""

import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from aedtk.config.schema import Features
from aedtk.data.audio import read_blocks
from aedtk.errors import UserError
from aedtk.storage.files import fingerprint

MARGIN_SHARE = 0.1  # of a window, at each end: heard as context, and embedded by the next window


class Weights(NamedTuple):
    """A pretrained encoder's settings and tensors, which a model file carries with it."""

    settings: dict[str, Any]
    tensors: dict[str, Tensor]

    def digest(self) -> str:
        checksums = {
            name: zlib.crc32(tensor.float().contiguous().numpy().data)
            for name, tensor in self.tensors.items()
        }
        return fingerprint(self.settings, checksums)


class TunedPart(nn.Module):
    """The end of a front end that is trained: its frames to (batch, frames, `width`)."""

    width: int


class FrontEnd(nn.Module):
    """Frame t of `width` values describes the audio at t × `hop` seconds.

    A front end needs only `width` and `embed`, which gets at most `window_seconds` at a time.
    """

    width: int
    window_seconds = 10.0
    weights: Weights | None = None
    digest = ""  # stored features are reused only while this and `settings` stay the same
    device = torch.device("cpu")

    def __init__(self, settings: Features) -> None:
        super().__init__()
        self.settings, self.sample_rate, self.hop = settings, settings.sample_rate, settings.hop

    def embed(self, samples: Tensor) -> Tensor:
        """(samples,) to (frames, width). Frames past `frame_count` are dropped."""
        raise NotImplementedError

    @property
    def hop_samples(self) -> int:
        return round(self.hop * self.sample_rate)

    @property
    def delay(self) -> float:
        """The most seconds of later audio that `stream` needs before it gives a frame."""
        return self.window_seconds

    def frame_count(self, samples: int) -> int:
        return 1 + samples // self.hop_samples

    def usable_width(self, recorded_rate: int) -> int:
        """How many leading values of a frame carry sound, for audio recorded at this rate."""
        return self.width

    def tuned_part(self) -> TunedPart | None:
        """A new copy of what follows `embed` in a pretrained encoder, for a network to train."""
        return None

    def use_device(self, device: torch.device) -> None:
        """Several threads run a front end at once, which only CUDA and the CPU allow."""
        if device.type == "cuda":
            self.device = device
            self.to(device)

    def read(self, path: Path, channel: str = "auto") -> Iterator[np.ndarray]:
        """An audio file's frames, in bounded memory."""
        return self.stream(read_blocks(path, self.sample_rate, channel=channel))

    def stream(self, blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """Blocks of mono samples to blocks of (frames, width), however the samples are cut."""
        hop, length = self.hop_samples, max(1, round(self.window_seconds / self.hop))
        margin = int(MARGIN_SHARE * length)
        pending, first = np.zeros(0, np.float32), 0
        for block in blocks:
            pending = np.concatenate([pending, block])
            while len(pending) > length * hop:
                yield self._checked(pending[: length * hop])[first : length - margin]
                pending, first = pending[(length - 2 * margin) * hop :], margin
        yield self._checked(pending)[first:]

    @torch.no_grad()
    def _checked(self, samples: np.ndarray) -> np.ndarray:
        frames = self.embed(torch.tensor(samples, device=self.device))
        wanted = self.frame_count(len(samples)), self.width
        if frames[: wanted[0]].shape != wanted:
            raise UserError(
                f"The front end gave {tuple(frames.shape)} for {len(samples)} samples, where its "
                f"hop and width promise {wanted}. Check features.hop, or correct its embed."
            )
        return frames[: wanted[0]].float().contiguous().cpu().numpy()


def centred_windows(blocks: Iterable[np.ndarray], size: int, hop: int) -> Iterator[Tensor]:
    """Blocks of samples to blocks of (windows, size). Window t is centred at sample t × hop."""
    pending = np.zeros(size // 2, np.float32)
    for block in chain(blocks, [np.zeros(size - size // 2, np.float32)]):
        pending = np.concatenate([pending, block])
        if len(pending) >= size:
            windows = torch.from_numpy(pending).unfold(0, size, hop)
            pending = pending[len(windows) * hop :]
            yield windows
