"""Detecting events in many files: broken ones are left out, and an interrupted batch resumes."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from aedtk.console import say
from aedtk.data.events import Event
from aedtk.detection.cluster import Cluster, journals_in
from aedtk.detection.destination import Destination
from aedtk.detection.detector import Detector
from aedtk.detection.groups import describe, detect_groups, unfinished_groups
from aedtk.detection.journal import Found, Journal
from aedtk.storage.files import locked


def detect_files(
    detector: Detector,
    destination: Destination,
    readers: int | None,
    cluster: Cluster | None = None,
    known: Iterable[tuple[str, list[Event]]] = (),
) -> list[Path]:
    """Write the events of every readable file, and return the other files.

    `known` gives the events of some recordings more quickly than their audio would.
    """
    settings = detector.fingerprint()
    files = {name: describe(path, settings) for name, path in destination.audio.items()}
    with _work_places(destination) as (journal_path, jobs_folder):
        journal = Journal(journal_path)
        for path in journals_in(jobs_folder):
            journal.include(path)
        if done := sum(file.key in journal.places for file in files.values()):
            say(f"Resuming: {done} of {len(files)} files are done")
        for name, events in known:
            journal.add({files[name].key: events})
        groups = unfinished_groups(files.values(), journal)
        if cluster:
            cluster.run(detector, groups, journal, jobs_folder, readers)
        else:
            detect_groups(detector, groups, journal, readers)

        found = Found(journal, {name: file.key for name, file in files.items()})
        destination.write(found, detector.front_end.sample_rate / 2)
        if len(found) == len(files):  # otherwise they spare the good files a second run
            journal_path.unlink(missing_ok=True)
            shutil.rmtree(jobs_folder, ignore_errors=True)
    return [path for name, path in destination.audio.items() if name not in found]


@contextmanager
def _work_places(destination: Destination) -> Iterator[tuple[Path, Path]]:
    """The journal and the jobs' folder: beside the output or, for stdout, temporary."""
    if destination.anchor:
        with locked(destination.anchor):
            yield destination.hidden("journal"), destination.hidden("jobs")
    else:
        with TemporaryDirectory() as folder:
            yield Path(folder, "journal"), Path(folder, "jobs")
