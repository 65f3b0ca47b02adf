"""Pairing onsets with offsets: the Viterbi path through two states, outside and inside an event.

An event from onset i to offset j earns

    w ln(h_i / ρ) + w ln(h_j / ρ) + Σ_t (logit z_t − logit θ) / length

for edges of heights h, scores z, the class's level θ, edge level ρ and typical length. So a long
event stays whole through a dip, and a run is cut where the network marks a new start.
"""

import math
from collections.abc import Iterable, Sequence

from aedtk.events.edges import Edge, log_odds
from aedtk.events.rule import Detection, Rule

EDGE_WEIGHT = 2.0  # w
CLEAR_EDGE = 0.5  # fainter edges lower an event's confidence
HOPELESS = 14.0  # more than an offset and a fresh onset can make up for


class Pairing:
    """One track of one recording. The two best paths differ only in their latest event."""

    def __init__(self, rule: Rule, labels: Sequence[int], patience: float = math.inf) -> None:
        self.rule, self.labels, self.patience = rule, labels, patience
        self.level_odds = float(log_odds(rule.level))
        self.outside, self.inside = 0.0, -math.inf
        self.onset: Edge | None = None  # of the best path that is inside an event
        self.latest: tuple[Edge, Edge] | None = None  # of the best path that is outside

    @property
    def undecided(self) -> float:
        """The frame at which an event may have begun that isn't given out yet."""
        return self.onset.frame if self.onset else math.inf

    def feed(self, edges: Iterable[Edge]) -> list[Detection]:
        """The events that no later edge can change."""
        settled = []
        for edge in edges:
            gain = EDGE_WEIGHT * math.log(edge.height / self.rule.edge_level)
            evidence = self._evidence(edge.odds, edge.frame)
            if edge.is_onset:
                if self.outside + gain - evidence > self.inside:
                    settled += self.finish()
                    self.inside, self.onset = self.outside + gain - evidence, edge
            elif self.onset and self.inside + gain + evidence > self.outside:
                self.outside, self.latest = self.inside + gain + evidence, (self.onset, edge)
        return settled

    def settle(self, odds: float, frame: float) -> list[Detection]:
        """Give out the latest event, if so much silence has followed that it can't go on.

        After `patience` frames it is enough that going on is the worse path.
        """
        last = self.latest[1] if self.latest else self.onset
        is_late = last and frame - last.frame >= self.patience
        lead = self.outside - self.inside - self._evidence(odds, frame)
        is_over = lead > (0 if is_late else HOPELESS)
        return self.finish() if is_over else []

    def finish(self) -> list[Detection]:
        latest, self.latest, self.onset, self.inside = self.latest, None, None, -math.inf
        if not latest or latest[1].frame <= latest[0].frame:
            return []
        onset, offset = latest
        means = (offset.scores - onset.scores) / (offset.frame - onset.frame)
        clarity = min(1, math.sqrt(onset.height * offset.height) / CLEAR_EDGE)
        best = means.argmax()  # the event is classed as a whole
        confidence = min(1.0, float(means[best])) * math.sqrt(clarity)
        return [Detection(onset.frame, offset.frame, self.labels[best], confidence)]

    def _evidence(self, odds: float, frame: float) -> float:
        return (odds - frame * self.level_odds) / self.rule.length
