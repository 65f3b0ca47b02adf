"""A stretch of a recording as a spectrogram and a sound, for the report and the review page."""

import math
from pathlib import Path
from typing import NamedTuple

from aedtk.data.audio import audio_info, read_audio
from aedtk.experiments.report.media import Spectrogram, sound

MOST_SAMPLES = 1 << 25  # a longer stretch is read at a lower rate
MOST_PLAY_SECONDS = 15


class Scale(NamedTuple):
    """The user's choices. What is None is chosen for each stretch."""

    seconds: float | None = None
    top_hertz: float | None = None
    speed: float | None = None


class Look(NamedTuple):
    """A page's choices. Without `window`, in seconds, the spectrogram's suits the stretch."""

    width: int = 800
    height: int = 200
    sound_format: str = "MP3"
    window: float | None = None
    rate: int | None = None  # the highest that is of use


class View(NamedTuple):
    """The picture reaches from `start` to `stop`, and the sound over `played`."""

    start: float
    stop: float
    top_hertz: float
    speed: float
    played: tuple[float, float]
    image: str
    sound: str


def view(path: Path, channel: str, centre: float, scale: Scale, look: Look) -> View:
    info = audio_info(path)
    start, stop = _window(centre, max(scale.seconds or 0, 16 / info.rate), 0, info.seconds)
    useful = max(look.rate or info.rate, math.ceil(2 * (scale.top_hertz or 0)))
    rate = min(info.rate, useful, math.ceil(MOST_SAMPLES / (stop - start)))
    samples = read_audio(path, rate, start, stop, channel)

    spectrogram = Spectrogram.of(samples, rate, look.width, look.window)
    top = min(scale.top_hertz or spectrogram.top_hertz(), rate / 2)
    speed = scale.speed or spectrogram.audible_speed()
    first, last = _window(centre, MOST_PLAY_SECONDS * speed, start, stop)
    played = samples[round((first - start) * rate) : round((last - start) * rate) + 1]
    media = spectrogram.image(top, look.height), sound(played, rate, speed, look.sound_format)
    return View(start, stop, float(top), speed, (first, last), *media)


def frequency_marks(top_hertz: float) -> list[str]:
    """The frequencies at a picture's top, middle and bottom."""
    marks = (top_hertz * share for share in (1, 0.25, 0))
    return [f"{hertz / 1000:.3g} kHz" if hertz >= 1000 else f"{hertz:.3g} Hz" for hertz in marks]


def speed_text(speed: float) -> str:
    if speed == 1:
        return ""
    return f"{1 / speed:.3g} times slower" if speed < 1 else f"{speed:.3g} times faster"


def _window(centre: float, seconds: float, earliest: float, latest: float) -> tuple[float, float]:
    """So many seconds around a time, moved or cut to lie within limits."""
    if seconds >= latest - earliest:
        return earliest, latest
    start = max(earliest, min(centre - seconds / 2, latest - seconds))
    return start, start + seconds
