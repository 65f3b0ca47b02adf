"""Filters over a stream of frames."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np


def with_context(blocks: Iterable[np.ndarray], frames: int) -> Iterator[tuple[np.ndarray, slice]]:
    """Each stretch of a stream once, as a slice of an array that has `frames` more either side.

    Only the stream's own ends have less.
    """
    held, done = None, 0
    for block in blocks:
        held = block if held is None else np.concatenate([held, block])
        if (ready := len(held) - frames) > done:
            yield held, slice(done, ready)
            held, done = held[max(0, ready - frames) :], min(ready, frames)
    if held is not None and done < len(held):
        yield held, slice(done, len(held))


def moving_average(scores: np.ndarray, half_width: int) -> np.ndarray:
    """The mean of scores (frames, columns) over so many frames either side, as far as they go."""
    at = np.arange(len(scores))
    low, high = np.maximum(at - half_width, 0), np.minimum(at + half_width + 1, len(scores))
    sums = np.cumulative_sum(scores, axis=0, dtype=np.float64, include_initial=True)
    return ((sums[high] - sums[low]) / (high - low)[:, None]).astype(np.float32)


def smooth(blocks: Iterable[np.ndarray], half_widths: Sequence[int]) -> Iterator[np.ndarray]:
    """A stream of scores with a moving average on each of its first columns."""
    for held, ready in with_context(blocks, max(half_widths)):
        result = held[ready].copy()
        for half_width in set(half_widths) - {0}:
            columns = np.flatnonzero(np.equal(half_widths, half_width))
            result[:, columns] = moving_average(held[:, columns], half_width)[ready]
        yield result
