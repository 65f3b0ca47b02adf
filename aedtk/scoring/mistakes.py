"""What became of each reference event, and which detections have nothing to do with any."""

from typing import Any, NamedTuple

import numpy as np

from aedtk.scoring.detection import EventPair
from aedtk.scoring.matching import Pairs, greedy_matching, pairs_by_iou
from aedtk.scoring.spans import EventTable
from aedtk.scoring.tolerance import Tolerance

# An event has the first outcome that fits it.
OUTCOMES = ("correct", "merged", "split", "misplaced", "confused", "missed")
FALSE_ALARMS = "false_alarms"
CONFUSION_IOU = 0.5


class Mistakes(NamedTuple):
    outcomes: np.ndarray  # for each reference event, an index of OUTCOMES
    links: Pairs  # of one class, where half of the shorter lies in the longer
    confusions: Pairs
    false_alarms: np.ndarray  # indices of detections

    def events(self, outcome: str) -> np.ndarray:
        return np.flatnonzero(self.outcomes == OUTCOMES.index(outcome))


def find_mistakes(pair: EventPair, tolerance: Tolerance) -> Mistakes:
    reference, detected = (_widened(side, tolerance) for side in (pair.reference, pair.detected))
    matches = pair.matches(tolerance)
    links = _links(reference, detected, len(pair.classes))
    events_of = np.bincount(links.detected, minlength=len(detected.onset))
    detections_of = np.bincount(links.reference, minlength=len(reference.onset))
    events = np.arange(len(reference.onset))
    correct = np.isin(events, matches.reference)

    lost = np.flatnonzero(~correct & (detections_of == 0))
    explaining = links.detected[~correct[links.reference]]
    stray = np.delete(np.arange(len(detected.onset)), np.r_[matches.detected, explaining])
    wanted, found = pairs_by_iou(reference.take(lost), detected.take(stray), CONFUSION_IOU)
    confusions = greedy_matching(Pairs(lost[wanted], stray[found]))

    fits = [
        correct,
        np.isin(events, links.reference[events_of[links.detected] > 1]),
        detections_of > 1,
        detections_of == 1,
        np.isin(events, confusions.reference),
    ]
    outcomes = np.select(fits, list(range(len(fits))), OUTCOMES.index("missed"))
    return Mistakes(outcomes, links, confusions, np.setdiff1d(stray, confusions.detected))


def mistake_figures(pair: EventPair, mistakes: Mistakes) -> dict[str, Any]:
    """The `mistakes` object of score.json."""
    labels = {name: pair.reference.label[mistakes.events(name)] for name in OUTCOMES}
    labels[FALSE_ALARMS] = pair.detected.label[mistakes.false_alarms]
    counts = {name: np.bincount(own, minlength=len(pair.classes)) for name, own in labels.items()}
    per_class = {
        label: {name: int(by_class[k]) for name, by_class in counts.items()}
        for k, label in enumerate(pair.classes)
    }
    return {name: len(own) for name, own in labels.items()} | {"per_class": per_class}


def _widened(events: EventTable, tolerance: Tolerance) -> EventTable:
    """A point overlaps nothing, so it is given two collars on either side."""
    margin = 2 * tolerance.collar * (events.length == 0)
    return events._replace(onset=events.onset - margin, offset=events.offset + margin)


def _links(reference: EventTable, detected: EventTable, classes: int) -> Pairs:
    pairs = Pairs(*reference.classes_apart(classes).touching(detected.classes_apart(classes)))
    wanted, found = reference.take(pairs.reference), detected.take(pairs.detected)
    return pairs.take(2 * wanted.cut_to(found).length >= np.minimum(wanted.length, found.length))
