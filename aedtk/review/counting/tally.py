"""Events, their seconds and the seconds recorded, for each site and clock hour."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from typing import TypeVar

from aedtk.data.checks import OVERRUN_SECONDS
from aedtk.data.events import Event, Events
from aedtk.data.regions import union
from aedtk.errors import UserError
from aedtk.review.counting.recordings import Recording
from aedtk.review.counting.zones import fixed_zone

HOUR = 3600

Key = TypeVar("Key", bound=Hashable)


@dataclass
class Tally:
    """A stretch of time at one site. `events` and `seconds` are by class."""

    recorded: float = 0
    events: Counter[str] = field(default_factory=Counter)
    seconds: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))

    def add(self, other: "Tally") -> None:
        self.recorded += other.recorded
        self.events.update(other.events)
        for label, seconds in other.seconds.items():
            self.seconds[label] += seconds

    def per_hour(self, amount: float) -> float:
        return amount * HOUR / self.recorded


# By site and the hour's start. Starts have fixed offsets, so an hour that comes twice is two.
Hours = Mapping[tuple[str, datetime], Tally]


def tally_hours(recordings: Iterable[Recording], events: Events, zone: tzinfo) -> Hours:
    """An event counts in the hour of its onset, and its seconds in the hours that they fill."""
    hours: defaultdict[tuple[str, datetime], Tally] = defaultdict(Tally)
    for recording in recordings:
        starts, edges = _clock_hours(recording, zone)
        tallies = [hours[recording.site, start] for start in starts]
        for at, tally in enumerate(tallies):
            tally.recorded += edges[at + 1] - edges[at]
        for label, spans in _by_class(recording, events[recording.name]).items():
            for onset, _ in spans:
                tallies[bisect_right(edges, onset, 1, len(starts)) - 1].events[label] += 1
            for onset, offset in union(spans):  # calls that overlap fill the time once
                last = bisect_left(edges, offset, hi=len(starts))
                for at in range(max(bisect_right(edges, onset) - 1, 0), last):
                    tallies[at].seconds[label] += min(offset, edges[at + 1]) - max(onset, edges[at])
    return dict(sorted(hours.items()))


def pooled(hours: Hours, key: Callable[[datetime], Key]) -> dict[tuple[str, Key], Tally]:
    """The sums of each site's hours that share a key, such as their day."""
    sums: defaultdict[tuple[str, Key], Tally] = defaultdict(Tally)
    for (site, start), tally in hours.items():
        sums[site, key(start)].add(tally)
    return dict(sorted(sums.items(), key=lambda item: item[0]))


def _clock_hours(recording: Recording, zone: tzinfo) -> tuple[list[datetime], list[float]]:
    """The hours that a recording touches, and their edges in seconds from its start."""
    starts: list[datetime] = []
    edges = [0.0]
    while not starts or edges[-1] < recording.seconds - 1e-3:
        now = datetime.fromtimestamp(recording.timestamp() + edges[-1], zone)
        now = now.replace(tzinfo=fixed_zone(now))
        starts.append(now.replace(minute=0, second=0, microsecond=0))
        edges.append(edges[-1] + HOUR - (now - starts[-1]).total_seconds())
    return starts, [*edges[:-1], recording.seconds]


def _by_class(recording: Recording, events: list[Event]) -> dict[str, list[tuple[float, float]]]:
    spans = defaultdict(list)
    for onset, offset, label, _ in events:
        if onset / recording.expansion > recording.seconds + OVERRUN_SECONDS:
            raise UserError(
                f"A detection starts at {onset:g} s, after the end of {recording.path}. "
                "Give the audio that was searched, or detect again."
            )
        spans[label].append((onset / recording.expansion, offset / recording.expansion))
    return spans
