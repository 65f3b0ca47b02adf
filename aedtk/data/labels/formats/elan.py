"""ELAN's own files, and its export as tab-delimited text."""

import re
from collections.abc import Iterator
from itertools import product
from urllib.parse import unquote
from xml.etree import ElementTree

from aedtk.data.labels.entries import Entry, collect_tiers
from aedtk.data.labels.header import Header
from aedtk.data.labels.layout import cell
from aedtk.data.labels.names import as_recording, has_audio_suffix
from aedtk.data.labels.source import Source
from aedtk.data.labels.table import Table, below_titles
from aedtk.data.labels.times import to_seconds
from aedtk.data.labels.types import Labels

MILLISECONDS = (0.001, 0.001)

_OWN_ROW = re.compile(r"[^\t]+\t\t[\d:.]+\t[\d:.]+\t")
_TIME_COLUMN = re.compile(r"(Begin Time|End Time|Duration) - (.+)")


def read_eaf(source: Source) -> Labels | None:
    if b"<ANNOTATION_DOCUMENT" not in source.content[:4096].replace(b"\0", b""):
        return None
    with source.parsing("an ELAN file"):
        entries = list(_annotations(source, ElementTree.fromstring(source.text.lstrip())))
    return collect_tiers(source, entries)


def is_own_text(source: Source) -> bool:
    return any(map(_OWN_ROW.match, source.lines[:5]))


def read_export(table: Table) -> Labels | None:
    """Rows of `tier participant onsets offsets [durations] text`, or one column a tier."""
    if any(name not in ("tier", "Tier") for name in table.source.options.columns.values()):
        return None
    rows = below_titles(table)
    if rows and sum(bool(_TIME_COLUMN.fullmatch(text)) for text in rows[0][1]) > 1:
        return collect_tiers(table.source, _tier_columns(table, Header(*rows[0])))
    for start, forms, times in product((2, 1), (3, 2, 1), (3, 2)):
        if rows and all(_has_shape(cells, start, forms, times) for _, cells in rows):
            in_ms = forms == 1 and all(cells[start].isdecimal() for _, cells in rows)
            units, text = MILLISECONDS if in_ms else (1, 1), start + forms * times
            entries = (
                Entry(
                    line, _file(cells[text + 1 :]), cell(cells, start), cell(cells, start + forms)
                )._replace(label=cell(cells, text), tier=cells[0], units=units)
                for line, cells in table.below(rows[0][0] - 1)
            )
            return collect_tiers(table.source, entries)
    return None


def _annotations(source: Source, document: ElementTree.Element) -> Iterator[Entry]:
    media = [each.attrib for each in document.iter("MEDIA_DESCRIPTOR")]
    medium = next(
        (m for m in media if "audio" in m.get("MIME_TYPE", "")), media[0] if media else {}
    )
    name = "" if source.is_named else as_recording(unquote(medium.get("MEDIA_URL", "")))
    origin = int(medium.get("TIME_ORIGIN", 0))  # how far into the recording the annotations start
    slots = {
        slot.attrib["TIME_SLOT_ID"]: str(int(slot.attrib["TIME_VALUE"]) + origin)
        for slot in document.iterfind("TIME_ORDER/TIME_SLOT[@TIME_VALUE]")
    }
    by_id = {each.attrib["ANNOTATION_ID"]: each for each in document.iterfind("TIER/ANNOTATION/*")}
    tiers = document.findall("TIER")
    yield Entry(1, name)
    for tier in tiers:
        for number, annotation in enumerate(tier.iterfind("ANNOTATION/*"), 1):
            timed = annotation
            for _ in tiers:  # a dependent tier takes its times from its parent's annotation
                timed = by_id.get(timed.get("ANNOTATION_REF", ""), timed)
            onset, offset = (
                slots.get(timed.attrib[f"TIME_SLOT_REF{n}"], "unaligned") for n in "12"
            )
            text = annotation.findtext("ANNOTATION_VALUE", "").strip()
            yield Entry(
                number, name, onset, offset, text, units=MILLISECONDS, tier=tier.attrib["TIER_ID"]
            )


def _has_shape(cells: list[str], start: int, forms: int, times: int) -> bool:
    """Whether two or three times follow from `start`, each written in so many forms."""
    numbers = [to_seconds(text) for text in cells[start : start + forms * times]]
    values = [number for number in numbers if number is not None]
    names_are_text = all(to_seconds(text) is None for text in cells[:start])
    if len(values) < forms * times or not names_are_text or has_audio_suffix(cells[0]):
        return False
    onset, offset, *duration = values[::forms]
    for at, value in enumerate(values):  # the later forms are seconds or milliseconds
        first = values[at - at % forms]
        if min(abs(value - first), abs(value / 1000 - first)) > 0.002:
            return False
    if duration and abs(onset + duration[0] - offset) > 0.002:
        return False
    return forms > 1 or (start == 2 and (bool(duration) or not cells[1]))


def _tier_columns(table: Table, header: Header) -> Iterator[Entry]:
    times = {
        at: found for at, text in enumerate(header.cells) if (found := _TIME_COLUMN.fullmatch(text))
    }
    first = {found[1]: at for at, found in reversed(times.items())}
    onset, end = first.get("Begin Time"), first.get("End Time", first.get("Duration"))
    units = MILLISECONDS if times[min(times)][2] == "msec" else (1, 1)
    own = ("file", "filepath", "tier", "participant")
    tiers = [at for at, key in enumerate(header.keys) if at not in times and key not in own]
    for line, cells in table.below(header.line):
        entry = Entry(
            line, _file([header.get(cells, "file")]), cell(cells, onset), cell(cells, end)
        )
        entry = entry._replace(offset_is_duration="End Time" not in first, units=units)
        yield Entry(line, entry.name)
        for at in tiers:
            if text := cell(cells, at):
                yield entry._replace(label=text, tier=header.get(cells, "tier") or header.cells[at])


def _file(cells: list[str]) -> str:
    """An export of several files names each row's."""
    return next((text[:-4] for text in cells if text.lower().endswith(".eaf")), "")
