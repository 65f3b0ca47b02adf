"""How far a detection's edges may lie from the reference's, and a choice that suits the events."""

from typing import NamedTuple

import numpy as np

from aedtk.data.events import Events
from aedtk.scoring.spans import EventTable, class_names, event_table

DCASE_COLLAR = 0.2
POINT_COLLAR = 0.05  # the usual window for musical onsets
OFFSET_SHARE = 0.2


class Tolerance(NamedTuple):
    """Onsets agree within `collar`; offsets within that or a fifth of the reference's length."""

    collar: float
    onsets: bool = False  # offsets are ignored
    slack: float = 1e-9  # so that rounding can't decide a difference of exactly one collar

    def with_options(self, collar: float | None, onsets: bool) -> "Tolerance":
        """This tolerance, but for what the user has asked for."""
        if collar is None and not onsets:
            return self
        return Tolerance(collar or self.collar, onsets or self.onsets)


DCASE = Tolerance(DCASE_COLLAR, slack=0)  # sed_eval has no slack


def suited_collar(lengths: np.ndarray, spacings: np.ndarray) -> float:
    """A collar for events of these lengths, whose classes' onsets lie these seconds apart."""
    if not len(lengths):
        return DCASE_COLLAR
    if are_points(lengths):
        collar = min(np.median(spacings) / 4, POINT_COLLAR) if len(spacings) else POINT_COLLAR
    else:
        length = np.median(lengths)
        collar = max(min(length / 5, DCASE_COLLAR), length / 50)
    return float(f"{collar:.2g}")


def suited_tolerance(events: Events | EventTable) -> Tolerance:
    """The tolerance for a set of reference events. Point labels are matched by onset alone."""
    if not isinstance(events, EventTable):
        events = event_table(events, list(events), class_names(events))
    collar = suited_collar(events.length, onset_spacings(events))
    return Tolerance(collar, onsets=are_points(events.length))


def are_points(lengths: np.ndarray) -> bool:
    """Whether most of these events mark a moment and have no length."""
    return bool(len(lengths) and np.median(lengths) == 0)


def onset_spacings(events: EventTable) -> np.ndarray:
    """The seconds from each onset to the next of its class in its recording."""
    order = np.lexsort((events.onset, events.label, events.recording))
    recording_step, label_step, spacings = (
        np.diff(column[order]) for column in (events.recording, events.label, events.onset)
    )
    return spacings[(recording_step == 0) & (label_step == 0) & (spacings > 0)]
