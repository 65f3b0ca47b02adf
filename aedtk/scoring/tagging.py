"""Figures for clip tags: equal error rate, average precision, ROC area, F1 and accuracy."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from aedtk.data.events import Tags
from aedtk.data.labels.types import TagScores
from aedtk.scoring.bootstrap import Blocks, Replicates, ratios, row_means
from aedtk.scoring.counts import Counts, exact_share, mean

MOST_THRESHOLDS = 100  # of a resampled curve


class TagMatrices(NamedTuple):
    """Arrays of (clips, tags). Where the truth is not `known`, no tag is on."""

    classes: list[str]
    truth: np.ndarray
    scores: np.ndarray
    decided: np.ndarray
    known: np.ndarray

    def column(self, k: int) -> tuple[np.ndarray, np.ndarray]:
        """One tag's scores and truth, in the clips where that is known."""
        return self.scores[self.known[:, k], k], self.truth[self.known[:, k], k]


def score_tags(
    reference: Tags, scores: TagScores | None, decisions: Tags | None = None
) -> dict[str, Any]:
    """The `tagging` object of score.json, from scores, yes-or-no decisions or both."""
    return tagging_score(list(reference), tag_matrices(reference, scores, decisions), {})["tagging"]


def tagging_score(clips: list[str], tags: TagMatrices, groups: Mapping[str, str]) -> dict[str, Any]:
    """The keys of score.json for tags."""
    blocks, width = Blocks(clips, groups), len(tags.classes)
    marks = tags.truth, tags.decided, tags.truth & tags.decided
    wanted, found, right = (blocks.totals(clip, tag, width) for clip, tag in map(np.nonzero, marks))
    counts = Counts(tags.classes, wanted, found, right)
    figures = counts.figures()
    per_class = {
        tag: _ranking_figures(*tags.column(k)) | figures["per_class"][tag]
        for k, tag in enumerate(tags.classes)
    }
    single_label = tags.truth.size and tags.known.all() and np.all(tags.truth.sum(1) == 1)
    credit = _top1_credit(tags.scores, tags.truth) if single_label else None
    tagging = {
        "eer": mean(tag["eer"] for tag in per_class.values()),
        "map": mean(tag["ap"] for tag in per_class.values()),
        "auc": mean(tag["auc"] for tag in per_class.values()),
        "accuracy": None if credit is None else float(credit.mean()),
        "tags_covered": sum(tag["eer"] is not None for tag in per_class.values()),
        **figures,
        "per_class": per_class,
    }
    exact = np.all(tags.truth == tags.decided, 1)[tags.known.any(1) | (width == 0)]
    return {
        "tagging": tagging,
        "exact_match": {"clips": exact_share(len(exact), int(exact.sum()))},
        "bootstrap": blocks.record({"tagging": counts}, _replicates(tags, tagging, credit, blocks)),
    }


def tag_matrices(
    reference: Tags, scores: TagScores | None, decisions: Tags | None, checked: Tags | None = None
) -> TagMatrices:
    """`checked` lists the tags whose absence from a clip is known, with "" for all of them.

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
    truth = _marks(reference, clips, classes)
    known = np.ones_like(truth)
    if checked is not None:
        known = truth | _marks(checked, clips, classes) | _marks(checked, clips, [""])
    return TagMatrices(classes, truth, values, decided & known, known)


def average_precision(scores: np.ndarray, truth: np.ndarray) -> float:
    """Precision averaged over one tag's positives; NaN without both positives and negatives."""
    value = _ranking_figures(scores, truth)["ap"]
    return math.nan if value is None else value


def counts_by_threshold(scores: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Hits and false alarms as the threshold falls past each distinct score, from (0, 0)."""
    order = np.argsort(scores)[::-1]
    ranked = scores[order]
    accepted = np.flatnonzero(np.r_[True, ranked[1:] != ranked[:-1], True][: len(scores) + 1])
    hits = np.r_[0, np.cumsum(truth[order] > 0)][accepted]
    return hits, accepted - hits


def _ranking_figures(scores: np.ndarray, truth: np.ndarray) -> dict[str, float | None]:
    hits, alarms = counts_by_threshold(scores, truth)
    if not (hits[-1] and alarms[-1]):
        return dict.fromkeys(("eer", "ap", "auc"))
    return {
        "eer": float(_equal_error_rates(hits[None], alarms[None])[0]),
        "ap": float(_average_precisions(hits[None], alarms[None])[0]),
        "auc": float(np.trapezoid(hits / hits[-1], alarms / alarms[-1])),
    }


def _average_precisions(hits: np.ndarray, alarms: np.ndarray) -> np.ndarray:
    """One value for each curve of (curves, thresholds)."""
    precision = hits / np.maximum(hits + alarms, 1)
    return ratios(np.sum(np.diff(hits) * precision[:, 1:], 1), hits[:, -1])


def _equal_error_rates(hits: np.ndarray, alarms: np.ndarray) -> np.ndarray:
    """Likewise: the false alarm rate where it overtakes the miss rate, interpolated linearly."""
    rate = ratios(alarms, alarms[:, -1:])
    lead = rate - (1 - ratios(hits, hits[:, -1:]))
    curve, past = np.arange(len(hits)), np.sum(lead < 0, 1)
    before, after = (curve, past - 1), (curve, past)
    return rate[before] - lead[before] * (rate[after] - rate[before]) / (lead[after] - lead[before])


def _replicates(
    tags: TagMatrices, figures: dict[str, Any], credit: np.ndarray | None, blocks: Blocks
) -> Replicates:
    weights, replicates = blocks.weights(), {}
    if credit is not None:
        right, clips = (weights @ np.bincount(blocks.index, each) for each in (credit, None))
        replicates["tagging.accuracy"] = right / clips
    eers, aps = [], []
    for k, tag in enumerate(tags.classes):
        if figures["per_class"][tag]["eer"] is not None:
            hits, alarms = weights @ _block_curves(tags, k, blocks)
            eers.append(_equal_error_rates(hits, alarms))
            aps.append(_average_precisions(hits, alarms))
    for key, by_tag in {"eer": eers, "map": aps}.items() if eers else ():
        means = row_means(np.transpose(by_tag))
        replicates[f"tagging.{key}"] = means + figures[key] - means[0]  # undoes the thinning
    return replicates


def _block_curves(tags: TagMatrices, k: int, blocks: Blocks) -> np.ndarray:
    """(2, blocks, thresholds): each block's hits and false alarms as a tag's threshold falls."""
    (scores, truth), clips = tags.column(k), np.flatnonzero(tags.known[:, k])
    # A curve bends only at the positives' scores, and many of those are thinned out.
    bends = np.unique(-scores[truth])
    bends = bends[:: math.ceil(len(bends) / MOST_THRESHOLDS)]
    step = 1 + np.searchsorted(bends, -scores, "left") + np.searchsorted(bends, -scores, "right")
    steps = 2 * len(bends) + 2
    return np.cumsum([blocks.totals(clips, step, steps, side) for side in (truth, ~truth)], 2)


def _top1_credit(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Tags that tie for first place share the credit, so their names' order can't matter."""
    best = scores == scores.max(1, keepdims=True)
    return (best & truth).sum(1) / best.sum(1)


def _marks(tags: Tags, clips: list[str], classes: list[str]) -> np.ndarray:
    column = {tag: k for k, tag in enumerate(classes)}
    marks = np.zeros((len(clips), len(classes)), bool)
    for row, clip in zip(marks, clips, strict=True):
        row[[column[tag] for tag in tags.get(clip, []) if tag in column]] = True
    return marks
