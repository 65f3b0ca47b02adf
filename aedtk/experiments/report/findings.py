"""What the report shows of a detector or a tagger: curves, confusions and worst errors."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from aedtk.data.events import Event, Events
from aedtk.experiments.report.charts import Chart, precision_recall
from aedtk.experiments.report.excerpts import SECONDS
from aedtk.experiments.report.mistakes import Confusions, Mistakes
from aedtk.scoring.comparison import EventComparison, TagComparison
from aedtk.scoring.detection import SEGMENT_SECONDS, EventPair
from aedtk.scoring.frame_scores import FrameScores
from aedtk.scoring.psds import FrameTruth
from aedtk.scoring.spans import cells, enough
from aedtk.scoring.tagging import tag_matrices

MOST_CLASSES = 12
MOST_ERRORS = 6


class Case(NamedTuple):
    """A stretch of audio to show, with its recording's events."""

    name: str
    start: float
    reference: list[Event]
    detected: list[Event]


class Findings(NamedTuple):
    unit: str  # what the confusions count
    curve_unit: str
    curves: list[Chart]
    confusions: Confusions
    worst: list[Case]


def detection_findings(
    comparison: EventComparison, detected: Events, score: dict[str, Any]
) -> Findings:
    reference, frames = comparison.reference, comparison.frames
    pair = EventPair(reference, detected)
    line, wanted, found = pair.placed(SEGMENT_SECONDS)
    active = wanted.positions()
    mistakes = Mistakes(pair.classes, line.length, active, found.positions())

    # A window is named by its first second on the timeline.
    origins = line.origins[np.searchsorted(line.origins, mistakes.places, "right") - 1]
    windows = mistakes.places - (mistakes.places - origins) % SECONDS
    worst = []
    for window in mistakes.worst(windows, np.ones(len(windows)), MOST_ERRORS):
        index = int(np.searchsorted(line.origins, window, "right")) - 1
        name, start = pair.ids[index], float(window - line.origins[index])
        worst.append(Case(name, start, reference[name], detected.get(name, [])))

    curves = []
    confidences = np.array([e.confidence for n in pair.ids for e in detected.get(n, [])], float)
    if frames:
        curves = list(_frame_curves(reference, frames, score["frame"]["per_class"]))
    elif not np.isnan(confidences).any():
        events = pair.detected
        segments = cells(events, SEGMENT_SECONDS).shift(line.origins[events.recording])
        for label, figures in _commonest(score["segment"]["per_class"]):
            k = pair.classes.index(label)
            own = np.flatnonzero(events.label == k)
            own = own[np.argsort(-confidences[own])]  # a segment takes its best event's confidence
            places, first = np.unique(segments.take(own).positions(), return_index=True)
            scores = np.repeat(confidences[own], segments.length[own])[first]
            truth = np.isin(places + k * line.length, active)
            curves.append(precision_recall(label, scores, truth, figures["reference"], figures))
    unit = "1 s segments"
    curve_unit = "frames, from frame scores" if frames else f"{unit}, from events' confidences"
    return Findings(unit, curve_unit, curves, mistakes.confusions(MOST_CLASSES), worst)


def tagging_findings(comparison: TagComparison, score: dict[str, Any]) -> Findings:
    clips = list(comparison.reference)
    classes, truth, values, decided = tag_matrices(*comparison)
    mistakes = Mistakes(classes, len(clips), np.flatnonzero(truth.T), np.flatnonzero(decided.T))

    def whole_clip(marks: np.ndarray) -> list[Event]:
        return [Event(0, math.inf, classes[k]) for k in np.flatnonzero(marks)]

    wrongness = 1 + np.abs(truth - values.clip(0, 1))  # a confident error is a worse one
    weights = wrongness[mistakes.places, np.r_[mistakes.missed_label, mistakes.extra_label]]
    worst = [
        Case(clips[i], 0, whole_clip(truth[i]), whole_clip(decided[i]))
        for i in mistakes.worst(mistakes.places, weights, MOST_ERRORS)
    ]
    curves = []
    for tag, figures in _commonest(score["tagging"]["per_class"]) if comparison.scores else []:
        k = classes.index(tag)
        curves.append(
            precision_recall(tag, values[:, k], truth[:, k], figures["reference"], figures)
        )
    return Findings("clips", "clips", curves, mistakes.confusions(MOST_CLASSES), worst)


def _frame_curves(
    reference: Events, frames: FrameScores, per_class: dict[str, Any]
) -> Iterator[Chart]:
    truth = FrameTruth(reference, frames)
    for label, figures in _commonest({k: v for k, v in per_class.items() if k in frames.classes}):
        active = enough(truth.frames.covered_by(truth.events_of(label)), truth.frames.length, 0.5)
        yield precision_recall(label, frames.column(label), active, int(active.sum()), figures)


def _commonest(per_class: dict[str, Any]) -> list[tuple[str, dict[str, Any]]]:
    ranked = sorted(per_class.items(), key=lambda item: -item[1]["reference"])
    return sorted(item for item in ranked[:MOST_CLASSES] if item[1]["reference"])
