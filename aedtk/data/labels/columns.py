"""The layout of a table that names its columns. What could change its meaning is never dropped."""

import re
from collections.abc import Mapping
from functools import cached_property
from itertools import islice, pairwise
from shlex import quote

from aedtk.data.labels.header import COUNTED, Header, role_of
from aedtk.data.labels.layout import PRESENCE_ROLES, ROLES, Layout, cell
from aedtk.data.labels.names import has_audio_suffix
from aedtk.data.labels.presence import Presence, is_denial, presence_of
from aedtk.data.labels.rows import EDGES, is_data
from aedtk.data.labels.source import NoLabelsError
from aedtk.data.labels.table import Table
from aedtk.data.labels.times import MISSING, is_fraction, to_number, to_seconds
from aedtk.data.tables import from_cell
from aedtk.errors import UserError, some

SAMPLE_CELLS = 1_000_000

_PRESENCE_KEYS = {
    "present": re.compile(r"(is)?(present|detected|correct)|presence|truepositive"),
    "absent": re.compile(r"(is)?(absent|notpresent|negative|falsepositive|rejected|deleted)"),
    "unknown": re.compile(r"(is)?(unknown|uncertain|unsure|doubtful)"),
}
_VERDICT_KEY = re.compile(
    r"verif|valid|check|confirm|review|status|verdict|certain|sure|correct|accept|approv|presen"
    r"|occur|exclu|ignor|discard|keep|^(use|ok|good|real|true|active|include|positive|target|count)$"
)
_SOFT_KEY = re.compile(r"conf|prob|score|soft|likel|certain|agree|weight|activ|presen|^(p|value)$")
_ONSET_KEY = re.compile(r"(?!.*(freq|hz|date|clock|utc)).*(start|begin|onset)")
_ANY_TIME = ("time", "timestamp")  # within a recording, or of the day
_TIME_KEY = re.compile(r"time|^(t|s|ms|secs?|seconds|pos|position|frame|sample)$")
_REMARK_KEY = re.compile(r"(note|comment|remark)s?|annotator|channel|id|index|unnamed0|fold|split|")


class Columns:
    """Works out a `Layout`. A known format presets roles, and names the columns that it owns."""

    def __init__(
        self,
        table: Table,
        header: Header,
        preset: Mapping[str, int | None] | None = None,
        ignored: re.Pattern[str] | None = None,
    ) -> None:
        self.table, self.header, self.ignored = table, header, ignored
        self.place = f"{table.source.path}:{header.line}"
        self.found = Layout(first_line=header.line + 1, width=len(header.cells))
        self.found.header = header.cells
        chosen = dict(table.source.options.columns)
        try:
            for name in filter(None, chosen.pop("classes", "").split(",")):
                if (at := header.number(name)) is not None:
                    self.found.classes[at] = from_cell(header.cells[at])
            asked = {role: header.number(name) for role, name in chosen.items()}
        except (ValueError, IndexError):
            raise UserError(
                f"{self.place}: the columns are {some(header.cells, 20)}. Check --column."
            ) from None
        self.given = {**(preset or {}), **asked}
        if asked.get("duration") is not None:
            self.given["offset"] = asked.get("offset")
        for role, at in self.given.items():
            setattr(self.found, role, at)
        self._values: dict[int, list[str]] = {}

    def layout(self) -> Layout:
        self._take_repeats()
        self._take_usual_names()
        self._take_presence()
        if self.found.onset is None:
            self._finish_tags()
        else:
            self._finish_events()
        return self.found

    @cached_property
    def body(self) -> list[list[str]]:
        rows = islice(self.table.below(self.header.line), SAMPLE_CELLS // self.found.width + 1)
        return [cells for _, cells in rows if is_data(cells, self.found)]

    def values(self, at: int) -> list[str]:
        """A column's cells that are not empty."""
        if at not in self._values:
            self._values[at] = [cells[at] for cells in self.body if at < len(cells) and cells[at]]
        return self._values[at]

    def spare(self) -> list[int]:
        """The columns that have no role yet."""
        used, names = self.found.used(), self.header.cells
        free = [at for at in range(len(names)) if at not in used]
        return [at for at in free if not (self.ignored and self.ignored.fullmatch(names[at][:100]))]

    def _take_repeats(self) -> None:
        """`Start, End, Start.1, End.1` is two events a row, and `label1, label2` two tags."""
        header, alike = self.header, {}
        for role in ROLES[1:]:
            named = sorted(self._named(role))
            first = self.given.get(role, named[0] if named else None)
            kinds = {at: (header.stem(at), header.units[at]) for at in named}
            alike[role] = [
                at for at in named if first in kinds and at >= first and kinds[at] == kinds[first]
            ]
        count = len(alike["onset"])
        if not count and self.given.get("onset") is None:
            count = len(alike["label"])
        roles = {role: columns for role, columns in alike.items() if len(columns) == count > 1}
        for role, columns in roles.items():
            self.given[role] = columns[0]
            setattr(self.found, role, columns[0])
        self.found.repeats = [{r: roles[r][n] for r in roles} for n in range(1, count)]

    def _take_usual_names(self) -> None:
        found, header = self.found, self.header
        for role in ROLES:
            used = found.used()
            named = [at for at in self._named(role) if at not in used]
            if role in self.given or not named:
                continue
            if role == "label" and named[1:]:
                named.sort(key=lambda at: not self.values(at))
                counts = [len(self.values(at)) for at in named]
                if found.onset is not None and counts[0] < max(counts):
                    raise self._cant_tell("label")
            if role == "filename" and named[1:]:
                named.sort(key=lambda at: not self._holds_audio_names(at))
            twins = [at for at in named if header.stem(at) == header.stem(named[0])]
            if twins[1:] and header.units[twins[0]] == header.units[twins[1]]:
                raise UserError(
                    f"{self.place}: two columns are called {header.cells[named[0]]}. "
                    f"Choose one by its number, as in --column {role}={named[0] + 1}."
                )
            setattr(found, role, named[0])
        is_vague = found.onset is None or cell(header.keys, found.onset) in _ANY_TIME
        is_nemo = {"offset", "duration"} <= set(header.keys)  # its offset is where a sound starts
        if "onset" not in self.given and is_nemo and is_vague:
            found.onset, found.offset = header.find("offset"), None
        if found.filename is None and "filename" not in self.given:
            found.filename = next(filter(self._holds_audio_names, self.spare()), None)

    def _named(self, role: str) -> list[int]:
        return [at for at in self.header.named(role) if not self._holds_time_of_day(at)]

    def _take_presence(self) -> None:
        """Columns that say whether a row's sound is there at all."""
        found, keys = self.found, self.header.keys
        if any(role in self.given for role in PRESENCE_ROLES):
            return
        for at in self.spare():
            words = set(self.values(at))
            meanings = set(map(presence_of, words))
            role = next((r for r, key in _PRESENCE_KEYS.items() if key.fullmatch(keys[at])), None)
            denies = any(map(is_denial, words))
            if found.label is None and not role and not _VERDICT_KEY.search(keys[at]):
                continue  # it may be a class's own column
            if _SOFT_KEY.search(keys[at]) and self._holds_shares(at):
                if found.confidence is None and "confidence" not in self.given:
                    found.confidence = at
                continue
            is_clear = meanings - {None} if role else denies and None not in meanings
            if is_clear and getattr(found, role or "present") is None:
                setattr(found, role or "present", at)
                continue
            is_mixed = meanings & {Presence.ABSENT, Presence.UNKNOWN}
            if None in meanings and self._holds_times(at) and keys[at] != "count":
                is_mixed = set()  # a 0 among other numbers is no denial
            if denies or (role and words) or (_VERDICT_KEY.search(keys[at]) and is_mixed):
                name = quote(self.header.cells[at] or str(at + 1))
                raise UserError(
                    f"{self.place}: the column {name} ({some(sorted(words), 4)}) may say that some "
                    f"rows are no events. Give --column present={name} if yes marks the real ones, "
                    "absent= or unknown= in place of present= if it marks the others, or "
                    "--column present= alone to count every row."
                )

    def _finish_tags(self) -> None:
        found, spare = self.found, self.spare()
        if "onset" not in self.given and (found.offset is not None or self._may_hold_times(spare)):
            raise self._cant_tell("onset", ", or say that these are clip tags with --column onset=")
        if found.label is None and not self._take_classes(soft=False):
            raise self._cant_tell("label", self._class_advice(), NoLabelsError)
        if found.filename is None and len(spare := self.spare()) == 1:
            found.filename = spare[0]
        if found.filename is None:
            raise self._cant_tell("filename", error=NoLabelsError)

    def _finish_events(self) -> None:
        found, header, onset = self.found, self.header, self.found.onset or 0
        end = found.duration if found.offset is None else found.offset
        if end is None and found.edge is None:
            found.edge = next(filter(self._holds_edges, self.spare()), None)
        if end is None and found.edge is None and "offset" not in self.given:
            numbers = (at for at in self.spare() if not _REMARK_KEY.fullmatch(header.keys[at]))
            if any(map(self._holds_times, numbers)):
                advice = (
                    " or --column duration=NAME, or give --column offset= if events are points, "
                    "or --column onset= if these are clip tags"
                )
                raise self._cant_tell("offset", advice)
        if "onset" not in self.given:
            self._ask_about_other_onsets(onset)
        found.units = self._unit(onset), self._unit(onset if end is None else end)

        filled = [at for at in self.spare() if self.values(at)]
        if found.label is not None and filled and "label" not in self.given:
            found.label = found.label if self.values(found.label) else None
        if found.label is None and "label" not in self.given and not self._take_classes(soft=True):
            if self.ignored and len(filled) == 1:  # all else is the format's own
                found.label = filled[0]
            elif filled:
                advice = self._class_advice() + ", or give --column label= if there is none"
                raise self._cant_tell("label", advice)
        self._take_recordings_and_annotators()

    def _take_recordings_and_annotators(self) -> None:
        """Rows about several recordings, or by several people, must not be poured together."""
        found, source = self.found, self.table.source
        may_span = not source.is_named or len(source.audio) == 1
        if found.filename is None and "filename" not in self.given and may_span:
            stems = {file.stem for file in source.audio.values() if not file.stem.isdecimal()}
            naming = (at for at in self.spare() if not stems.isdisjoint(self.values(at)))
            found.filename = next(naming, None)
        at = self.header.find("annotator", "labeler", "labeller", "rater")
        if at in self.spare():
            pairs = {
                (cell(row, found.filename), cell(row, at)) for row in self.body if cell(row, at)
            }
            found.annotator = at if len(pairs) > len(dict(pairs)) else None

    def _take_classes(self, soft: bool) -> bool:
        """One column a class, where the table has no others that could hold a label."""
        names, keys = self.header.cells, self.header.keys
        columns = [at for at in self.spare() if not _REMARK_KEY.fullmatch(keys[at])]
        are_classes = all(
            self._holds_yes_and_no(at) or (soft and not self.ignored and self._holds_shares(at))
            for at in columns
        )
        if not self.found.classes and are_classes and (not soft or any(map(self.values, columns))):
            self.found.classes = {at: from_cell(names[at]) for at in columns}
        return bool(self.found.classes)

    def _class_advice(self) -> str:
        marked = [at for at in self.spare() if self.values(at) and self._holds_yes_and_no(at)]
        names = quote(",".join(self.header.cells[at] for at in marked))
        return f", or if each class has a column, give --column classes={names}" if marked else ""

    def _ask_about_other_onsets(self, onset: int) -> None:
        """Beside the same times in another unit, a table may give those of a clip or a window."""
        for at in self.spare():
            key = self.header.keys[at]
            if not _ONSET_KEY.match(key) or not self._holds_times(at):
                continue
            pairs = [(to_seconds(cell(r, onset)), to_seconds(cell(r, at))) for r in self.body]
            times = [(one, other) for one, other in pairs if one is not None and other is not None]
            last, other_last = max(times, default=(0, 0))
            scale = last / other_last if last and other_last else 1
            scale = 1 if 0.1 < scale < 10 else scale  # no two units are so alike
            if any(
                abs(one - other * scale) > 0.01 + (scale if scale != 1 else 0)
                for one, other in times
            ):
                names = self.header.cells
                raise UserError(
                    f"{self.place}: both {names[onset]} and {names[at]} may hold the onsets. "
                    "Name the pair that counts from the recording's start, with "
                    "--column onset=NAME --column offset=NAME."
                )

    def _unit(self, at: int) -> float:
        unit = self.header.units[at] if at < len(self.header.units) else 1
        if unit == COUNTED and self.table.source.options.time_unit == 1:
            raise UserError(
                f"{self.place}: {self.header.cells[at]} counts samples or frames. "
                "Give the length of one in seconds, as in --time-unit 1/44100."
            )
        return unit or 1

    def _may_hold_times(self, spare: list[int]) -> bool:
        """Whether columns with unknown names look like onsets, or like onsets and offsets."""
        keys = self.header.keys
        named = [at for at in spare if _TIME_KEY.search(keys[at]) and not role_of(keys[at])]
        if any(self._holds_times(at) and ":" not in self.values(at)[0] for at in named):
            return True
        for left, right in pairwise(spare):
            pairs = [(row[left], row[right]) for row in self.body if right < len(row)]
            times = [(to_seconds(one), to_seconds(other)) for one, other in pairs]
            ordered = all(a is not None and b is not None and a < b for a, b in times)
            if right == left + 1 and times and ordered and not self._holds_yes_and_no(right):
                return True
        return False

    def _holds_times(self, at: int) -> bool:
        texts = [text for text in self.values(at) if text.lower() not in MISSING]
        return bool(texts) and all(to_seconds(text) is not None for text in texts)

    def _holds_time_of_day(self, at: int) -> bool:
        if self.header.keys[at] not in _ANY_TIME or not (times := self.values(at)):
            return False
        is_dated = "date" in self.header.keys and all(":" in text for text in times)
        return is_dated or all(to_seconds(text) is None for text in times)

    def _holds_shares(self, at: int) -> bool:
        numbers = map(to_number, set(self.values(at)))
        in_range = all(number is not None and 0 <= number <= 1 for number in numbers)
        return in_range and any(map(is_fraction, self.values(at)))

    def _holds_yes_and_no(self, at: int) -> bool:
        return all(map(presence_of, self.values(at)))

    def _holds_edges(self, at: int) -> bool:
        return bool(self.values(at)) and all(text.lower() in EDGES for text in self.values(at))

    def _holds_audio_names(self, at: int) -> bool:
        return any(map(has_audio_suffix, self.values(at)))

    def _cant_tell(
        self, role: str, advice: str = "", error: type[UserError] = UserError
    ) -> UserError:
        return error(
            f"{self.place}: can't tell which column holds the {role} among: "
            f"{some(self.header.cells, 20)}. Name it with --column {role}=NAME{advice}."
        )
