"""What the report shows of a detector or a tagger: curves, confusions and worst errors."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from aedtk.experiments.report.cases import Case, worst_clips, worst_events
from aedtk.experiments.report.charts import Chart, precision_recall
from aedtk.experiments.report.confusions import Confusions, confusion_matrix, tag_confusions
from aedtk.scoring.evaluation import EventComparison, TagComparison
from aedtk.scoring.psds import FrameTruth
from aedtk.scoring.spans import enough

MOST_CURVES = 12


class Findings(NamedTuple):
    unit: str  # what the confusions count
    curve_unit: str
    curves: list[Chart]
    confusions: Confusions
    worst: list[Case]


def detection_findings(comparison: EventComparison, score: dict[str, Any]) -> Findings:
    pair, mistakes = comparison.pair, comparison.mistakes
    true, said = pair.reference.label, pair.detected.label
    confusions = confusion_matrix(
        pair.classes,
        correct=true[mistakes.events("correct")],
        confused=(true[mistakes.confusions.reference], said[mistakes.confusions.detected]),
        missed=true[mistakes.events("missed")],
        extra=said[mistakes.false_alarms],
    )
    if comparison.frames and not score["points"]:
        truth = FrameTruth(comparison.reference, comparison.frames, comparison.regions)
        unit, curves = "frames, from frame scores", _frame_curves(truth, score["frame"])
    else:
        unit, curves = "events, from their confidences", _event_curves(comparison, score)
    return Findings("events", unit, list(curves), confusions, list(worst_events(comparison)))


def tagging_findings(comparison: TagComparison, score: dict[str, Any]) -> Findings:
    tags = comparison.matrices
    curves = [
        precision_recall(tag, *tags.column(tags.classes.index(tag)), figures["reference"], figures)
        for tag, figures in (_commonest(score["tagging"]) if comparison.scores else [])
    ]
    confusions = tag_confusions(tags.classes, tags.truth, tags.decided)
    return Findings("clips", "clips", curves, confusions, list(worst_clips(comparison)))


def _frame_curves(truth: FrameTruth, level: dict[str, Any]) -> Iterator[Chart]:
    for label, figures in _commonest(level):
        if label in truth.scores.classes:
            frames, scores = truth.frames_of(label)
            active = enough(frames.covered_by(truth.events_of(label)), frames.length, 0.5)
            yield precision_recall(label, scores, active, int(active.sum()), figures)


def _event_curves(comparison: EventComparison, score: dict[str, Any]) -> Iterator[Chart]:
    pair, confidences = comparison.pair, comparison.confidences
    if confidences is None:
        return
    matches = pair.matches(comparison.tolerances["suited_event"])
    correct = np.isin(np.arange(len(confidences)), matches.detected)
    for label, figures in _commonest(score["suited_event"]):
        own = pair.detected.label == pair.classes.index(label)
        yield precision_recall(label, confidences[own], correct[own], figures["reference"], figures)


def _commonest(level: dict[str, Any]) -> list[tuple[str, dict[str, Any]]]:
    ranked = sorted(level["per_class"].items(), key=lambda item: -item[1]["reference"])
    return sorted(item for item in ranked[:MOST_CURVES] if item[1]["reference"])
