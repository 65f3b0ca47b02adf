"""Workbooks of Excel and LibreOffice. Each sheet is a table."""

import datetime
from collections.abc import Callable
from io import BytesIO
from typing import Any

from aedtk.data.labels.header import role_of
from aedtk.data.labels.names import has_audio_suffix
from aedtk.data.labels.source import NoLabelsError, Source
from aedtk.data.labels.table import Table, listed_table
from aedtk.data.labels.times import time_pairs
from aedtk.data.labels.types import Labels
from aedtk.errors import UserError

SUFFIXES = (".ods", ".xls", ".xlsb", ".xlsm", ".xlsx")
MAX_CELLS = 20_000_000  # empty ones included

_ODS = b"opendocument"


def is_workbook(source: Source) -> bool:
    return source.content.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0"))


def read(source: Source, read_table: Callable[[Table], Labels]) -> Labels:
    """Where there are several sheets of labels, one that names no recording is named after it."""
    tables = {name: table for name, table in sheets(source).items() if table.sample}
    if not tables:
        raise NoLabelsError(f"{source.path} is empty. Check that it is the right file.")
    names = [name for name, table in tables.items() if _may_hold_labels(table)] or list(tables)
    chosen = source.choose(tables if source.options.tiers else names, "sheet")
    if len(names) == len(chosen) == 1:
        return read_table(tables[chosen[0]])
    merged = Labels()
    for sheet in chosen:
        if sheet in names or sheet in source.options.tiers:
            labels = read_table(tables[sheet])
            for name in labels.origins:
                merged.add(labels, name, name or ("" if source.is_named else sheet))
    return merged


def sheets(source: Source) -> dict[str, Table]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_filelike(BytesIO(source.content)) as book:
            merges = _ODS not in source.content[:200]  # calamine doesn't give those of ODS
            loaded = [book.get_sheet_by_name(n, load_merged_cells=merges) for n in book.sheet_names]
            if sum(sheet.total_height * sheet.total_width for sheet in loaded) > MAX_CELLS:
                raise CalamineError(f"it is past the limit of {MAX_CELLS:,} cells")
            return {sheet.name: listed_table(source, _cells(sheet, merges)) for sheet in loaded}
    except CalamineError as error:
        raise UserError(
            f"{source.path} is not a text file, nor a workbook that can be read ({error}). "
            "Save it as CSV."
        ) from None


def _cells(sheet: Any, merges: bool) -> list[list[str]]:
    rows = [list(map(_text, row)) for row in sheet.to_python(skip_empty_area=False)]
    # A file name may be merged over its rows.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if merges else ():
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _text(value: Any) -> str:
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(value.total_seconds(), 60)
        return f"{minutes:.0f}:{seconds:09.6f}"
    if isinstance(value, float):
        return f"{value:.15g}"  # as the spreadsheet shows it: 1 and 0.3
    return str(getattr(value, "value", value))  # an error, such as #DIV/0!, has a value


def _may_hold_labels(table: Table) -> bool:
    return any(
        time_pairs(cells)
        or any(map(has_audio_suffix, cells))
        or {*map(role_of, cells)} >= {"filename", "label"}
        for _, cells in table.sample
    )
