"""What every format's reader yields, and how that becomes checked events."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from aedtk.data.audio import MAX_SECONDS
from aedtk.data.events import Event, Events, Region
from aedtk.data.labels.classes import ClassNames
from aedtk.data.labels.presence import Presence, presence_of
from aedtk.data.labels.source import Source
from aedtk.data.labels.times import MISSING, to_number, to_seconds
from aedtk.data.labels.types import MAX_RECORDINGS, UNNAMED, Labels
from aedtk.errors import UserError

SOFT_BELOW = 0.5

_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


class Entry(NamedTuple):
    """A row, interval or region, as text. With no times, it only says that `name` was checked."""

    line: int  # or its number, in a format without lines
    name: str = ""
    onset: str = ""
    offset: str = ""
    label: str = ""
    confidence: str = ""
    presence: Presence = Presence.PRESENT
    offset_is_duration: bool = False
    units: tuple[float, float] = (1, 1)  # in seconds: of the onset, of the offset or duration
    tier: str = ""
    automatic: bool = False  # a program gave the label


class RowError(ValueError):
    """What is wrong with one row, and the remedy."""


def collect_tiers(source: Source, entries: Iterable[Entry], kind: str = "tier") -> Labels:
    """The events of the chosen tiers. With `--column label=tier`, a tier's name is the class."""
    entries = list(entries)
    tiers = [entry.tier for entry in entries if entry.tier]
    if source.options.columns.get("label", "").lower() == "tier":
        entries = [entry._replace(label=entry.tier) for entry in entries]
        chosen = set(source.choose(tiers, kind) if source.options.tiers else tiers)
    else:
        chosen = set(source.choose(tiers, kind))
    return collect(source, (entry for entry in entries if entry.tier in chosen or not entry.tier))


def collect(source: Source, entries: Iterable[Entry]) -> Labels:
    """A file's events. Every bad entry is reported to the source."""
    collector = _Collector(source)
    for entry in entries:
        try:
            collector.add(entry)
        except RowError as error:
            source.report(entry.line, str(error))
    return collector.labels()


def join_touching(events: Iterable[Event]) -> list[Event]:
    """One event for each run of windows of a class."""
    joined: list[Event] = []
    for event in sorted(events, key=lambda event: (event.label, event.onset)):
        if joined and joined[-1].label == event.label and event.onset <= joined[-1].offset + 1e-6:
            joined[-1] = Event(joined[-1].onset, max(joined[-1].offset, event.offset), event.label)
        else:
            joined.append(event)
    return sorted(joined, key=lambda event: event[:3])


def check_recording_count(source: Source, count: int) -> None:
    if count > MAX_RECORDINGS:
        raise UserError(
            f"{source.path} is past the limit of {MAX_RECORDINGS:,} recordings. Use a part of it."
        )


class _Collector:
    def __init__(self, source: Source) -> None:
        self.source, self.classes = source, ClassNames(source.path)
        self.events: Events = {}
        self.found = Labels(events=self.events)
        self.ends: dict[str, float] = {}
        self.weighs = source.options.columns.get("confidence") != ""
        self.decimal_marks: set[str] = set()
        self.maybe_thousands: dict[str, tuple[int, str]] = {}  # by mark, a line and its time

    def add(self, entry: Entry) -> None:
        name, found = entry.name, self.found
        if name not in self.events:
            self.events[name], found.origins[name] = [], (self.source.path, entry.line)
            check_recording_count(self.source, len(self.events))
        if entry.automatic:
            found.automatic.add(name)
        if entry.onset.lower() in MISSING and entry.offset.lower() in MISSING:
            if entry.label.lower() in MISSING or entry.presence is Presence.ABSENT:
                return
            raise RowError(f"{entry.label!r} has no times. Add them, or leave only the file name.")
        (onset, offset), label = self._times(entry), self.classes[entry.label]
        confidence, presence = _confidence(entry) if self.weighs else (None, entry.presence)
        if presence is Presence.UNKNOWN:
            found.unknown.setdefault(name, []).append(Region(onset, offset, label))
        elif presence is Presence.PRESENT:
            self.events[name].append(Event(onset, offset, label or UNNAMED, confidence))
            if offset > self.ends.get(name, 0):
                self.ends[name], found.origins[name] = offset, (self.source.path, entry.line)

    def labels(self) -> Labels:
        for mark, (line, text) in self.maybe_thousands.items():
            if {*self.decimal_marks, *self.maybe_thousands} != {mark}:
                own, other = ("comma", "point") if mark == "," else ("point", "comma")
                self.source.report(
                    line,
                    f"is the {own} in {text} a decimal one? Other times have a decimal {other}. "
                    "Write all times one way.",
                )
        self._apply_min_confidence()
        return self.found

    def _apply_min_confidence(self) -> None:
        source, least = self.source, self.source.options.min_confidence
        given = (event.confidence for events in self.events.values() for event in events)
        lowest = min((value for value in given if value is not None), default=None)
        if lowest is None:
            return
        is_soft = lowest < SOFT_BELOW and not source.holds_detections
        if least is None and is_soft:
            source.problems.add(
                f"{source.path} has soft labels, with confidences as low as {lowest:g}. Keep the "
                f"likely rows with --min-confidence {SOFT_BELOW}, or, if the numbers mean "
                "something else, every row with --column confidence=."
            )
        elif least is not None and least > lowest:
            for name, events in self.events.items():
                kept = [e for e in events if e.confidence is None or e.confidence >= least]
                self.events[name] = join_touching(kept) if is_soft else kept

    def _times(self, entry: Entry) -> tuple[float, float]:
        onset = self._time(entry.onset, entry.units[0], entry.line)
        offset = self._time(entry.offset, entry.units[1], entry.line)
        if entry.offset_is_duration:
            return onset, round(onset + offset, 9)
        if offset < onset:
            raise RowError(
                f"the event ends ({entry.offset}) before it starts ({entry.onset}). Correct the "
                "times, or if the second is a length, name its column with "
                "--column duration=NAME_OR_NUMBER."
            )
        return onset, offset

    def _time(self, text: str, unit: float, line: int) -> float:
        seconds = to_seconds(text)
        if seconds is None:
            raise RowError(f"{text[:40]!r} is not a time. Write seconds, as in 83.5, or 1:23.5.")
        if _MAYBE_THOUSANDS.fullmatch(text):
            self.maybe_thousands[text[-4]] = line, text
        elif (at := max(text.rfind("."), text.rfind(","))) >= 0:
            self.decimal_marks.add(text[at])
        unit = self.source.options.time_unit if unit == 1 else unit
        if unit != 1 and ":" not in text:
            seconds = round(seconds * unit, 9)
        if seconds < 0:
            raise RowError(f"the time {text[:40]} is negative. Count from the recording's start.")
        if seconds > MAX_SECONDS:
            raise RowError(
                f"the time {text[:40]} is past the limit of {MAX_SECONDS // 86400} days. Correct "
                "it, or give the unit of times, as in --time-unit 0.001 or --time-unit 1/44100."
            )
        return seconds


def _confidence(entry: Entry) -> tuple[float | None, Presence]:
    text = entry.confidence
    if text.lower() in MISSING or entry.presence is not Presence.PRESENT:
        return None, entry.presence
    if (number := to_number(text.removesuffix("%").strip())) is not None:
        return number / 100 if text.endswith("%") else number, entry.presence
    if presence := presence_of(text):
        return None, presence
    raise RowError(
        f"the confidence {text[:40]!r} is not a number. "
        "Write one from 0 to 1, or count every row alike with --column confidence=."
    )
