"""A stretch of a recording as a spectrogram, a sound and lanes of events, all inside the page."""

import base64
import io
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
from PIL import Image

from aedtk.data.audio import audio_info, read_audio, resample
from aedtk.data.events import Event

SECONDS = 10
MOST_LANES = 8
PLAY_RATE = 22050
WIDTH, HEIGHT, FFT_SIZE, RANGE_DB = 800, 200, 1024, 65
COLOURS = np.array([(8, 10, 32), (62, 24, 110), (170, 50, 116), (247, 128, 70), (253, 246, 190)])


class Lane(NamedTuple):
    """One class. Each bar is (left, width), in percent of the excerpt."""

    label: str
    reference: list[tuple[float, float]]
    detected: list[tuple[float, float]]

    def mismatch(self) -> float:
        return abs(sum(bar[1] for bar in self.reference) - sum(bar[1] for bar in self.detected))


class Excerpt(NamedTuple):
    name: str
    start: float
    stop: float
    lanes: list[Lane]
    hidden_lanes: int
    top_khz: float
    image: str
    sound: str


def excerpt(
    name: str, path: Path, start: float, reference: list[Event], detected: list[Event]
) -> Excerpt:
    info = audio_info(path)
    start = max(0, min(start, info.seconds - SECONDS))
    stop = min(start + SECONDS, info.seconds)
    samples = read_audio(path, info.rate, start, stop)

    lanes: dict[str, Lane] = {}
    for events, is_reference in ((reference, True), (detected, False)):
        for onset, offset, label, _ in events:
            if onset < stop and offset > start:
                left, right = 100 * (np.clip([onset, offset], start, stop) - start) / (stop - start)
                lane = lanes.setdefault(label, Lane(label, [], []))
                bars = lane.reference if is_reference else lane.detected
                bars.append((round(left, 2), round(right - left, 2)))
    return Excerpt(
        name,
        start,
        stop,
        sorted(lanes.values(), key=Lane.mismatch, reverse=True)[:MOST_LANES],
        max(len(lanes) - MOST_LANES, 0),
        info.rate / 2000,
        _data_address("image/jpeg", _spectrogram(samples)),
        _data_address("audio/mpeg", _sound(samples, info.rate)),
    )


def _spectrogram(samples: np.ndarray) -> bytes:
    """Height follows the square root of frequency, which gives low sounds room."""
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(samples, FFT_SIZE // 2), FFT_SIZE)
    centres = np.linspace(0, len(samples), WIDTH).astype(int)
    spectrum = np.abs(np.fft.rfft(frames[centres] * np.hanning(FFT_SIZE)))
    bins = np.rint(np.linspace(1, 0, HEIGHT) ** 2 * (FFT_SIZE // 2)).astype(int)
    decibels = 20 * np.log10(spectrum.T[bins] + 1e-6)
    level = (decibels - max(np.quantile(decibels, 0.999), -50)) / RANGE_DB + 1
    stops = np.linspace(0, 1, len(COLOURS))
    pixels = np.dstack([np.interp(level, stops, channel) for channel in COLOURS.T])
    Image.fromarray(pixels.astype(np.uint8)).save(file := io.BytesIO(), "JPEG", quality=80)
    return file.getvalue()


def _sound(samples: np.ndarray, rate: int) -> bytes:
    played = np.concatenate(list(resample([samples], rate, PLAY_RATE)))
    played *= 0.7 / np.abs(played).max(initial=0.01)  # field recordings are often very quiet
    soundfile.write(file := io.BytesIO(), played, PLAY_RATE, format="MP3")
    return file.getvalue()


def _data_address(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
