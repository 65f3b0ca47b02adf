"""Samples as a picture and a sound, at whatever frequencies they are active."""

import base64
import io
from typing import NamedTuple

import numpy as np
import soundfile
from PIL import Image

from aedtk.data.audio import resample

RANGE_DB = 65
COLOURS = np.array([(8, 10, 32), (62, 24, 110), (170, 50, 116), (247, 128, 70), (253, 246, 190)])
WINDOWS_ACROSS, WINDOW_LIMITS = 120, (32, 2048)
RISE_DB = 22  # of an active band over its own background; steady noise stays below this
HEARD_HZ, PLEASANT_HZ = (50, 14_000), (400, 4000)
PLAY_RATE = 44100
SOUND_TYPES = {"MP3": "audio/mpeg", "WAV": "audio/wav"}


class Spectrogram(NamedTuple):
    decibels: np.ndarray  # (bins, width)
    hertz: np.ndarray

    @classmethod
    def of(cls, samples: np.ndarray, rate: int, width: int, seconds: float | None) -> "Spectrogram":
        """Without a window's `seconds`, a short excerpt gets a short one, to keep events sharp."""
        wanted = seconds * rate if seconds else len(samples) // WINDOWS_ACROSS
        # No sound may fall between two columns.
        window = int(np.clip(max(wanted, 2 * len(samples) / width), *WINDOW_LIMITS))
        padded = np.pad(samples, (0, max(window - len(samples), 0)))
        centres = np.linspace(0, len(samples), width).astype(int)
        starts = np.clip(centres - window // 2, 0, len(padded) - window)  # a cut would click
        frames = padded[starts[:, None] + np.arange(window)] * np.hanning(window) / window
        spectrum = np.abs(np.fft.rfft(frames, WINDOW_LIMITS[1]))
        return cls(20 * np.log10(spectrum.T + 1e-9), np.fft.rfftfreq(WINDOW_LIMITS[1], 1 / rate))

    def active_power(self) -> np.ndarray:
        """Each bin's peak power if it rises and falls. If none does, each bin's peak power."""
        peak = self.decibels.max(1)
        active = peak - np.quantile(self.decibels, 0.25, axis=1) > RISE_DB
        active &= peak > peak.max() - RANGE_DB
        return 10 ** (peak / 10) * (active if active.any() else 1)

    def top_hertz(self) -> float:
        """A little above the highest active frequency."""
        return min(
            1.2 * self.hertz[max(np.flatnonzero(self.active_power())[-1], 32)], self.hertz[-1]
        )

    def audible_speed(self) -> float:
        """1, unless the middle of the active power lies beyond hearing."""
        power = np.cumsum(self.active_power())
        pitch = self.hertz[max(np.searchsorted(power, power[-1] / 2), 1)]
        if pitch > HEARD_HZ[1]:
            return 1 / round(pitch / PLEASANT_HZ[1])
        # Rumble is loud in many ordinary recordings, so all that is active has to be that low.
        top = self.top_hertz()
        return round(PLEASANT_HZ[0] / top) if top < 2 * HEARD_HZ[0] else 1

    def image(self, top_hertz: float, height: int) -> str:
        """Height follows the square root of frequency, which gives low sounds room."""
        hertz = np.linspace(1, 0, height) ** 2 * top_hertz
        decibels = self.decibels[np.rint(hertz / self.hertz[1]).astype(int)]
        level = (decibels - max(np.quantile(decibels, 0.999), -110)) / RANGE_DB + 1
        stops = np.linspace(0, 1, len(COLOURS))
        pixels = np.dstack([np.interp(level, stops, channel) for channel in COLOURS.T])
        Image.fromarray(pixels.astype(np.uint8)).save(file := io.BytesIO(), "JPEG", quality=80)
        return _data_address("image/jpeg", file.getvalue())


def sound(samples: np.ndarray, rate: int, speed: float, format: str) -> str:
    """The samples played at a speed, which changes their pitch as a tape's does."""
    played = np.concatenate(list(resample([samples], max(round(rate * speed), 1), PLAY_RATE)))
    played *= 0.7 / np.abs(played).max(initial=0.01)  # field recordings are often very quiet
    soundfile.write(file := io.BytesIO(), played, PLAY_RATE, format=format)
    return _data_address(SOUND_TYPES[format], file.getvalue())


def _data_address(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
