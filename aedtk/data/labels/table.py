"""Rows of cells, whether they come from text, a workbook or JSON."""

import csv
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import dropwhile, islice, takewhile

from aedtk.data.labels.header import Header, fold, key_and_unit, role_of
from aedtk.data.labels.names import has_audio_suffix
from aedtk.data.labels.source import Source
from aedtk.data.labels.times import time_pairs, to_seconds
from aedtk.data.tables import Row, is_comment, split_rows
from aedtk.errors import UserError, some

SAMPLE_ROWS = 100


@dataclass
class Table:
    source: Source
    rows: Callable[[], Iterator[Row]]  # they are split again for each pass, to save memory
    separator: str = "\t"

    @cached_property
    def sample(self) -> list[Row]:
        """The first rows. Any number with only a name may come before those that show a layout."""
        rows = self.rows()
        first = list(islice(rows, SAMPLE_ROWS))
        return first + list(islice((row for row in rows if len(row[1]) > 1), SAMPLE_ROWS))

    def below(self, line: int) -> Iterator[Row]:
        return dropwhile(lambda row: row[0] <= line, self.rows())

    def header_with(self, *keys: str) -> Header | None:
        """A known format's header, by its keys."""
        found = (row for row, held in zip(self.sample, self._keys, strict=False) if held >= {*keys})
        return self._header(next(found, None))

    def header(self) -> Header | None:
        """The row with the columns that the user names, or else with usual names."""
        columns = self.source.options.columns
        names = [*columns.get("classes", "").split(",")]
        names += [name for role, name in columns.items() if role != "classes"]
        named = {fold(name) for name in names if name and not name.isdecimal()}
        if named:
            found = [row for row in self._top if named <= set(map(fold, row[1]))]
        else:
            found = [row for row in self._top if len(set(map(role_of, row[1])) - {None}) > 1]
            found += [row for row in self._top if _names_one_column(row[1])]
            found += [row for row in self._top if all(map(Header(*row).named, ("onset", "offset")))]
        if named and not found:
            raise UserError(
                f"{self.source.path} has no header with the columns {some(filter(None, names))}. "
                f"Its first row is: {some(self.sample[0][1], 12)}. Check --column."
            )
        return self._header(found[0] if found else None)

    @cached_property
    def _top(self) -> list[Row]:
        return list(takewhile(lambda row: not _is_event(row[1]), self.sample[:SAMPLE_ROWS]))

    @cached_property
    def _keys(self) -> list[set[str]]:
        return [{key_and_unit(text)[0] for text in cells} for _, cells in self._top]

    def _header(self, row: Row | None) -> Header | None:
        if row is None:
            return None
        header = Header(*row)
        for below in self.sample[self.sample.index(row) + 1 :][:1]:
            header.take_units(*below)
        return header


def text_table(source: Source) -> Table:
    separator = _find_separator(source.lines)

    def rows() -> Iterator[Row]:
        for line, cells in split_rows(source.path, source.lines, separator):
            if "\n" in "".join(cells):
                _refuse_swallowed_rows(source, line, cells, separator)
            if cells[0] != "\\":  # Audacity's frequency range for the label above
                yield line, cells

    return Table(source, rows, separator)


def unquoted_table(source: Source) -> Table:
    """For programs that write a row a line and quote nothing, so that a lone quote is text."""

    def rows() -> Iterator[Row]:
        for line, text in enumerate(source.lines, 1):
            try:
                cells = next(csv.reader([text], delimiter="\t", strict=True), [])
            except csv.Error:
                cells = text.split("\t")
            if cells := trimmed(cells):
                yield line, cells

    return Table(source, rows)


def listed_table(source: Source, rows: list[list[str]], first_line: int = 1) -> Table:
    numbered = [
        (line, kept) for line, cells in enumerate(rows, first_line) if (kept := trimmed(cells))
    ]
    return Table(source, lambda: iter(numbered))


def trimmed(cells: list[str]) -> list[str]:
    cells = [text.strip() for text in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def below_titles(table: Table) -> list[Row]:
    """The first rows of a format that has no header, and three cells or more."""
    rows = (row for row in table.sample if not is_comment(row[1]))
    return list(dropwhile(lambda row: len(row[1]) < 3, rows))


def _is_event(cells: list[str]) -> bool:
    return bool(time_pairs(cells)) and not any(map(role_of, cells[:1]))  # classes may be 1, 2, 3


def _names_one_column(cells: list[str]) -> bool:
    """A header such as `filename dog cat` or `id label`."""
    plain = [role_of(text) == "filename" or fold(text) in ("label", "labels") for text in cells]
    return len(cells) > 1 and any(plain) and not any(map(has_audio_suffix, cells))


def _refuse_swallowed_rows(source: Source, line: int, cells: list[str], separator: str) -> None:
    inner = [row.split(separator) for text in cells for row in text.split("\n")[1:]]
    if any(len(row) > 2 and time_pairs(trimmed(row)) for row in inner):
        raise UserError(
            f"{source.path}:{line}: a quote opens here and takes in the rows below. Remove it."
        )


def _find_separator(lines: list[str]) -> str:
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
