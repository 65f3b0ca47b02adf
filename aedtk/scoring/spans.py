"""Events as arrays, and arithmetic on stretches of one integer axis.

Recordings, and classes where they must stay apart, are laid end to end on that axis. A whole
corpus then takes a few array operations, whose cost follows the number of events.
"""

from typing import NamedTuple

import numpy as np

from aedtk.data.events import Events, Regions


class EventTable(NamedTuple):
    """One entry an event, in the order given. Recordings and labels are indices."""

    recording: np.ndarray
    label: np.ndarray
    onset: np.ndarray
    offset: np.ndarray

    @property
    def length(self) -> np.ndarray:
        return self.offset - self.onset

    def take(self, which: np.ndarray) -> "EventTable":
        return EventTable(*(column[which] for column in self))

    def without(self, which: np.ndarray) -> "EventTable":
        return EventTable(*(np.delete(column, which) for column in self))

    def classes_apart(self, classes: int) -> "EventTable":
        """The same events, as if each class of a recording were a recording of its own."""
        return self._replace(recording=self.recording * classes + self.label)

    def join(self, other: "EventTable") -> "EventTable":
        return EventTable(*map(np.concatenate, zip(self, other, strict=True)))

    def keys(self, seconds: np.ndarray) -> np.ndarray:
        """A time for each event as a complex number, which sorts by recording and then by time."""
        return self.recording + 1j * seconds

    def touching(self, other: "EventTable") -> tuple[np.ndarray, np.ndarray]:
        """The indices of each pair in one recording that overlaps or touches, of any classes."""

        def past(events: EventTable, seconds: np.ndarray) -> np.ndarray:
            return events.keys(np.nextafter(seconds, np.inf))

        # Of two events that touch, one starts within the other.
        onsets, other_onsets = self.keys(self.onset), other.keys(other.onset)
        mine, theirs = within(other_onsets, onsets, past(self, self.offset))
        earlier, later = within(onsets, past(other, other.onset), past(other, other.offset))
        return np.r_[mine, later], np.r_[theirs, earlier]

    def cut_to(self, other: "EventTable") -> "EventTable":
        """Each event's part within the other table's event of the same index."""
        onset, offset = np.maximum(self.onset, other.onset), np.minimum(self.offset, other.offset)
        return self._replace(onset=onset, offset=offset)


class Spans(NamedTuple):
    """Half-open integer intervals."""

    start: np.ndarray
    stop: np.ndarray

    @property
    def length(self) -> np.ndarray:
        return self.stop - self.start

    def take(self, which: np.ndarray) -> "Spans":
        return Spans(self.start[which], self.stop[which])

    def shift(self, by: np.ndarray | int) -> "Spans":
        return Spans(self.start + by, self.stop + by)

    def join(self, other: "Spans") -> "Spans":
        return Spans(np.r_[self.start, other.start], np.r_[self.stop, other.stop])

    def positions(self) -> np.ndarray:
        """Every integer of every span, span by span."""
        return np.arange(self.length.sum()) + np.repeat(
            self.stop - self.length.cumsum(), self.length
        )

    def merged(self) -> "Spans":
        """The same ground as sorted spans that neither overlap nor touch; empty ones vanish."""
        start, stop = map(np.sort, self.take(self.length > 0))
        gaps = np.flatnonzero(start[1:] > stop[:-1])
        return Spans(np.r_[start[:1], start[gaps + 1]], np.r_[stop[gaps], stop[-1:]])

    def covered_by(self, merged: "Spans") -> np.ndarray:
        """How much of each span lies within a merged set of spans."""
        total, ends = np.r_[0, np.cumsum(merged.length)], np.r_[0, merged.stop]

        def before(position: np.ndarray) -> np.ndarray:
            begun = np.searchsorted(merged.start, position)
            return total[begun] - np.maximum(ends[begun] - position, 0)

        return before(self.stop) - before(self.start)

    def overlaps(self, other: "Spans") -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each overlapping pair of non-empty spans: its two indices and the shared length."""
        # Of two spans that overlap, one starts within the other.
        mine, theirs = within(other.start, self.start, self.stop)
        theirs_earlier, mine_later = within(self.start, other.start + 1, other.stop)
        mine, theirs = np.r_[mine, mine_later], np.r_[theirs, theirs_earlier]
        stop = np.minimum(self.stop[mine], other.stop[theirs])
        return mine, theirs, stop - np.maximum(self.start[mine], other.start[theirs])


class Timeline(NamedTuple):
    """Recordings end to end, with a gap after each. Class k's copy begins at k × length."""

    origins: np.ndarray
    length: int

    @classmethod
    def holding(cls, recordings: int, *parts: tuple[np.ndarray, Spans]) -> "Timeline":
        """A timeline with room for the given (recording indices, spans within them)."""
        extents = np.ones(recordings, np.int64)
        for recording, spans in parts:
            np.maximum.at(extents, recording, spans.stop + 1)
        return cls(np.cumsum(extents) - extents, int(extents.sum()))

    def place(self, events: EventTable, spans: Spans) -> Spans:
        """The events' spans on their classes' copies of the timeline, merged."""
        return spans.shift(events.label * self.length + self.origins[events.recording]).merged()

    def label(self, placed: Spans) -> np.ndarray:
        return placed.start // self.length

    def recording(self, placed: Spans) -> np.ndarray:
        return np.searchsorted(self.origins, placed.start % self.length, "right") - 1

    def together(self, placed: Spans) -> Spans:
        """Placed spans of all classes on a single copy of the timeline."""
        return placed.shift(-self.label(placed) * self.length)


def class_names(*sets: Events) -> list[str]:
    return sorted({event.label for events in sets for part in events.values() for event in part})


def event_table(events: Events | Regions, ids: list[str], classes: list[str]) -> EventTable:
    """The events of these recordings and classes."""
    index = {label: k for k, label in enumerate(classes)}
    listed = [event for name in ids for event in events.get(name, [])]
    table = EventTable(
        np.repeat(np.arange(len(ids)), [len(events.get(name, [])) for name in ids]),
        np.array([index.get(event.label, -1) for event in listed], np.int64),
        np.array([event.onset for event in listed], float),
        np.array([event.offset for event in listed], float),
    )
    return table.take(table.label >= 0)


def cells(events: EventTable, seconds: float) -> Spans:
    """The segments of a given length that each event touches, rounded as sed_eval rounds."""
    first, last = np.floor(events.onset / seconds), np.ceil(events.offset / seconds)
    return Spans(first.astype(np.int64), last.astype(np.int64))


def microseconds(seconds: np.ndarray) -> np.ndarray:
    return np.rint(seconds * 1e6).astype(np.int64)


def exact_spans(events: EventTable) -> Spans:
    return Spans(microseconds(events.onset), microseconds(events.offset))


def enough(covered: np.ndarray, length: np.ndarray, share: float) -> np.ndarray:
    """Whether `covered` is at least a share of `length`, to the nearest step of the axis."""
    return covered >= np.maximum(np.rint(share * length), 1)


def within(points: np.ndarray, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All index pairs (i, j) with low[i] <= points[j] < high[i]."""
    order = np.argsort(points)
    ranks = Spans(*np.searchsorted(points[order], [low, high]))
    return np.repeat(np.arange(len(low)), ranks.length), order[ranks.positions()]
