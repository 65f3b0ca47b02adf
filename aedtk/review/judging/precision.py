"""Each class's precision, from the random sample alone."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from aedtk.review.judging.ranking import Strata
from aedtk.review.judging.verdicts import Verdict
from aedtk.scoring.tables import UNDEFINED, Table, number

TAIL = 0.025  # of a 95% interval
FEWEST_VERDICTS = 10  # above a threshold that is chosen


class Estimate(NamedTuple):
    """Of a class's detections with at least the confidence `least`. None is not yet known."""

    label: str
    least: float
    detections: int
    verdicts: int
    precision: float | None = None
    low: float | None = None
    high: float | None = None


class Sample:
    """One class's verdicts. Each stands for an equal share of the detections in its band."""

    def __init__(self, label: str, strata: Strata, verdicts: Sequence[Verdict]) -> None:
        lows, self.sizes = map(np.array, zip(*strata[label], strict=True))
        self.label, self.lowest = label, float(lows[0])
        self.confidences = np.array([verdict.shown.confidence for verdict in verdicts], float)
        self.right, self.unsure = (
            np.array([verdict.answer == answer for verdict in verdicts], bool)
            for answer in ("right", "unsure")
        )
        bands = (np.searchsorted(lows, self.confidences, "right") - 1).clip(0)
        counts = np.bincount(bands, minlength=len(lows))
        self.weights, self.has_all_bands = self.sizes[bands] / counts[bands], counts.all()

    def estimate(self, least: float | None = None) -> Estimate:
        """The interval is Clopper and Pearson's at Kish's effective sample size.

        An unsure verdict counts as wrong for its lower end, and as right for its upper end.
        """
        least = self.lowest if least is None else least
        above = self.confidences >= least
        if not self.has_all_bands or self.unsure[above].all():
            return Estimate(self.label, least, int(self.sizes.sum()), len(above))
        weights = self.weights[above]
        shares = weights / weights.sum()
        right, unsure = shares @ self.right[above], shares @ self.unsure[above]
        wrong, size = max(1 - right - unsure, 0), 1 / (shares @ shares)
        low, high = _lower_end(right, size), 1 - _lower_end(wrong, size)
        figures = map(float, (right / (right + wrong), low, high))
        return Estimate(self.label, least, round(weights.sum()), len(weights), *figures)

    def reaching(self, precision: float) -> Estimate | None:
        """The estimate at the lowest confidence that gives this precision."""
        for least in [self.lowest, *np.unique(self.confidences[self.right]).tolist()]:
            found = self.estimate(least)
            if found.verdicts >= FEWEST_VERDICTS and (found.precision or 0) >= precision - 1e-9:
                return found
        return None


def samples_of(ranking: str, strata: Strata, verdicts: Iterable[Verdict]) -> list[Sample]:
    by_class: dict[str, list[Verdict]] = {label: [] for label in strata}
    for verdict in verdicts:
        if verdict.purpose == "measure" and verdict.ranking == ranking:
            by_class.get(verdict.shown.label, []).append(verdict)
    return [Sample(label, strata, own) for label, own in by_class.items()]


def precision_table(title: str, estimates: Iterable[Estimate], note: str = "") -> Table:
    rows = []
    for label, *figures, low, high in estimates:
        interval = UNDEFINED if low is None else f"{number(low)} to {number(high)}"
        rows.append([label, *map(number, figures), interval])
    header = ["Class", "Confidence from", "Detections", "Verdicts", "Precision", "95% interval"]
    return Table(title, header, rows, note)


def _lower_end(share: float, size: float) -> float:
    return betaincinv(share * size, max(1 - share, 0) * size + 1, TAIL) if share > 1e-9 else 0.0
