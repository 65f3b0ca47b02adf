"""Detecting events in many files: broken ones are left out, and an interrupted batch resumes."""

from collections.abc import Iterator
from contextlib import nullcontext
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from aedtk.console import progress, say
from aedtk.data.events import Event, Events
from aedtk.detection.destination import Destination
from aedtk.detection.detector import Detector
from aedtk.detection.journal import Journal
from aedtk.detection.reading import Reading, read_ahead
from aedtk.storage.files import fingerprint, locked

GROUP_BYTES = 1 << 27
GROUP_FILES = 512


class File(NamedTuple):
    """`key` changes with anything that could change the file's events."""

    name: str
    path: Path
    size: int
    key: str


def detect_files(
    detector: Detector, destination: Destination, jobs: int | None, known: Events | None = None
) -> list[Path]:
    """Write the events of every readable file, and return the other files.

    The recordings in `known` have their events already.
    """
    settings = detector.fingerprint()
    files = [_describe(name, path, settings) for name, path in destination.audio.items()]
    with locked(destination.anchor) if destination.anchor else nullcontext():
        journal = Journal(destination.hidden("journal"))
        journal.events |= {f.key: known[f.name] for f in files if known and f.name in known}
        groups = [[f for f in group if f.key not in journal.events] for group in _groups(files)]
        paths = [file.path for group in groups for file in group]
        if len(paths) < len(files) and not known:
            say(f"Resuming: {len(files) - len(paths)} of {len(files)} files are done")
        with read_ahead(detector.front_end, paths, jobs, channel=detector.channel) as readings:
            counted = iter(progress(readings, "Detecting", len(paths)))
            for group in filter(None, groups):
                journal.add(_detect_group(detector, group, counted))

        found = {f.name: journal.events[f.key] for f in files if f.key in journal.events}
        destination.write(found, detector.front_end.sample_rate / 2)
        if len(found) == len(files):  # otherwise it spares the good files a second run
            journal.remove()
    return [file.path for file in files if file.name not in found]


def _groups(files: list[File]) -> Iterator[list[File]]:
    """Files that are batched together and journalled together.

    A batch's make-up sways the last bits of its scores, so a resumed run must form the same ones.
    """
    group: list[File] = []
    size = 0
    for file in files:
        if size + file.size > GROUP_BYTES or len(group) == GROUP_FILES:
            yield group
            group, size = [], 0
        group.append(file)
        size += file.size
    yield group


def _detect_group(
    detector: Detector, group: list[File], readings: Iterator[Reading]
) -> dict[str, list[Event]]:
    found = {}
    searched = detector.search(islice(readings, len(group)))
    for file, (reading, events) in zip(group, searched, strict=True):
        if reading.problem:
            say(reading.problem)
        else:
            found[file.key] = events
    return found


def _describe(name: str, path: Path, settings: str) -> File:
    try:
        stat = path.stat()
    except OSError:  # reading the file will say what is wrong with it
        return File(name, path, 0, name)
    # No program can set the change time, so other audio of the same size and date shows too.
    state = stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
    return File(name, path, stat.st_size, fingerprint(settings, path, state))
