"""Segment, frame, event and intersection figures for detected events."""

from typing import Any

import numpy as np

from aedtk.data.events import Events
from aedtk.scoring.counts import f1_figures
from aedtk.scoring.matching import match_events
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


def score_events(reference: Events, hypothesis: Events) -> dict[str, Any]:
    """The detection objects of score.json, over the reference's recordings."""
    pair = EventPair(reference, hypothesis)
    return {
        "segment": pair.segment_figures(SEGMENT_SECONDS),
        "frame": pair.segment_figures(FRAME_SECONDS),
        "event": pair.event_figures(),
        "intersection": pair.intersection_figures(),
    }


class EventPair:
    """A reference and a hypothesis, ready to be compared at any level."""

    def __init__(self, reference: Events, hypothesis: Events) -> None:
        self.ids = list(reference)
        self.classes = class_names(reference, hypothesis)
        self.reference = event_table(reference, self.ids, self.classes)
        self.detected = event_table(hypothesis, self.ids, self.classes)

    def segment_figures(self, seconds: float) -> dict[str, Any]:
        """A class is active in each segment that one of its events touches."""
        line, wanted, found = self.placed(seconds)
        correct = self._sum(line.label(found), found.covered_by(wanted))
        # In each segment, as many misses as can be paired with false alarms are substitutions.
        paired = _shared_depth(line.together(wanted), line.together(found))
        return f1_figures(
            self.classes,
            self._sum(line.label(wanted), wanted.length),
            self._sum(line.label(found), found.length),
            correct,
            substitutions=paired - int(correct.sum()),
        )

    def event_figures(self, tolerance: Tolerance = DCASE) -> dict[str, Any]:
        """A detection is correct when its class, onset and offset match a reference event's."""
        matched, substitutions = match_events(
            self.reference, self.detected, len(self.classes), tolerance
        )
        return f1_figures(
            self.classes,
            self._sum(self.reference.label),
            self._sum(self.detected.label),
            self._sum(self.reference.label[matched]),
            substitutions,
        )

    def intersection_figures(self) -> dict[str, Any]:
        """A detection mostly outside the reference is false; the others may cover events.

        `detected` is hits plus false alarms, since several detections can make up one hit.
        """
        line, wanted, found = self.placed(None)
        relevant = enough(found.covered_by(wanted), found.length, INTERSECTION_SHARE)
        hit = enough(wanted.covered_by(found.take(relevant)), wanted.length, INTERSECTION_SHARE)
        hits, alarms = self._sum(line.label(wanted), hit), self._sum(line.label(found), ~relevant)
        return f1_figures(self.classes, self._sum(line.label(wanted)), hits + alarms, hits)

    def placed(self, seconds: float | None) -> tuple[Timeline, Spans, Spans]:
        """Both sides on one timeline, of segments of a given length or else of microseconds."""

        def spans(events: EventTable) -> Spans:
            return exact_spans(events) if seconds is None else cells(events, seconds)

        wanted, found = spans(self.reference), spans(self.detected)
        line = Timeline.holding(
            len(self.ids), (self.reference.recording, wanted), (self.detected.recording, found)
        )
        return line, line.place(self.reference, wanted), line.place(self.detected, found)

    def _sum(self, labels: np.ndarray, amounts: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(labels, amounts, len(self.classes))


def _shared_depth(first: Spans, second: Spans) -> int:
    """Σ over the axis of min(spans of `first` there, spans of `second` there)."""
    edges = np.sort(np.concatenate([*first, *second]))
    depths = [
        np.searchsorted(np.sort(start), edges, "right")
        - np.searchsorted(np.sort(stop), edges, "right")
        for start, stop in (first, second)
    ]
    return int(np.minimum(*depths)[:-1] @ np.diff(edges))
