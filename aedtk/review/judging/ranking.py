"""One model's detections as arrays, in bands of confidence that can be sampled at any size."""

import hashlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from aedtk.data.events import Event, Events

BANDS, DOUBTFUL_BANDS = 5, 2  # of equal width, for each class

# For each class, the lowest confidence and the size of each band that is measured, ascending.
Strata = dict[str, list[tuple[float, int]]]


class Band(NamedTuple):
    """One class's detections from the confidence `low` up to the next band, in a random order."""

    label: str
    low: float
    members: np.ndarray
    is_doubtful: bool
    doubt: float  # from 1 beside the threshold to 0 far from it


class Ranking:
    """`doubtful` candidates fell short of their threshold. They can improve a model, but they are
    no part of what is measured."""

    def __init__(self, found: Events, doubtful: Events | None = None) -> None:
        self.names = list(found)
        parts = [(at, found[name], 0) for at, name in enumerate(self.names)]
        parts += [(at, (doubtful or {}).get(name, []), 1) for at, name in enumerate(self.names)]
        measured = sorted({event.label for events in found.values() for event in events})
        others = {event.label for events in (doubtful or {}).values() for event in events}
        self.classes = [*measured, *sorted(others.difference(measured))]
        numbers = {label: number for number, label in enumerate(self.classes)}
        rows: np.ndarray = np.fromiter(
            (
                (at, e.onset, e.offset, numbers[e.label], _confidence(e), is_doubtful)
                for at, events, is_doubtful in parts
                for e in events
            ),
            np.dtype((float, 6)),
        )
        self._rows = np.unique(rows, axis=0)  # by recording and onset
        kept = self._rows[self._rows[:, 5] == 0]
        self.size = len(kept)
        # Without the names, so that it stays the same if the audio moves.
        self.digest = hashlib.sha256(kept.tobytes() + repr(measured).encode()).hexdigest()[:12]
        self.bands = list(self._bands())
        lengths = self._rows[:, 2] - self._rows[:, 1]
        self.typical_length = float(np.median(lengths)) if len(lengths) else 0.0
        self._starts = np.searchsorted(self._rows[:, 0], np.arange(len(self.names) + 1))

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: int) -> tuple[str, Event]:
        recording, onset, offset, label, confidence, _ = self._rows[index].tolist()
        return self.names[int(recording)], Event(
            onset, offset, self.classes[int(label)], confidence
        )

    def is_doubtful(self, index: int) -> bool:
        return bool(self._rows[index, 5])

    def between(self, name: str, start: float, stop: float) -> list[int]:
        """The candidates of a recording that reach into a stretch."""
        first, last = self._starts[self.names.index(name) :][:2]
        own = self._rows[first:last]
        return (first + np.flatnonzero((own[:, 1] <= stop) & (own[:, 2] >= start))).tolist()

    def strata(self) -> Strata:
        strata: Strata = {}
        for band in (band for band in self.bands if not band.is_doubtful):
            strata.setdefault(band.label, []).append((band.low, len(band.members)))
        return strata

    def _bands(self) -> Iterator[Band]:
        groups = (2 * self._rows[:, 3] + self._rows[:, 5]).astype(int)
        order = np.argsort(groups, kind="stable")
        for group, members in enumerate(np.split(order, np.bincount(groups).cumsum()[:-1])):
            if not len(members):
                continue
            number, is_doubtful = divmod(group, 2)
            # Each group has a seed of its own, so the doubtful ones don't sway the random sample.
            members = np.random.default_rng([int(self.digest, 16), group]).permutation(members)
            confidences, count = self._rows[members, 4], DOUBTFUL_BANDS if is_doubtful else BANDS
            edges = np.linspace(confidences.min(), confidences.max(), count + 1)[1:-1]
            places = np.searchsorted(edges, confidences, "right")
            for place in np.unique(places).tolist():
                own, height = places == place, (place + 0.5) / count
                label, low = self.classes[number], float(confidences[own].min())
                doubt = height if is_doubtful else 1 - height
                yield Band(label, low, members[own], bool(is_doubtful), doubt)


def _confidence(event: Event) -> float:
    return 1.0 if event.confidence is None else event.confidence
