"""Choosing the stretches of audio that show a system's worst errors."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from aedtk.data.events import Event, Region
from aedtk.scoring.evaluation import EventComparison, TagComparison
from aedtk.scoring.matching import Pairs
from aedtk.scoring.spans import EventTable
from aedtk.scoring.tolerance import suited_tolerance

CASES_OF_EACH_KIND = 2
MOST_CLIPS = 6
CLIP_SECONDS = 60
CONTEXT_COLLARS = 60  # a dozen short events, or fifteen steps between points


class Case(NamedTuple):
    """An error between two times, the seconds to show around it, and its recording's labels."""

    title: str
    name: str
    onset: float
    offset: float
    seconds: float
    reference: list[Event]
    detected: list[Event]
    regions: list[Region] | None = None
    labels: tuple[str, ...] = ()  # the classes that take part, if the error has times


class Fault(NamedTuple):
    title: str
    events: EventTable  # the reference events and detections that take part


def worst_events(comparison: EventComparison) -> Iterator[Case]:
    context = CONTEXT_COLLARS * suited_tolerance(comparison.pair.reference).collar
    for title, events in _faults(comparison):
        name = comparison.pair.ids[events.recording[0]]
        onset, offset = float(events.onset.min()), float(events.offset.max())
        # An event that is much shorter than most must still be wide enough to see.
        seconds = min(context, 50 * float(events.length.max()) or context)
        seconds = max(seconds, 1.5 * (offset - onset))
        sides = comparison.reference[name], (comparison.events or {}).get(name, [])
        regions = (comparison.regions or {}).get(name)
        labels = tuple(comparison.pair.classes[k] for k in np.unique(events.label))
        yield Case(title, name, onset, offset, seconds, *sides, regions, labels)


def worst_clips(comparison: TagComparison) -> Iterator[Case]:
    classes, truth, scores, decided, _ = comparison.matrices
    # A confident error is a worse one.
    wrongness = (truth != decided) * (1 + np.abs(truth - scores.clip(0, 1)))
    wrong = np.flatnonzero(wrongness.any(1))
    if not len(wrong):
        return
    names = list(comparison.reference)
    for clip in wrong[_worst(wrongness[wrong].sum(1), wrongness[wrong].argmax(1), MOST_CLIPS)]:
        reference, detected = (
            [Event(0, math.inf, classes[k]) for k in np.flatnonzero(marks[clip])]
            for marks in (truth, decided)
        )
        yield Case("Wrong tags", names[clip], 0, 0, CLIP_SECONDS, reference, detected)


def _faults(comparison: EventComparison) -> Iterator[Fault]:
    """The worst of each kind: those with the most parts, the longest, or the most confident."""
    pair, mistakes = comparison.pair, comparison.mistakes
    reference, detected, links = pair.reference, pair.detected, mistakes.links

    def worst(
        side: EventTable, which: np.ndarray, badness: np.ndarray
    ) -> Iterator[tuple[int, str]]:
        for index in which[_worst(badness, side.label[which], CASES_OF_EACH_KIND)]:
            yield index, pair.classes[side.label[index]]

    def both(pairs: Pairs) -> EventTable:
        return reference.take(pairs.reference).join(detected.take(pairs.detected))

    merging = links.detected[np.isin(links.reference, mistakes.events("merged"))]
    for index, label in worst(detected, *np.unique(merging, return_counts=True)):
        parts = links.take(links.detected == index)
        yield Fault(f"Merge: {len(parts.reference)} × {label} as one", both(parts))

    split = links.reference[np.isin(links.reference, mistakes.events("split"))]
    for index, label in worst(reference, *np.unique(split, return_counts=True)):
        parts = links.take(links.reference == index)
        yield Fault(f"Split: {label} in {len(parts.detected)} parts", both(parts))

    wanted, found = links.take(np.isin(links.reference, mistakes.events("misplaced")))
    errors = np.abs(reference.onset[wanted] - detected.onset[found])
    errors += np.abs(reference.offset[wanted] - detected.offset[found])
    for index, label in worst(reference, wanted, errors):
        yield Fault(f"Misplaced edges: {label}", both(links.take(links.reference == index)))

    confidences = comparison.confidences
    sureness = detected.length if confidences is None else confidences
    wanted, found = confusions = mistakes.confusions
    for index, label in worst(reference, wanted, sureness[found]):
        parts = confusions.take(wanted == index)
        other = pair.classes[detected.label[parts.detected[0]]]
        yield Fault(f"Confusion: {label} taken for {other}", both(parts))

    missed, alarms = mistakes.events("missed"), mistakes.false_alarms
    for index, label in worst(reference, missed, reference.length[missed]):
        yield Fault(f"Miss: {label}", reference.take(np.array([index])))
    for index, label in worst(detected, alarms, sureness[alarms]):
        yield Fault(f"False alarm: {label}", detected.take(np.array([index])))


def _worst(badness: np.ndarray, labels: np.ndarray, most: int) -> np.ndarray:
    """The indices of the worst. Each class's first comes early, so that one can't fill the page."""
    order = np.argsort(-badness, kind="stable")
    firsts = np.sort(np.unique(labels[order], return_index=True)[1])
    return np.r_[order[firsts], np.delete(order, firsts)][:most]
