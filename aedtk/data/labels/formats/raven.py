"""Raven's selection tables. Where one spans several files, its times run on through all of them."""

import re
from collections.abc import Iterator
from itertools import pairwise

from aedtk.data.audio import audio_info
from aedtk.data.labels.entries import Entry, collect
from aedtk.data.labels.headed import headed_layout
from aedtk.data.labels.header import Header
from aedtk.data.labels.names import match_names
from aedtk.data.labels.rows import Rows
from aedtk.data.labels.source import Source
from aedtk.data.labels.table import Table
from aedtk.data.labels.times import to_seconds
from aedtk.data.labels.types import Labels

# Raven's own columns and measurements, and remarks. Any other may hold the label.
_NO_LABELS = re.compile(
    r"(?i)selection|view|channel|(begin|end) .*|(note|comment|remark)s?|"
    r"|.*\((s|Hz|dB.*|U|bits|.*samp.*)\)"
)
_TOLERANCE = 0.002  # seconds; times are rounded to four places


def is_own_text(source: Source) -> bool:
    return "\tBegin Time (s)" in source.lines[0]


def read(table: Table) -> Labels | None:
    header = table.header_with("selection", "begintime")
    if header is None:
        return None
    source, names = table.source, header.find("beginpath", "beginfile")
    source.holds_detections = True
    preset = {"onset": header.find("begintime")} | ({} if names is None else {"filename": names})
    rows = Rows(table, headed_layout(table, header, preset, _NO_LABELS))
    selections: dict[tuple[str, ...], tuple[Entry, list[str]]] = {}
    for line, cells in rows:  # a selection has a row for each view
        for entry in rows.entries_in(line, cells):
            key = (entry.name, header.get(cells, "selection"), entry.onset, entry.label)
            selections.setdefault(key, (entry, cells))
    entries = [entry for entry, _ in selections.values()]
    is_cumulative = names is not None and "onset" not in source.options.columns
    if is_cumulative and "fileoffset" in header.keys:
        entries = list(_within_files(source, header, list(selections.values())))
    elif is_cumulative and len({entry.name for entry in entries}) > 1:
        source.problems.add(
            f"{source.path} spans several files, so its Begin Time is cumulative. "
            "Add the measurement File Offset (s) in Raven and save the table again."
        )
    return collect(source, entries or [Entry(1)])


def _within_files(
    source: Source, header: Header, selections: list[tuple[Entry, list[str]]]
) -> Iterator[Entry]:
    """Times from each file's start. A selection that runs into the next is an event in both."""
    spans, starts = [], {}
    for entry, cells in selections:
        within = header.get(cells, "fileoffset")
        onset, end, offset = map(to_seconds, (entry.onset, entry.offset, within))
        if onset is None or end is None or offset is None:
            yield entry._replace(onset=within) if offset is None else entry  # to be reported
            continue
        starts[entry.name] = onset - offset
        length = end if entry.offset_is_duration else end - onset
        spans.append((entry, offset, length, header.get(cells, "endpath", "endfile")))
    by_name = {_last_part(name): name for name in starts}
    in_order = sorted(starts, key=starts.__getitem__)
    following = dict(pairwise(in_order))

    for entry, onset, length, last in spans:
        name, end = entry.name, onset + length
        following_name = by_name.get(_last_part(last), last) if last else following.get(name, name)
        if following_name in starts:
            boundary = starts[following_name] - starts[name]
        else:
            boundary = _length(source, entry, following_name)
        # A detector's last window may overhang its file.
        crosses = (last or not entry.confidence) and onset < boundary < end - _TOLERANCE
        pieces = [(name, onset, boundary), (following_name, 0, end - boundary)]
        for file, start, stop in pieces if crosses else [(name, onset, end)]:
            yield entry._replace(
                name=file, onset=f"{start:.6f}", offset=f"{stop:.6f}", offset_is_duration=False
            )


def _length(source: Source, entry: Entry, following: str) -> float:
    """The length of the file that a selection starts in, where the table doesn't show it."""
    if id_ := match_names([entry.name], source.audio).get(entry.name):
        return audio_info(source.audio[id_]).seconds
    source.report(
        entry.line,
        f"this selection runs from {entry.name} into {following}. Make it one selection in each.",
    )
    return 0


def _last_part(name: str) -> str:
    return re.split(r"[/\\]", name)[-1]
