"""The rows of a label table as events, tags or tag scores."""

import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from aedtk.data.audio import MAX_SECONDS
from aedtk.data.events import Event, Events, Tags
from aedtk.data.labels.classes import clean_label
from aedtk.data.labels.header import NO, YES
from aedtk.data.labels.layout import Layout
from aedtk.data.labels.names import has_audio_suffix
from aedtk.data.labels.times import to_number, to_seconds
from aedtk.data.labels.types import UNNAMED, Labels, TagScores
from aedtk.data.problems import Problems
from aedtk.data.tables import Row, from_cell

_TAG = re.compile(r'\s*"((?:[^"]|"")*)"\s*(?=[,;|]|$)|([^,;|]+)')
_PYTHON_LIST = re.compile(r"\[('[^']*'(, ?'[^']*')*)?\]")
_MISSING = {"", "na", "n/a", "nan", "null", "none", "-"}  # how tools write an empty time


class RowError(ValueError):
    """What is wrong with one row, and the remedy."""


class RowReader:
    """Reads the rows of one file, and reports every bad one."""

    def __init__(self, path: Path, layout: Layout, separator: str, time_unit: float) -> None:
        self.path, self.layout, self.separator = path, layout, separator
        self.onset_unit, self.end_unit = (u if u != 1 else time_unit for u in layout.units)
        self.events: Events = {}
        self.tags: Tags = {}
        self.scores: TagScores = {}
        self.lines: dict[str, int] = {}
        self.ends: dict[str, float] = {}
        self.selections: set[tuple[str, str, float]] = set()

    def read(self, rows: Iterable[Row]) -> Labels:
        layout, problems = self.layout, Problems()
        if layout.onset is not None:
            add, labels = self._add_event, Labels(events=self.events)
        elif layout.confidence is not None:
            add, labels = self._add_score, Labels(tag_scores=self.scores)
        else:
            add, labels = self._add_tags, Labels(tags=self.tags)
        with problems.collect():
            for line, cells in rows:
                if cells == layout.header or (cells[0][:1] == "#" and self._is_comment(cells)):
                    continue
                name = from_cell(_cell(cells, layout.filename))
                try:
                    if not name and layout.filename is not None:
                        raise RowError("the file name is empty. Fill it in, or delete the row.")
                    self.lines.setdefault(name, line)
                    add(name, cells, line)
                except RowError as error:
                    problems.add(f"{self.path}:{line}: {error}")
        if layout.selection is not None and layout.file_offset is None and len(self.lines) > 1:
            problems.add(
                f"{self.path} spans several files, so its Begin Time is cumulative. "
                "Add the measurement File Offset (s) in Raven and save the table again."
            )
        problems.check()
        if not self.lines and (layout.filename is None or layout.selection is not None):
            self.events[""], self.lines[""] = [], 1
        labels.origins = {name: (self.path, line) for name, line in self.lines.items()}
        return labels

    def _is_comment(self, cells: list[str]) -> bool:
        if any(map(has_audio_suffix, cells)):
            return cells[0][1:2] in ("", " ")
        return cells[0][1:2] in ("", " ", "#") or len(cells) == 1

    def _add_event(self, name: str, cells: list[str], line: int) -> None:
        layout = self.layout
        events = self.events.setdefault(name, [])
        start = _cell(cells, layout.onset)
        end = _cell(cells, layout.duration if layout.offset is None else layout.offset)
        label = _cell(cells, layout.label)
        if name and start.lower() in _MISSING and end.lower() in _MISSING:
            if label.lower() not in _MISSING:
                raise RowError(f"{label!r} has no times. Add them, or leave only the file name.")
            return
        if self.separator == " " and layout.confidence is None and layout.label is not None:
            if layout.header is None or layout.label == layout.width - 1:
                label = " ".join(cells[layout.label :]) if layout.label > 1 else label
        else:
            self._check_width(cells)
        onset, offset = _time(start, self.onset_unit), _time(end, self.end_unit)
        if layout.offset is None:
            offset = round(onset + offset, 9)
        if offset < onset:
            raise RowError(
                f"the event ends ({end}) before it starts ({start}). Correct the times, or if "
                "the second is a length, name its column with --column duration=NAME_OR_NUMBER."
            )
        if layout.selection is not None:
            selection = (name, _cell(cells, layout.selection), onset)
            if selection in self.selections:
                return
            self.selections.add(selection)
            if layout.file_offset is not None and name:
                within = _time(_cell(cells, layout.file_offset), 1)
                onset, offset = within, round(within + offset - onset, 9)
        score = _cell(cells, layout.confidence)
        confidence = to_number(score) if score else None
        events.append(Event(onset, offset, _label(label) or UNNAMED, confidence))
        if offset > self.ends.get(name, 0):
            self.ends[name], self.lines[name] = offset, line

    def _add_tags(self, name: str, cells: list[str], line: int) -> None:
        layout, tags = self.layout, []
        if layout.class_columns:
            self._check_width(cells)
            for at, label in layout.class_columns.items():
                if _cell(cells, at).lower() in YES:
                    tags.append(clean_label(label))
                elif _cell(cells, at).lower() not in NO:
                    raise RowError(f"{label} is {cells[at]!r}. Write 1 or 0.")
        elif layout.label == layout.width - 1:  # a last column may run on: `a.wav,dog,cat`
            tags = [tag for cell in cells[layout.label :] for tag in _split_tags(cell)]
        else:
            self._check_width(cells)
            tags = _split_tags(_cell(cells, layout.label))
        self.tags[name] = list(dict.fromkeys(self.tags.get(name, []) + tags))

    def _add_score(self, name: str, cells: list[str], line: int) -> None:
        self._check_width(cells)
        scores = self.scores.setdefault(name, {})
        label, text = _label(_cell(cells, self.layout.label)), _cell(cells, self.layout.confidence)
        score = to_number(text)
        if not label and not text:
            return
        if score is None or not label:
            raise RowError(f"{label!r}, {text!r} is not a tag with a finite score. Correct it.")
        if scores.setdefault(label, score) != score:
            raise RowError(f"{name} already has another score for {label}. Keep one of them.")

    def _check_width(self, cells: list[str]) -> None:
        if len(cells) > self.layout.width:
            raise RowError(
                f"this row has {len(cells)} cells, not {self.layout.width}. "
                f"Put quotes around a label or number that holds a {self.separator!r}."
            )


def _cell(cells: list[str], at: int | None) -> str:
    return cells[at] if at is not None and at < len(cells) else ""


@lru_cache(maxsize=1 << 14)
def _label(cell: str) -> str:
    return clean_label(from_cell(cell))


def _split_tags(cell: str) -> list[str]:
    if _PYTHON_LIST.fullmatch(cell):
        tags = re.findall(r"'([^']*)'", cell)
    else:
        tags = [bare or inner.replace('""', '"') for inner, bare in _TAG.findall(from_cell(cell))]
    return [label for label in map(clean_label, tags) if label]


def _time(text: str, unit: float) -> float:
    seconds = float(text) if text.replace(".", "", 1).isdecimal() else to_seconds(text)
    if seconds is None:
        raise RowError(f"{text[:40]!r} is not a time. Write seconds, as in 83.5, or 1:23.5.")
    if unit != 1 and ":" not in text:
        seconds = round(seconds * unit, 9)
    if not 0 <= seconds <= MAX_SECONDS:
        raise RowError(
            f"the time {text[:40]} is not between 0 and the limit of {MAX_SECONDS // 86400} days. "
            "Correct it, or if times are milliseconds, give prep-data --time-unit 0.001."
        )
    return seconds
