"""The time scale: how long an output frame lasts, and how much the network hears at once."""

import math
from typing import NamedTuple

import numpy as np

from aedtk.config.draft import Draft
from aedtk.scoring.tolerance import POINT_COLLAR, onset_spacings, suited_tolerance
from aedtk.training.sets import Sets

USUAL_FRAME = 0.08
FRAMES_PER_EVENT, FRAMES_PER_SPACING, FRAMES_PER_COLLAR = 6, 4, 2.5
SAMPLES_PER_FRAME = (4, 4096)  # with no events to go by
ROUND_VALUES = (1, 1.5, 2, 3, 4, 6, 8)  # so that similar folds get equal plans
CONTEXT_FRAMES, MOST_CONTEXT_FRAMES, CYCLES_HEARD = 64, 160, 4
TAGGED_WINDOW_FRAMES, MOST_BAG_FRAMES = 125, 7500


class Scale(NamedTuple):
    """In seconds. `shortest` is the length of the shorter classes, or the spacing of points."""

    frame: float
    shortest: float
    reason: str


def time_scale(sets: Sets, rate: int) -> Scale:
    events = sets.strong.reference.events
    if not len(events.label):
        frame = _round_down(float(np.clip(USUAL_FRAME * rate, *SAMPLES_PER_FRAME)) / rate)
        return Scale(frame, math.inf, "Tags say nothing of how long sounds last")
    lengths, spacings = sets.typical_lengths()[np.unique(events.label)], onset_spacings(events)
    collar = suited_tolerance(events).collar
    coarsest = max(USUAL_FRAME, collar / FRAMES_PER_COLLAR, SAMPLES_PER_FRAME[0] / rate)
    limits = {"Longer frames would blur the events' edges": coarsest}
    shortest = math.inf
    if lengths.any():
        # In logs, or one class of minutes would hide another of milliseconds.
        shortest = math.exp(np.quantile(np.log(lengths[lengths > 0]), 0.1))
        limits[f"The shorter classes last {duration(shortest)}"] = shortest / FRAMES_PER_EVENT
    if not lengths.all():
        limits["Point labels need sharp peaks"] = min(collar, POINT_COLLAR) / FRAMES_PER_COLLAR
        shortest = min(shortest, 1.5 * min(collar, POINT_COLLAR))
    if len(spacings) >= 10:
        # Doubled labels mustn't decide, so this can at most halve the frame.
        close = float(np.quantile(spacings, 0.1))
        limit = max(close / FRAMES_PER_SPACING, min(limits.values()) / 2)
        limits[f"Events of a class can start {duration(close)} apart"] = limit
    reason = min(limits, key=limits.__getitem__)
    return Scale(_round_down(max(limits[reason], 2 / rate)), shortest, reason)


def plan_windows(draft: Draft, sets: Sets, frame: float) -> None:
    """Events need context, and a tag needs all of its clip."""
    tagging = draft["model.task"] == "tagging"
    tagged = sets.weak.excerpts + (sets.strong.excerpts if tagging else [])
    bag = 0.0
    if tagged:
        lengths = [excerpt.seconds for excerpt in tagged]
        bag = min(max(lengths), 2 * float(np.quantile(lengths, 0.9)), MOST_BAG_FRAMES * frame)
        longest = max(TAGGED_WINDOW_FRAMES * frame, min(10, MOST_CONTEXT_FRAMES * 3 * frame))
        seconds, reason = bag / _windows_in(bag, longest), f"Tagged clips last {duration(bag)}"
    else:
        seconds, reason = _context(sets, frame)
    window = draft.choose(
        "model.window", round(math.ceil(seconds / frame - 1e-6) * frame, 9), reason
    )
    windows = 1 if draft["train.crops"] == "fixed" else _windows_in(bag, window)
    draft.choose("train.bag", windows, "Windows that cover a tagged clip, and share its tags")
    reason = "One window" if tagging else "Eight windows, so that few frames lie near a seam"
    if draft["features.tuned_layers"]:
        draft.choose("decode.window", window, "One window, as the tuned layers attend in training")
    draft.choose("decode.window", window * (1 if tagging else 8), reason)


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def _context(sets: Sets, frame: float) -> tuple[float, str]:
    events = sets.strong.reference.events
    seconds, reason = CONTEXT_FRAMES * frame, f"{CONTEXT_FRAMES} frames of context"
    cycle = float(np.median(spacings)) if len(spacings := onset_spacings(events)) else math.inf
    if seconds < CYCLES_HEARD * cycle <= 1.25 * MOST_CONTEXT_FRAMES * frame:
        seconds, reason = CYCLES_HEARD * cycle, f"Events recur every {duration(cycle)}"
    if (length := float(np.median(events.length))) > seconds / 2:
        seconds, reason = 2 * length, f"Events last {duration(length)}"
    longest = max(max(data.durations.values()) for data, _ in sets.strong.parts)
    return min(seconds, MOST_CONTEXT_FRAMES * frame, longest), reason


def _windows_in(seconds: float, window: float) -> int:
    return max(1, math.ceil(seconds / window - 0.05))


def _round_down(value: float) -> float:
    unit = 10.0 ** math.floor(math.log10(1.1 * value))
    return round(max(step for step in ROUND_VALUES if step * unit <= 1.1 * value) * unit, 12)
