"""A table of detections, together with the recordings that it is about."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from aedtk.data.events import Events
from aedtk.data.labels import match_names, read_labels
from aedtk.detection.destination import find_recordings
from aedtk.errors import UserError, some


class Archive(NamedTuple):
    """Both are keyed by the names that `detect` gives. `events` may lack some recordings."""

    audio: dict[str, Path]
    events: Events


def read_archive(detections: Path, inputs: Sequence[Path]) -> Archive:
    audio = find_recordings(inputs)
    return Archive(audio, read_detections(detections, audio))


def read_detections(path: Path, audio: Mapping[str, Path]) -> Events:
    found = read_labels(path).events
    if found is None:
        raise UserError(f"{path} has no events with times. Give what detect or search wrote.")
    if "" in found:  # one recording's label track, which doesn't name it
        found[next(iter(audio)) if len(audio) == 1 else path.name] = found.pop("")
    names = match_names(found, audio)
    if missing := [name for name in found if name not in names]:
        raise UserError(
            f"{path} names {len(missing)} recordings that aren't among the audio given, or that "
            f"fit several files ({some(missing, 3)}). Give the files or folders that were searched."
        )
    events: Events = {}
    for name, listed in found.items():
        events.setdefault(names[name], []).extend(listed)
    return {name: sorted(events[name], key=lambda e: e[:3]) for name in audio if name in events}
