"""Where events may start and end: the peaks of onset and offset curves, finer than a frame.

A curve is the network's own output for that edge plus the slope of the class's score. The first
parts neighbours that have no gap, and the second is the steadier of the two.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

CONTEXT = 5  # frames either side that a peak depends on
FAINTEST = 0.01
SCORE_FLOOR = 0.01  # keeps one frame's log odds from outweighing many others
ONSET_DELAY = 1.5  # frames: an onset this close before an offset belongs to the next event
MARK_FRAMES = 16


class Edge(NamedTuple):
    """Sums run from the recording's start up to the edge. A point's `frame` is its time."""

    track: int
    frame: float
    is_onset: bool
    height: float
    odds: float  # the sum of the track's log odds
    scores: np.ndarray  # the sums of the scores of the track's classes


class Mark(NamedTuple):
    """Every track's sum of log odds at a fixed frame, so that silence can end an event."""

    frame: float
    odds: np.ndarray


def log_odds(scores: np.ndarray | float) -> np.ndarray:
    return np.log((scores + SCORE_FLOOR) / (1 + SCORE_FLOOR - scores))


class EdgeFinder:
    """Takes one recording's scores (frames, [score, onset, offset], classes), block by block.

    A track is one class, or several that never overlap, whose scores add up.
    """

    def __init__(
        self,
        tracks: Sequence[Sequence[int]],
        points: Sequence[int],
        classes: int,
        mark_frames: int = MARK_FRAMES,
    ):
        self.mark_frames = mark_frames
        self.tracks, self.points = [list(track) for track in tracks], list(points)
        # Silence before the start lets an event begin there.
        self.held = np.zeros((2 * CONTEXT, 3, classes), np.float32)
        self.frame = -CONTEXT  # all before it is done
        self.odds, self.scores = np.zeros(len(tracks)), np.zeros(classes)
        self.waiting: list[Edge | Mark] = []

    def feed(self, block: np.ndarray) -> tuple[list[Edge | Mark], list[Edge]]:
        """The tracks' edges and marks in order, and the peaks of the point classes."""
        held = np.concatenate([self.held, block])
        self.held = held[-2 * CONTEXT :]
        frames, columns, heights = _peaks(held[:, 0, self.points])
        points = [
            Edge(self.points[column], self.frame + frame, True, height, 0, np.zeros(0))
            for frame, column, height in zip(
                frames.tolist(), columns, heights.tolist(), strict=True
            )
        ]
        edges = sorted(self.waiting + (self._edges(held) if self.tracks else []), key=_order)
        self.frame += len(block)
        # A peak of the next block may yet lie before the last ones of this.
        self.waiting = [edge for edge in edges if _order(edge) >= self.frame - 2]
        return edges[: len(edges) - len(self.waiting)], points

    @property
    def undecided(self) -> float:
        """The earliest frame of an edge that is still to come."""
        return self.frame - 2 - ONSET_DELAY

    def finish(self) -> tuple[list[Edge | Mark], list[Edge]]:
        return self.feed(np.zeros((4 * CONTEXT, *self.held.shape[1:]), np.float32))

    def _edges(self, held: np.ndarray) -> list[Edge | Mark]:
        members = np.concatenate(self.tracks)
        firsts = np.cumsum([0, *map(len, self.tracks)])[:-1]
        joined = held[:, :, members]
        if len(members) > len(firsts):
            joined = np.minimum(np.add.reduceat(joined, firsts, axis=2), 1)
        slope = np.gradient(_blur(joined[:, 0]), axis=0)
        curves = np.hstack([joined[:, 1] + slope.clip(0), joined[:, 2] - slope.clip(None, 0)])
        frames, columns, heights = _peaks(curves)
        is_offset, tracks = np.divmod(columns, len(self.tracks))

        odds = _RunningSum(log_odds(joined[:, 0]), self.odds)
        scores = _RunningSum(held[:, 0], self.scores)
        self.odds, self.scores = odds.at_end, scores.at_end
        own_scores: list[np.ndarray] = [np.zeros(0)] * len(frames)
        for track in np.unique(tracks).tolist():
            own = np.flatnonzero(tracks == track)
            sums = scores.at(frames[own, None], np.array(self.tracks[track]))
            for position, row in zip(own.tolist(), sums, strict=True):
                own_scores[position] = row
        fields = tracks, self.frame + frames, is_offset == 0, heights, odds.at(frames, tracks)
        marked = range(-self.frame % self.mark_frames, len(held) - 2 * CONTEXT, self.mark_frames)
        marks = map(Mark, (self.frame + at for at in marked), odds.sums[CONTEXT:][marked])
        return [*map(Edge, *(field.tolist() for field in fields), own_scores), *marks]


class _RunningSum:
    """Of values with context either side, going on from `before` at the end of the first."""

    def __init__(self, values: np.ndarray, before: np.ndarray) -> None:
        self.values = values
        sums = np.cumulative_sum(values, axis=0, dtype=np.float64, include_initial=True)
        self.sums = sums + (before - sums[CONTEXT])
        self.at_end = self.sums[-1 - CONTEXT]

    def at(self, frames: np.ndarray, columns: np.ndarray) -> np.ndarray:
        whole, part = np.divmod(frames + CONTEXT, 1)
        rows = whole.astype(int)
        return self.sums[rows, columns] + part * self.values[rows, columns]


def _order(edge: Edge | Mark) -> float:
    return edge.frame + ONSET_DELAY * (isinstance(edge, Edge) and edge.is_onset)


def _blur(curves: np.ndarray) -> np.ndarray:
    blurred = curves / 2
    blurred[1:] += curves[:-1] / 4
    blurred[:-1] += curves[1:] / 4
    return blurred


def _peaks(curves: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each peak's centre of mass in frames past the context, its column, and its height."""
    blurred = _blur(curves)
    before, here, after = (
        blurred[CONTEXT + step : len(curves) - CONTEXT + step] for step in (-1, 0, 1)
    )
    rows, columns = np.nonzero((here > FAINTEST) & (here > before) & (here >= after))
    steps = np.arange(-2, 3)
    weights = curves[CONTEXT + rows[:, None] + steps, columns[:, None]]
    return rows + 0.5 + (weights * steps).sum(1) / weights.sum(1), columns, here[rows, columns]
