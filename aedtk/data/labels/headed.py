"""The layout of a table that names its columns. What could change its meaning is never dropped."""

import re
from collections.abc import Mapping
from functools import cached_property
from itertools import islice, pairwise
from shlex import quote

from aedtk.data.labels.columns import Column
from aedtk.data.labels.header import COUNTED, Header, role_of
from aedtk.data.labels.layout import PRESENCE_ROLES, ROLES, Layout, cell
from aedtk.data.labels.rows import EDGES, is_data
from aedtk.data.labels.source import NoLabelsError
from aedtk.data.labels.table import Table
from aedtk.data.labels.times import to_seconds
from aedtk.data.labels.verdicts import verdict_role
from aedtk.data.tables import from_cell
from aedtk.errors import UserError, some

SAMPLE_CELLS = 1_000_000

_ONSET_KEY = re.compile(r"(?!.*(freq|hz|date|clock|utc)).*(start|begin|onset)")
_ANY_TIME = ("time", "timestamp")  # within a recording, or of the day
_TIME_KEY = re.compile(r"time|^(t|s|ms|secs?|seconds|pos|position|frame|sample)$")
_REMARK_KEY = re.compile(r"(note|comment|remark)s?|annotator|channel|id|index|unnamed0|fold|split|")


def headed_layout(
    table: Table,
    header: Header,
    preset: Mapping[str, int | None] | None = None,
    own: re.Pattern[str] | None = None,
) -> Layout:
    """A known format presets some roles, and says which columns are its `own` and hold no label."""
    roles = _Roles(table, header, own)
    roles.take_given(preset or {})
    roles.take_repeats()
    roles.take_usual_names()
    roles.take_verdicts()
    if roles.layout.onset is None:
        roles.finish_tags()
    else:
        roles.finish_times(roles.layout.onset)
        roles.finish_label()
        roles.take_recordings_and_annotators()
    return roles.layout


class _Roles:
    """A layout in the making."""

    def __init__(self, table: Table, header: Header, own: re.Pattern[str] | None) -> None:
        self.table, self.header, self.own = table, header, own
        self.place = f"{table.source.path}:{header.line}"
        self.layout = Layout(
            first_line=header.line + 1, width=len(header.cells), header=header.cells
        )
        self.given: dict[str, int | None] = {}  # the roles that are settled
        self.columns = [
            Column(at, name, header.keys[at], lambda: self.body)
            for at, name in enumerate(header.cells)
        ]

    @cached_property
    def body(self) -> list[list[str]]:
        rows = islice(self.table.below(self.header.line), SAMPLE_CELLS // self.layout.width + 1)
        return [cells for _, cells in rows if is_data(cells, self.layout)]

    def take_given(self, preset: Mapping[str, int | None]) -> None:
        header, chosen = self.header, dict(self.table.source.options.columns)
        try:
            for at in map(header.number, chosen.pop("classes", "").split(",")):
                if at is not None:
                    self.layout.classes[at] = from_cell(header.cells[at])
            asked = {role: header.number(name) for role, name in chosen.items()}
        except ValueError:
            raise UserError(
                f"{self.place}: the columns are {some(header.cells, 20)}. Check --column."
            ) from None
        if asked.get("duration") is not None:
            asked.setdefault("offset", None)
        for role, at in {**preset, **asked}.items():
            self._settle(role, at)

    def take_repeats(self) -> None:
        """`Start, End, Start.1, End.1` is two events a row, and `label1, label2` two tags."""
        alike = {}
        for role in ROLES[1:]:
            named = sorted(column.at for column in self._named(role))
            first = self.given.get(role, named[0] if named else None)
            later = named[named.index(first) :] if first in named else []
            alike[role] = [at for at in later if self.header.are_alike(at, later[0])]
        has_times = alike["onset"] or self.given.get("onset") is not None
        count = len(alike["onset" if has_times else "label"])
        roles = {role: columns for role, columns in alike.items() if len(columns) == count > 1}
        for role, columns in roles.items():
            self._settle(role, columns[0])
        self.layout.repeats = [{role: roles[role][n] for role in roles} for n in range(1, count)]

    def take_usual_names(self) -> None:
        layout, header = self.layout, self.header
        for role in ROLES:
            used = layout.used()
            named = [column for column in self._named(role) if column.at not in used]
            if named and role not in self.given:
                setattr(layout, role, (self._choose(role, named) if named[1:] else named[0]).at)
        is_vague = layout.onset is None or header.keys[layout.onset] in _ANY_TIME
        is_nemo = {"offset", "duration"} <= set(header.keys)  # its offset is where a sound starts
        if "onset" not in self.given and is_nemo and is_vague:
            layout.onset, layout.offset = header.find("offset"), None
        if layout.filename is None and "filename" not in self.given:
            layout.filename = next((c.at for c in self._spare() if c.holds_audio_names()), None)

    def take_verdicts(self) -> None:
        for column in self._spare() if self.given.keys().isdisjoint(PRESENCE_ROLES) else ():
            role = verdict_role(column, self.layout, self.place)
            if role and role not in self.given:
                setattr(self.layout, role, column.at)

    def finish_tags(self) -> None:
        layout = self.layout
        if "onset" not in self.given and (layout.offset is not None or self._may_hold_times()):
            raise self._cant_tell("onset", ", or say that these are clip tags with --column onset=")
        if layout.label is None and not self._take_classes():
            raise self._cant_tell("label", self._class_advice(), NoLabelsError)
        if layout.filename is None and len(spare := self._spare()) == 1:
            layout.filename = spare[0].at
        if layout.filename is None:
            raise self._cant_tell("filename", error=NoLabelsError)

    def finish_times(self, onset: int) -> None:
        layout, spare = self.layout, self._spare()
        end = layout.duration if layout.offset is None else layout.offset
        if end is None and layout.edge is None:
            edges = (c.at for c in spare if c.values and {*map(str.lower, c.values)} <= EDGES)
            layout.edge = next(edges, None)
        has_no_end = end is None and layout.edge is None and "offset" not in self.given
        if has_no_end and any(c.holds_times() and not _REMARK_KEY.fullmatch(c.key) for c in spare):
            raise self._cant_tell(
                "offset",
                " or --column duration=NAME, or give --column offset= if events are points, "
                "or --column onset= if these are clip tags",
            )
        for other in spare if "onset" not in self.given else ():  # it may time a clip or a window
            if _ONSET_KEY.match(other.key) and not self.columns[onset].has_the_times_of(other):
                raise UserError(
                    f"{self.place}: both {self.columns[onset].name} and {other.name} may hold the "
                    "onsets. Name the pair that counts from the recording's start, with "
                    "--column onset=NAME --column offset=NAME."
                )
        layout.units = self._unit(onset), self._unit(onset if end is None else end)

    def finish_label(self) -> None:
        layout, filled = self.layout, [column for column in self._spare() if column.values]
        if "label" in self.given or layout.classes or not filled:
            return
        if layout.label is not None and self.columns[layout.label].values:
            return
        if self.own and len(filled) == 1:  # all else is the format's own
            layout.label = filled[0].at
        elif not self._take_classes():
            advice = self._class_advice() + ", or give --column label= if there is none"
            raise self._cant_tell("label", advice)

    def take_recordings_and_annotators(self) -> None:
        """Rows about several recordings, or by several people, must not be poured together."""
        layout, source = self.layout, self.table.source
        may_span = not source.is_named or len(source.audio) == 1
        if layout.filename is None and "filename" not in self.given and may_span:
            stems = {file.stem for file in source.audio.values() if not file.stem.isdecimal()}
            naming = (column.at for column in self._spare() if not stems.isdisjoint(column.values))
            layout.filename = next(naming, None)
        at = self.header.find("annotator", "labeler", "labeller", "rater")
        if at is not None and at not in layout.used():
            pairs = {(cell(r, layout.filename), cell(r, at)) for r in self.body if cell(r, at)}
            layout.annotator = at if len(pairs) > len(dict(pairs)) else None

    def _settle(self, role: str, at: int | None) -> None:
        self.given[role] = at
        setattr(self.layout, role, at)

    def _spare(self) -> list[Column]:
        used = self.layout.used()
        free = [column for column in self.columns if column.at not in used]
        return [c for c in free if not (self.own and self.own.fullmatch(c.name[:100]))]

    def _named(self, role: str) -> list[Column]:
        named = (self.columns[at] for at in self.header.named(role))
        return [column for column in named if not self._holds_time_of_day(column)]

    def _choose(self, role: str, named: list[Column]) -> Column:
        """One of several columns whose names fit a role."""
        if role == "filename":
            named.sort(key=lambda column: not column.holds_audio_names())
        elif role == "label":
            named.sort(key=lambda column: not column.values)
            has_gaps = len(named[0].values) < max(len(column.values) for column in named)
            if has_gaps and self.layout.onset is not None:
                raise self._cant_tell("label")
        best, *others = named
        if any(self.header.are_alike(best.at, other.at) for other in others):
            raise UserError(
                f"{self.place}: two columns are called {best.name}. "
                f"Choose one by its number, as in --column {role}={best.at + 1}."
            )
        return best

    def _take_classes(self) -> bool:
        """One column a class, where the table has no others that could hold a label."""
        columns = [column for column in self._spare() if not _REMARK_KEY.fullmatch(column.key)]
        has_times = self.layout.onset is not None
        may_be_soft = has_times and not self.own
        fit = all(c.holds_yes_and_no() or (may_be_soft and c.holds_shares()) for c in columns)
        if fit and not self.layout.classes and (not has_times or any(c.values for c in columns)):
            self.layout.classes = {column.at: from_cell(column.name) for column in columns}
        return bool(self.layout.classes)

    def _class_advice(self) -> str:
        names = ",".join(c.name for c in self._spare() if c.values and c.holds_yes_and_no())
        return names and f", or if each class has a column, give --column classes={quote(names)}"

    def _unit(self, at: int) -> float:
        unit = self.header.units[at]
        if unit == COUNTED and self.table.source.options.time_unit == 1:
            raise UserError(
                f"{self.place}: {self.header.cells[at]} counts samples or frames. "
                "Give the length of one in seconds, as in --time-unit 1/44100."
            )
        return unit or 1

    def _may_hold_times(self) -> bool:
        """Whether columns with unknown names look like onsets, or like onsets and offsets."""
        numbers = [column for column in self._spare() if column.holds_times()]
        named = (c for c in numbers if _TIME_KEY.search(c.key) and not role_of(c.key))
        return any(":" not in column.values[0] for column in named) or any(
            right.at == left.at + 1
            and not right.holds_yes_and_no()
            and all(onset < offset for onset, offset in left.times_beside(right))
            for left, right in pairwise(numbers)
        )

    def _holds_time_of_day(self, column: Column) -> bool:
        if column.key not in _ANY_TIME or not column.values:
            return False
        is_dated = "date" in self.header.keys and all(":" in text for text in column.values)
        return is_dated or all(to_seconds(text) is None for text in column.values)

    def _cant_tell(
        self, role: str, advice: str = "", error: type[UserError] = UserError
    ) -> UserError:
        return error(
            f"{self.place}: can't tell which column holds the {role} among: "
            f"{some(self.header.cells, 20)}. Name it with --column {role}=NAME{advice}."
        )
