"""Events as runs of frames above a level. With a threshold on their peaks, that is hysteresis."""

import numpy as np

from aedtk.events.rule import Detection


class Runs:
    """Takes one recording's scores block by block, and gives each run once it has ended."""

    def __init__(self, levels: dict[int, float]) -> None:
        self.labels = list(levels)
        self.levels = np.array(list(levels.values()), np.float32)
        self.frame = 0
        self.open: dict[int, Detection] = {}

    def feed(self, block: np.ndarray) -> list[Detection]:
        if not len(block):
            return []
        # A silent frame after each class ends its last run, so all classes make one sequence.
        scores = np.zeros((len(self.labels), len(block) + 1), np.float32)
        own = block[:, self.labels]
        scores[:, :-1] = np.where(own > self.levels, own, 0).T
        changes = np.flatnonzero(np.diff(scores.ravel() > 0, prepend=False))
        rows, frames = np.divmod(changes, scores.shape[1])
        peaks = np.maximum.reduceat(scores.ravel(), changes[::2])
        columns = frames[::2] + self.frame, frames[1::2] + self.frame, rows[::2], peaks
        self.frame += len(block)

        ended, earlier, self.open = [], self.open, {}
        for onset, offset, row, peak in zip(*(c.tolist() for c in columns), strict=True):
            label = self.labels[row]
            if label in earlier and earlier[label].offset == onset:
                before = earlier.pop(label)
                onset, peak = before.onset, max(peak, before.confidence)
            if offset == self.frame:
                self.open[label] = Detection(onset, offset, label, peak)
            else:
                ended.append(Detection(onset, offset, label, peak))
        return [*earlier.values(), *ended]

    def finish(self) -> list[Detection]:
        return list(self.open.values())
