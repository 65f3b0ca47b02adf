"""Which classes a system takes for which."""

from typing import NamedTuple

import numpy as np

from aedtk.scoring.spans import within

MOST_CLASSES = 12


class Confusions(NamedTuple):
    """Rows are true classes and columns detected ones. The last of each is `nothing`."""

    classes: list[str]
    counts: list[list[int]]


def confusion_matrix(
    classes: list[str],
    correct: np.ndarray,
    confused: tuple[np.ndarray, np.ndarray],
    missed: np.ndarray,
    extra: np.ndarray,
) -> Confusions:
    """The most confused classes. Each array has a label a case; `confused` is (true, detected)."""
    nothing, size = len(classes), len(classes) + 1
    true = np.r_[confused[0], missed, np.full_like(extra, nothing)]
    said = np.r_[confused[1], np.full_like(missed, nothing), extra]
    cell, count = np.unique(true * size + said, return_counts=True)
    rows, columns = np.divmod(cell, size)

    # Classes in the order of their largest confusion, then of their other errors.
    worst = np.lexsort((-count, np.maximum(rows, columns) == nothing))
    ranked = dict.fromkeys([*np.c_[rows, columns][worst].ravel().tolist(), *range(nothing)])
    shown = [*sorted([k for k in ranked if k != nothing][:MOST_CLASSES]), nothing]
    counts = np.diag(np.bincount(correct, minlength=size)[shown])
    kept = np.isin(rows, shown) & np.isin(columns, shown)
    row, column = np.searchsorted(shown, [rows[kept], columns[kept]])
    counts[row, column] = count[kept]
    return Confusions([classes[k] for k in shown[:-1]], counts.tolist())


def tag_confusions(classes: list[str], truth: np.ndarray, decided: np.ndarray) -> Confusions:
    """A tag that a clip lacks is confused with each tag that is falsely found there."""
    missed_clip, missed = np.nonzero(truth & ~decided)
    extra_clip, extra = np.nonzero(decided & ~truth)
    true, said = within(extra_clip, missed_clip, missed_clip + 1)
    correct, confused = np.nonzero(truth & decided)[1], (missed[true], extra[said])
    return confusion_matrix(
        classes, correct, confused, np.delete(missed, true), np.delete(extra, said)
    )
