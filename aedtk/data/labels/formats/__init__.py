"""One small reader a known format. Each returns None for a file that lacks its signature."""

from aedtk.data.labels import general
from aedtk.data.labels.formats import (
    audacity,
    birdnet,
    boris,
    dcase,
    elan,
    jams,
    json_records,
    kaleidoscope,
    label_studio,
    raven,
    rttm,
    sonic_visualiser,
    textgrid,
    workbook,
)
from aedtk.data.labels.score_table import is_large_score_table, read_score_table
from aedtk.data.labels.source import Source
from aedtk.data.labels.table import Table, text_table, unquoted_table
from aedtk.data.labels.types import Labels
from aedtk.errors import UserError

NEVER_EMPTY = (".eaf", ".jams", ".json", ".svl", ".textgrid", *workbook.SUFFIXES)
TEXT_READERS = (textgrid.read, elan.read_eaf, sonic_visualiser.read_svl, rttm.read, audacity.read)
JSON_READERS = (jams.read, label_studio.read_json, json_records.read_own)
TABLE_READERS = (
    birdnet.read,
    raven.read,
    kaleidoscope.read,
    boris.read,
    label_studio.read_csv,
    elan.read_export,
    dcase.read_few_shot,
    dcase.read_localisation,
    sonic_visualiser.read_export,
)


def read(source: Source) -> Labels:
    """One file's labels, with their spelling as it is. All of its problems are raised at once."""
    labels = _read(source)
    source.problems.check()
    return labels


def _read(source: Source) -> Labels:
    if not source.options.columns and is_large_score_table(source.path):
        return read_score_table(source)
    if source.path.suffix.lower() in NEVER_EMPTY and not source.content:
        raise UserError(f"{source.path} is empty, as after a failed export. Save it again.")
    if workbook.is_workbook(source):
        return workbook.read(source, _read_table)
    if json_records.is_json(source):
        document = json_records.parse(source)
        known = (reader(source, document) for reader in JSON_READERS)
        return next(filter(None, known), None) or json_records.read(source, document)
    if labels := next(filter(None, (reader(source) for reader in TEXT_READERS)), None):
        return labels
    is_unquoted = raven.is_own_text(source) or elan.is_own_text(source)
    return _read_table(unquoted_table(source) if is_unquoted else text_table(source))


def _read_table(table: Table) -> Labels:
    known = (reader(table) for reader in TABLE_READERS)
    return next(filter(None, known), None) or general.read(table)
