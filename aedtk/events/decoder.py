"""The one way from frame scores to events, for validation, `decode`, `detect` and the API."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from aedtk.data.events import Event
from aedtk.events.edges import MARK_FRAMES, Edge, EdgeFinder, Mark
from aedtk.events.pairing import Pairing
from aedtk.events.rivals import Rivalry
from aedtk.events.rule import Detection, Rule
from aedtk.events.runs import Runs

ROUNDING = 1e-7  # seconds
STEPS_PER_FRAME = 20
FULL_PEAK = 0.75  # the height of a point's target once it is blurred
# What stored models call each field of their rules.
STORED_KEYS = ("methods", "thresholds", "extensions", "reaches", "edge_levels", "lengths")


@dataclass(frozen=True)
class EventDecoder:
    """A rule for each class. With `exclusive`, classes that pair edges are one track.

    `rivals` lists, for each class, those that are never reported together with it.

    Scores have a column for each class, already smoothed. A network with edge outputs adds as many
    for onsets, and then for offsets.
    """

    classes: Sequence[str]
    frame_seconds: float
    rules: Sequence[Rule]
    exclusive: bool = False
    rivals: Sequence[Sequence[int]] = field(default_factory=list)
    patience: float = np.inf  # frames that a live stream may wait to see whether an event goes on

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "EventDecoder":
        """From what `to_dict` gives: a model file's description, or an ONNX file's metadata."""
        columns = [
            stored.get(key, [default] * len(stored["classes"]))
            for key, default in zip(STORED_KEYS, Rule(), strict=True)
        ]
        rules = list(map(Rule, *columns))
        exclusive, rivals = stored.get("exclusive", False), stored.get("rivals", [])
        return cls(stored["classes"], stored["frame_seconds"], rules, exclusive, rivals)

    def to_dict(self) -> dict[str, Any]:
        columns = map(list, zip(*self.rules, strict=True))
        about = {"classes": list(self.classes), "frame_seconds": self.frame_seconds}
        about |= dict(zip(STORED_KEYS, columns, strict=True))
        return about | {"exclusive": self.exclusive, "rivals": list(map(list, self.rivals))}

    def with_thresholds(self, thresholds: Mapping[str, float]) -> "EventDecoder":
        rules = [
            rule._replace(threshold=thresholds.get(name, rule.threshold))
            for name, rule in zip(self.classes, self.rules, strict=True)
        ]
        return replace(self, rules=rules)

    def events(self, blocks: Iterable[np.ndarray], duration: float = np.inf) -> list[Event]:
        """A recording's events by onset, from its consecutive blocks of scores."""
        return sorted(self.stream(blocks, duration))

    def stream(self, blocks: Iterable[np.ndarray], duration: float = np.inf) -> Iterator[Event]:
        """Each event as soon as it is certain, in constant memory."""
        thresholds = [float(np.float32(rule.threshold)) for rule in self.rules]
        rivalry = Rivalry(self.rivals) if any(self.rivals) else None
        for found, undecided in self._settled(blocks):
            kept = [each for each in found if each.confidence > thresholds[each.label]]
            for onset, offset, label, confidence in (
                rivalry.feed(kept, undecided) if rivalry else kept
            ):
                times = [min(self._seconds(frame), round(duration, 6)) for frame in (onset, offset)]
                if times[0] < times[1] or self.rules[label].method == "points":
                    yield Event(times[0], times[1], self.classes[label], confidence)

    def candidates(self, blocks: Iterable[np.ndarray]) -> Iterator[Detection]:
        """The detections before any threshold on their confidence."""
        return (detection for found, _ in self._settled(blocks) for detection in found)

    def _settled(
        self, blocks: Iterable[np.ndarray]
    ) -> Iterator[tuple[list[Detection], np.ndarray]]:
        """The detections that each block settles, and the earliest frame for each class's next."""
        runs = Runs({label: self.rules[label].level for label in self._labels("runs")})
        finder, pairings = self.edge_finder(), self.pairings()
        never = np.full(len(self.classes), np.inf)
        watched = pairings if any(self.rivals) else []
        for block in blocks:
            found, undecided = runs.feed(block) if runs.labels else [], never.copy()
            if finder:
                found += pair(pairings, *finder.feed(self.by_output(block)))
                for pairing in watched:
                    undecided[pairing.labels] = min(pairing.undecided, finder.undecided)
            yield found, undecided
        last = pair(pairings, *finder.finish(), is_last=True) if finder else []
        yield runs.finish() + last, never

    def by_output(self, block: np.ndarray) -> np.ndarray:
        """(frames, columns) as (frames, [score, onset, offset], classes)."""
        return block.reshape(len(block), 3, len(self.classes))

    def edge_finder(self) -> EdgeFinder | None:
        tracks, points = self._tracks(), self._labels("points")
        every = MARK_FRAMES if self.patience == np.inf else 1
        return EdgeFinder(tracks, points, len(self.classes), every) if tracks or points else None

    def pairings(self) -> list[Pairing]:
        """Classes that share a track share their medians as its rule."""

        def shared(track: list[int]) -> Rule:
            rules = [self.rules[label] for label in track]
            level, edge, length = np.median([(r.level, r.edge_level, r.length) for r in rules], 0)
            return Rule("edges", float(level), edge_level=float(edge), length=float(length))

        return [
            Pairing(shared(t) if t[1:] else self.rules[t[0]], t, self.patience)
            for t in self._tracks()
        ]

    def _seconds(self, frame: float) -> float:
        """Finer digits would follow the last bits of the scores, which batching sways."""
        return round(
            round(max(frame, 0) * STEPS_PER_FRAME) / STEPS_PER_FRAME * self.frame_seconds, 6
        )

    def _labels(self, method: str) -> list[int]:
        return [label for label, rule in enumerate(self.rules) if rule.method == method]

    def _tracks(self) -> list[list[int]]:
        labels = self._labels("edges")
        return [labels] if self.exclusive and labels else [[label] for label in labels]


def pair(
    pairings: list[Pairing], edges: list[Edge | Mark], points: list[Edge], is_last: bool = False
) -> list[Detection]:
    """The detections that these edges and peaks settle."""
    found = [
        Detection(peak.frame, peak.frame, peak.track, min(1, peak.height / FULL_PEAK))
        for peak in points
    ]
    for edge in edges:
        if isinstance(edge, Edge):
            found += pairings[edge.track].feed([edge])
            continue
        for track, pairing in enumerate(pairings):
            if pairing.onset:
                found += pairing.settle(edge.odds[track], edge.frame)
    for pairing in pairings if is_last else []:
        found += pairing.finish()
    return found


def merge_close(events: Iterable[Event], gap: float) -> list[Event]:
    """Join events of a class that are at most `gap` seconds apart."""
    joined: list[Event] = []
    for event in sorted(events, key=lambda event: (event.label, event.onset)):
        last = joined[-1] if joined else None
        if last and last.label == event.label and event.onset - last.offset <= gap + ROUNDING:
            peak = max(event.confidence or 0, last.confidence or 0)
            joined[-1] = last._replace(offset=event.offset, confidence=peak)
        else:
            joined.append(event)
    return sorted(joined)
