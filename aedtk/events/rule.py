"""How one class's scores become events, and what comes out."""

from typing import Literal, NamedTuple


class Rule(NamedTuple):
    """An event needs a confidence above `threshold`, and scores above `level` belong to it.

    `runs` are hysteresis on scores that were averaged over `smoothing` frames either side.
    `edges` pairs onsets with offsets, of which those above `edge_level` speak for an event, and
    `length` is the class's typical one in frames. `points` are the peaks of the scores.
    """

    method: Literal["runs", "edges", "points"] = "runs"
    threshold: float = 0.5
    level_share: float = 1.0  # of the threshold, so that a user's threshold moves both
    smoothing: int = 0
    edge_level: float = 0.2
    length: float = 1.0

    @property
    def level(self) -> float:
        level = self.threshold * self.level_share
        return level if self.method == "runs" else min(max(level, 0.01), 0.5)

    def at_threshold(self, threshold: float) -> "Rule":
        """The rule with another threshold and the same level."""
        if self.method == "runs":  # every run's peak is above the level anyway
            threshold = max(threshold, self.level)
        return self._replace(threshold=threshold, level_share=self.level / threshold)


class Detection(NamedTuple):
    """An event in frames, with its class's index."""

    onset: float
    offset: float
    label: int
    confidence: float
