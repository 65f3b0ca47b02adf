"""NIST's RTTM: `type file channel onset duration spelling subtype speaker confidence`."""

from collections.abc import Iterator

from aedtk.data.labels.entries import Entry, collect
from aedtk.data.labels.presence import Presence
from aedtk.data.labels.source import Source
from aedtk.data.labels.types import Labels

_SOUNDS = {"SPEAKER", "NON-SPEECH", "NON-LEX"}
# These describe speakers, or words within their turns.
_OTHERS = {"SPKR-INFO", "SEGMENT", "LEXEME", "NO_RT_METADATA", "FILLER", "EDIT", "IP", "SU", "CB"}
_TYPES = _SOUNDS | _OTHERS | {"NOSCORE", "A/P"}


def read(source: Source) -> Labels | None:
    rows = ((line, text.split()) for line, text in enumerate(source.lines, 1))
    first = next((fields for _, fields in rows if fields and fields[0][:2] != ";;"), [])
    if len(first) < 8 or first[0] not in _TYPES or not (first[2].isdecimal() or "<NA>" in first):
        return None
    return collect(source, _entries(source))


def _entries(source: Source) -> Iterator[Entry]:
    for line, text in enumerate(source.lines, 1):
        fields = ["" if field == "<NA>" else field for field in text.split()]
        if not fields or fields[0].startswith(";;"):
            continue
        if fields[0] not in _TYPES or not 8 <= len(fields) <= 10:
            source.report(line, "this is not a row of RTTM. Give it a type and ten fields.")
            continue
        kind, name, _, onset, duration, _, subtype, speaker, confidence, *_ = [*fields, ""]
        entry = Entry(line, name, onset, duration, offset_is_duration=True)
        if kind == "NOSCORE":
            yield entry._replace(presence=Presence.UNKNOWN)
        elif kind in _SOUNDS:
            label = (speaker or subtype) if kind == "SPEAKER" else subtype
            yield entry._replace(label=label, confidence=confidence)
        else:
            yield Entry(line, name)
