"""The layout of a table that names its columns."""

import re
from collections.abc import Mapping
from itertools import pairwise, takewhile
from pathlib import Path

from aedtk.data.labels.layout import Layout, NoLabelsError
from aedtk.data.labels.names import has_audio_suffix
from aedtk.data.labels.times import time_pairs, to_seconds
from aedtk.data.tables import Row, from_cell
from aedtk.errors import UserError, some

# Column names without case, spaces, punctuation or units. The earlier name wins.
_NAMES = {
    "filename": "beginpath filename filepath file path audiofilename audiofile audiopath wavfile "
    "fname slicefilename soundfile recording recordingid segmentid clip clipid clipname audio wav",
    "onset": "onset eventonset onsettime begintime starttime start begin tstart tmin from",
    "offset": "offset eventoffset offsettime endtime stoptime end stop tend tmax to",
    "duration": "duration eventduration dur length deltatime",
    "label": "eventlabel eventlabels label labels classname class classes annotation species "
    "commonname category tag tags soundevent event eventtype sound calltype",
    "confidence": "confidence score probability prob",
}
_ROLE_OF = {name: role for role, names in _NAMES.items() for name in names.split()}
_ROLE_OF["beginfile"] = "filename"
_RANK = {name: rank for rank, name in enumerate(_ROLE_OF)}
_UNITS = dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1.0)
_UNITS |= dict.fromkeys(["ms", "msec", "millis", "milliseconds"], 0.001)
_UNITS |= dict.fromkeys(["min", "mins", "minutes"], 60.0)
_RAVEN_OWN = re.compile(r"selection|view|channel|(begin|end) .*|.*\(.*\)|(note|comment|remark)s?|")
YES, NO = {"1", "1.0", "true", "yes", "x"}, {"0", "0.0", "false", "no", ""}


def role_of(cell: str) -> str | None:
    """The role that a header cell names, if it is a usual name."""
    return _ROLE_OF.get(_key_and_unit(cell)[0])


def header_layout(path: Path, sample: list[Row], columns: Mapping[str, str]) -> Layout | None:
    """The layout from the header among the first rows, or None if there is no header."""
    named = {_fold(name) for name in columns.values() if name and not name.isdecimal()}
    top = list(takewhile(lambda row: not _is_event(row[1]), sample))
    if named:
        found = [at for at, (_, cells) in enumerate(top) if named <= set(map(_fold, cells))]
    else:
        found = [
            at for at, (_, cells) in enumerate(top) if len(set(map(role_of, cells)) - {None}) > 1
        ]
        found += [at for at, (_, cells) in enumerate(top) if _names_one_column(cells)]
    if found:
        line, header = sample[found[0]]
        body = [cells for _, cells in sample[found[0] + 1 :]]
        return _layout(f"{path}:{line}", line, header, body, columns)
    if named:
        raise UserError(
            f"{path} has no header with the columns {some(filter(None, columns.values()))}. "
            f"Its first row is: {some(sample[0][1], 12)}. Check --column."
        )
    return None


def _is_event(cells: list[str]) -> bool:
    return bool(time_pairs(cells)) and role_of(cells[0]) != "filename"  # classes may be 1, 2, 3


def _names_one_column(cells: list[str]) -> bool:
    """A header such as `filename dog cat` or `id label`."""
    plain = [role_of(cell) == "filename" or _fold(cell) in ("label", "labels") for cell in cells]
    return len(cells) > 1 and any(plain) and not any(map(has_audio_suffix, cells))


def _layout(
    place: str, line: int, header: list[str], body: list[list[str]], columns: Mapping[str, str]
) -> Layout:
    layout = Layout(first_line=line + 1, width=len(header), header=header)
    keys, units = zip(*map(_key_and_unit, header), strict=True)
    given = {role: _column_number(name, header) for role, name in columns.items()}
    for role in _NAMES:
        found = [at for at, key in enumerate(keys) if _ROLE_OF.get(key) == role]
        found = sorted(set(found) - set(given.values()), key=lambda at: _RANK[keys[at]])
        if role not in given and found[1:] and keys[found[0]] == keys[found[1]]:
            raise UserError(
                f"{place}: two columns are called {header[found[0]]}. "
                f"Choose one by its number, as in --column {role}={found[0] + 1}."
            )
        setattr(layout, role, given.get(role, found[0] if found else None))
    if "duration" in given and "offset" not in given:
        layout.offset = None
    if layout.onset is None and "onset" not in given and {"offset", "duration"} <= set(keys):
        layout.onset, layout.offset = layout.offset, None  # offset and duration, as in NeMo

    def fail(role: str, error: type[UserError] = UserError, advice: str = "") -> UserError:
        return error(
            f"{place}: can't tell which column holds the {role} among: {some(header, 20)}. "
            f"Name it with --column {role}=NAME{advice}."
        )

    if layout.filename is None and "filename" not in given:
        unused = (at for at in range(len(header)) if at not in _used(layout))
        layout.filename = next((at for at in unused if _holds_audio_names(at, body)), None)
    spare = [at for at in range(len(header)) if at not in _used(layout)]
    if layout.onset is None:
        if "onset" not in given and (layout.offset is not None or _hold_times(spare, body)):
            raise fail("onset", advice=", or say that these are clip tags with --column onset=")
        if layout.label is None and spare and all(_is_yes_no(at, body) for at in spare):
            layout.class_columns = {at: from_cell(header[at]) for at in spare}
        elif layout.label is None:
            raise fail("label", NoLabelsError)
        if layout.filename is None and len(spare) == 1 and not layout.class_columns:
            layout.filename = spare[0]
        if layout.filename is None:
            raise fail("filename", NoLabelsError)
        return layout

    end = layout.duration if layout.offset is None else layout.offset
    if end is None:
        raise fail("offset", advice=" or --column duration=NAME")
    layout.units = (units[layout.onset], units[end])
    if "selection" in keys and "begintime" in keys:
        layout.selection = keys.index("selection")
        layout.file_offset = keys.index("fileoffset") if "fileoffset" in keys else None
        spare = [at for at in spare if not _RAVEN_OWN.fullmatch(_fold(header[at]))]
    spare = [at for at in spare if any(row[at : at + 1] not in ([], [""]) for row in body)]
    if layout.label is None and "label" not in given and spare:
        if layout.selection is None or len(spare) > 1:
            raise fail("label")
        layout.label = spare[0]
    return layout


def _key_and_unit(cell: str) -> tuple[str, float]:
    words = re.findall(
        r"[^\W_]+", re.sub(r"\(.*:.*\)|(?<=[a-z])(?=[A-Z])", " ", cell[:100]).lower()
    )
    if len(words) > 1 and words[-1] in _UNITS and words[0] != "t":
        return "".join(word for word in words[:-1] if word != "in"), _UNITS[words[-1]]
    return "".join(words), 1.0


def _fold(text: str) -> str:
    return " ".join(text.casefold().split())


def _column_number(name: str, header: list[str]) -> int | None:
    if not name:
        return None
    return int(name) - 1 if name.isdecimal() else [_fold(c) for c in header].index(_fold(name))


def _used(layout: Layout) -> set[int | None]:
    return {getattr(layout, role) for role in _NAMES}


def _is_yes_no(at: int, body: list[list[str]]) -> bool:
    return all(row[at].lower() in YES | NO for row in body if at < len(row))


def _holds_audio_names(at: int, body: list[list[str]]) -> bool:
    return any(has_audio_suffix(row[at]) for row in body if at < len(row))


def _hold_times(spare: list[int], body: list[list[str]]) -> bool:
    """Whether two neighbouring columns with unknown names look like onsets and offsets."""
    for left, right in pairwise(spare):
        pairs = [(row[left], row[right]) for row in body if right < len(row)]
        times = [(to_seconds(one), to_seconds(other)) for one, other in pairs]
        ordered = all(a is not None and b is not None and a < b for a, b in times)
        if right == left + 1 and times and ordered and not _is_yes_no(right, body):
            return True
    return False
