"""JSON in no known format. Its objects are a table's rows, and their keys its columns."""

import json
import re
from collections.abc import Iterator
from typing import Any

from aedtk.data.events import Event
from aedtk.data.labels import general
from aedtk.data.labels.entries import Entry, collect
from aedtk.data.labels.header import role_of
from aedtk.data.labels.names import has_audio_suffix
from aedtk.data.labels.source import NoLabelsError, Source
from aedtk.data.labels.table import listed_table
from aedtk.data.labels.types import Labels
from aedtk.data.tables import as_text
from aedtk.errors import UserError

SUFFIXES = (".jams", ".json", ".jsonl")
MAX_BYTES = 32 << 20
MAX_DEPTH = 20
MAX_CELLS = 5_000_000  # keys times records

_START = re.compile(r'\s*(\{\s*"|\[\s*\{)')
_NOT_SPACE = re.compile(r"\S")
_LIST_OF_EVENTS = re.compile(
    r"(?i)([a-z_]*(event|annotation|segment|region|detection|interval)[a-z_]*"
    r"|labels|data|results|items|sounds|calls)"
)

Record = dict[str, str]


def is_json(source: Source) -> bool:
    return source.path.suffix.lower() in SUFFIXES or bool(_START.match(source.text))


def parse(source: Source) -> Any:
    """One document, or a list of those on the file's lines."""
    if len(source.content) > MAX_BYTES:
        raise UserError(
            f"{source.path} is past the limit of {MAX_BYTES >> 20} MB for JSON. Use TSV."
        )
    text, at, documents = source.text, 0, []
    try:
        while start := _NOT_SPACE.search(text, at):
            document, at = json.JSONDecoder().raw_decode(text, start.start())
            documents.append(document)
    except (ValueError, RecursionError) as error:
        raise UserError(f"{source.path} is not valid JSON ({error}). Correct it.") from None
    return documents[0] if len(documents) == 1 else documents


def text_of(value: Any) -> str:
    """A value as a table's cell. JSON can hold halves of characters, which no file can."""
    return "" if value is None else str(value).encode(errors="replace").decode().strip()


def read_own(source: Source, document: Any) -> Labels | None:
    """What `detect` writes: each recording's name with its list of events."""
    if not isinstance(document, dict) or any(map(_LIST_OF_EVENTS.fullmatch, document)):
        return None
    entries: list[Entry] = []
    for name, events in document.items():
        if not isinstance(events, list):
            return None
        entries.append(Entry(len(entries) + 1, text_of(name)))
        for event in events:
            if not isinstance(event, dict) or tuple(event) not in (
                Event._fields,
                Event._fields[:3],
            ):
                return None
            onset, offset, label, confidence = (text_of(event.get(key)) for key in Event._fields)
            entries.append(Entry(len(entries), text_of(name), onset, offset, label, confidence))
    source.holds_detections = True
    return collect(source, entries)


def read(source: Source, document: Any) -> Labels:
    """A record's number stands in for its line in messages."""
    if _holds_columns(document):
        document = [
            dict(zip(document, row, strict=False)) for row in zip(*document.values(), strict=False)
        ]
    lists: dict[str, list[Record]] = {}
    for key, record in _records(document, {}, "", 0):
        lists.setdefault(key, []).append(record)
    # Beside its events, a file may list other things, such as its classes.
    timed = [key for key, records in lists.items() if any(map(_has_onset, records))]
    chosen = source.choose(timed, "list") if timed else list(lists)
    records = [r for key in lists for r in lists[key] if key in chosen or _is_only_a_name(r)]

    keys = list(dict.fromkeys(key for record in records for key in record))
    if len(keys) * len(records) > MAX_CELLS or (
        not timed and any(records) and not _may_be_labels(source, lists)
    ):
        raise NoLabelsError(
            f"{source.path} holds no list of events. "
            'Write them as [{"onset": 0.5, "offset": 1.5, "label": "dog"}], or as a table.'
        )
    if all(map(_is_only_a_name, records)):
        names = [next(iter(record.values()), "") for record in records] or [""]
        return collect(source, (Entry(n, name) for n, name in enumerate(names, 1)))
    rows = [[as_text(r[key]) if key in r else "" for key in keys] for r in records]
    has_header = not any(key.isdecimal() for key in keys)
    return general.read(
        listed_table(source, [keys, *rows] if has_header else rows, 0 if has_header else 1)
    )


def _records(node: Any, outer: Record, key: str, depth: int) -> Iterator[tuple[str, Record]]:
    """Each innermost object with the key of its list. It inherits a file name and a label."""
    if depth > MAX_DEPTH:
        return
    if isinstance(node, list):
        if node and not any(isinstance(item, dict | list) for item in node):
            yield key, outer | {str(at): text_of(item) for at, item in enumerate(node)}
            return
        if not node:
            yield key, {name: text for name, text in outer.items() if role_of(name) == "filename"}
        for item in node:
            yield from _records(item, outer, key, depth + 1)
    elif isinstance(node, dict):
        fields, inner = _split(node)
        if not inner or (_has_onset(fields) and not any(map(_LIST_OF_EVENTS.fullmatch, inner))):
            for record in _one_a_label(node, fields):
                roles = set(map(role_of, record))
                yield key, {k: v for k, v in outer.items() if role_of(k) not in roles} | record
            return
        shared = outer | {k: v for k, v in fields.items() if role_of(k) in ("filename", "label")}
        for name, child in inner.items():
            if has_audio_suffix(name) or not (fields or outer or _LIST_OF_EVENTS.fullmatch(name)):
                # With no labels inside, a key may as well be a class: --column tells.
                column = "filename" if has_audio_suffix(name) or _has_labels(child) else "key"
                yield from _records(child, shared | {column: text_of(name)}, key, depth + 1)
            else:
                yield from _records(child, shared, name, depth + 1)


def _split(node: dict[str, Any]) -> tuple[Record, dict[str, Any]]:
    """An object's plain fields, with those of plain objects in it, and what may hold records."""
    fields: Record = {}
    inner = {}
    for key, value in node.items():
        if has_audio_suffix(key) and not _is_nested(value) and value != []:
            inner[key] = value if isinstance(value, dict) else {"label": value}  # its tags
        elif _is_nested(value) or (value == [] and (role_of(key) != "label" or len(node) == 1)):
            inner[key] = value
        elif isinstance(value, dict):
            fields = {text_of(k): text_of(v) for k, v in value.items()} | fields
        else:
            fields[text_of(key)] = "" if value == [] else text_of(value)
    return fields, inner


def _one_a_label(node: dict[str, Any], fields: Record) -> list[Record]:
    for key, value in node.items():
        if role_of(key) == "label" and isinstance(value, list) and value:
            return [fields | {text_of(key): text_of(label)} for label in value]
    return [fields]


def _is_nested(value: Any) -> bool:
    if isinstance(value, dict):
        return any(isinstance(item, dict | list) for item in value.values())
    return isinstance(value, list) and any(isinstance(item, dict | list) for item in value)


def _holds_columns(document: Any) -> bool:
    """As in `{"onset": [0.5, 2], "offset": [1, 3]}`."""
    lists = isinstance(document, dict) and all(isinstance(v, list) for v in document.values())
    plain = lists and not any(map(_is_nested, document.values())) and all(document.values())
    return plain and _has_onset(document) and len(set(map(len, document.values()))) == 1


def _has_onset(record: Record) -> bool:
    roles = set(map(role_of, record))
    return (
        "1" in record
        or ("onset" in roles and len(roles - {None}) > 1)
        or {"offset", "duration"} <= roles
    )


def _has_labels(node: Any) -> bool:
    first = node[0] if isinstance(node, list) and node else node
    if isinstance(first, list):
        return len(first) != 2
    return not isinstance(first, dict) or "label" in map(role_of, first) or _is_nested(first)


def _is_only_a_name(record: Record) -> bool:
    return all(role_of(key) == "filename" for key in record)


def _may_be_labels(source: Source, lists: dict[str, list[Record]]) -> bool:
    """Whether records without known times are more than a recording's metadata."""
    records = [record for listed in lists.values() for record in listed]
    is_listed = len(records) > 1 or any(map(_LIST_OF_EVENTS.fullmatch, lists))
    return is_listed or bool(source.options.columns) or "filename" in records[0]
