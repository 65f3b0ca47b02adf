"""Audacity's label tracks: `start end label`, each perhaps followed by a line of frequencies."""

import re

from aedtk.data.labels.entries import Entry, collect
from aedtk.data.labels.source import Source
from aedtk.data.labels.types import Labels

_ROW = re.compile(r"([\d.,]+)\t([\d.,]+)(?:\t([^\t]*))?\t*")
_OWN_TIME = re.compile(r"\d+[.,]\d{6}")
# There is no column for a confidence, so detect puts it in the label.
_CONFIDENCE = re.compile(r"(.*) \(p=([-+.\de]+)\)")


def read(source: Source) -> Labels | None:
    if source.options.columns:
        return None
    entries = []
    for line, text in enumerate(source.lines, 1):
        if not text.strip() or text.startswith("\\\t"):
            continue
        if not (row := _ROW.fullmatch(text)):
            return None
        entry = Entry(line, "", row[1], row[2], (row[3] or "").strip())
        if detection := _CONFIDENCE.fullmatch(entry.label):
            entry = entry._replace(label=detection[1], confidence=detection[2])
        entries.append(entry)
    has_own_times = all(
        _OWN_TIME.fullmatch(e.onset) and _OWN_TIME.fullmatch(e.offset) for e in entries
    )
    if not has_own_times and not any(entry.confidence for entry in entries):
        return None
    source.holds_detections = True
    return collect(source, [Entry(1), *entries])
