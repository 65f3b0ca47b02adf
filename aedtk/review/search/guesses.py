"""Labels for unmarked audio: sure events, sure absence, and unknown in between."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from aedtk.data.events import Event, Region
from aedtk.data.excerpts import Excerpt
from aedtk.events.counts import Reference
from aedtk.events.rule import Detection
from aedtk.scoring.spans import EventTable
from aedtk.scoring.tolerance import are_points

OVERLAP = 0.3  # of a guess, that a surer event of its class may cover
MARGIN = 2  # frames beside an event, in which its edges are learnt


class Sureness(NamedTuple):
    """A detection above `present` is taken as an event, and a score below `absent` as none."""

    present: float
    absent: float


class Company(Enum):
    """What the examples show of how classes go together."""

    TAKE_TURNS = auto()  # where one sounds, no other does
    INDEPENDENT = auto()  # they may overlap, but one sound has one class
    TOGETHER = auto()  # one stroke may be of several


def company_of(events: EventTable, frame: float) -> Company:
    def pairs(stretched: EventTable) -> int:
        one, other = map(events.take, stretched.touching(stretched))
        return int((one.label != other.label).sum()) // 2

    starts_at_once = pairs(events._replace(offset=events.onset + frame))
    if are_points(events.length) or starts_at_once > len(events.label) / 10:
        return Company.TOGETHER
    overlaps = pairs(events._replace(offset=events.offset - events.length / 4))
    neighbours = pairs(events._replace(offset=events.offset + 3 * events.length))
    in_turn = neighbours > max(10 * overlaps, len(events.label) / 4)
    return Company.TAKE_TURNS if in_turn else Company.INDEPENDENT


class Guesser:
    def __init__(self, classes: list[str], frame: float, company: Company) -> None:
        self.classes, self.frame, self.company = classes, frame, company

    def relabel(
        self, given: Excerpt, scores: np.ndarray, found: Sequence[Detection], sure: Sureness
    ) -> Excerpt:
        """The excerpt with guesses wherever a person hasn't labelled it."""
        frames, reference = len(scores), Reference([given], self.classes)
        judged = reference.known(0, given.start, self.frame, frames)
        known, taken = judged | (scores < sure.absent), np.zeros_like(judged)
        times = (np.array([e[:2] for e in given.events]).reshape(-1, 2) - given.start) / self.frame
        marked = [
            Detection(onset, offset, self.classes.index(event.label), np.inf)
            for (onset, offset), event in zip(times, given.events, strict=True)
        ]
        events = list(given.events)
        for onset, offset, label, confidence in sorted([*marked, *found], key=lambda d: -d[3]):
            first, last = max(0, round(onset)), max(0, round(offset), round(onset) + 1)
            around = slice(max(0, first - MARGIN), last + MARGIN)
            if confidence < sure.present or first >= frames:
                continue
            if confidence != np.inf:
                own = around if onset == offset else slice(first, last)
                if (taken[own, label] | judged[own, label]).mean() > OVERLAP or self._is_explained(
                    taken[own]
                ):
                    continue
                start, stop = (given.start + edge * self.frame for edge in (onset, offset))
                events.append(Event(start, stop, self.classes[label]))
            taken[first:last, label] = True
            known[around, label if self.company is Company.TOGETHER else slice(None)] = True
        return given._replace(events=events, regions=self._regions(known, given.start))

    def _is_explained(self, taken: np.ndarray) -> bool:
        """Whether surer events of other classes account for these frames."""
        most = {Company.TAKE_TURNS: OVERLAP, Company.INDEPENDENT: 1 - OVERLAP, Company.TOGETHER: 1}
        return bool(taken.any(1).mean() > most[self.company])

    def _regions(self, known: np.ndarray, start: float) -> list[Region]:
        labels, frames = np.nonzero(np.diff(known.T, prepend=False, append=False))
        times = (start + frames * self.frame).reshape(-1, 2).tolist()
        return [Region(a, b, self.classes[k]) for (a, b), k in zip(times, labels[::2], strict=True)]
