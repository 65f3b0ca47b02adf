"""Detections cut out as sound files, with their recordings' own rate and channels."""

import io
import re
from collections import Counter
from collections.abc import Iterable
from datetime import datetime, tzinfo
from pathlib import Path

import numpy as np
import soundfile

from aedtk.console import progress
from aedtk.data.audio.read import naming_damage, open_source
from aedtk.data.events import Events
from aedtk.review.counting.recordings import Recording

SUBTYPES = {"int16": "PCM_16", "int32": "PCM_32"}  # others are stored as floats
LONGEST_NAME = 50  # characters, which may take four bytes each


def write_clips(
    folder: Path, recordings: Iterable[Recording], events: Events, zone: tzinfo, margin: float
) -> None:
    """As CLASS/SITE_DATE_TIME_MILLISECONDS.wav, by the clock time at which the clip starts."""
    taken: Counter[str] = Counter()
    for recording in progress(recordings, "Cutting clips"):
        for event in events[recording.name]:
            start = max(event.onset - margin, 0)
            time = datetime.fromtimestamp(round(recording.timestamp(start), 3), zone)
            stamp = f"{time:%Y%m%d_%H%M%S}_{time.microsecond // 1000:03}"
            name = f"{_file_name(event.label)}/{_file_name(recording.site)}_{stamp}"
            taken[name.casefold()] += 1  # many disks ignore letter case
            number = f"-{taken[name.casefold()]}" if taken[name.casefold()] > 1 else ""
            _cut(recording.path, start, event.offset + margin, folder / f"{name}{number}.wav")


def _cut(recording: Path, start: float, stop: float, path: Path) -> None:
    source = open_source(recording)
    first = min(round(start * source.rate), source.samples - 1)
    last = min(max(round(stop * source.rate), first + 1), source.samples)
    path.parent.mkdir(parents=True, exist_ok=True)
    with naming_damage(recording):
        samples = np.concatenate(list(source.blocks([(first, last)])))
    subtype = SUBTYPES.get(samples.dtype.name, "FLOAT")
    soundfile.write(wav := io.BytesIO(), samples, source.rate, subtype, format="WAV")
    path.write_bytes(wav.getvalue())  # unlike libsndfile, this says when the disk is full


def _file_name(text: str) -> str:
    """A label or site as one name that every system allows."""
    return re.sub(r"[^\w -]", "_", text[:LONGEST_NAME]).strip() or "_"
