"""A few marked events, or one folder of clips a class, as a partly labelled data directory."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from aedtk.console import say
from aedtk.data.audio import audio_info, read_audio
from aedtk.data.datadir import DataDir
from aedtk.data.events import Event
from aedtk.data.labels import LabelOptions
from aedtk.data.labels.classes import clean_label
from aedtk.data.prepare import prepare
from aedtk.errors import UserError, some
from aedtk.review.judging.verdicts import region_of

POINT_SECONDS = 0.02  # either side of a point, in which its class is known
LONGEST_CLIP_SECONDS = 30
LEVEL_FRAMES = 200
LOUDEST_RANGE_DB = 25


def read_examples(folder: Path, options: LabelOptions) -> DataDir:
    """Clips with no labels, in one folder or in none, are one class with that folder's name."""
    data = prepare(folder, options=options)
    if data.events is None and data.tags is None:
        tags = {id_: [clean_label(path.absolute().parent.name)] for id_, path in data.audio.items()}
        if max(data.durations.values()) <= LONGEST_CLIP_SECONDS:
            data = replace(data, tags=tags, classes=sorted({tag for (tag,) in tags.values()}))
            say(f"Taking each clip as one example of {some(data.classes)}.")
    return as_examples(data)


def as_examples(data: DataDir) -> DataDir:
    """The marked events, each as a region of its class: all else is unknown, not absent."""
    if data.events is None and data.tags is not None:
        events = {
            id_: [Event(*_loud_part(data, id_), tag) for tag in tags]
            for id_, tags in data.tags.items()
        }
        data = replace(data, events=events, tags=None)
    if not data.events or not any(data.events.values()):
        raise UserError(
            f"{data.path} has no examples. Mark a few events of each class in label files beside "
            "the recordings, or put clips of each class in a folder with its name."
        )
    regions = {
        id_: [region_of(event, POINT_SECONDS) for event in events]
        + (data.regions or {}).get(id_, [])
        for id_, events in data.events.items()
    }
    return replace(data, regions=regions).subset(filter(regions.get, regions), data.path)


def _loud_part(data: DataDir, id_: str) -> tuple[float, float]:
    """A clip without the quiet before and after its sound."""
    rate = audio_info(data.audio[id_]).rate
    samples = read_audio(data.audio[id_], rate, channel=data.channels.get(id_, "auto"))
    hop = max(1, len(samples) // LEVEL_FRAMES)
    levels = 10 * np.log10(samples[: len(samples) // hop * hop].reshape(-1, hop).var(1) + 1e-20)
    quiet, loudest = np.quantile(levels, [0.1, 1])
    if loudest - quiet < 10:  # the sound fills the clip
        return 0, data.durations[id_]
    loud = np.flatnonzero(levels > max(quiet + 6, loudest - LOUDEST_RANGE_DB))
    return round(loud[0] * hop / rate, 6), round((loud[-1] + 1) * hop / rate, 6)
