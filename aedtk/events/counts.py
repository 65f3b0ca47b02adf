"""Hits and detections of each class at every threshold, against a labelled set."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from aedtk.data.excerpts import Excerpt
from aedtk.scoring.mask import EDGE_SECONDS, Mask
from aedtk.scoring.matching import pairs_in_collars
from aedtk.scoring.spans import EventTable, cells, event_table
from aedtk.scoring.tolerance import Tolerance

THRESHOLDS = np.arange(1, 50) / 50


class Counts(NamedTuple):
    """`correct` and `detected` are (classes, thresholds), and `reference` is (classes, 1)."""

    correct: np.ndarray
    detected: np.ndarray
    reference: np.ndarray

    @property
    def f1(self) -> np.ndarray:
        return 2 * self.correct / np.maximum(1, self.detected + self.reference)

    @property
    def precision(self) -> np.ndarray:
        return self.correct / np.maximum(1, self.detected)

    @property
    def recall(self) -> np.ndarray:
        return self.correct / np.maximum(1, self.reference)


def frame_counts(scores: np.ndarray, truth: np.ndarray) -> Counts:
    """For scores and their truth (rows, classes)."""
    labels, classes = np.broadcast_to(np.arange(scores.shape[1]), scores.shape), scores.shape[1]
    correct = _above(labels[truth], scores[truth], classes)
    return Counts(correct, _above(labels.ravel(), scores.ravel(), classes), truth.sum(0)[:, None])


class Reference:
    """The labels of excerpts, each taken as a recording. Only their regions are counted."""

    def __init__(self, excerpts: Sequence[Excerpt], classes: list[str]) -> None:
        ids = list(map(str, range(len(excerpts))))
        pairs = list(zip(ids, excerpts, strict=True))
        self.mask = Mask({id_: excerpt.regions for id_, excerpt in pairs}, ids, classes)
        self.classes, self.has_times = len(classes), all(each.has_times for each in excerpts)
        self.all_events = event_table({id_: excerpt.events for id_, excerpt in pairs}, ids, classes)
        self.events = self.all_events.take(self.mask.counted(self.all_events))
        self.totals = np.bincount(self.events.label, minlength=self.classes)
        self.end = max((excerpt.stop for excerpt in excerpts), default=0)
        self.seconds = np.array([excerpt.seconds for excerpt in excerpts])

    def events_in(self, excerpt: int) -> EventTable:
        return _of_recording(self.all_events, excerpt)

    def known(self, excerpt: int, start: float, step: float, frames: int) -> np.ndarray:
        """(frames, classes): whether a frame's middle lies in a region of a class."""
        regions = _of_recording(self.mask.regions, excerpt)
        spans = np.rint((np.c_[regions.onset, regions.offset] - start) / step)
        spans = spans.clip(0, frames).astype(int)
        inside, known = spans[:, 0] < spans[:, 1], np.zeros((frames, self.classes), bool)
        for (first, last), label in zip(spans[inside].tolist(), regions.label[inside], strict=True):
            known[first:last, slice(None) if label == self.classes else label] = True
        return known

    @cached_property
    def tags(self) -> np.ndarray:
        """(excerpts, classes): whether a class occurs."""
        tags = np.zeros((len(self.seconds), self.classes), bool)
        tags[self.events.recording, self.events.label] = True
        return tags

    @cached_property
    def known_tags(self) -> np.ndarray:
        """(excerpts, classes): a class is known to be absent only if it is labelled throughout."""
        regions, covered = self.mask.regions, np.zeros((len(self.seconds), self.classes + 1))
        np.add.at(covered, (regions.recording, regions.label), regions.length)
        throughout = covered + EDGE_SECONDS >= self.seconds[:, None]
        return self.tags | throughout[:, :-1] | throughout[:, -1:]

    def tag_counts(self, scores: np.ndarray) -> Counts:
        """For each excerpt's scores (excerpts, classes)."""
        return frame_counts(scores * self.known_tags, self.tags)

    def event_counts(
        self, found: EventTable, confidence: np.ndarray, tolerance: Tolerance
    ) -> Counts:
        """An event is found above the best confidence of the detections that match it."""
        counted = self.mask.counted(found)
        found, confidence = found.take(counted), confidence[counted]
        wanted, apart = (table.classes_apart(self.classes) for table in (self.events, found))
        pairs = pairs_in_collars(wanted, apart, tolerance)
        pairs = pairs.take(np.unique(pairs.detected, return_index=True)[1])
        best = np.zeros(len(self.events.label))
        np.maximum.at(best, pairs.reference, confidence[pairs.detected])
        correct = _above(self.events.label, best, self.classes)
        return Counts(correct, _above(found.label, confidence, self.classes), self.totals[:, None])

    def segment_counts(self, found: EventTable, confidence: np.ndarray, seconds: float) -> Counts:
        """A segment takes the best confidence of the detections that touch it."""
        wanted = np.unique(self._segments(self.all_events, seconds)[0])
        segments, owners = self._segments(found, seconds)
        best_first = np.argsort(-confidence[owners], kind="stable")
        segments, firsts = np.unique(segments[best_first], return_index=True)
        best, labels = confidence[owners[best_first[firsts]]], segments % self.classes
        hit = np.isin(segments, wanted)
        return Counts(
            _above(labels[hit], best[hit], self.classes),
            _above(labels, best, self.classes),
            np.bincount(wanted % self.classes, minlength=self.classes)[:, None],
        )

    def _segments(self, events: EventTable, seconds: float) -> tuple[np.ndarray, np.ndarray]:
        """A number for each (segment, class) that an event touches, and that event's index."""
        owners, parts = self.mask.parts(events)
        spans = cells(parts._replace(offset=np.maximum(parts.offset, parts.onset + 1e-9)), seconds)
        spans = spans.shift(parts.recording * (int(self.end / seconds) + 2))
        segments = spans.positions() * self.classes + parts.label.repeat(spans.length)
        return segments, owners.repeat(spans.length)


def _of_recording(table: EventTable, recording: int) -> EventTable:
    first, last = np.searchsorted(table.recording, [recording, recording + 1])
    return EventTable(*(column[first:last] for column in table))


def _above(labels: np.ndarray, scores: np.ndarray, classes: int) -> np.ndarray:
    """(classes, thresholds): how many of each class's scores exceed each threshold."""
    size = len(THRESHOLDS) + 1
    passed = np.ceil(scores * size).astype(np.intp).clip(1, size) - 1
    histogram = np.bincount(labels * size + passed, minlength=classes * size).reshape(classes, size)
    return histogram[:, ::-1].cumsum(1)[:, ::-1][:, 1:]
