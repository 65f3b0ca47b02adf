"""The one form that all kinds of labels take for training and tuning."""

from bisect import bisect_left, bisect_right
from typing import NamedTuple

from aedtk.data.datadir import DataDir
from aedtk.data.events import Event, Region


class Excerpt(NamedTuple):
    """A stretch of a recording with its labels. Times count from the recording's start.

    A whole file, a Kaldi segment, a labelled part of a file and a reviewed detection are all
    excerpts. A tag is an event that fills its excerpt, and `has_times` is then false.
    """

    recording: str
    start: float
    stop: float
    events: list[Event]
    regions: list[Region]  # where, for each class, no event is missing
    has_times: bool

    @property
    def seconds(self) -> float:
        return self.stop - self.start


def excerpts_of(data: DataDir) -> list[Excerpt]:
    """One for each connected stretch of the regions. Unlabelled audio has no regions."""
    is_labelled = data.events is not None or data.tags is not None
    found = []
    for id_, duration in data.durations.items():
        stretches = [(a, min(b, duration)) for a, b in data.labelled(id_) if a < duration]
        starts, stops = [start for start, _ in stretches], [stop for _, stop in stretches]
        own = [Excerpt(id_, *stretch, [], [], data.events is not None) for stretch in stretches]
        for event in sorted(data.events[id_] if data.events else [], key=lambda e: e[:3]):
            for excerpt in own[
                bisect_left(stops, event.onset) : bisect_right(starts, event.offset)
            ]:
                excerpt.events.append(event)
        regions = data.regions[id_] if data.regions else [Region(0, duration)]
        for region in regions if is_labelled and own else []:
            own[bisect_right(starts, region.onset) - 1].regions.append(region)
        for tag in data.tags[id_] if data.tags and data.events is None else []:
            for excerpt in own:
                excerpt.events.append(Event(excerpt.start, excerpt.stop, tag))
        found += own
    return found
