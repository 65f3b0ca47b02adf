"""Log-mel bands, equal to librosa's: centred Hann windows, power, Slaney's filters."""

from collections.abc import Iterable, Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from aedtk.config.schema import Features
from aedtk.features.frontend import FrontEnd
from aedtk.features.torchaudio_import import import_torchaudio

BAND_GROUPS = 4


class LogMel(FrontEnd):
    window: Tensor
    filters: Tensor

    def __init__(self, settings: Features) -> None:
        super().__init__()
        self.sample_rate, self.hop, self.width = settings.sample_rate, settings.hop, settings.bands
        self.settings, self.n_fft = settings, settings.n_fft
        self.hop_samples = round(self.hop * self.sample_rate)
        window = torch.hann_window(round(settings.window * self.sample_rate))
        spare = self.n_fft - len(window)
        window = functional.pad(window, (spare // 2, spare - spare // 2))
        bins, rate = self.n_fft // 2 + 1, self.sample_rate
        filters = import_torchaudio().functional.melscale_fbanks(
            bins, settings.low, settings.high or rate / 2, self.width, rate, "slaney", "slaney"
        )
        self.register_buffer("window", window, persistent=False)
        self.register_buffer("filters", filters, persistent=False)  # (bins, bands)
        # Each filter covers few bins, so a few narrow products do a quarter of the full one's work.
        self._groups = [_nonzero_rows(group) for group in filters.chunk(BAND_GROUPS, dim=1)]

    def forward(self, samples: Tensor) -> Tensor:
        """(samples,) to (frames, bands), one frame for every whole window."""
        spectrum = torch.fft.rfft(samples.unfold(0, self.n_fft, self.hop_samples) * self.window)
        return self.from_spectrum(torch.view_as_real(spectrum).flatten(1))

    def from_spectrum(self, parts: Tensor) -> Tensor:
        """(frames, re, im, re, im, ...) to (frames, bands). It overwrites `parts`."""
        parts = parts.mul_(parts)
        bands = torch.cat([parts[:, rows] @ filters for rows, filters in self._groups], dim=1)
        return bands.add_(self.settings.floor).log_()

    def stream(self, blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        pending = np.zeros(self.n_fft // 2, np.float32)
        for block in _followed_by_silence(blocks, self.n_fft - len(pending)):
            pending = np.concatenate([pending, block])
            if len(pending) >= self.n_fft:
                frames = self(torch.from_numpy(pending)).numpy()
                pending = pending[len(frames) * self.hop_samples :]
                yield frames

    @property
    def centres(self) -> np.ndarray:
        """Each band's frequency, in Hz."""
        return self.filters.argmax(0).numpy() * self.sample_rate / self.n_fft

    def usable_width(self, recorded_rate: int) -> int:
        return max(1, int((self.centres < recorded_rate / 2).sum()))


def _nonzero_rows(filters: Tensor) -> tuple[slice, Tensor]:
    """The span of interleaved real and imaginary parts that the filters weigh, and the weights."""
    doubled = filters.repeat_interleave(2, dim=0)
    used = doubled.any(1).nonzero().flatten().tolist() or [0]
    rows = slice(used[0], used[-1] + 1)
    return rows, doubled[rows]


def _followed_by_silence(blocks: Iterable[np.ndarray], samples: int) -> Iterator[np.ndarray]:
    yield from blocks
    yield np.zeros(samples, np.float32)
