"""Label Studio's exports: JSON, JSON-MIN and CSV. Each annotator of a shared task is a tier."""

import json
import re
from collections import Counter
from itertools import count
from typing import Any, NamedTuple
from urllib.parse import unquote

from aedtk.data.labels.entries import Entry, collect_tiers
from aedtk.data.labels.formats.json_records import text_of
from aedtk.data.labels.names import has_audio_suffix
from aedtk.data.labels.source import Source
from aedtk.data.labels.table import Table
from aedtk.data.labels.types import Labels
from aedtk.errors import UserError

_UPLOAD = re.compile(r".*/upload/\d+/(?:[0-9a-f]{8}-)?")
_REGIONS = re.compile(r'\[\s*\{.*"start"', re.DOTALL)


class Annotation(NamedTuple):
    line: int
    name: str
    annotator: str
    values: list[dict[str, Any]]


def read_json(source: Source, document: Any) -> Labels | None:
    tasks = document if isinstance(document, list) else [document]
    if not tasks or not all(isinstance(task, dict) for task in tasks):
        return None
    is_full = all(
        isinstance(t.get("data"), dict) and "annotations" in t and "id" in t for t in tasks
    )
    with source.parsing("an export of Label Studio"):
        if is_full:
            return _labels(source, [a for row in enumerate(tasks, 1) for a in _annotations(*row)])
        if any({"annotator", "annotation_id"} <= task.keys() for task in tasks):
            return _flat_labels(source, list(enumerate(tasks, 1)))
    return None


def read_csv(table: Table) -> Labels | None:
    """Its cells hold JSON. An export of choices alone is an ordinary tag list."""
    has_regions = any(_REGIONS.match(text) for _, cells in table.sample for text in cells)
    if not has_regions:
        return None
    keys = next((cells for _, cells in table.sample if "annotation_id" in cells), None)
    with table.source.parsing("an export of Label Studio"):
        tasks = []
        for line, cells in table.rows():
            if any(map(_REGIONS.match, cells)) or any(has_audio_suffix(_path(x)) for x in cells):
                values = [json.loads(text) if _REGIONS.match(text) else text for text in cells]
                tasks.append((line, dict(zip(keys or map(str, count()), values, strict=False))))
        return _flat_labels(table.source, tasks)


def _annotations(line: int, task: dict[str, Any]) -> list[Annotation]:
    done = [each for each in task["annotations"] if not each.get("was_cancelled")]
    done = [each for each in done if each.get("ground_truth")] or done
    return [
        Annotation(
            line,
            _recording(task["data"]),
            text_of(who.get("email") if isinstance(who := each.get("completed_by"), dict) else who),
            [result["value"] for result in each["result"] if "value" in result],
        )
        for each in done
    ]


def _flat_labels(source: Source, tasks: list[tuple[int, dict[str, Any]]]) -> Labels | None:
    annotations = []
    for line, task in tasks:
        lists = (value for value in task.values() if isinstance(value, list))
        values = [item for listed in lists for item in listed if isinstance(item, dict)]
        if values or task.get("annotation_id", True):  # else nobody has opened the task
            annotator = text_of(task.get("annotator"))
            annotations.append(Annotation(line, _recording(task), annotator, values))
    return _labels(source, annotations) if any(each.values for each in annotations) else None


def _labels(source: Source, annotations: list[Annotation]) -> Labels:
    if not annotations:
        raise UserError(f"{source.path} holds no annotations. Submit some, and export again.")
    values = [value for each in annotations for value in each.values]
    holds_tags = bool(values) and not any("start" in value for value in values)
    counts, entries = Counter(each.name for each in annotations), []
    for line, name, annotator, listed in annotations:
        checked = Entry(line, name, tier=(annotator or "anonymous") if counts[name] > 1 else "")
        entries.append(checked)
        for value in listed:
            if holds_tags:  # collected as points, for the annotators' sake
                onset, offset, labels = 0, 0, value.get("choices", [])
            elif "start" in value and (
                "labels" in value or value.keys() <= {"start", "end", "channel"}
            ):
                onset, offset, labels = value["start"], value["end"], value.get("labels") or [""]
            else:
                continue
            region = checked._replace(onset=text_of(onset), offset=text_of(offset))
            entries += [region._replace(label=text_of(label)) for label in labels]
    found = collect_tiers(source, entries, "annotator")
    if holds_tags:
        events, found.events = found.events or {}, None
        found.tags = {name: list(dict.fromkeys(e.label for e in events[name])) for name in events}
    return found


def _recording(fields: dict[str, Any]) -> str:
    """The audio's path, without what the server put before it."""
    paths = [_path(text_of(value)) for value in fields.values() if isinstance(value, str)]
    path, *_ = filter(has_audio_suffix, paths)
    return _UPLOAD.sub("", path) if _UPLOAD.match(path) else "/" + path.lstrip("/")


def _path(url: str) -> str:
    return unquote(url.partition("?d=")[2] or url.partition("?")[0])
