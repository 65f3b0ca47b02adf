"""The tables of DCASE's few-shot bioacoustics task, and of its localisation task."""

import re

from aedtk.data.labels.entries import Entry, collect
from aedtk.data.labels.layout import Layout, cell
from aedtk.data.labels.rows import Rows
from aedtk.data.labels.table import Table, below_titles
from aedtk.data.labels.types import Labels

FRAME_SECONDS = 0.1

_INTEGER = re.compile(r"-?\d{1,9}(\.0+)?")


def read_few_shot(table: Table) -> Labels | None:
    """`Audiofilename Starttime Endtime`, then POS, NEG or UNK for each class."""
    header = table.header_with("audiofilename", "starttime", "endtime")
    if header is None or header.keys[:3] != ["audiofilename", "starttime", "endtime"]:
        return None
    marks = {text for line, cells in table.sample if line > header.line for text in cells[3:]}
    if not marks or not marks <= {"POS", "NEG", "UNK", ""} or table.source.options.columns:
        return None
    layout = Layout(0, 1, 2, classes=dict(enumerate(header.cells[3:], 3)), header=header.cells)
    layout.first_line, layout.width = header.line + 1, len(header.cells)
    rows = Rows(table, layout)
    return collect(table.source, rows.entries(rows))


def read_localisation(table: Table) -> Labels | None:
    """`frame class source azimuth elevation [distance]`: a row for each frame of each source."""
    source, header = table.source, table.header_with("frame", "class", "source", "azimuth")
    sample = below_titles(table)
    if source.options.columns or not (
        header or (sample and all(_is_frame(cells) for _, cells in sample))
    ):
        return None
    at = [header.find(key) for key in ("frame", "class", "source")] if header else [0, 1, 2]
    frames = set()
    for line, cells in table.below(header.line if header else sample[0][0] - 1):
        frame, label, track = (_integer(cell(cells, column)) for column in at)
        if frame is not None and label is not None:
            frames.add((str(label), str(track), frame, line))
        else:
            source.report(line, "this row has no frame and class. Correct it.")

    runs: list[tuple[int, int, str, str, int]] = []  # first frame, end, class, source, line
    for name, emitter, number, line in sorted(frames):
        continues = runs and runs[-1][2:4] == (name, emitter) and runs[-1][1] >= number
        runs.append((runs.pop()[0] if continues else number, number + 1, name, emitter, line))
    unit = FRAME_SECONDS if source.options.time_unit == 1 else 1
    entries = [
        Entry(line, "", str(first), str(end), label, units=(unit, unit))
        for first, end, label, _, line in sorted(runs)
    ]
    return collect(source, [Entry(1), *entries])


def _integer(text: str) -> int | None:
    return int(float(text)) if _INTEGER.fullmatch(text) else None


def _is_frame(cells: list[str]) -> bool:
    if len(cells) not in (5, 6) or not all(map(_INTEGER.fullmatch, cells[:5])):
        return False
    frame, label, track, azimuth, elevation = (int(float(text)) for text in cells[:5])
    return min(frame, track) >= 0 <= label < 100 and abs(azimuth) <= 360 and abs(elevation) <= 90
