"""The tag scores that decode writes. With a row a clip and tag, they outgrow other label files."""

from functools import partial
from pathlib import Path

from aedtk.data.labels.layout import Layout
from aedtk.data.labels.rows import Rows
from aedtk.data.labels.source import Source
from aedtk.data.labels.table import Table
from aedtk.data.labels.types import Labels
from aedtk.data.labels.write import TAG_SCORES_HEADER
from aedtk.data.tables import MAX_LINE_LENGTH, split_rows
from aedtk.errors import UserError

LARGE_BYTES = 8 << 20
MAX_SCORE_BYTES = 2 << 30
MAX_SCORES = 16_000_000


def is_large_score_table(path: Path) -> bool:
    if path.stat().st_size < LARGE_BYTES:
        return False
    with path.open("rb") as file:
        return file.readline(MAX_LINE_LENGTH).rstrip() == "\t".join(TAG_SCORES_HEADER).encode()


def read_score_table(source: Source) -> Labels:
    """Line by line, so that only the scores are in memory."""
    path = source.path
    if path.stat().st_size > MAX_SCORE_BYTES or _count_lines(path) > 1 + MAX_SCORES:
        raise UserError(
            f"{path} is past the limit of {MAX_SCORE_BYTES >> 30} GB and {MAX_SCORES:,} tag "
            "scores. Decode and score the set in parts."
        )
    layout = Layout(filename=0, label=1, confidence=2, width=3, header=TAG_SCORES_HEADER)
    with path.open(encoding="utf-8", errors="replace") as file:
        lines = (line.rstrip("\n") for line in iter(partial(file.readline, MAX_LINE_LENGTH), ""))
        return Rows(Table(source, lambda: split_rows(path, lines, "\t")), layout).read()


def _count_lines(path: Path) -> int:
    with path.open("rb") as file:
        return sum(block.count(b"\n") for block in iter(partial(file.read, 1 << 20), b""))
