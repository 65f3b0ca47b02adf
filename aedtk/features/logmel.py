"""Log-mel bands, equal to librosa's: centred Hann windows, power, Slaney's filters."""

from collections.abc import Iterable, Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from aedtk.config.schema import Features
from aedtk.features.frontend import FrontEnd, centred_windows
from aedtk.features.torchaudio_import import import_torchaudio

BAND_GROUPS = 4


class LogMel(FrontEnd):
    window: Tensor
    filters: Tensor

    def __init__(self, settings: Features) -> None:
        super().__init__(settings)
        self.width, self.n_fft = settings.bands, settings.n_fft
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

    def forward(self, windows: Tensor) -> Tensor:
        """(frames, n_fft) samples to (frames, bands)."""
        spectrum = torch.fft.rfft(windows * self.window)
        return self.from_spectrum(torch.view_as_real(spectrum).flatten(1))

    def from_spectrum(self, parts: Tensor) -> Tensor:
        """(frames, re, im, re, im, ...) to (frames, bands). It overwrites `parts`."""
        parts = parts.mul_(parts)
        bands = torch.cat([parts[:, rows] @ filters for rows, filters in self._groups], dim=1)
        return bands.add_(self.settings.floor).log_()

    def stream(self, blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        for windows in centred_windows(blocks, self.n_fft, self.hop_samples):
            yield self(windows).numpy()

    def use_device(self, device: torch.device) -> None:
        """It stays on the CPU, where it keeps up with reading."""

    @property
    def delay(self) -> float:
        return self.n_fft / 2 / self.sample_rate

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
