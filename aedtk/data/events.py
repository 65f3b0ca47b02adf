"""The unit of strong labels and of detections."""

from typing import NamedTuple


class Event(NamedTuple):
    """One sound in one recording. Times are in seconds; only detections have a confidence."""

    onset: float
    offset: float
    label: str
    confidence: float | None = None


# Both map a recording's id to its labels. An empty list means "checked, nothing there".
Events = dict[str, list[Event]]
Tags = dict[str, list[str]]


class Region(NamedTuple):
    """A stretch in which every event of a class is labelled. With no label, of all classes."""

    onset: float
    offset: float
    label: str = ""


# By recording. Outside its regions, a recording's classes are unknown, not absent.
Regions = dict[str, list[Region]]
