"""Noticing that a set's labels cover only a part of its audio."""

from collections.abc import Sequence

import numpy as np

from aedtk.data.excerpts import Excerpt
from aedtk.data.regions import covered, overlaps
from aedtk.errors import some
from aedtk.events.decoder import EventDecoder
from aedtk.events.fitting import Scored
from aedtk.events.smoothing import smooth

CONFIDENT = 0.4
HIGHEST_THRESHOLD = 0.8  # missing labels drive a fitted one up, which would hide them
NEAR_FRAMES = 3  # a detection this close to a label may belong to it
CLUSTER = 3  # detections in one stretch without a label
LEAST_SHARE = 0.05  # of the labelled events


def partial_labels_note(
    decoder: EventDecoder, scored: Sequence[Scored], excerpts: Sequence[Excerpt]
) -> str | None:
    """A message if confident false alarms cluster where nothing at all is labelled."""
    if not all(excerpt.has_times for excerpt in excerpts):
        return None
    lowered = [min(rule.threshold, HIGHEST_THRESHOLD) for rule in decoder.rules]
    decoder = decoder.with_thresholds(dict(zip(decoder.classes, lowered, strict=True)))
    clustered, places = 0, []
    for (scores, start), excerpt in zip(scored, excerpts, strict=True):
        events = decoder.stream(smooth([scores], [rule.smoothing for rule in decoder.rules]))
        known = {label: covered(excerpt.regions, label) for label in decoder.classes}
        found = [
            (start + onset, start + offset)
            for onset, offset, label, confidence in events
            if (confidence or 0) > CONFIDENT
            and overlaps(known[label], start + onset, start + offset)
        ]
        times = np.reshape(found, (-1, 2))
        onsets, offsets = times[:, 0], times[:, 1]
        gap_starts = np.maximum.accumulate([excerpt.start, *(e.offset for e in excerpt.events)])
        gap_stops = np.array([*(event.onset for event in excerpt.events), excerpt.stop])
        gaps = np.searchsorted(gap_starts, onsets) - 1
        margin = NEAR_FRAMES * decoder.frame_seconds
        apart = (onsets - margin > gap_starts[gaps]) & (offsets + margin < gap_stops[gaps])
        counts = np.bincount(gaps[(gaps >= 0) & apart], minlength=1)
        for gap in np.flatnonzero(counts >= CLUSTER):
            clustered += counts[gap]
            places.append(f"{excerpt.recording} {gap_starts[gap]:.1f} to {gap_stops[gap]:.1f} s")
    if clustered <= max(2 * CLUSTER, LEAST_SHARE * sum(len(e.events) for e in excerpts)):
        return None
    return (
        f"The labels look partial: {clustered} confident detections lie in stretches of validation "
        f"audio that have no label at all, such as {some(places, 3)}. If only parts of the "
        "recordings were labelled, list those in a regions.tsv beside the labels (filename, onset, "
        "offset) and run prep-data again."
    )
