"""From frame scores to events."""

from collections.abc import Iterable, Iterator

import numpy as np

from aedtk.data.events import Event

TOLERANCE = 1e-7  # seconds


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
    runs: list[tuple[int, ...]], classes: list[str], frame_seconds: float, duration: float
) -> list[Event]:
    """The runs as events in seconds, by class. Runs that a block's end had cut are whole again."""
    events = []
    for label, first, end, peak in sorted(runs):
        onset, offset = (round(min(at * frame_seconds, duration), 6) for at in (first, end))
        if offset > onset:
            events.append(Event(onset, offset, classes[label], peak))
    return join(events, 0)


def join(events: Iterable[Event], gap: float) -> list[Event]:
    """Merge events of a class that are at most `gap` seconds apart. They come sorted by class."""
    joined: list[Event] = []
    for event in events:
        last = joined[-1] if joined else None
        if last and last.label == event.label and event.onset - last.offset <= gap + TOLERANCE:
            peak = max(event.confidence or 0, last.confidence or 0)
            joined[-1] = last._replace(offset=event.offset, confidence=peak)
        else:
            joined.append(event)
    return joined


def extended(scores: np.ndarray, extend: float, first: np.ndarray, end: np.ndarray) -> np.ndarray:
    """For each frame of one class, the threshold below which it is part of an event.

    An event needs a frame above the threshold, and extends while scores stay above `extend` times
    the threshold, within [first, end). This gives the outcome for all thresholds at once.
    """
    if extend == 1:
        return scores
    at = np.arange(len(scores))
    onward = _carry(scores, np.where(at == first, scores, scores / extend))
    back = _carry(scores[::-1], np.where(at == end - 1, scores, scores / extend)[::-1])
    return np.maximum(onward, back[::-1])


def _carry(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """f[t] = clip(f[t − 1], low[t], high[t]). Clips compose, so the reach doubles each pass."""
    low, high, reach = low.copy(), high.copy(), 1
    while (low < high).any():
        bounds = low[reach:], high[reach:]
        low[reach:], high[reach:] = low[:-reach].clip(*bounds), high[:-reach].clip(*bounds)
        reach *= 2
    return low
