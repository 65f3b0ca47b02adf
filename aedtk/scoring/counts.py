"""From counts to figures. The counts stay beside the figures, so that folds can be pooled."""

from collections import Counter
from collections.abc import Iterable
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

COUNTS = ("reference", "detected", "correct")


class Counts(NamedTuple):
    """One level's counts as (blocks of recordings, classes), so that blocks can be resampled."""

    classes: list[str]
    reference: np.ndarray
    detected: np.ndarray
    correct: np.ndarray
    substitutions: int | None = None

    def figures(self) -> dict[str, Any]:
        wanted, found, right = (getattr(self, count).sum(0) for count in COUNTS)
        return f1_figures(self.classes, wanted, found, right, self.substitutions)


def f1_figures(
    classes: Iterable[str],
    reference: Iterable[int],
    detected: Iterable[int],
    correct: Iterable[int],
    substitutions: int | None = None,
) -> dict[str, Any]:
    """Overall and per-class figures; with the number of substitutions, error rates too.

    A class that is never detected scores 0. One that occurs on neither side has no F1.
    """
    per_class = {
        name: _rates(int(wanted), int(found), int(right), None if substitutions is None else 0)
        for name, wanted, found, right in zip(classes, reference, detected, correct, strict=True)
    }
    wanted, found, right = (sum(row[count] for row in per_class.values()) for count in COUNTS)
    overall = _rates(wanted, found, right, substitutions)
    if substitutions is not None:
        overall["substitutions"] = substitutions
        overall["deletions"] = wanted - right - substitutions
        overall["insertions"] = found - right - substitutions
    return {
        "micro_f1": overall.pop("f1"),
        "macro_f1": mean(row["f1"] for row in per_class.values()),
        **overall,
        "per_class": per_class,
    }


def pool(parts: list[dict[str, Any]]) -> dict[str, Any]:
    """The figures of several folds' summed counts."""
    totals: dict[str, Counter[str]] = {count: Counter() for count in COUNTS}
    for part in parts:
        for count, total in totals.items():
            total.update({name: row[count] for name, row in part["per_class"].items()})
    classes = sorted(totals["reference"])
    wanted, found, right = ([total[name] for name in classes] for total in totals.values())
    substitutions = (
        sum(part["substitutions"] for part in parts) if "substitutions" in parts[0] else None
    )
    return f1_figures(classes, wanted, found, right, substitutions)


def exact_share(total: int, correct: int) -> dict[str, Any]:
    """How many frames or clips have their whole set of classes right."""
    return {"share": _ratio(correct, total), "total": total, "correct": correct}


def reference_macro_f1(figures: dict[str, Any]) -> float | None:
    """Macro F1 over the reference's classes, which unlike the detected ones all systems share."""
    return mean(row["f1"] for row in figures["per_class"].values() if row["reference"])


def mean(values: Iterable[float | None]) -> float | None:
    """The mean of the values that are defined, if any is."""
    defined = [value for value in values if value is not None]
    return fmean(defined) if defined else None


def _rates(
    reference: int, detected: int, correct: int, substitutions: int | None
) -> dict[str, Any]:
    missed, extra = reference - correct, detected - correct
    rates = {
        "f1": _ratio(2 * correct, reference + detected),
        "precision": _ratio(correct, detected),
        "recall": _ratio(correct, reference),
    }
    if substitutions is not None:
        rates["error_rate"] = _ratio(missed + extra - substitutions, reference)
        rates["count_error"] = _ratio(detected - reference, reference)
    return rates | {"reference": reference, "detected": detected, "correct": correct}


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None
