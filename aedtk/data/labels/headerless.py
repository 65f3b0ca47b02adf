"""The layout of a table with no header, from the shape of its rows."""

import re
from collections import Counter
from collections.abc import Callable

from aedtk.data.labels.layout import Layout, cell
from aedtk.data.labels.names import has_audio_suffix
from aedtk.data.labels.presence import is_denial, presence_of
from aedtk.data.labels.source import NoLabelsError, Source
from aedtk.data.labels.table import Table
from aedtk.data.labels.times import is_fraction, time_pairs, to_number, to_seconds
from aedtk.data.tables import is_comment
from aedtk.errors import UserError, some

Given = dict[str, int | None]  # what --column numbers

_STARTS_WITH_TIME = re.compile(r"[\d.:]+[\s,;]+\d")


def headerless_layout(table: Table) -> Layout:
    """Events are `[file [scene]] onset [offset] [label [confidence]]`; tags are `file tags`."""
    source = table.source
    if "classes" in source.options.columns:
        raise UserError(f"{source.path} has no header to name the classes. Add one.")
    given = {role: int(n) - 1 if n else None for role, n in source.options.columns.items()}
    rows = [cells for _, cells in table.sample if not is_comment(cells)] or [table.sample[0][1]]
    onset = given["onset"] if "onset" in given else _find_onset(source, rows)
    if onset is None:
        layout = _tag_layout(source, rows, given)
    else:
        timed = [cells for cells in rows if _is_time(cell(cells, onset))] or rows
        layout = _event_layout(table, timed, onset, given)
    layout.first_line = _first_line(table, layout, bool(given))
    return layout


def _first_line(table: Table, layout: Layout, numbered: bool) -> int:
    """Where the titles end. A row that may be data with a mistake in it is never a title."""
    named_audio = any(has_audio_suffix(text) for _, cells in table.sample for text in cells)
    for line, cells in table.sample:
        if is_comment(cells):
            continue
        is_data = any(has_audio_suffix(text) or _is_time(text) for text in cells)
        starts_with_time = layout.filename is None and _STARTS_WITH_TIME.match(cells[0])
        may_be_name = layout.filename is not None and not named_audio
        is_short = layout.onset is None or len(cells) <= layout.onset
        if is_data or starts_with_time or (may_be_name and is_short):
            return line
        if len(cells) >= max(layout.width, 2) and not numbered:
            raise UserError(
                f"{table.source.path}:{line}: can't tell what these columns hold: "
                f"{some(cells, 20)}. Name them, as in --column filename=NAME --column onset=NAME "
                "--column offset=NAME --column label=NAME."
            )
    return 1


def _find_onset(source: Source, rows: list[list[str]]) -> int | None:
    starts = Counter(at for cells in rows for at in time_pairs(cells))
    if not starts:  # points: `onset [label]` or `file onset label`
        if 2 * sum(is_fraction(cells[0]) for cells in rows) > len(rows):
            return 0
        return 1 if 2 * sum(is_fraction(c[1]) for c in rows if c[2:]) > len(rows) else None
    onset = min(at for at, count in starts.items() if 2 * count > max(starts.values()))
    rows = [cells for cells in rows if onset in time_pairs(cells)]
    width = _usual_width(rows, onset + 2)
    is_counter = _all(rows, onset, str.isdecimal) and _all(rows, onset + 2, _is_time)
    if width <= onset + 3 or not is_counter:
        return onset
    if width > onset + 4 and _all(rows, onset + 3, _is_time):
        raise UserError(
            f"{source.path}: can't tell which numbers are the times in: {some(rows[0])}. If commas "
            "part both cells and decimals, save it with tabs or semicolons; else number the "
            "columns, as in --column onset=1 --column offset=2 --column label=5."
        )
    is_soft = _all(rows, onset + 3, _is_time) and _all(rows, onset + 2, str.isdecimal)
    return onset if is_soft else onset + 1  # the first number is a recording's name or a row's


def _event_layout(table: Table, rows: list[list[str]], onset: int, given: Given) -> Layout:
    layout = Layout(onset=onset)
    if given.get("duration") is None and any(_is_time(cell(row, onset + 1)) for row in rows):
        layout.offset = None if onset + 1 in given.values() else onset + 1
    for role, at in given.items():
        setattr(layout, role, at)
    last_time = max(at for at in (onset, layout.offset, layout.duration) if at is not None)
    width = _usual_width(rows, last_time + 1)
    layout.width = max(map(len, rows)) if "label" in given else max(width, last_time + 2)

    def spare() -> list[int]:
        filled = (at for at in range(width) if any(cell(row, at) for row in rows))
        return [at for at in filled if at not in layout.used()]

    before = [at for at in spare() if at < last_time]
    words = [at for at in before if not _all(rows, at, _is_blank_or_time)]
    audio = [at for at in spare() if at != last_time + 1 and _all(rows, at, has_audio_suffix)]
    if "filename" not in given:
        names = audio or words or [at for at in before if at < onset and _all(rows, at, bool)]
        layout.filename = names[0] if names else None
    after = [at for at in spare() if at > last_time]
    if "label" in given:
        return layout
    if not after and words and (words[-1] != layout.filename or not audio):
        layout.label = words[-1]  # `[file] label onset offset`
        layout.filename = None if layout.filename == layout.label else layout.filename
        return layout

    layout.label, *further = after or [layout.width - 1]
    if further and _all(rows, further[0], lambda text: to_number(text) is not None):
        at = further.pop(0)
        if _all(rows, layout.label, _is_time) and not any(is_fraction(cell(r, at)) for r in rows):
            further.append(at)
        layout.confidence = given.get("confidence", at)
    elif further and _all(rows, further[0], presence_of) and _any(rows, further[0], is_denial):
        layout.present = further.pop(0)
    elif table.separator == " " and not _all(rows, layout.label, _is_time):
        layout.width, further = layout.label + 1, []  # the words that follow belong to the label
    is_tut = further and _all(rows, further[0], "mixture".__eq__)
    is_measure = _all(rows, layout.label, _is_time) and _any(rows, layout.label, is_fraction)
    if (further and not is_tut) or is_measure:
        texts = [at for at in after if not _all(rows, at, _is_blank_or_time)]
        best = max(texts, key=lambda at: len({cell(row, at) for row in rows}), default=None)
        raise UserError(
            f"{table.source.path}: can't tell which cell is the label in: {some(rows[0], 12)}. "
            f"Add a header, or number the columns, as in --column onset={onset + 1} "
            f"--column offset={last_time + 1} --column label={'' if best is None else best + 1}."
        )
    return layout


def _tag_layout(source: Source, rows: list[list[str]], given: Given) -> Layout:
    audio = Counter(at for cells in rows for at, c in enumerate(cells) if has_audio_suffix(c))
    filename = given.get("filename")
    if filename is None:
        filename = audio.most_common(1)[0][0] if audio else 0
    named = [cells for cells in rows if not audio or any(map(has_audio_suffix, cells))]
    if not audio and all(len(cells) == 1 for cells in rows):
        raise NoLabelsError(
            f"{source.path} holds no labels that can be read: it starts with {rows[0][0][:60]!r}. "
            "Rows should be `[file] onset offset label` or `file tags`, parted by tabs or commas."
        )
    layout = Layout(filename=filename, label=filename + 1, width=filename + 2)
    if filename == 1 and all(len(cells) == 2 and not cells[0].isdecimal() for cells in named):
        layout.label = 0
    thirds = [cells[filename + 2] for cells in named if len(cells) == filename + 3]
    if given.keys() - {"onset", "filename"}:
        layout.width = max(map(len, rows))
    elif 2 * sum(to_number(text) is not None for text in thirds) > len(named):
        layout.confidence, layout.width = filename + 2, filename + 3
    elif _all(named, layout.label or 0, is_fraction):
        raise NoLabelsError(
            f"{source.path}: can't tell what the number is in: {some(named[0])}. "
            f"If it is the time of an event, give --column onset={filename + 2}."
        )
    else:
        _check_further_cells(source, [cells[filename + 1 :] for cells in named])
    for role in given.keys() - {"filename"}:
        setattr(layout, role, given[role])
    return layout


def _check_further_cells(source: Source, rows: list[list[str]]) -> None:
    """More tags would also turn up first in a row. Words that never do may be another column."""
    rows = [cells for cells in rows if cells]
    further = dict.fromkeys(text for cells in rows for text in cells[1:] if text)
    if len(rows) < 2 or not further or any(cells[0] in further for cells in rows):
        return
    remedy = (
        "If they are not tags, number the columns, as in --column filename=1 --column label=2. "
        "If they are, give the file the header `filename` and `labels`."
    )
    if all(cells[1:] for cells in rows):
        raise UserError(
            f"{source.path}: can't tell what the last cells hold ({some(further, 3)}). {remedy}"
        )
    source.remarks.append(
        f"{source.path}: reading the last cells ({some(further, 3)}) as more tags. {remedy}"
    )


def _usual_width(rows: list[list[str]], least: int) -> int:
    widths = Counter(len(cells) for cells in rows if len(cells) > least)
    return widths.most_common(1)[0][0] if widths else least


def _all(rows: list[list[str]], at: int, test: Callable[[str], object]) -> bool:
    column = [cells[at] for cells in rows if at < len(cells)]
    return bool(column) and all(map(test, column))


def _any(rows: list[list[str]], at: int, test: Callable[[str], object]) -> bool:
    return any(test(cell(cells, at)) for cells in rows)


def _is_time(text: str) -> bool:
    return to_seconds(text) is not None


def _is_blank_or_time(text: str) -> bool:
    return not text or _is_time(text)
