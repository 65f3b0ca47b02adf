"""A stretch of a recording as a spectrogram, a sound and lanes of events, all inside the page."""

import math
from pathlib import Path
from typing import NamedTuple

from aedtk.data.audio import audio_info, read_audio
from aedtk.experiments.report.cases import Case
from aedtk.experiments.report.lanes import Bar, Lane, bar, lanes
from aedtk.experiments.report.media import Spectrogram, sound

MOST_LANES = 8
MOST_SAMPLES = 1 << 25  # a longer excerpt is read at a lower rate
MOST_PLAY_SECONDS = 15


class Scale(NamedTuple):
    """The user's choices. What is None is chosen for each excerpt."""

    seconds: float | None = None
    top_hertz: float | None = None
    speed: float | None = None


class Excerpt(NamedTuple):
    title: str
    name: str
    times: list[str]
    frequencies: list[str]
    focus: Bar | None
    lanes: list[Lane]
    hidden_lanes: int
    image: str
    sound: str
    sound_note: str


def excerpt(case: Case, path: Path, channel: str, scale: Scale) -> Excerpt:
    info, centre = audio_info(path), (case.onset + case.offset) / 2
    seconds = max(scale.seconds or case.seconds, 16 / info.rate)
    start, stop = _window(centre, seconds, 0, info.seconds)
    rate = min(info.rate, math.ceil(MOST_SAMPLES / (stop - start)))
    samples = read_audio(path, rate, start, stop, channel)

    spectrogram = Spectrogram.of(samples, rate)
    top = min(scale.top_hertz or spectrogram.top_hertz(), rate / 2)
    speed = scale.speed or spectrogram.audible_speed()
    first, last = _window(centre, MOST_PLAY_SECONDS * speed, start, stop)
    played = samples[round((first - start) * rate) : round((last - start) * rate) + 1]

    found = lanes(case, start, stop)
    decimals = max(0, 2 - math.floor(math.log10(stop - start)))
    notes = [_speed_text(speed)] if speed != 1 else []
    if (first, last) != (start, stop):
        notes.append(f"from {first:.{decimals}f} to {last:.{decimals}f} s")
    return Excerpt(
        case.title,
        case.name,
        [f"{time:.{decimals}f} s" for time in (start, (start + stop) / 2, stop)],
        [_hertz_text(top * share) for share in (1, 0.25, 0)],
        bar(case.onset, case.offset, start, stop) if case.labels else None,
        found[:MOST_LANES],
        len(found[MOST_LANES:]),
        spectrogram.image(top),
        sound(played, rate, speed),
        ", ".join(notes),
    )


def _window(centre: float, seconds: float, earliest: float, latest: float) -> tuple[float, float]:
    """So many seconds around a time, moved or cut to lie within limits."""
    if seconds >= latest - earliest:
        return earliest, latest
    start = max(earliest, min(centre - seconds / 2, latest - seconds))
    return start, start + seconds


def _speed_text(speed: float) -> str:
    return f"{1 / speed:.3g} times slower" if speed < 1 else f"{speed:.3g} times faster"


def _hertz_text(hertz: float) -> str:
    return f"{hertz / 1000:.3g} kHz" if hertz >= 1000 else f"{hertz:.3g} Hz"
