"""Counts and detections as tables."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime, tzinfo
from typing import Any

from aedtk.data.events import Events
from aedtk.review.counting.recordings import Recording
from aedtk.review.counting.tally import HOUR, Hours, Tally, pooled
from aedtk.scoring.tables import Table

FIGURES = ["recorded_seconds", "events", "seconds", "events_per_hour", "seconds_per_hour"]

Rows = Iterator[Sequence[object]]


def hourly_rows(hours: Hours, classes: list[str]) -> Rows:
    yield ["site", "class", "day", "hour", "start", *FIGURES]
    for (site, start), tally in hours.items():
        when = start.date(), start.hour, start.isoformat(timespec="minutes")
        yield from ([site, label, *when, *_figures(tally, label)] for label in classes)


def pooled_rows(sums: Mapping[tuple[str, Any], Tally], column: str, classes: list[str]) -> Rows:
    yield ["site", "class", column, *FIGURES]
    for (site, key), tally in sums.items():
        yield from ([site, label, key, *_figures(tally, label)] for label in classes)


def detection_rows(recordings: Iterable[Recording], events: Events, zone: tzinfo) -> Rows:
    yield ["filename", "onset", "offset", "event_label", "confidence", "site", "clock_time"]
    for recording in recordings:
        for event in events[recording.name]:
            time = datetime.fromtimestamp(round(recording.timestamp(event.onset), 3), zone)
            yield [recording.name, *event, recording.site, time.isoformat(timespec="milliseconds")]


def totals_table(hours: Hours, classes: list[str]) -> Table:
    rows = [
        [
            site,
            label,
            f"{tally.recorded / HOUR:,.2f}",
            f"{count:,}",
            f"{tally.per_hour(count):,.2f}",
        ]
        for (site, _), tally in pooled(hours, lambda _: 0).items()
        for label in classes
        for count in [tally.events[label]]
    ]
    return Table("Counts", ["Site", "Class", "Hours recorded", "Events", "Events an hour"], rows)


def _figures(tally: Tally, label: str) -> list[float]:
    count, seconds = tally.events[label], tally.seconds.get(label, 0.0)
    rates = tally.per_hour(count), tally.per_hour(seconds)
    return [round(tally.recorded, 3), count, round(seconds, 3), *(round(r, 4) for r in rates)]
