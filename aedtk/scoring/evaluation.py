"""A reference and a system's output, as events or as tags, and the score.json object of the two."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from aedtk.data.events import Events, Regions, Tags
from aedtk.data.labels.types import TagScores
from aedtk.scoring.detection import EventPair
from aedtk.scoring.frame_scores import FrameScores
from aedtk.scoring.mask import counted_events
from aedtk.scoring.mistakes import Mistakes, find_mistakes, mistake_figures
from aedtk.scoring.psds import score_frames
from aedtk.scoring.tagging import TagMatrices, tag_matrices, tagging_score
from aedtk.scoring.tolerance import DCASE, Tolerance, are_points, suited_tolerance

IOU_LEVELS = {"iou50": 0.5, "iou80": 0.8}
RESAMPLED_LEVELS = ("suited_event", "event", "segment", "frame")


@dataclass
class EventComparison:
    reference: Events
    events: Events | None
    frames: FrameScores | None = None
    durations: dict[str, float] | None = None
    regions: Regions | None = None
    groups: dict[str, str] = field(default_factory=dict)
    collar: float | None = None
    onsets: bool = False

    @cached_property
    def pair(self) -> EventPair:
        return EventPair(self.reference, self.events or {}, self.regions, self.groups)

    @cached_property
    def tolerances(self) -> dict[str, Tolerance]:
        """By level. Where the two are equal but for rounding, so are their figures."""
        event = DCASE.with_options(self.collar, self.onsets)
        suited = suited_tolerance(self.pair.reference).with_options(self.collar, self.onsets)
        return {"suited_event": event if suited[:2] == event[:2] else suited, "event": event}

    @cached_property
    def mistakes(self) -> Mistakes:
        return find_mistakes(self.pair, self.tolerances["suited_event"])

    @cached_property
    def confidences(self) -> np.ndarray | None:
        """Those of the pair's detections, if all have one."""
        events = counted_events(self.events or {}, self.regions)
        values = np.array(
            [e.confidence for id_ in self.pair.ids for e in events.get(id_, [])], float
        )
        return None if np.isnan(values).any() else values

    def score(self, psds: bool = True) -> dict[str, Any]:
        score: dict[str, Any] = {
            "recordings": len(self.reference),
            "masked": self.regions is not None,
        }
        if self.frames and psds:
            ends = [float(edges[-1]) for edges in self.frames.edges]
            seconds = sum(self.durations.values() if self.durations else ends)
            score |= score_frames(self.reference, self.frames, seconds, self.regions)
        return score if self.events is None else score | self._event_score()

    def _event_score(self) -> dict[str, Any]:
        pair, points = self.pair, are_points(self.pair.reference.length)
        levels = {
            "suited_event": pair.event_counts(self.tolerances["suited_event"]),
            **pair.usual_counts(self.tolerances["event"]),
        }
        if not points:
            levels |= {level: pair.iou_counts(iou) for level, iou in IOU_LEVELS.items()}
        figures = {level: counts.figures() for level, counts in levels.items()}
        for level, (collar, onsets, _) in self.tolerances.items():
            figures[level] = {"collar": collar, "onsets": onsets} | figures[level]
        exact = {"clips": pair.exact_clips()}
        if not points:
            exact["frames"] = pair.exact_frames(self.durations)
        return {
            "points": points,
            **figures,
            "mistakes": mistake_figures(pair, self.mistakes),
            "exact_match": exact,
            "bootstrap": pair.blocks.record({name: levels[name] for name in RESAMPLED_LEVELS}, {}),
        }


@dataclass
class TagComparison:
    reference: Tags
    scores: TagScores | None
    decisions: Tags | None
    checked: Tags | None = None  # see tag_matrices
    groups: dict[str, str] = field(default_factory=dict)
    events_as_tags: bool = False  # the system gave events, but the reference has no times

    @cached_property
    def matrices(self) -> TagMatrices:
        return tag_matrices(self.reference, self.scores, self.decisions, self.checked)

    def score(self) -> dict[str, Any]:
        return {
            "recordings": len(self.reference),
            "masked": self.checked is not None,
            "events_as_tags": self.events_as_tags,
            **tagging_score(list(self.reference), self.matrices, self.groups),
        }
