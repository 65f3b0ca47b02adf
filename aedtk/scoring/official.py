"""The figures of sed_eval, the DCASE challenges' own scorer, for those who must quote it."""

import math
import warnings
from typing import Any

from aedtk.scoring.detection import SEGMENT_SECONDS, EventPair
from aedtk.scoring.spans import EventTable
from aedtk.scoring.tolerance import OFFSET_SHARE, Tolerance


def sed_eval_figures(pair: EventPair, tolerance: Tolerance) -> dict[str, Any]:
    """Its overall figures only: its class averages leave out classes that were never detected."""
    with warnings.catch_warnings(action="ignore"):  # it imports the deprecated pkg_resources
        from sed_eval import sound_event

    segments = sound_event.SegmentBasedMetrics(pair.classes, SEGMENT_SECONDS)
    events = sound_event.EventBasedMetrics(
        pair.classes,
        t_collar=tolerance.collar,
        percentage_of_length=OFFSET_SHARE,
        evaluate_offset=not tolerance.onsets,
    )
    return {
        "segment": _evaluate(segments, pair, pair.clipped),
        "event": _evaluate(events, pair, [pair.reference, pair.detected]),
    }


def _evaluate(metrics: Any, pair: EventPair, sides: list[EventTable]) -> dict[str, float | None]:
    lists: list[tuple[list[Any], list[Any]]] = [([], []) for _ in pair.ids]
    for side, table in enumerate(sides):
        for recording, label, onset, offset in zip(*(c.tolist() for c in table), strict=True):
            event = {"onset": onset, "offset": offset, "event_label": pair.classes[label]}
            lists[recording][side].append(event)
    for reference, detected in lists:
        metrics.evaluate(reference, detected)
    figures = metrics.overall_f_measure() | metrics.overall_error_rate()
    return {key: float(value) if math.isfinite(value) else None for key, value in figures.items()}
