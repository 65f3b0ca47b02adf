"""Kaleidoscope's id.csv and cluster.csv. A manual ID overrules the program's."""

from collections.abc import Iterator

from aedtk.data.labels.entries import Entry, collect
from aedtk.data.labels.headed import headed_layout
from aedtk.data.labels.header import Header
from aedtk.data.labels.presence import Presence
from aedtk.data.labels.rows import Rows
from aedtk.data.labels.table import Table
from aedtk.data.labels.types import Labels

_NO_SPECIES = {"noise": Presence.ABSENT, "noid": Presence.UNKNOWN, "": Presence.UNKNOWN}


def read(table: Table) -> Labels | None:
    header = table.header_with("infile", "offset", "duration")
    if header is None:
        return None
    table.source.holds_detections = True
    preset = {"filename": header.find("infile"), "label": header.find("manualid"), "offset": None}
    preset |= {"onset": header.find("offset"), "duration": header.find("duration")}
    rows = Rows(table, headed_layout(table, header, preset))
    return collect(table.source, _entries(rows, header))


def _entries(rows: Rows, header: Header) -> Iterator[Entry]:
    for line, cells in rows:
        for entry in rows.entries_in(line, cells):
            name = "/".join(filter(None, [header.get(cells, "folder"), entry.name]))
            entry = entry._replace(name=name, automatic=not entry.label)
            found = header.get(cells, "autoid", "top1match", "commonname")
            for label in map(str.strip, entry.label.split(",") if entry.label else [found]):
                presence = _NO_SPECIES.get(label.lower().replace(" ", ""))
                yield entry._replace(
                    label="" if presence else label, presence=presence or entry.presence
                )
