"""From counts to figures. The counts stay beside the figures, so that folds can be pooled."""

from collections import Counter
from collections.abc import Iterable
from statistics import fmean
from typing import Any

COUNTS = ("reference", "detected", "correct")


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
    swaps = sum(part["substitutions"] for part in parts) if "substitutions" in parts[0] else None
    return f1_figures(classes, wanted, found, right, swaps)


def mean(values: Iterable[float | None]) -> float | None:
    """The mean of the values that are defined, if any is."""
    defined = [value for value in values if value is not None]
    return fmean(defined) if defined else None


def _rates(reference: int, detected: int, correct: int, swaps: int | None) -> dict[str, Any]:
    missed, extra = reference - correct, detected - correct
    rates = {
        "f1": _ratio(2 * correct, reference + detected),
        "precision": _ratio(correct, detected),
        "recall": _ratio(correct, reference),
    }
    if swaps is not None:
        rates["error_rate"] = _ratio(missed + extra - swaps, reference)
    return rates | {"reference": reference, "detected": detected, "correct": correct}


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None
