"""A table in no known format: its layout comes from its header, or else from its rows' shape."""

from aedtk.data.labels.entries import Entry, collect
from aedtk.data.labels.headed import headed_layout
from aedtk.data.labels.headerless import headerless_layout
from aedtk.data.labels.rows import Rows
from aedtk.data.labels.table import Table
from aedtk.data.labels.types import Labels
from aedtk.data.labels.write import EVENTS_HEADER
from aedtk.data.tables import is_comment


def read(table: Table) -> Labels:
    if all(is_comment(cells) and len(cells) == 1 for _, cells in table.sample):
        return collect(table.source, [Entry(1)])
    header = table.header()
    if header is None:
        return Rows(table, headerless_layout(table)).read()
    if header.cells == [*EVENTS_HEADER, "confidence"] and not _are_steps(table):
        table.source.holds_detections = True
    return Rows(table, headed_layout(table, header)).read()


def _are_steps(table: Table) -> bool:
    """Whether rows start where others of their class end, as soft labels do."""
    events = [cells for _, cells in table.sample[1:] if len(cells) > 3]
    ends = {(name, offset, label) for name, _, offset, label, *_ in events}
    return 3 * sum((name, onset, label) in ends for name, onset, _, label, *_ in events) > len(
        events
    )
