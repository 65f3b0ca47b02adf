"""BORIS's exports of events: aggregated, or tabular with a row for each start and each stop."""

import re
from collections import defaultdict

from aedtk.data.labels.entries import Entry, collect
from aedtk.data.labels.headed import headed_layout
from aedtk.data.labels.header import key_and_unit
from aedtk.data.labels.layout import cell
from aedtk.data.labels.names import as_recording
from aedtk.data.labels.rows import Rows
from aedtk.data.labels.table import Table
from aedtk.data.labels.times import to_seconds
from aedtk.data.labels.types import Labels
from aedtk.data.tables import Row


def read(table: Table) -> Labels | None:
    header = table.header_with("subject", "behavior")
    if header is None or (kind := header.find("behaviortype", "status")) is None:
        return None
    source, start = table.source, header.find("start")
    preset = {
        "filename": header.find("mediafilename", "mediafilepath", "mediafile"),
        "onset": header.find("start", "time"),
        "offset": header.find("stop"),
        "duration": None,
        "label": header.find("behavior"),
        "edge": kind if start is None else None,
    }
    rows = Rows(table, headed_layout(table, header, preset, own=re.compile(".*", re.DOTALL)))
    # Subjects may do the same thing at once, so each one's starts and stops are paired apart.
    groups: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for line, cells in rows:
        groups[header.get(cells, "observationid"), header.get(cells, "subject")].append(
            (line, cells)
        )

    # Older versions give the observation's offset above the header.
    above = (cell(c, 1) for _, c in table.sample if key_and_unit(c[0])[0] == "timeoffset")
    shared_offset, entries = next(above, ""), []
    media: dict[str, str] = {}
    for (observation, _), listed in groups.items():
        offset = to_seconds(header.get(listed[0][1], "timeoffset") or shared_offset) or 0
        for entry in rows.entries(listed):
            if media.setdefault(observation, entry.name) != entry.name or ";" in entry.name:
                source.report(
                    entry.line,
                    "this observation has several media files, and its times run on through them. "
                    "Give each recording an observation of its own.",
                )
            onset, end = (_minus(text, offset) for text in (entry.onset, entry.offset))
            entries.append(entry._replace(name=as_recording(entry.name), onset=onset, offset=end))
    return collect(source, sorted(entries, key=lambda entry: entry.line) or [Entry(1)])


def _minus(text: str, offset: float) -> str:
    seconds = to_seconds(text)
    return text if seconds is None or not offset else f"{seconds - offset:.6f}"
