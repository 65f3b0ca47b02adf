"""Sonic Visualiser's layers: its own .svl files, and its export as text."""

import re
from xml.etree import ElementTree

from aedtk.data.labels.entries import Entry, collect_tiers
from aedtk.data.labels.headed import headed_layout
from aedtk.data.labels.header import COUNTED
from aedtk.data.labels.layout import Layout, cell
from aedtk.data.labels.rows import Rows
from aedtk.data.labels.source import Source
from aedtk.data.labels.table import Table, below_titles
from aedtk.data.labels.times import to_number
from aedtk.data.labels.types import Labels
from aedtk.errors import UserError, some

_OWN_TIME = re.compile(r"\d+[.,]\d{9}")
_OWN_HEADER = re.compile(r"(TIME|FRAME)(,(VALUE|PITCH|DURATION|LEVEL|LABEL))+")
_MEASURES = re.compile(r"VALUE|PITCH|LEVEL")


def read_svl(source: Source) -> Labels | None:
    start = source.text[:500].lstrip()
    if not start.startswith("<") or "<sv>" not in start:
        return None
    entries = [Entry(1)]
    with source.parsing("a layer of Sonic Visualiser"):
        document = ElementTree.fromstring(source.text.lstrip())
        models = {model.get("dataset"): model.attrib for model in document.iter("model")}
        for dataset in document.iter("dataset"):
            model = models[dataset.attrib["id"]]
            unit = 1 / float(model["sampleRate"])
            layer = Entry(1, offset_is_duration=True, units=(unit, unit))
            layer = layer._replace(tier=model.get("name") or dataset.attrib["id"])
            for number, point in enumerate(dataset.iter("point"), 1):
                onset, length = point.attrib["frame"], point.get("duration", "0")
                label = point.get("label", "")
                entries.append(layer._replace(line=number, onset=onset, offset=length, label=label))
    return collect_tiers(source, entries, "layer")


def read_export(table: Table) -> Labels | None:
    """`time [value [duration [level]]] [label]`, where times have nine decimals."""
    header = table.header_with("time") or table.header_with("frame")
    if header and _OWN_HEADER.fullmatch(",".join(header.cells)):
        if header.cells[0] == "FRAME":
            header.units[0] = COUNTED
        preset = {"onset": 0, "label": header.find("label")}
        return Rows(table, headed_layout(table, header, preset, _MEASURES)).read()
    rows = [cells for _, cells in below_titles(table)]
    if table.source.options.columns or not rows or not all(map(_starts_with_value, rows)):
        return None
    has_durations = all(_OWN_TIME.fullmatch(cell(cells, 2)) for cells in rows)
    if not has_durations and len(rows) < 3:  # too few to rule out chance
        raise UserError(
            f"{table.source.path}: can't tell what follows the onset in: {some(rows[0])}. Give "
            "--column offset=2, or for points with a value, --column offset= --column label=3."
        )
    width = max(*map(len, rows), 4 if has_durations else 3)
    return Rows(
        table,
        Layout(
            onset=0,
            duration=2 if has_durations else None,
            label=width - 1,
            width=width,
            first_line=below_titles(table)[0][0],
        ),
    ).read()


def _starts_with_value(cells: list[str]) -> bool:
    is_value = to_number(cell(cells, 1)) is not None and not re.search(r"[.,]\d{9}", cells[1])
    return is_value and bool(_OWN_TIME.fullmatch(cells[0]))
