"""Choosing each class's rule on stored scores of labelled audio."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Literal, NamedTuple

import numpy as np

from aedtk.data.excerpts import Excerpt
from aedtk.events.counts import THRESHOLDS, Counts, Reference
from aedtk.events.decoder import EventDecoder, pair
from aedtk.events.edges import Edge, Mark
from aedtk.events.rule import Detection, Rule
from aedtk.events.smoothing import smooth
from aedtk.scoring.spans import EventTable
from aedtk.scoring.tolerance import DCASE, Tolerance

# The first setting of each method is the usual one, which wins a tie.
EDGE_SETTINGS = list(product((0.3, 0.5, 0.15), (0.2, 0.1, 0.4)))  # level, edge level
RUN_SETTINGS = list(product((1 / 4, 1 / 16, 1 / 2), (0.3, 0.5, 0.15)))  # of the length, level
LONGEST_SMOOTHING = 4.0  # seconds
EVENTS_FOR_HALF_TRUST = 50
THRESHOLD_BLUR = 0.08
USUAL_THRESHOLD, THRESHOLD_PULL = 0.35, 0.1  # decides where validation hardly cares
LEAST_GAIN = 0.003  # that makes classes exclusive
BLOCK_FRAMES = 4096


class Goal(NamedTuple):
    """F1 averaged over `levels`, or else the best that a precision or recall of events leaves."""

    tolerance: Tolerance
    levels: tuple[Literal["event", "segment", "frame"], ...] = ("event", "segment")
    precision: float | None = None
    recall: float | None = None


class Scored(NamedTuple):
    """An excerpt's scores (frames, columns), which begin `start` seconds into its recording."""

    scores: np.ndarray
    start: float


class Fit(NamedTuple):
    """Each class's figures at its rule. Without times in the labels, they are of whole clips."""

    decoder: EventDecoder
    f1: np.ndarray  # averaged over the goal's levels
    precision: np.ndarray
    recall: np.ndarray
    examples: np.ndarray

    @property
    def figure(self) -> float:
        return float(self.f1[self.examples > 0].mean()) if self.examples.any() else 0.0


class Fitting:
    """`base` gives each class's method and typical length."""

    def __init__(
        self, base: EventDecoder, scored: Sequence[Scored], excerpts: Sequence[Excerpt], goal: Goal
    ) -> None:
        self.base, self.scored, self.goal = base, scored, goal
        self.reference = Reference(excerpts, list(base.classes))
        self._edges: dict[bool, list[tuple[list[Edge | Mark], list[Edge]]]] = {}

    def fit(self, may_be_exclusive: bool = False, quick: bool = False) -> Fit:
        """`quick` tries thresholds only."""
        # Tags can't say where events end, so they choose nothing but thresholds.
        quick = quick or not self.reference.has_times
        apart = self._fit(False, quick)
        if quick or not may_be_exclusive:
            return apart
        together = self._fit(True, quick)
        weights = self.reference.totals / max(1, self.reference.totals.sum())
        return together if weights @ (together.f1 - apart.f1) > LEAST_GAIN else apart

    def detections(self, decoder: EventDecoder) -> tuple[EventTable, np.ndarray]:
        """All of a decoder's candidates in seconds, and their confidences."""
        has_runs = any(rule.method == "runs" for rule in decoder.rules)
        found = self._decoded(decoder) if has_runs else self._paired(decoder)
        excerpts = np.repeat(np.arange(len(found)), list(map(len, found)))
        rows = np.array([detection for own in found for detection in own]).reshape(-1, 4)
        starts = np.array([each.start for each in self.scored])[excerpts]
        onsets, offsets = starts + rows[:, :2].T.clip(0) * decoder.frame_seconds
        return EventTable(excerpts, rows[:, 2].astype(int), onsets, offsets), rows[:, 3]

    def _fit(self, exclusive: bool, quick: bool) -> Fit:
        decoders = [
            self._setting(at, exclusive) for at in range(1 if quick else len(EDGE_SETTINGS))
        ]
        return _best(decoders, list(map(self._counts, decoders)), self.reference.totals, self.goal)

    def _setting(self, number: int, exclusive: bool) -> EventDecoder:
        def changed(rule: Rule) -> Rule:
            if rule.method != "runs":
                level, edge_level = EDGE_SETTINGS[number]
                return Rule(rule.method, level, edge_level=edge_level, length=rule.length)
            share, level = RUN_SETTINGS[number]
            frames = share * min(rule.length, LONGEST_SMOOTHING / self.base.frame_seconds)
            return Rule("runs", level, smoothing=round(frames / 2), length=rule.length)

        return replace(self.base, rules=list(map(changed, self.base.rules)), exclusive=exclusive)

    def _counts(self, decoder: EventDecoder) -> list[Counts]:
        found, reference = self.detections(decoder), self.reference
        if not reference.has_times:
            return [reference.segment_counts(*found, reference.end + 1)]
        lengths = {"segment": 1.0, "frame": decoder.frame_seconds}
        return [
            reference.event_counts(*found, self.goal.tolerance)
            if level == "event"
            else reference.segment_counts(*found, lengths[level])
            for level in self.goal.levels
        ]

    def _decoded(self, decoder: EventDecoder) -> list[list[Detection]]:
        widths = [rule.smoothing for rule in decoder.rules]
        return [list(decoder.candidates(smooth([each.scores], widths))) for each in self.scored]

    def _paired(self, decoder: EventDecoder) -> list[list[Detection]]:
        """The edges are the same at every setting, so they are found once."""
        if decoder.exclusive not in self._edges:
            self._edges[decoder.exclusive] = [_edges(decoder, each.scores) for each in self.scored]
        pairings = decoder.pairings()  # each starts afresh once it has finished
        return [pair(pairings, *edges, is_last=True) for edges in self._edges[decoder.exclusive]]


def fit_thresholds(
    base: EventDecoder, counts: Counts, shrink: bool = True, goal: Goal | None = None
) -> Fit:
    """One threshold a class and nothing else, as for tags and in the papers."""
    plain = replace(base, rules=[Rule(threshold=0)] * len(base.rules))
    fit = _best([plain], [[counts]], counts.reference[:, 0], goal or Goal(DCASE), shrink)
    rules = [Rule(threshold=rule.threshold) for rule in fit.decoder.rules]
    return fit._replace(decoder=replace(base, rules=rules))


def _best(
    decoders: list[EventDecoder],
    counts: list[list[Counts]],
    totals: np.ndarray,
    goal: Goal,
    shrink: bool = True,
) -> Fit:
    """Each class's best setting and threshold, given each setting's counts at each level."""
    # All are (classes, settings, thresholds).
    f1 = np.stack([np.mean([level.f1 for level in each], 0) for each in counts], 1)
    precision = np.stack([each[0].precision for each in counts], 1)
    recall = np.stack([each[0].recall for each in counts], 1)
    merit = _shrunk(f1, totals) if shrink else f1.copy()
    if goal.precision:
        merit = _constrained(recall, precision, goal.precision, merit, totals)
    elif goal.recall:
        merit = _constrained(precision, recall, goal.recall, merit, totals)
    if decoders[0].exclusive:  # one track has one setting
        shared = np.average(merit.max(2), 0, totals + 1e-9).argmax()
        merit[:, np.arange(len(decoders)) != shared] = -np.inf
    # Ties go to the earlier setting, and the threshold nearest 0.5.
    merit -= 1e-9 * np.abs(THRESHOLDS - 0.5)
    settings, steps = np.divmod(merit.reshape(len(merit), -1).argmax(1), len(THRESHOLDS))
    rules = [
        decoders[setting].rules[label].at_threshold(float(THRESHOLDS[step]))
        for label, (setting, step) in enumerate(zip(settings, steps, strict=True))
    ]
    chosen = np.arange(len(rules)), settings, steps
    return Fit(
        replace(decoders[0], rules=rules), f1[chosen], precision[chosen], recall[chosen], totals
    )


def _edges(decoder: EventDecoder, scores: np.ndarray) -> tuple[list[Edge | Mark], list[Edge]]:
    finder = decoder.edge_finder()
    assert finder
    blocks = np.split(decoder.by_output(scores), range(BLOCK_FRAMES, len(scores), BLOCK_FRAMES))
    parts = [*map(finder.feed, blocks), finder.finish()]
    return [e for edges, _ in parts for e in edges], [p for _, points in parts for p in points]


def _shrunk(f1: np.ndarray, examples: np.ndarray) -> np.ndarray:
    """Blur each class's curves, and pull them towards all classes' the fewer events it has.

    The best threshold for a handful of events is mostly chance.
    """
    blur = np.exp(-0.5 * ((THRESHOLDS[:, None] - THRESHOLDS) / THRESHOLD_BLUR) ** 2)
    blurred = f1 @ (blur / blur.sum(0))
    shared = np.average(blurred, 0, np.sqrt(examples) + 1e-9)
    trust = (examples / (examples + EVENTS_FOR_HALF_TRUST))[:, None, None]
    prior = THRESHOLD_PULL * (THRESHOLDS - USUAL_THRESHOLD) ** 2
    return trust * blurred + (1 - trust) * shared - prior


def _constrained(
    wanted: np.ndarray, bound: np.ndarray, least: float, usual: np.ndarray, examples: np.ndarray
) -> np.ndarray:
    """`wanted` where `bound` is high enough, and else as near to that as can be."""
    merit = np.where(bound >= least, 1 + wanted, bound) + 1e-6 * usual
    return np.where(examples[:, None, None] > 0, merit, usual)
