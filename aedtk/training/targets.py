"""Labels as arrays (frames, classes). Frame t covers `start + t × step` onwards."""

import numpy as np

from aedtk.scoring.spans import EventTable

EDGE_FRAMES = 2  # an edge's target falls from 1 to 0 over so many frames either side


def event_roll(
    events: EventTable, start: float, step: float, frames: int, classes: int
) -> np.ndarray:
    """Whether a class is active in the middle of each frame.

    An event too short to reach a frame's middle marks the frame that it lies in.
    """
    roll = np.zeros((frames, classes), bool)
    for onset, offset, label in _nearby(events, start, step, frames):
        first, last = round(onset), round(offset)
        if first == last:
            first = int((onset + offset) // 2)
            last = first + 1
        roll[max(first, 0) : max(last, 0), label] = True
    return roll


def edge_targets(
    events: EventTable, start: float, step: float, frames: int, classes: int
) -> np.ndarray:
    """(frames, 3 × classes): the share of each frame that a class fills, its onsets, its offsets.

    Edges are triangles, whose centres of mass keep the exact times. So are points, in part one.
    """
    targets, middles = np.zeros((3, classes, frames), np.float32), np.arange(frames) + 0.5
    for onset, offset, label in _nearby(events, start, step, frames):
        edges = 1 - np.abs(middles - [[onset], [offset]]) / EDGE_FRAMES
        if onset == offset:
            targets[0, label] = np.maximum(targets[0, label], edges[0])
        else:
            filled = np.minimum(offset, middles + 0.5) - np.maximum(onset, middles - 0.5)
            targets[0, label] += np.maximum(filled, 0)
            targets[1:, label] = np.maximum(targets[1:, label], edges)
    return np.minimum(targets, 1).reshape(-1, frames).T


def _nearby(
    events: EventTable, start: float, step: float, frames: int
) -> list[tuple[float, float, int]]:
    onsets, offsets = (events.onset - start) / step, (events.offset - start) / step
    near = (offsets >= -EDGE_FRAMES) & (onsets < frames + EDGE_FRAMES)
    return list(
        zip(*(column[near].tolist() for column in (onsets, offsets, events.label)), strict=True)
    )
