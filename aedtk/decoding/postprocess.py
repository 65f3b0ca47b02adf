"""From frame scores to events."""

from collections.abc import Iterable, Iterator

import numpy as np

from aedtk.data.events import Event


def moving_average(
    scores: np.ndarray, reach: int, first: np.ndarray | int, end: np.ndarray | int
) -> np.ndarray:
    """The mean of scores (frames, ...) over `reach` frames either side, within [first, end)."""
    if not reach:
        return scores
    at = np.arange(len(scores))
    low, high = np.maximum(at - reach, first), np.minimum(at + reach + 1, end)
    sums = np.cumulative_sum(scores, axis=0, dtype=np.float64, include_initial=True)
    return ((sums[high] - sums[low]).T / (high - low)).T.astype(np.float32)


def smooth(blocks: Iterable[np.ndarray], reaches: list[int]) -> Iterator[np.ndarray]:
    """A stream of scores (frames, classes) with each class's moving average applied."""
    context, by_class = max(reaches), np.array(reaches)

    def averaged(scores: np.ndarray) -> np.ndarray:
        result = np.empty_like(scores)
        for reach in set(reaches):
            chosen = by_class == reach
            result[:, chosen] = moving_average(scores[:, chosen], reach, 0, len(scores))
        return result

    held, done = None, 0  # the first `done` frames that are held were passed on already
    for block in blocks:
        if held is not None and (ready := len(held) - context) > done:
            yield averaged(held)[done:ready]
            held, done = held[max(0, ready - context) :], min(ready, context)
        held = block if held is None else np.concatenate([held, block])
    if held is not None:
        yield averaged(held)[done:]


def active_runs(blocks: Iterable[np.ndarray], thresholds: np.ndarray) -> list[tuple[int, ...]]:
    """(class, first frame, end frame, peak score) for each run above the threshold in a block."""
    runs: list[tuple[int, ...]] = []
    start = 0
    for block in blocks:
        # A silent frame after each class ends its last run, so all classes make one sequence.
        scores = np.zeros((block.shape[1], len(block) + 1), np.float32)
        scores[:, :-1] = np.where(block > thresholds, block, 0).T
        edges = np.flatnonzero(np.diff(scores.ravel() > 0, prepend=False))
        labels, frames = np.divmod(edges, scores.shape[1])
        peaks = np.maximum.reduceat(scores.ravel(), edges[::2])
        columns = labels[::2], frames[::2] + start, frames[1::2] + start, peaks
        runs += zip(*(column.tolist() for column in columns), strict=True)
        start += len(block)
    return runs


def to_events(
    runs: list[tuple[int, ...]],
    classes: list[str],
    frame_seconds: float,
    duration: float,
    min_duration: float = 0,
    merge_gap: float = 0,
) -> list[Event]:
    """Join runs that are at most `merge_gap` seconds apart, then drop the short ones."""
    tolerance = 1e-7
    joined: list[Event] = []
    for label, first, end, peak in sorted(runs):
        onset, offset = (round(min(at * frame_seconds, duration), 6) for at in (first, end))
        event = Event(onset, offset, classes[label], peak)
        last = joined[-1] if joined else None
        if last and last.label == event.label and onset - last.offset <= merge_gap + tolerance:
            joined[-1] = last._replace(offset=offset, confidence=max(peak, last.confidence or 0))
        elif offset > onset:
            joined.append(event)
    return sorted(e for e in joined if e.offset - e.onset >= min_duration - tolerance)
