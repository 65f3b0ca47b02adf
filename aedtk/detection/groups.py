"""Files that are batched together and journalled together.

A batch's make-up sways the last bits of its scores, so a resumed run and a job of a cluster must
form the same groups as one undisturbed process.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from aedtk.console import progress, say
from aedtk.detection.detector import Detector
from aedtk.detection.journal import Journal
from aedtk.detection.reading import read_ahead
from aedtk.storage.files import fingerprint

GROUP_BYTES = 1 << 27
GROUP_FILES = 512


class File(NamedTuple):
    """`key` changes with anything that could change the file's events."""

    path: str
    size: int
    key: str


def describe(path: Path, settings: str) -> File:
    try:
        stat = path.stat()
    except OSError:  # reading the file will say what is wrong with it
        return File(str(path), 0, str(path))
    # No program can set the change time, so other audio of the same size and date shows too.
    state = stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
    return File(str(path), stat.st_size, fingerprint(settings, path, state))


def unfinished_groups(files: Iterable[File], journal: Journal) -> list[list[File]]:
    groups = ([f for f in group if f.key not in journal.places] for group in _groups(files))
    return list(filter(None, groups))


def detect_groups(
    detector: Detector, groups: Sequence[list[File]], journal: Journal, readers: int | None
) -> None:
    """Add each readable file's events to the journal, and say what is wrong with the others."""
    paths = [file.path for group in groups for file in group]
    with read_ahead(detector.front_end, paths, readers, channel=detector.channel) as readings:
        counted = iter(progress(readings, "Detecting", len(paths)))
        for group in groups:
            found, searched = {}, detector.search(islice(counted, len(group)))
            for file, (reading, events) in zip(group, searched, strict=True):
                if reading.problem:
                    say(reading.problem)
                else:
                    found[file.key] = events
            journal.add(found)


def _groups(files: Iterable[File]) -> Iterator[list[File]]:
    group: list[File] = []
    size = 0
    for file in files:
        if size + file.size > GROUP_BYTES or len(group) == GROUP_FILES:
            yield group
            group, size = [], 0
        group.append(file)
        size += file.size
    yield group
