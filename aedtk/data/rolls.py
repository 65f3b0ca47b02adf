"""Labels as arrays: which classes are active at which times."""

import numpy as np

from aedtk.data.datadir import DataDir

SPAN = np.dtype([("onset", "f8"), ("offset", "f8"), ("label", "i8")])


def label_spans(data: DataDir, classes: list[str]) -> list[np.ndarray]:
    """Each recording's events as a `SPAN` array. A tag spans all time."""
    index = {name: position for position, name in enumerate(classes)}

    def spans(name: str) -> list[tuple[float, float, int]]:
        if data.events is not None:
            return [(e.onset, e.offset, index[e.label]) for e in data.events[name]]
        return [(0, np.inf, index[tag]) for tag in sorted(data.classes_in(name))]

    return [np.array(spans(name), SPAN) for name in data.audio]


def event_roll(
    spans: np.ndarray, start: float, step: float, frames: int, classes: int
) -> np.ndarray:
    """(frames, classes): whether a class is active in the middle of each frame.

    Frame t covers `start + t × step` onwards. An event too short to reach a frame's middle marks
    the frame that it lies in, so that no event is lost.
    """
    roll = np.zeros((frames, classes), bool)
    nearby = spans[(spans["offset"] >= start) & (spans["onset"] < start + frames * step)]
    for onset, offset, label in nearby.tolist():
        onset, offset = (onset - start) / step, min((offset - start) / step, frames + 1)
        first, last = round(onset), round(offset)
        if first == last:
            first = int((onset + offset) // 2)
            last = first + 1
        roll[max(first, 0) : max(last, 0), label] = True
    return roll
