"""A stretch of a recording as a spectrogram, a sound and lanes of events, all inside the page."""

import math
from pathlib import Path
from typing import NamedTuple

from aedtk.experiments.report.cases import Case
from aedtk.experiments.report.lanes import Bar, Lane, bar, lanes
from aedtk.experiments.report.view import Look, Scale, frequency_marks, speed_text, view

MOST_LANES = 8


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
    scale = scale._replace(seconds=scale.seconds or case.seconds)
    shown = view(path, channel, (case.onset + case.offset) / 2, scale, Look())
    start, stop = shown.start, shown.stop
    found = lanes(case, start, stop)
    decimals = max(0, 2 - math.floor(math.log10(stop - start)))
    notes = [speed_text(shown.speed)]
    if shown.played != (start, stop):
        notes.append(f"from {shown.played[0]:.{decimals}f} to {shown.played[1]:.{decimals}f} s")
    return Excerpt(
        case.title,
        case.name,
        [f"{time:.{decimals}f} s" for time in (start, (start + stop) / 2, stop)],
        frequency_marks(shown.top_hertz),
        bar(case.onset, case.offset, start, stop) if case.labels else None,
        found[:MOST_LANES],
        len(found[MOST_LANES:]),
        shown.image,
        shown.sound,
        ", ".join(filter(None, notes)),
    )
