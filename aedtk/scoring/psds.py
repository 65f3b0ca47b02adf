"""The polyphonic sound detection score, exact over all thresholds.

Lower a class's threshold one frame at a time. Each step makes one detection: the new frame
joined to the detections on either side, which end their lives there. So all thresholds together
hold as many detections as there are frames, and each is judged once.
"""

from typing import Any, NamedTuple

import numpy as np

from aedtk.data.events import Events, Regions
from aedtk.scoring.frame_scores import FrameScores
from aedtk.scoring.mask import Mask
from aedtk.scoring.spans import (
    Spans,
    Timeline,
    class_names,
    enough,
    event_table,
    exact_spans,
    microseconds,
)

MAX_ALARMS_PER_HOUR = 100
MICROSECONDS_PER_HOUR = 3600e6


class Scenario(NamedTuple):
    dtc: float  # share of a detection that its class's events must cover, or it is false
    gtc: float  # share of an event that relevant detections must cover, or it is missed
    cttc: float  # share of a false alarm that another class must cover for a cross trigger
    alpha_ct: float  # cost of cross triggers
    alpha_st: float  # cost of the spread between classes


SCENARIOS = {
    "psds1": Scenario(dtc=0.7, gtc=0.7, cttc=1.0, alpha_ct=0.0, alpha_st=1.0),
    "psds2": Scenario(dtc=0.1, gtc=0.1, cttc=0.3, alpha_ct=0.5, alpha_st=1.0),
}


class Curve(NamedTuple):
    """A rising staircase from (0, 0): the best hit rate within each effective false alarm rate."""

    alarms: np.ndarray
    hits: np.ndarray


class Detections(NamedTuple):
    """One class's detections at all thresholds. Detection i is born at step i."""

    frame: Spans  # the frame that step i adds
    whole: Spans  # the detection that it makes
    dies: np.ndarray  # the step that joins it to a larger one, or the number of steps
    operating: np.ndarray  # whether a threshold can stop after step i, i.e. not within a tie


class FrameTruth:
    """Frames and reference events on one timeline of microseconds, cut to any regions."""

    def __init__(self, reference: Events, scores: FrameScores, regions: Regions | None) -> None:
        self.scores = scores
        self.classes = sorted({*scores.classes, *class_names(reference)})
        if regions is not None:  # a class that is labelled nowhere takes no part
            named = {region.label for listed in regions.values() for region in listed}
            self.classes = [label for label in self.classes if "" in named or label in named]
        events = event_table(reference, scores.ids, self.classes)
        self.mask = None if regions is None else Mask(regions, scores.ids, self.classes)
        events = self.mask.clip(events) if self.mask else events
        spans = exact_spans(events)
        recording = np.repeat(np.arange(len(scores.ids)), [len(e) - 1 for e in scores.edges])
        frames = Spans(
            microseconds(np.concatenate([edges[:-1] for edges in scores.edges])),
            microseconds(np.concatenate([edges[1:] for edges in scores.edges])),
        )
        line = Timeline.holding(len(scores.ids), (events.recording, spans), (recording, frames))
        placed = line.place(events, spans)
        self.frames = frames.shift(line.origins[recording])
        self.line = line
        self.events, self.labels = line.together(placed), line.label(placed)
        self.class_time = np.bincount(self.labels, placed.length, len(self.classes))

    def events_of(self, label: str) -> Spans:
        return self.events.take(self.labels == self.classes.index(label))

    def frames_of(self, label: str) -> tuple[Spans, np.ndarray]:
        """The frames, or their parts, in which a class is labelled, and its scores there."""
        scores = self.scores.column(label)
        if not self.mask:
            return self.frames, scores
        regions = self.mask.regions_of(self.classes.index(label))
        start, stop = exact_spans(regions).shift(self.line.origins[regions.recording])
        # A region may outlast its recording's frames, and must not reach into the next recording.
        ends = np.r_[self.line.origins[1:], self.line.length][regions.recording]
        labelled = Spans(start, np.minimum(stop, ends - 1)).merged()
        frame, region, shared = self.frames.overlaps(labelled)
        start = np.maximum(self.frames.start[frame], labelled.start[region])
        order = np.argsort(start)
        return Spans(start, start + shared).take(order), scores[frame[order]]


def score_frames(
    reference: Events, scores: FrameScores, seconds: float, regions: Regions | None = None
) -> dict[str, Any]:
    """The PSDS keys of score.json, for recordings that last `seconds` in all."""
    truth = FrameTruth(reference, scores, regions)
    never_detected = Curve(np.zeros(1), np.zeros(1))
    curves = {name: dict.fromkeys(truth.classes, never_detected) for name in SCENARIOS}
    for label in set(scores.classes).intersection(truth.classes):
        frames, column = truth.frames_of(label)
        if not len(column):
            continue
        hours = frames.length.sum() / MICROSECONDS_PER_HOUR if truth.mask else seconds / 3600
        detections = _all_detections(frames, column)
        events = truth.events_of(label)
        covered = detections.whole.covered_by(events)
        for name, scenario in SCENARIOS.items():
            relevant = enough(covered, detections.whole.length, scenario.dtc)
            hits = _hits(detections, relevant, events, scenario.gtc) / max(len(events.start), 1)
            alarms = _alive(detections, ~relevant) / hours
            usable = detections.operating & (alarms <= MAX_ALARMS_PER_HOUR)
            if scenario.alpha_ct:
                rates = _cross_triggers(detections, ~relevant, usable, truth, label, scenario.cttc)
                alarms += scenario.alpha_ct * _alive(detections, rates)
            curves[name][label] = _staircase(alarms[usable], hits[usable])
    figures = {
        name: _area(list(curves[name].values()), scenario.alpha_st)
        for name, scenario in SCENARIOS.items()
    }
    per_class = {
        label: {name: _area([curves[name][label]], 0) for name in SCENARIOS}
        for label in truth.classes
    }
    return {**figures, "psds_per_class": per_class}


def _all_detections(frames: Spans, scores: np.ndarray) -> Detections:
    steps = len(scores)
    order = np.argsort(scores)[::-1]
    # Recordings and regions lie between walls: places that no step ever reaches.
    walls_before = np.cumsum(np.r_[True, frames.start[1:] != frames.stop[:-1]])
    places = order + walls_before[order]
    step_at = np.full(steps + walls_before[-1] + 1, steps)
    step_at[places] = born = np.arange(steps)
    last = len(step_at) - 1
    left = _previous_above(step_at, places, born)
    right = last - _previous_above(step_at[::-1], last - places, born)
    first_frame, last_frame = order - (places - left - 1), order + (right - places - 1)
    ranked = scores[order]
    return Detections(
        frame=frames.take(order),
        whole=Spans(frames.start[first_frame], frames.stop[last_frame]),
        dies=np.minimum(step_at[left], step_at[right]),
        operating=np.r_[ranked[1:] != ranked[:-1], True],
    )


def _previous_above(values: np.ndarray, places: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """The last index before each place with a value above its limit; values[0] is above all."""
    found = places - 1
    far = np.flatnonzero(values[found] <= limits)
    if len(far):
        limits = limits[far]
        pair = _previous_above(np.maximum(values[:-1:2], values[1::2]), places[far] // 2, limits)
        found[far] = 2 * pair + (values[2 * pair + 1] > limits)
    return found


def _alive(detections: Detections, weights: np.ndarray) -> np.ndarray:
    """The summed weight of the detections that exist after each step."""
    return np.cumsum(weights - np.bincount(detections.dies, weights, len(weights) + 1)[:-1])


def _hits(detections: Detections, relevant: np.ndarray, events: Spans, gtc: float) -> np.ndarray:
    """The number of events that relevant detections cover well enough after each step."""
    # Relevant ground changes by the new frame, and by a neighbour whose verdict the join reverses.
    change = np.r_[relevant, False][detections.dies].astype(int) - relevant
    grown, reversed_ = np.flatnonzero(relevant), np.flatnonzero(change)
    pieces = detections.frame.take(grown).join(detections.whole.take(reversed_))
    piece, event, shared = pieces.overlaps(events)
    step = np.r_[grown, detections.dies[reversed_]][piece]
    gain = np.r_[np.ones_like(grown), change[reversed_]][piece] * shared
    # Every detection dies in the end, so the running sum returns to 0 between events.
    order = np.argsort(event * (len(relevant) + 1) + step)
    hit = enough(np.cumsum(gain[order]), events.length[event[order]], gtc)
    return np.cumsum(np.bincount(step[order], np.diff(hit, prepend=0), len(relevant) + 1)[:-1])


def _cross_triggers(
    detections: Detections,
    false: np.ndarray,
    usable: np.ndarray,
    truth: FrameTruth,
    label: str,
    cttc: float,
) -> np.ndarray:
    """What each false alarm adds to the cross triggers an hour, averaged over the other classes."""
    usable_before = np.r_[0, np.cumsum(usable)]
    matter = np.flatnonzero(false & (usable_before[detections.dies] > usable_before[:-1]))
    others = np.flatnonzero(truth.labels != truth.classes.index(label))
    alarm, event, shared = detections.whole.take(matter).overlaps(truth.events.take(others))
    classes = len(truth.classes)
    pairs, pair = np.unique(alarm * classes + truth.labels[others][event], return_inverse=True)
    step, other = matter[pairs // classes], pairs % classes
    triggered = enough(np.bincount(pair, shared), detections.whole.take(step).length, cttc)
    rates = triggered * MICROSECONDS_PER_HOUR / truth.class_time[other]
    return np.bincount(step, rates, len(false)) / max(classes - 1, 1)


def _staircase(alarms: np.ndarray, hits: np.ndarray) -> Curve:
    order = np.argsort(alarms)
    alarms, best = np.r_[0, alarms[order]], np.maximum.accumulate(np.r_[0, hits[order]])
    corners = (np.diff(best, prepend=-1) > 0) & (alarms <= MAX_ALARMS_PER_HOUR)
    return Curve(alarms[corners], best[corners])


def _area(curves: list[Curve], alpha_st: float) -> float:
    """The normalised area under the classes' mean hit rate less alpha_st standard deviations."""
    if not curves:
        return 0.0
    alarms = np.concatenate([curve.alarms for curve in curves])
    order = np.argsort(alarms)
    mean, mean_square = (
        np.concatenate([np.diff(c.hits**power, prepend=0) for c in curves])[order].cumsum()
        / len(curves)
        for power in (1, 2)
    )
    effective = mean - alpha_st * np.sqrt(np.maximum(mean_square - mean**2, 0))
    widths = np.diff(alarms[order], append=MAX_ALARMS_PER_HOUR)
    return float(np.maximum(effective, 0) @ widths / MAX_ALARMS_PER_HOUR)
