"""Where a system went wrong: which classes it confuses, and its worst stretches of audio."""

from typing import NamedTuple

import numpy as np

from aedtk.scoring.spans import within


class Confusions(NamedTuple):
    """Rows are true classes and columns detected ones. The last of each is `nothing`."""

    classes: list[str]
    counts: list[list[int]]


class Mistakes:
    """Misses and false alarms in numbered places: seconds of a timeline, or clips.

    Each activity is one number, class × places + place.
    """

    def __init__(
        self, classes: list[str], places: int, wanted: np.ndarray, found: np.ndarray
    ) -> None:
        self.classes = classes
        is_found = np.isin(wanted, found)
        self.correct = np.bincount(wanted[is_found] // places, minlength=len(classes))
        self.missed_label, self.missed_place = np.divmod(wanted[~is_found], places)
        self.extra_label, self.extra_place = np.divmod(found[~np.isin(found, wanted)], places)

    def confusions(self, most: int) -> Confusions:
        """How often one class was missed where another was falsely found, for the worst classes."""
        size = len(self.classes) + 1
        nothing = size - 1
        missed, extra = within(self.extra_place, self.missed_place, self.missed_place + 1)
        only_missed = np.delete(self.missed_label, missed)
        only_extra = np.delete(self.extra_label, extra)
        true = np.r_[self.missed_label[missed], only_missed, np.full_like(only_extra, nothing)]
        said = np.r_[self.extra_label[extra], np.full_like(only_missed, nothing), only_extra]
        cell, count = np.unique(true * size + said, return_counts=True)
        rows, columns = np.divmod(cell, size)

        # Classes in the order of their largest confusion, then of their other errors.
        worst = np.lexsort((-count, np.maximum(rows, columns) == nothing))
        ranked = dict.fromkeys([*np.c_[rows, columns][worst].ravel().tolist(), *range(nothing)])
        shown = [*sorted([k for k in ranked if k != nothing][:most]), nothing]
        counts = np.diag([*self.correct[shown[:-1]], 0])
        kept = np.isin(rows, shown) & np.isin(columns, shown)
        row, column = np.searchsorted(shown, [rows[kept], columns[kept]])
        counts[row, column] = count[kept]
        return Confusions([self.classes[k] for k in shown[:-1]], counts.tolist())

    def worst(self, windows: np.ndarray, weights: np.ndarray, most: int) -> list[int]:
        """The windows with the most errors, given each error's window and weight, misses first.

        Windows whose main error is a new one come first, so that one fault can't fill the page.
        """
        kinds = np.r_[2 * self.missed_label, 2 * self.extra_label + 1]
        names, window = np.unique(windows, return_inverse=True)
        candidates = np.argsort(-np.bincount(window, weights), kind="stable")[: 10 * most].tolist()
        firsts: dict[int, int] = {}
        for w in candidates:
            firsts.setdefault(int(np.bincount(kinds[window == w]).argmax()), w)
        chosen = list(dict.fromkeys([*firsts.values(), *candidates]))[:most]
        return [int(names[w]) for w in candidates if w in chosen]

    @property
    def places(self) -> np.ndarray:
        """The place of each error, misses first."""
        return np.r_[self.missed_place, self.extra_place]
