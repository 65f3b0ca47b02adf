"""Text tables: read as people and spreadsheets save them, written so that text stays text."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TextIO

from charset_normalizer import from_bytes

from aedtk.errors import UserError
from aedtk.storage.files import atomic

MAX_BYTES = 256 << 20
MAX_LINES = 3_000_000
MAX_LINE_LENGTH = 100_000

# A line number and the line's cells, without the empty ones at its end.
Row = tuple[int, list[str]]

# A spreadsheet runs a cell that starts with = + - or @, and a leading # marks a comment.
_NEEDS_APOSTROPHE = re.compile(r"'*[=+\-@#]")
_NEEDS_QUOTES = re.compile(r'["\t\r\n]')
# Nearly any bytes are valid Windows-1252. Other code pages come out as rare signs, or as words
# with no plain letter in them.
_NOT_WESTERN = re.compile(
    r"[^\0-~à-ïñ-öø-üßœ\xa0–—‘’“”„«»…€£°µ×]|[^\0-~]{4}|(?<![a-z])[^\0-~]{2,3}(?![a-z])|[”ìù][a-z]",
    re.IGNORECASE,
)


class EncodingError(UserError):
    """A file's bytes may stand for other text than they seem to."""


def read_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        blocks = iter(partial(file.read, 1 << 16), b"")  # a pipe has no size to ask for
        content = b"".join(islice(blocks, (MAX_BYTES >> 16) + 1))
    if len(content) > MAX_BYTES or max(content.count(b"\n"), content.count(b"\r")) > MAX_LINES:
        raise UserError(
            f"{path} is past the limit of {MAX_BYTES >> 20} MB and {MAX_LINES:,} lines for a "
            "table. Check that it is the right file, or use a part of it."
        )
    return content


def decode(path: Path, content: bytes, encoding: str | None = None) -> tuple[str, bool]:
    """Text in UTF-8, UTF-16 or else `encoding`, and whether Windows-1252 had to be assumed."""
    # With so short a sample, the first of these encodings that decodes the whole file wins.
    decoded = from_bytes(
        content,
        cp_isolation=["utf_8", "utf_16", encoding or "cp1252"],
        steps=1,
        chunk_size=4,
        threshold=100,
        preemptive_behaviour=False,
    ).best()
    text = str(decoded)
    if "\0" in text:
        raise UserError(f"{path} is not a text file. Save it as CSV or as text, in UTF-8.")
    assumed = decoded is not None and decoded.encoding == "cp1252" and not encoding
    if decoded is None or (assumed and _NOT_WESTERN.search(text)):
        raise EncodingError(f"{path} is not UTF-8, and its encoding is in doubt. Save it as UTF-8.")
    return text, assumed


def read_text(path: Path, encoding: str | None = None) -> str:
    return decode(path, read_bytes(path), encoding)[0]


def read_lines(path: Path, encoding: str | None = None) -> list[str]:
    return split_lines(path, read_text(path, encoding))


def split_lines(path: Path, text: str) -> list[str]:
    """A text's lines, whichever system's line ends it has."""
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    longest = max(lines, key=len)
    if len(longest) > MAX_LINE_LENGTH:
        raise UserError(
            f"{path}:{lines.index(longest) + 1}: this line is past the limit of "
            f"{MAX_LINE_LENGTH:,} characters. Check that the file is a table."
        )
    return lines


def is_comment(cells: list[str]) -> bool:
    """Whether a row is a remark such as `# checked`, as opposed to `#1.wav` or `#DIV/0!`."""
    return cells[0][:2] in ("#", "# ", "##")


def split_rows(path: Path, lines: Iterable[str], separator: str) -> Iterator[Row]:
    """The rows that hold anything, with quotes and the spaces around cells removed."""
    ended = (line.strip(" ") + "\n" for line in lines)
    reader = csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=True)
    number = 1
    try:
        for raw in reader:
            cells = list(map(str.strip, raw))
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise UserError(
            f"{path}:{number}: this row can't be split into cells ({error}). "
            'Put quotes around a whole cell or none of it, and write a quote inside as "".'
        ) from None


def read_rows(path: Path, encoding: str | None = None) -> list[Row]:
    """The rows of a plain table, split at tabs, semicolons, commas or else spaces."""
    lines = read_lines(path, encoding)
    separator = next((s for s in "\t;," if any(s in line for line in lines)), " ")
    rows = split_rows(path, lines, separator)
    return [(number, [from_cell(cell) for cell in cells]) for number, cells in rows]


def write_csv(file: TextIO, rows: Iterable[Sequence[object]]) -> None:
    """Strings stay text in a spreadsheet, and None is an empty cell."""
    cells = ([as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    csv.writer(file, lineterminator="\n").writerows(cells)


def save_csv(path: Path, rows: Iterable[Sequence[object]]) -> None:
    # Without the byte-order mark, Excel reads UTF-8 as a local code page.
    with atomic(path) as temporary, temporary.open("w", encoding="utf-8-sig", newline="") as file:
        write_csv(file, rows)


def to_cell(text: str) -> str:
    """A name or label as a cell of a tab-separated table. Reading it gives `text` back."""
    return quoted(as_text(text)) if _NEEDS_QUOTES.search(text) else as_text(text)


def as_text(text: str) -> str:
    """Put an apostrophe before what a spreadsheet would take for a formula."""
    return "'" + text if _NEEDS_APOSTROPHE.match(text) else text


def from_cell(cell: str) -> str:
    """The text of a cell, without the apostrophe that kept it from being a formula."""
    return cell[1:] if cell.startswith("'") and _NEEDS_APOSTROPHE.match(cell) else cell


def quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
