"""Telling detections that nobody has checked from those that a person has corrected."""

from functools import cache
from pathlib import Path

from aedtk.data.events import Event
from aedtk.data.labels.types import Labels
from aedtk.storage.written import Written


def find_unchecked(labels: Labels) -> dict[str, list[str]]:
    """The recordings whose labels are a program's, by the evidence for that."""
    records = cache(lambda folder: [Written(path) for path in folder.glob(".*written")])

    @cache
    def was_edited(path: Path) -> bool | None:
        """None for a file that aedtk has no record of writing."""
        for folder in path.parents:
            for record in records(folder):
                if path.relative_to(folder).as_posix() in record.digests:
                    return None if (folder / "wav.scp").exists() else bool(record.foreign([path]))
        return None

    found: dict[str, list[str]] = {}
    for name, (path, _) in labels.origins.items():
        edited = was_edited(path.absolute())
        if edited is False:
            reason = "their files are as aedtk wrote them"
        elif name in labels.automatic:
            reason = "their files ascribe them to a program"
        elif edited is None and _all_have_confidences((labels.events or {}).get(name, [])):
            reason = "every event has a confidence"
        else:
            continue
        found.setdefault(reason, []).append(name)
    return found


def _all_have_confidences(events: list[Event]) -> bool:
    """An event that a person adds has none, and a person's ratings are whole numbers."""
    confidences = [event.confidence for event in events]
    return None not in confidences and any(value and value % 1 for value in confidences)
