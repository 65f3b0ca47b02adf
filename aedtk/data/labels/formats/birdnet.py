"""BirdNET-Analyzer's results: its own CSV, or a table for Raven, Kaleidoscope or Audacity."""

from aedtk.data.labels import general
from aedtk.data.labels.classes import count_labels, rename
from aedtk.data.labels.entries import Entry, collect
from aedtk.data.labels.formats import kaleidoscope, raven
from aedtk.data.labels.table import Table
from aedtk.data.labels.types import Labels


def read(table: Table) -> Labels | None:
    header = table.header_with("commonname", "confidence")
    is_own = header and header.find("scientificname", "speciescode") is not None
    if not is_own and ".birdnet." not in table.source.path.name.lower():
        return None
    table.source.holds_detections = True
    labels = raven.read(table) or kaleidoscope.read(table) or general.read(table)
    if not labels.origins:  # nothing was heard in the recording that the file is named after
        labels = collect(table.source, [Entry(1)])
    # For Audacity, a label is `scientific name, common name`.
    changes = {} if header else {old: old.rpartition(", ")[2] for old in count_labels(labels)}
    labels = rename(labels, changes | {"nocall": ""})
    labels.automatic |= {name for name, events in (labels.events or {}).items() if not events}
    return labels
