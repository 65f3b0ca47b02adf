"""F1 at many thresholds at once, for tuning them."""

import numpy as np

THRESHOLDS = np.arange(1, 50) / 50


def f1_curve(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """One class's F1 of `scores > threshold` against `truth`, for each of `THRESHOLDS`."""
    size = len(THRESHOLDS) + 1
    passed = np.ceil(scores * size).astype(np.intp).clip(1, size) - 1  # thresholds below the score

    def above(bins: np.ndarray) -> np.ndarray:
        return np.bincount(bins, minlength=size)[::-1].cumsum()[::-1][1:]

    return 2 * above(passed[truth]) / np.maximum(1, above(passed) + truth.sum())
