"""Classes that never sound together: learning them from labels, and keeping their events apart."""

from collections.abc import Iterable, Sequence

import numpy as np

from aedtk.events.counts import Reference
from aedtk.events.rule import Detection

LEAST_EXPECTED = 10  # overlaps that chance would have given, so that having none means something
SLIP = 0.2  # of the shorter event: an overlap this small is a slip of the hand
LEAST_LEFT = 0.5  # of an event, for it to outlive being cut


def learn_rivals(reference: Reference) -> list[list[int]]:
    """For each class, those that it never overlaps although they share recordings with it.

    Classes from different recordings had no chance to overlap, so they stay free to.
    """
    events = reference.events.take(reference.events.length > 0)
    one, other = map(events.take, events.touching(events))
    overlaps = one.cut_to(other).length > SLIP * np.minimum(one.length, other.length)
    together = np.eye(reference.classes, dtype=bool)
    together[one.label[overlaps], other.label[overlaps]] = True

    expected = np.zeros(together.shape)
    for excerpt in np.unique(events.recording).tolist():
        own = reference.events_in(excerpt)
        own = own.take(own.length > 0)
        labels, places, counts = np.unique(own.label, return_inverse=True, return_counts=True)
        filled = np.bincount(places, own.length) / reference.seconds[excerpt]
        expected[np.ix_(labels, labels)] += np.outer(counts, filled) + np.outer(filled, counts)
    if together.sum() == len(together):  # with no overlap at all, every pair speaks for the others
        has_events = expected.diagonal() > 0
        expected = np.triu(expected, 1).sum() * np.outer(has_events, has_events)
    return [np.flatnonzero(row).tolist() for row in ~together & (expected >= LEAST_EXPECTED)]


class Rivalry:
    """Takes one recording's events. Where two rivals overlap, the less confident one is cut."""

    def __init__(self, rivals: Sequence[Sequence[int]]) -> None:
        self.are_rivals = np.zeros((len(rivals), len(rivals)), bool)
        for label, own in enumerate(rivals):
            self.are_rivals[label, list(own)] = True
        self.stronger: dict[Detection, set[Detection]] = {}  # of each event that is held back

    def feed(self, found: Iterable[Detection], undecided: np.ndarray) -> list[Detection]:
        """The events that no rival can still reach, if each class's next is at `undecided`."""
        self.stronger |= {event: set() for event in found}
        if not self.stronger:
            return []
        self._meet(sorted(self.stronger))
        safe_until = np.where(self.are_rivals, undecided, np.inf).min(1).tolist()
        ready = [event for event in self.stronger if event.offset <= safe_until[event.label]]
        return [rest for event in ready if (rest := _outside(event, self.stronger.pop(event)))]

    def _meet(self, by_onset: list[Detection]) -> None:
        for position, event in enumerate(by_onset):
            for later in range(position + 1, len(by_onset)):
                if (other := by_onset[later]).onset >= event.offset:
                    break
                if self.are_rivals[event.label, other.label]:
                    weaker, stronger = sorted([event, other], key=lambda each: each.confidence)
                    self.stronger[weaker].add(stronger)


def _outside(event: Detection, stronger: set[Detection]) -> Detection | None:
    """The longest part of an event that the stronger ones leave, if that is enough."""
    if not stronger:
        return event
    parts, start = [], event.onset
    for other in sorted(stronger):
        parts.append((start, other.onset))
        start = max(start, other.offset)
    onset, offset = max([*parts, (start, event.offset)], key=lambda part: part[1] - part[0])
    is_enough = offset - onset >= LEAST_LEFT * (event.offset - event.onset)
    return event._replace(onset=onset, offset=offset) if is_enough else None
