"""The rows of a table whose layout is known, as entries, tags or tag scores."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from aedtk.data.audio import MAX_SECONDS
from aedtk.data.events import Region
from aedtk.data.labels.classes import ClassNames, loose_key
from aedtk.data.labels.entries import (
    Entry,
    RowError,
    check_recording_count,
    collect,
    collect_tiers,
    join_touching,
)
from aedtk.data.labels.layout import PRESENCE_ROLES, Layout, cell
from aedtk.data.labels.presence import Presence, is_denial, presence_of
from aedtk.data.labels.table import Table
from aedtk.data.labels.times import MISSING, to_number, to_seconds
from aedtk.data.labels.types import Labels
from aedtk.data.tables import Row, from_cell, is_comment

_STARTS = {"start", "begin", "on", "onset"}
_STOPS = {"stop", "end", "off", "offset"}
EDGES = _STARTS | _STOPS | {"point"}

_TAG = re.compile(r'\s*"((?:[^"]|"")*)"\s*(?=[,;|]|$)|([^,;|]+)')
_LIST = re.compile(r"""\[(('[^']*'|"[^"]*")(, ?('[^']*'|"[^"]*"))*)?\]""")


class Rows:
    """Reads the rows of one table, and reports every bad one to its source."""

    def __init__(self, table: Table, layout: Layout) -> None:
        self.table, self.layout, self.source = table, layout, table.source
        self.groups = [layout, *(replace(layout, **repeat) for repeat in layout.repeats)]  # type: ignore[arg-type]
        self.verdicts = {
            Presence(role): at
            for role in PRESENCE_ROLES
            if (at := getattr(layout, role)) is not None
        }
        # A last column may run on: tags as in `a.wav,dog,cat`, or a label's words between spaces.
        is_last = layout.label == layout.width - 1
        holds_tags = layout.onset is None and layout.confidence is None
        self.runs_on = is_last and (holds_tags or table.separator == " ")

    def __iter__(self) -> Iterator[Row]:
        layout = self.layout
        for line, cells in self.table.below(layout.first_line - 1):
            if not is_data(cells, layout):
                continue
            if layout.filename is not None and not cell(cells, layout.filename):
                self.source.report(line, "the file name is empty. Fill it in, or delete the row.")
            elif len(cells) > layout.width and not self.runs_on:
                self.source.report(
                    line,
                    f"this row has {len(cells)} cells, not {layout.width}. Put quotes around a "
                    f"label or number that holds a {self.table.separator!r}.",
                )
            else:
                yield line, cells

    def read(self) -> Labels:
        layout = self.layout
        if layout.onset is None:
            return self._tags() if layout.confidence is None else self._scores()
        if layout.annotator is None:
            labels = collect(self.source, self.entries(self))
        else:
            labels = collect_tiers(self.source, self.entries(self), "annotator")
        events = labels.events or {}
        if not events and layout.filename is None:
            return collect(self.source, [Entry(1)])
        if (layout.classes or self.verdicts) and self._are_windows():
            labels.events = {name: join_touching(listed) for name, listed in events.items()}
        return labels

    def entries(self, rows: Iterable[Row]) -> Iterator[Entry]:
        if self.layout.edge is not None:
            return self._paired(rows)
        return (entry for row in rows for entry in self.entries_in(*row))

    def entries_in(self, line: int, cells: list[str]) -> list[Entry]:
        """What one row says: of one event, of several, or of each class."""
        try:
            entries = [self._entry(group, line, cells) for group in self.groups]
            if self.layout.repeats:
                entries[1:] = [entry for entry in entries[1:] if entry.onset or entry.offset]
            if self.layout.classes:
                return list(self._by_class(entries[0], cells))
        except RowError as error:
            self.source.report(line, str(error))
            return []
        return entries

    def _entry(self, group: Layout, line: int, cells: list[str]) -> Entry:
        label, onset = cell(cells, group.label), cell(cells, group.onset)
        if self.runs_on and group.onset is not None:
            label = " ".join(cells[group.label :])
        end = group.duration if group.offset is None else group.offset
        return Entry(
            line,
            from_cell(cell(cells, group.filename)),
            onset,
            onset if end is None else cell(cells, end),
            from_cell(label),
            cell(cells, group.confidence),
            self._presence(cells) if self.verdicts else Presence.PRESENT,
            group.offset is None and end is not None,
            group.units,
            cell(cells, group.annotator),
        )

    def _presence(self, cells: list[str]) -> Presence:
        for meaning, at in self.verdicts.items():
            blank = Presence.UNKNOWN if meaning is Presence.PRESENT else Presence.ABSENT
            answer = _answer(cell(cells, at), blank)
            if answer is Presence.UNKNOWN:
                return answer
            if answer is Presence.ABSENT and (
                meaning is Presence.PRESENT or is_denial(cell(cells, at))
            ):
                return answer
            if meaning is not Presence.PRESENT and answer is Presence.PRESENT:
                return meaning
        return Presence.PRESENT

    def _by_class(self, entry: Entry, cells: list[str]) -> Iterator[Entry]:
        yield entry._replace(label="", presence=Presence.ABSENT)  # the recording was checked
        for at, label in self.layout.classes.items():
            text = cell(cells, at)
            if entry.onset and not presence_of(text) and to_number(text) is not None:
                yield entry._replace(label=label, confidence=text)
            elif (answer := _answer(text, Presence.ABSENT)) is not Presence.ABSENT:
                presence = answer if entry.presence is Presence.PRESENT else entry.presence
                yield entry._replace(label=label, presence=presence)

    def _paired(self, rows: Iterable[Row]) -> Iterator[Entry]:
        """Events from a row for each start and a row for each stop."""
        started: dict[tuple[str, str], list[Entry]] = {}
        for line, cells in rows:
            edge = cell(cells, self.layout.edge).lower()
            for entry in self.entries_in(line, cells):
                waiting = started.setdefault((entry.name, loose_key(entry.label)), [])
                if edge in _STARTS:
                    waiting.append(entry)
                elif edge not in _STOPS:
                    yield entry
                elif waiting:
                    yield waiting.pop(0)._replace(offset=entry.onset)
                else:
                    self.source.report(line, f"{entry.label} stops, but never starts. Add a row.")
        for entry in (entry for waiting in started.values() for entry in waiting):
            self.source.report(entry.line, f"{entry.label} starts, but never stops. Add a row.")

    def _are_windows(self) -> bool:
        """Whether rows are steps of one length, and not events."""
        layout, lengths = self.layout, []
        for _, cells in self.table.sample:
            onset, offset = (to_seconds(cell(cells, at)) for at in (layout.onset, layout.offset))
            if onset is not None and offset is not None:
                lengths.append(round(offset - onset, 3))
            elif duration := to_seconds(cell(cells, layout.duration)):
                lengths.append(duration)
        return 2 * max(Counter(lengths).values(), default=0) > max(len(lengths), 2)

    def _tags(self) -> Labels:
        layout, classes = self.layout, ClassNames(self.source.path)
        found, tags = Labels(), dict[str, dict[str, None]]()  # as ordered sets
        for line, cells in self:
            name = self._mention(found, line, cells)
            listed = tags.setdefault(name, {})
            if layout.classes:
                marked = [(entry.label, entry.presence) for entry in self.entries_in(line, cells)]
            else:
                texts = [cell(cells, group.label) for group in self.groups]
                texts += cells[layout.width :]
                marked = [
                    (tag, entry.presence)
                    for entry in self.entries_in(line, cells)[:1]
                    for text in texts
                    for tag in _split_tags(text)
                ]
            for tag, presence in marked:
                if classes[tag] and presence is Presence.PRESENT:
                    listed[classes[tag]] = None
                elif classes[tag] and presence is Presence.UNKNOWN:
                    found.unknown.setdefault(name, []).append(Region(0, MAX_SECONDS, classes[tag]))
        return replace(found, tags={name: list(listed) for name, listed in tags.items()})

    def _scores(self) -> Labels:
        layout, classes, found = self.layout, ClassNames(self.source.path), Labels()
        found.tag_scores = {}
        for line, cells in self:
            name = self._mention(found, line, cells)
            scores = found.tag_scores.setdefault(name, {})
            label, text = (
                classes[from_cell(cell(cells, layout.label))],
                cell(cells, layout.confidence),
            )
            score = to_number(text)
            if not label and text.lower() in MISSING:
                continue
            if score is None or not label:
                self.source.report(
                    line, f"{label!r}, {text!r} is not a tag with a finite score. Correct it."
                )
            elif scores.setdefault(label, score) != score:
                self.source.report(
                    line, f"{name} already has another score for {label}. Keep one of them."
                )
        return found

    def _mention(self, found: Labels, line: int, cells: list[str]) -> str:
        name = from_cell(cell(cells, self.layout.filename))
        if name not in found.origins:
            found.origins[name] = self.source.path, line
            check_recording_count(self.source, len(found.origins))
        return name


def is_data(cells: list[str], layout: Layout) -> bool:
    """Not the header again, a comment, or a spreadsheet's sum under the columns."""
    is_sum = cells[0] in ("Total", "TOTAL", "Sum") and len(cells) > 1
    is_total = is_sum and not cell(cells, layout.label or len(cells))
    return not (is_total or cells == layout.header or is_comment(cells))


def _answer(text: str, blank: Presence) -> Presence:
    if answer := presence_of(text) if text else blank:
        return answer
    if text.isdecimal():  # a count
        return Presence.PRESENT if text.strip("0") else Presence.ABSENT
    raise RowError(f"{text[:40]!r} doesn't say whether the sound is there. Write yes, no or ?.")


def _split_tags(text: str) -> list[str]:
    if _LIST.fullmatch(text):
        return [one or other for one, other in re.findall(r"""'([^']*)'|"([^"]*)\"""", text)]
    return [bare or inner.replace('""', '"') for inner, bare in _TAG.findall(from_cell(text))]
