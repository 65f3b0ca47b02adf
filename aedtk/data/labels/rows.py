"""The rows of a label table as events, tags or tag scores."""

import re
from collections.abc import Iterable
from pathlib import Path

from aedtk.data.audio import MAX_SECONDS
from aedtk.data.events import Event, Events
from aedtk.data.labels.classes import clean_label, too_many_classes
from aedtk.data.labels.header import NO, YES
from aedtk.data.labels.layout import Layout
from aedtk.data.labels.times import to_number, to_seconds
from aedtk.data.labels.types import MAX_CLASSES, MAX_RECORDINGS, UNNAMED, Labels, TagScores
from aedtk.data.problems import Problems
from aedtk.data.tables import Row, from_cell, is_comment
from aedtk.errors import UserError

_TAG = re.compile(r'\s*"((?:[^"]|"")*)"\s*(?=[,;|]|$)|([^,;|]+)')
_PYTHON_LIST = re.compile(r"\[('[^']*'(, ?'[^']*')*)?\]")
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
_MISSING = {"", "na", "n/a", "nan", "null", "none", "-"}  # how tools write an empty time


class RowError(ValueError):
    """What is wrong with one row, and the remedy."""


class RowReader:
    """Reads the rows of one file, and reports every bad one."""

    def __init__(self, path: Path, layout: Layout, separator: str, time_unit: float) -> None:
        self.path, self.layout, self.separator = path, layout, separator
        self.onset_unit, self.end_unit = (u if u != 1 else time_unit for u in layout.units)
        # Where spaces part the cells, a last column may hold a label of several words.
        is_last = layout.label == layout.width - 1
        self.label_runs_on = separator == " " and is_last
        self.events: Events = {}
        self.tags: dict[str, dict[str, None]] = {}  # as ordered sets
        self.scores: TagScores = {}
        self.lines: dict[str, int] = {}
        self.ends: dict[str, float] = {}
        self.selections: set[tuple[str, str, float]] = set()
        self.classes: dict[str, str] = {}  # as written -> cleaned
        self.has_decimal_points = False
        self.maybe_thousands: tuple[int, str] | None = None

    def read(self, rows: Iterable[Row]) -> Labels:
        layout, problems = self.layout, Problems()
        add = self._add_tags if layout.confidence is None else self._add_score
        add = add if layout.onset is None else self._add_event
        with problems.collect():
            for line, cells in rows:
                if cells == layout.header or is_comment(cells) or self._is_total(cells):
                    continue
                name = from_cell(_cell(cells, layout.filename))
                try:
                    if not name and layout.filename is not None:
                        raise RowError("the file name is empty. Fill it in, or delete the row.")
                    self.lines.setdefault(name, line)
                    if len(self.lines) > MAX_RECORDINGS:
                        raise UserError(
                            f"{self.path} is past the limit of {MAX_RECORDINGS:,} recordings. "
                            "Use a part of it."
                        )
                    add(name, cells, line)
                except RowError as error:
                    problems.add(f"{self.path}:{line}: {error}")
        if layout.selection is not None and layout.file_offset is None and len(self.lines) > 1:
            problems.add(
                f"{self.path} spans several files, so its Begin Time is cumulative. "
                "Add the measurement File Offset (s) in Raven and save the table again."
            )
        if self.maybe_thousands and self.has_decimal_points:
            problems.add(
                "{}:{}: is the comma in {} a decimal one? Other times have a decimal point. "
                "Write all times one way.".format(self.path, *self.maybe_thousands)
            )
        problems.check()
        return self._labels()

    def _labels(self) -> Labels:
        layout = self.layout
        if not self.lines and (layout.filename is None or layout.selection is not None):
            self.events[""], self.lines[""] = [], 1
        origins = {name: (self.path, line) for name, line in self.lines.items()}
        if layout.onset is not None:
            return Labels(events=self.events, origins=origins)
        if layout.confidence is not None:
            return Labels(tag_scores=self.scores, origins=origins)
        return Labels(tags={name: list(tags) for name, tags in self.tags.items()}, origins=origins)

    def _is_total(self, cells: list[str]) -> bool:
        """A spreadsheet's sum under the columns."""
        is_sum = cells[0] in ("Total", "TOTAL", "Sum") and len(cells) > 1
        return is_sum and not _cell(cells, self.layout.label or len(cells))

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
        if self.label_runs_on:
            label = " ".join(cells[layout.label :])
        else:
            self._check_width(cells)
        onset, offset = (
            self._time(start, self.onset_unit, line),
            self._time(end, self.end_unit, line),
        )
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
                within = self._time(_cell(cells, layout.file_offset), 1, line)
                onset, offset = within, round(within + offset - onset, 9)
        score = _cell(cells, layout.confidence)
        confidence = to_number(score) if score else None
        events.append(Event(onset, offset, self._class(from_cell(label)) or UNNAMED, confidence))
        if offset > self.ends.get(name, 0):
            self.ends[name], self.lines[name] = offset, line

    def _add_tags(self, name: str, cells: list[str], line: int) -> None:
        layout, tags = self.layout, []
        if layout.class_columns:
            self._check_width(cells)
            for at, label in layout.class_columns.items():
                if _cell(cells, at).lower() in YES:
                    tags.append(label)
                elif _cell(cells, at).lower() not in NO:
                    raise RowError(f"{label} is {cells[at]!r}. Write 1 or 0.")
        elif layout.label == layout.width - 1:  # a last column may run on: `a.wav,dog,cat`
            tags = [tag for cell in cells[layout.label :] for tag in _split_tags(cell)]
        else:
            self._check_width(cells)
            tags = _split_tags(_cell(cells, layout.label))
        self.tags.setdefault(name, {}).update(dict.fromkeys(filter(None, map(self._class, tags))))

    def _add_score(self, name: str, cells: list[str], line: int) -> None:
        self._check_width(cells)
        scores = self.scores.setdefault(name, {})
        label = self._class(from_cell(_cell(cells, self.layout.label)))
        text = _cell(cells, self.layout.confidence)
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

    def _class(self, text: str) -> str:
        if text not in self.classes:
            if len(self.classes) >= MAX_CLASSES:
                raise too_many_classes(self.path, self.classes)
            self.classes[text] = clean_label(text)
        return self.classes[text]

    def _time(self, text: str, unit: float, line: int) -> float:
        seconds = to_seconds(text)
        if seconds is None:
            raise RowError(f"{text[:40]!r} is not a time. Write seconds, as in 83.5, or 1:23.5.")
        if "." in text:
            self.has_decimal_points = True
        elif _MAYBE_THOUSANDS.fullmatch(text):
            self.maybe_thousands = line, text
        if unit != 1 and ":" not in text:
            seconds = round(seconds * unit, 9)
        if not 0 <= seconds <= MAX_SECONDS:
            raise RowError(
                f"the time {text[:40]} is not between 0 and the limit of {MAX_SECONDS // 86400} "
                "days. Correct it, or if times are milliseconds, give prep-data --time-unit 0.001."
            )
        return seconds


def _cell(cells: list[str], at: int | None) -> str:
    return cells[at] if at is not None and at < len(cells) else ""


def _split_tags(cell: str) -> list[str]:
    if _PYTHON_LIST.fullmatch(cell):
        return re.findall(r"'([^']*)'", cell)
    return [bare or inner.replace('""', '"') for inner, bare in _TAG.findall(from_cell(cell))]
