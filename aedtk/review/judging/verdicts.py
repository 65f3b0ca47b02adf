"""A verdict, its row in `verdicts.tsv`, and the labels that verdicts amount to."""

import os
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from aedtk.data.events import Event, Events, Region, Regions
from aedtk.data.labels.times import to_number
from aedtk.data.tables import read_rows, to_cell
from aedtk.errors import UserError
from aedtk.storage.files import atomic

Answer = Literal["right", "wrong", "other", "unsure", "missed"]
Purpose = Literal["improve", "measure"]

HEADER = ["time", "filename", "onset", "offset", "event_label", "confidence", "verdict", "purpose"]
HEADER += ["ranking", "true_onset", "true_offset", "true_label"]
POINT_SECONDS = 0.025  # either side of an event with no length, which is judged with it
SAME_OVERLAP = 0.5  # of their union, for two verdicts to be about one event


class Verdict(NamedTuple):
    """`shown` is the detection, or what was drawn. `truth` is the event that is there, if any.

    `time` says when it was given, and tells it from all others.
    """

    time: str
    recording: str
    shown: Event
    answer: Answer
    purpose: Purpose
    ranking: str
    truth: Event | None


def read_verdicts(path: Path) -> list[Verdict]:
    (_, header), *rows = read_rows(path) or [(1, [])]
    if header != HEADER:
        raise UserError(f"{path} doesn't start with the header `{' '.join(HEADER)}`. Restore it.")
    verdicts = []
    for line, cells in rows:
        try:
            verdicts.append(_verdict(*cells))
        except (TypeError, ValueError):
            raise UserError(f"{path}:{line}: this is no verdict. Correct or delete it.") from None
    return verdicts


def save_verdicts(path: Path, verdicts: Iterable[Verdict]) -> None:
    """They are on the disk itself when this returns, since a person's time can't be run again."""
    with atomic(path) as temporary, temporary.open("w", encoding="utf-8", newline="\n") as file:
        file.write("\t".join(HEADER) + "\n")
        for row in map(_row, verdicts):
            file.write("\t".join(to_cell(c) if isinstance(c, str) else repr(c) for c in row) + "\n")
        file.flush()
        os.fsync(file.fileno())


def as_labels(verdicts: Iterable[Verdict]) -> tuple[Events, Regions]:
    """Each verdict says where one class is or isn't, and nothing of other times or classes.

    Of two verdicts on one event, the later holds.
    """
    by_middle: Events = defaultdict(list)
    regions: Regions = defaultdict(list)
    for verdict in (verdict for verdict in verdicts if verdict.answer != "unsure"):
        events = by_middle[verdict.recording]
        for region in map(region_of, filter(None, (verdict.shown, verdict.truth))):
            regions[verdict.recording].append(region)
            near = slice(*(bisect_left(events, edge, key=middle) for edge in region[:2]))
            events[near] = [
                event for event in events[near] if not _is_same(region_of(event), region)
            ]
        if verdict.truth:
            insort(events, verdict.truth, key=middle)
    return {name: sorted(events) for name, events in by_middle.items()}, dict(regions)


def middle(event: Event) -> float:
    return (event.onset + event.offset) / 2


def region_of(event: Event, point_seconds: float = POINT_SECONDS) -> Region:
    margin = point_seconds if event.onset == event.offset else 0
    return Region(max(event.onset - margin, 0), event.offset + margin, event.label)


def _is_same(one: Region, other: Region) -> bool:
    if one.label != other.label:
        return False
    shared = min(one.offset, other.offset) - max(one.onset, other.onset)
    return shared > SAME_OVERLAP * (max(one.offset, other.offset) - min(one.onset, other.onset))


def _row(verdict: Verdict) -> list[object]:
    time, name, shown, answer, purpose, ranking, truth = verdict
    confidence = "" if shown.confidence is None else shown.confidence
    return [time, name, *shown[:3], confidence, answer, purpose, ranking, *(truth or ())[:3]]


def _verdict(*cells: str) -> Verdict:
    time, name, onset, offset, label, confidence, answer, purpose, ranking, *rest = cells
    truth = _event(*rest) if answer in ("right", "other", "missed") else None
    shown = _event(onset, offset, label)._replace(confidence=to_number(confidence))
    if answer not in get_args(Answer) or purpose not in get_args(Purpose):
        raise ValueError
    return Verdict(time, name, shown, answer, purpose, ranking, truth)  # type: ignore[arg-type]


def _event(onset: str, offset: str, label: str) -> Event:
    start, stop = to_number(onset), to_number(offset)
    if start is None or stop is None or not 0 <= start <= stop or not label:
        raise ValueError
    return Event(start, stop, label)
