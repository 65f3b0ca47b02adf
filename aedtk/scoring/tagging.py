"""Figures for clip tags: equal error rate, average precision, ROC area, F1 and accuracy."""

import math
from typing import Any

import numpy as np

from aedtk.data.events import Tags
from aedtk.data.labels.types import TagScores
from aedtk.scoring.counts import f1_figures, mean


def score_tags(
    reference: Tags, scores: TagScores | None, decisions: Tags | None = None
) -> dict[str, Any]:
    """The `tagging` object of score.json, from scores, yes-or-no decisions or both."""
    classes, truth, values, decided = tag_matrices(reference, scores, decisions)
    figures = f1_figures(classes, truth.sum(0), decided.sum(0), (truth & decided).sum(0))
    per_class = {}
    for k, tag in enumerate(classes):
        curve = _ranked_counts(values[:, k], truth[:, k])
        per_class[tag] = {
            "eer": None if curve is None else _equal_error_rate(*curve),
            "ap": None if curve is None else _average_precision(*curve),
            "auc": None if curve is None else _roc_area(*curve),
            **figures["per_class"][tag],
        }
    single_label = truth.size and np.all(truth.sum(1) == 1)
    return {
        "eer": mean(tag["eer"] for tag in per_class.values()),
        "map": mean(tag["ap"] for tag in per_class.values()),
        "auc": mean(tag["auc"] for tag in per_class.values()),
        "accuracy": _top1_accuracy(values, truth) if single_label else None,
        "tags_covered": sum(tag["eer"] is not None for tag in per_class.values()),
        **figures,
        "per_class": per_class,
    }


def tag_matrices(
    reference: Tags, scores: TagScores | None, decisions: Tags | None
) -> tuple[list[str], np.ndarray, np.ndarray, np.ndarray]:
    """The tags, and the truth, scores and decisions as (clips, tags).

    A missing score ranks last. Without decisions, a tag is on above 0.5, or above 0 if the
    scores are not probabilities.
    """
    named = [*reference.values(), *(scores or {}).values(), *(decisions or {}).values()]
    classes = sorted(set().union(*named))
    clips = list(reference)
    if scores is None:
        values = _marks(decisions or {}, clips, classes).astype(float)
    else:
        values = np.empty((len(clips), len(classes)))
        for row, clip in zip(values, clips, strict=True):
            given = scores.get(clip, {})
            row[:] = [given.get(tag, -math.inf) for tag in classes]
    if decisions is None:
        given = values[np.isfinite(values)]
        decided = values > (0.5 if np.all((given >= 0) & (given <= 1)) else 0)
    else:
        decided = _marks(decisions, clips, classes)
    return classes, _marks(reference, clips, classes), values, decided


def average_precision(scores: np.ndarray, truth: np.ndarray) -> float:
    """Precision averaged over one tag's positives; NaN without both positives and negatives."""
    curve = _ranked_counts(scores, truth)
    return math.nan if curve is None else _average_precision(*curve)


def counts_by_threshold(scores: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Hits and false alarms as the threshold falls past each distinct score, from (0, 0)."""
    order = np.argsort(scores)[::-1]
    ranked = scores[order]
    accepted = np.flatnonzero(np.r_[True, ranked[1:] != ranked[:-1], True][: len(scores) + 1])
    hits = np.r_[0, np.cumsum(truth[order] > 0)][accepted]
    return hits, accepted - hits


def _ranked_counts(scores: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    hits, alarms = counts_by_threshold(scores, truth)
    return (hits, alarms) if hits[-1] and alarms[-1] else None


def _average_precision(hits: np.ndarray, alarms: np.ndarray) -> float:
    return float(np.sum(np.diff(hits) * hits[1:] / (hits + alarms)[1:]) / hits[-1])


def _equal_error_rate(hits: np.ndarray, alarms: np.ndarray) -> float:
    alarm_rate, miss_rate = alarms / alarms[-1], 1 - hits / hits[-1]
    return float(np.interp(0, alarm_rate - miss_rate, alarm_rate))


def _roc_area(hits: np.ndarray, alarms: np.ndarray) -> float:
    return float(np.trapezoid(hits / hits[-1], alarms / alarms[-1]))


def _top1_accuracy(values: np.ndarray, truth: np.ndarray) -> float:
    """Tags that tie for first place share the credit, so their names' order can't matter."""
    best = values == values.max(1, keepdims=True)
    return float(np.mean((best & truth).sum(1) / best.sum(1)))


def _marks(tags: Tags, clips: list[str], classes: list[str]) -> np.ndarray:
    column = {tag: k for k, tag in enumerate(classes)}
    marks = np.zeros((len(clips), len(classes)), bool)
    for row, clip in zip(marks, clips, strict=True):
        row[[column[tag] for tag in tags.get(clip, [])]] = True
    return marks
