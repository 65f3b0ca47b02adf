"""The layout of a table with no header, from the shape of its rows."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path

from aedtk.console import say
from aedtk.data.labels.layout import Layout, NoLabelsError
from aedtk.data.labels.names import has_audio_suffix
from aedtk.data.labels.times import time_pairs, to_number, to_seconds
from aedtk.data.tables import Row, is_comment
from aedtk.errors import UserError, some

_STARTS_WITH_TIME = re.compile(r"[\d.:]+[\s,;]+\d")


def headerless_layout(
    path: Path, sample: list[Row], separator: str, columns: Mapping[str, str]
) -> Layout:
    """Events are `[file [scene]] onset offset [label [confidence]]`; tags are `file tags`."""
    rows = [cells for _, cells in sample if not is_comment(cells)] or [sample[0][1]]
    starts = Counter(at for cells in rows for at in time_pairs(cells))
    if columns:
        layout = Layout(width=max(map(len, rows)))
        for role, number in columns.items():
            setattr(layout, role, int(number) - 1 if number else None)
        ends = layout.offset is not None or layout.duration is not None
        if not (ends if layout.onset is not None else None not in (layout.filename, layout.label)):
            raise UserError(
                f"{path} has no header, so --column must number all of its columns: onset with "
                "offset or duration, or else filename and label."
            )
    else:
        layout = (
            _event_layout(path, rows, starts, separator == " ")
            if starts
            else _tag_layout(path, rows)
        )

    layout.first_line = _first_line(path, sample, layout, bool(columns))
    return layout


def _first_line(path: Path, sample: list[Row], layout: Layout, numbered: bool) -> int:
    """Where the titles end. A row that may be data with a mistake in it is never a title."""
    named_audio = any(has_audio_suffix(cell) for _, cells in sample for cell in cells)
    for line, cells in sample:
        if is_comment(cells):
            continue
        is_data = any(has_audio_suffix(cell) or to_seconds(cell) is not None for cell in cells)
        starts_with_time = layout.filename is None and _STARTS_WITH_TIME.match(cells[0])
        may_be_name = layout.filename is not None and not named_audio
        is_short = layout.onset is None or len(cells) <= layout.onset
        if is_data or starts_with_time or (may_be_name and is_short):
            return line
        if len(cells) >= layout.width and not numbered:
            raise UserError(
                f"{path}:{line}: can't tell what these columns hold: {some(cells, 20)}. Name them, "
                "as in --column filename=NAME --column onset=NAME --column offset=NAME "
                "--column label=NAME."
            )
    return 1


def _event_layout(path: Path, rows: list[list[str]], starts: Counter[int], spaced: bool) -> Layout:
    onset = min(at for at, count in starts.items() if 2 * count > max(starts.values()))
    rows = [cells for cells in rows if onset in time_pairs(cells)]
    widths = Counter(len(cells) for cells in rows if len(cells) > onset + 2)
    width = widths.most_common(1)[0][0] if widths else onset + 2

    def all_are(at: int, test: Callable[[str], object]) -> bool:
        column = [cells[at] for cells in rows if at < len(cells)]
        return bool(column) and all(map(test, column))

    def is_number(cell: str) -> bool:
        return to_seconds(cell) is not None

    if width > onset + 3 and all_are(onset, str.isdecimal) and all_are(onset + 2, is_number):
        if width > onset + 4 and all_are(onset + 3, is_number):
            raise UserError(
                f"{path}: can't tell which numbers are the times in: {some(rows[0])}. If commas "
                "part both cells and decimals, save it with tabs or semicolons; else add a header."
            )
        onset += 1  # the first number is a recording's name or a row number

    layout = Layout(onset=onset, offset=onset + 1, label=onset + 2, width=max(width, onset + 3))
    audio = [at for at in range(width) if at != onset + 2 and all_are(at, has_audio_suffix)]
    words = [at for at in range(onset) if not all_are(at, lambda c: not c or c.isdecimal())]
    before = audio or words or [at for at in range(onset) if all_are(at, bool)]
    layout.filename = before[0] if before else None
    if width == onset + 2 and words and (words[-1] != layout.filename or not audio):
        layout.label = words[-1]  # `[file] label onset offset`
        layout.filename = None if layout.filename == layout.label else layout.filename
    if all_are(onset + 3, lambda cell: to_number(cell) is not None):
        layout.confidence, layout.width = onset + 3, max(width, onset + 4)
    elif spaced and layout.label == onset + 2:
        layout.width = onset + 3  # the words that follow belong to the label
    return layout


def _tag_layout(path: Path, rows: list[list[str]]) -> Layout:
    audio = Counter(at for cells in rows for at, c in enumerate(cells) if has_audio_suffix(c))
    filename = audio.most_common(1)[0][0] if audio else 0
    named = [cells for cells in rows if not audio or any(map(has_audio_suffix, cells))]
    if not audio and all(len(cells) == 1 for cells in rows):
        raise NoLabelsError(
            f"{path} holds no labels that can be read: it starts with {rows[0][0][:60]!r}. Rows "
            "should be `[file] onset offset label` or `file tags`, parted by tabs or commas."
        )
    layout = Layout(filename=filename, label=filename + 1, width=filename + 2)
    if filename == 1 and all(len(cells) == 2 and not cells[0].isdecimal() for cells in named):
        layout.label = 0
    thirds = [cells[filename + 2] for cells in named if len(cells) == filename + 3]
    if 2 * sum(to_number(cell) is not None for cell in thirds) > len(named):
        layout.confidence, layout.width = filename + 2, filename + 3
    else:
        _check_further_cells(path, [cells[filename + 1 :] for cells in named])
    return layout


def _check_further_cells(path: Path, rows: list[list[str]]) -> None:
    """More tags would also turn up first in a row. Words that never do may be another column."""
    rows = [cells for cells in rows if cells]
    further = dict.fromkeys(cell for cells in rows for cell in cells[1:] if cell)
    if len(rows) < 2 or not further or any(cells[0] in further for cells in rows):
        return
    remedy = (
        "If they are not tags, number the columns, as in --column filename=1 --column label=2. "
        "If they are, give the file the header `filename` and `labels`."
    )
    if all(cells[1:] for cells in rows):
        raise UserError(
            f"{path}: can't tell what the last cells hold ({some(further, 3)}). {remedy}"
        )
    say(f"{path}: reading the last cells ({some(further, 3)}) as more tags. {remedy}")
