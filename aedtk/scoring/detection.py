"""Counting detected events against a reference: as events, segments, frames and label sets."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from aedtk.data.audio import MAX_SECONDS
from aedtk.data.events import Events, Regions
from aedtk.scoring.bootstrap import Blocks
from aedtk.scoring.counts import Counts, exact_share
from aedtk.scoring.mask import Mask
from aedtk.scoring.matching import Pairs, collar_matches, count_substitutions, iou_matches
from aedtk.scoring.spans import (
    EventTable,
    Spans,
    Timeline,
    cells,
    class_names,
    enough,
    event_table,
    exact_spans,
)
from aedtk.scoring.tolerance import DCASE, Tolerance

SEGMENT_SECONDS = 1.0
FRAME_SECONDS = 0.01
INTERSECTION_SHARE = 0.5


def score_events(
    reference: Events,
    hypothesis: Events,
    regions: Regions | None = None,
    tolerance: Tolerance = DCASE,
) -> dict[str, Any]:
    """The figures of the field's four usual levels, over the reference's recordings."""
    levels = EventPair(reference, hypothesis, regions).usual_counts(tolerance)
    return {level: counts.figures() for level, counts in levels.items()}


class EventPair:
    """A reference and a hypothesis, ready to be compared at any level.

    With regions, `reference` and `detected` hold the events that are centred in one, and `clipped`
    all that lies inside them.
    """

    def __init__(
        self,
        reference: Events,
        hypothesis: Events,
        regions: Regions | None = None,
        groups: Mapping[str, str] | None = None,
    ) -> None:
        self.ids = [id_ for id_ in reference if regions is None or regions.get(id_)]
        self.classes = class_names(reference, hypothesis)
        self.blocks = Blocks(self.ids, groups or {})
        self.mask = None if regions is None else Mask(regions, self.ids, self.classes)
        sides = self.clipped = [
            event_table(events, self.ids, self.classes) for events in (reference, hypothesis)
        ]
        if mask := self.mask:
            self.clipped = [mask.clip(side) for side in sides]
            sides = [side.take(mask.counted(side)) for side in sides]
        self.reference, self.detected = sides
        self._matches: dict[Tolerance, Pairs] = {}

    def segment_figures(self, seconds: float) -> dict[str, Any]:
        return self.segment_counts(seconds).figures()

    def event_figures(self, tolerance: Tolerance = DCASE) -> dict[str, Any]:
        return self.event_counts(tolerance).figures()

    def usual_counts(self, tolerance: Tolerance) -> dict[str, Counts]:
        return {
            "segment": self.segment_counts(SEGMENT_SECONDS),
            "frame": self.segment_counts(FRAME_SECONDS),
            "event": self.event_counts(tolerance),
            "intersection": self.intersection_counts(),
        }

    def segment_counts(self, seconds: float) -> Counts:
        """A class is active in each segment that one of its events touches."""
        line, wanted, found = self._placed(self.clipped, seconds)
        correct = self._sum_spans(line, found, found.covered_by(wanted))
        # In each segment, as many misses as can be paired with false alarms are substitutions.
        paired = _shared_depth(line.together(wanted), line.together(found))
        return Counts(
            self.classes,
            self._sum_spans(line, wanted, wanted.length),
            self._sum_spans(line, found, found.length),
            correct,
            substitutions=paired - int(correct.sum()),
        )

    def matches(self, tolerance: Tolerance) -> Pairs:
        """A detection is correct when its class, onset and offset match a reference event's."""
        if tolerance not in self._matches:
            sides = self.reference, self.detected
            self._matches[tolerance] = collar_matches(*sides, len(self.classes), tolerance)
        return self._matches[tolerance]

    def event_counts(self, tolerance: Tolerance) -> Counts:
        matches = self.matches(tolerance)
        substitutions = count_substitutions(self.reference, self.detected, matches, tolerance)
        return self._count_matches(matches)._replace(substitutions=substitutions)

    def iou_counts(self, iou: float) -> Counts:
        """A detection is correct when its intersection over union with an event is this or more."""
        sides = self.reference, self.detected
        return self._count_matches(iou_matches(*sides, len(self.classes), iou))

    def intersection_counts(self) -> Counts:
        """A detection mostly outside the reference is false; the others may cover events.

        `detected` is hits plus false alarms, since several detections can make up one hit.
        """
        line, wanted, found = self._placed([self.reference, self.detected], None)
        relevant = enough(found.covered_by(wanted), found.length, INTERSECTION_SHARE)
        hit = enough(wanted.covered_by(found.take(relevant)), wanted.length, INTERSECTION_SHARE)
        hits, alarms = self._sum_spans(line, wanted, hit), self._sum_spans(line, found, ~relevant)
        return Counts(self.classes, self._sum_spans(line, wanted), hits + alarms, hits)

    def exact_clips(self) -> dict[str, Any]:
        """The recordings in which both sides have the same set of classes."""
        size = len(self.classes)
        true, said = (side.classes_apart(size) for side in (self.reference, self.detected))
        wrong = np.unique(np.setxor1d(true.recording, said.recording) // max(size, 1))
        return exact_share(len(self.ids), len(self.ids) - len(wrong))

    def exact_frames(self, durations: Mapping[str, float] | None) -> dict[str, Any]:
        """The frames in which both sides have the same set of classes."""
        line, wanted, found = self._placed(self.clipped, FRAME_SECONDS)
        # Activity starts or stops at each edge, so between edges 2k and 2k + 1 one side has it.
        edges = np.sort(np.concatenate([*wanted, *found]))
        wrong = line.together(Spans(edges[::2], edges[1::2])).merged()
        frames = self._labelled_frames(durations)
        return exact_share(frames, frames - int(wrong.length.sum()))

    def _labelled_frames(self, durations: Mapping[str, float] | None) -> int:
        """A recording of unknown length lasts until its last event or region ends."""
        stretches = self.clipped[0].join(self.clipped[1])
        if self.mask:
            stretches = stretches.join(
                self.mask.regions.take(self.mask.regions.offset < MAX_SECONDS)
            )
        ends = np.array([durations[id_] if durations else 0 for id_ in self.ids], float)
        np.maximum.at(ends, stretches.recording, stretches.offset)
        whole = EventTable(np.arange(len(ends)), np.zeros(len(ends), np.int64), 0 * ends, ends)
        if self.mask:
            regions = self.mask.regions
            whole = whole.take(regions.recording).cut_to(regions)
        return int(self._placed([whole], FRAME_SECONDS)[1].length.sum())

    def _placed(self, sides: list[EventTable], seconds: float | None) -> tuple[Any, ...]:
        """A timeline, of segments so long or else of microseconds, and each side on it."""
        parts = [(s, exact_spans(s) if seconds is None else cells(s, seconds)) for s in sides]
        line = Timeline.holding(len(self.ids), *((side.recording, spans) for side, spans in parts))
        return line, *(line.place(side, spans) for side, spans in parts)

    def _count_matches(self, matches: Pairs) -> Counts:
        sides = self.reference, self.detected, self.reference.take(matches.reference)
        wanted, found, right = (self._sum(side.recording, side.label) for side in sides)
        return Counts(self.classes, wanted, found, right)

    def _sum_spans(
        self, line: Timeline, placed: Spans, amounts: np.ndarray | None = None
    ) -> np.ndarray:
        return self._sum(line.recording(placed), line.label(placed), amounts)

    def _sum(
        self, recordings: np.ndarray, labels: np.ndarray, amounts: np.ndarray | None = None
    ) -> np.ndarray:
        return self.blocks.totals(recordings, labels, len(self.classes), amounts)


def _shared_depth(first: Spans, second: Spans) -> int:
    """Σ over the axis of min(spans of `first` there, spans of `second` there)."""
    edges = np.sort(np.concatenate([*first, *second]))
    depths = [
        np.searchsorted(np.sort(start), edges, "right")
        - np.searchsorted(np.sort(stop), edges, "right")
        for start, stop in (first, second)
    ]
    return int(np.minimum(*depths)[:-1] @ np.diff(edges))
