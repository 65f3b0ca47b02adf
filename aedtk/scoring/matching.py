"""One-to-one matching of detections to reference events, by collars or by overlap."""

from typing import NamedTuple

import numpy as np

from aedtk.scoring.spans import EventTable, within
from aedtk.scoring.tolerance import DCASE, OFFSET_SHARE, Tolerance

ROUNDING = 1e-9


class Pairs(NamedTuple):
    """Indices of reference events, and of the detection that goes with each."""

    reference: np.ndarray
    detected: np.ndarray

    def take(self, which: np.ndarray) -> "Pairs":
        return Pairs(self.reference[which], self.detected[which])


def match_events(
    reference: EventTable, detected: EventTable, classes: int, tolerance: Tolerance = DCASE
) -> tuple[np.ndarray, int]:
    """The indices of the reference events that were found, and the number of substitutions."""
    matches = collar_matches(reference, detected, classes, tolerance)
    return matches.reference, count_substitutions(reference, detected, matches, tolerance)


def collar_matches(
    reference: EventTable, detected: EventTable, classes: int, tolerance: Tolerance
) -> Pairs:
    """As many pairs of one class as can be made whose edges agree."""
    apart = reference.classes_apart(classes), detected.classes_apart(classes)
    return maximum_matching(pairs_in_collars(*apart, tolerance))


def iou_matches(reference: EventTable, detected: EventTable, classes: int, iou: float) -> Pairs:
    """As many pairs of one class as can be made with this intersection over union, or more."""
    apart = reference.classes_apart(classes), detected.classes_apart(classes)
    return maximum_matching(pairs_by_iou(*apart, iou))


def count_substitutions(
    reference: EventTable, detected: EventTable, matches: Pairs, tolerance: Tolerance
) -> int:
    """Unmatched events and detections whose times agree, paired as sed_eval pairs them."""
    missed, extra = reference.without(matches.reference), detected.without(matches.detected)
    return len(greedy_matching(pairs_in_collars(missed, extra, tolerance)).reference)


def pairs_by_iou(reference: EventTable, detected: EventTable, iou: float) -> Pairs:
    """All pairs in one recording, of any classes, with at least this intersection over union."""
    pairs = _pairs_by_onset(reference, detected, reference.length * (1 - iou) / iou)
    wanted, found = reference.take(pairs.reference), detected.take(pairs.detected)
    shared = wanted.cut_to(found).length
    return pairs.take(shared + ROUNDING >= iou * (wanted.length + found.length - shared))


def maximum_matching(pairs: Pairs) -> Pairs:
    """The most pairs that share no event and no detection."""
    wanted, found = pairs
    contested = (np.bincount(wanted)[wanted] > 1) & (np.bincount(found)[found] > 1)
    if not contested.any():  # then any choice is as good, and scipy's slow import is saved
        return pairs.take(np.intersect1d(_firsts(wanted), _firsts(found), assume_unique=True))

    # A flow from a source through detections and events to a sink. scipy's own
    # maximum_bipartite_matching takes minutes on a few thousand closely spaced events.
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import maximum_flow

    choosers = found[np.sort(_firsts(found))]  # in the order of their first pair, as in sed_eval
    rank = np.zeros(found.max() + 1, np.int64)
    rank[choosers] = np.arange(first_event := len(choosers))
    source = first_event + wanted.max() + 1
    sink, events = source + 1, np.arange(first_event, source)
    tails = np.r_[np.full(first_event, source), rank[found], events]
    heads = np.r_[rank[choosers], first_event + wanted, np.full(len(events), sink)]
    graph = csr_array((np.ones(len(tails), np.int32), (tails, heads)), (sink + 1, sink + 1))
    flow = maximum_flow(graph, source, sink).flow
    chooser, chosen = flow[:first_event, first_event:source].nonzero()
    return Pairs(chosen.astype(np.int64), choosers[chooser])


def greedy_matching(pairs: Pairs) -> Pairs:
    """First come, first served."""
    chosen: dict[int, int] = {}
    taken = set()
    for wanted, found in zip(pairs.reference.tolist(), pairs.detected.tolist(), strict=True):
        if wanted not in chosen and found not in taken:
            chosen[wanted] = found
            taken.add(found)
    return Pairs(np.array(list(chosen), np.int64), np.array(list(chosen.values()), np.int64))


def pairs_in_collars(reference: EventTable, detected: EventTable, tolerance: Tolerance) -> Pairs:
    collar, onsets_only, slack = tolerance
    wanted, found = pairs = _pairs_by_onset(reference, detected, collar)
    agree = np.abs(reference.onset[wanted] - detected.onset[found]) - slack <= collar
    if not onsets_only:
        collars = np.maximum(collar, OFFSET_SHARE * reference.length)
        agree &= (
            np.abs(reference.offset[wanted] - detected.offset[found]) - slack <= collars[wanted]
        )
    return pairs.take(agree)


def _pairs_by_onset(
    reference: EventTable, detected: EventTable, seconds: np.ndarray | float
) -> Pairs:
    """The sorted pairs in one recording whose onsets lie within so many seconds, or just beyond."""
    low, high = (reference.keys(reference.onset + side * (seconds + 1e-6)) for side in (-1, 1))
    wanted, found = within(detected.keys(detected.onset), low, high)
    return Pairs(wanted, found[np.argsort(wanted * len(detected.onset) + found, kind="stable")])


def _firsts(values: np.ndarray) -> np.ndarray:
    """Where each distinct value first occurs."""
    return np.unique(values, return_index=True)[1]
