"""One label file: its separator, its layout, then its rows."""

import re
from collections.abc import Iterator, Mapping
from itertools import dropwhile, islice
from pathlib import Path

from aedtk.data.labels.header import header_layout, role_of
from aedtk.data.labels.headerless import headerless_layout
from aedtk.data.labels.names import has_audio_suffix
from aedtk.data.labels.rows import RowReader
from aedtk.data.labels.times import to_seconds
from aedtk.data.labels.types import Labels
from aedtk.data.tables import Row, is_comment, read_lines, split_rows, to_cell

SAMPLE_ROWS = 100

_AUDACITY_ROW = re.compile(r"\d+[.,]\d{6}\t\d+[.,]\d{6}(\t[^\t]*)?|\\\t.*|\s*")
_AUDACITY_LABEL = re.compile(r"(.*?)(?: \(p=([-+.\de]+)\))?")


def read_table(path: Path, columns: Mapping[str, str], time_unit: float) -> Labels:
    """The labels in one text file."""
    lines = read_lines(path)
    if not columns and all(map(_AUDACITY_ROW.fullmatch, lines)):
        lines = [_from_audacity(line) for line in lines]
    separator = find_separator(lines)

    def rows() -> Iterator[Row]:
        # Audacity gives a label's frequency range on a line that starts with a backslash.
        return (row for row in split_rows(path, lines, separator) if row[1][0] != "\\")

    # Any number of rows with only a name may come before the first that shows the layout.
    sample = list(islice(rows(), SAMPLE_ROWS))
    if len(sample) == SAMPLE_ROWS:
        later = islice(rows(), SAMPLE_ROWS, None)
        sample += islice((row for row in later if len(row[1]) > 1), SAMPLE_ROWS)
    if all(is_comment(cells) and len(cells) == 1 for _, cells in sample):
        return Labels(events={"": []}, origins={"": (path, 1)})
    layout = header_layout(path, sample[:SAMPLE_ROWS], columns)
    layout = layout or headerless_layout(path, sample, separator, columns)
    body = dropwhile(lambda row: row[0] < layout.first_line, rows())
    return RowReader(path, layout, separator, time_unit).read(body)


def find_separator(lines: list[str]) -> str:
    """The separator that sets apart the most times, column names and file names."""
    sample = list(islice((x for x in lines if re.search(r"[\t;,|]", x.strip())), SAMPLE_ROWS))
    sample = sample or lines[:SAMPLE_ROWS]
    tabbed = sum("\t" in line.strip() for line in sample)
    if 2 * tabbed > len(sample) or lines[0].startswith("filename\t"):
        return "\t"

    def score(separator: str) -> int:
        rows = [line.strip().split(separator)[:20] for line in sample if separator in line.strip()]
        rows = [[cell.strip(' "\t')[:500] for cell in cells] for cells in rows]
        return sum(
            to_seconds(cell) is not None
            or role_of(cell) is not None
            or (has_audio_suffix(cell) and (at == 0 or separator != " "))
            for cells in rows
            for at, cell in enumerate(cells)
        )

    best = max("\t;,|", key=score)
    if score(best):
        return best
    if score(" ") and not _names_only(sample):
        return " "
    return next((s for s in ";," if 2 * sum(s in line for line in sample) > len(sample)), "\t")


def _names_only(lines: list[str]) -> bool:
    return all(has_audio_suffix(line.strip()) for line in lines if line.strip())


def _from_audacity(line: str) -> str:
    """Audacity quotes nothing, and has no place for a confidence but in the label."""
    cells = line.split("\t")
    parts = _AUDACITY_LABEL.fullmatch(cells[2].strip()) if len(cells) == 3 else None
    return "\t".join([*cells[:2], to_cell(parts[1]), parts[2] or ""]) if parts else line
