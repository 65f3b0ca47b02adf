"""Reading a label file, or a folder of them."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from aedtk.data.labels.classes import rename_as_asked, unify_classes
from aedtk.data.labels.layout import ROLES, Layout
from aedtk.data.labels.options import LabelOptions
from aedtk.data.labels.rows import RowReader
from aedtk.data.labels.score_table import is_large_score_table, read_score_table
from aedtk.data.labels.table import read_table
from aedtk.data.labels.types import Labels
from aedtk.data.problems import Problems
from aedtk.data.tables import as_text, read_text
from aedtk.errors import UserError

LABEL_SUFFIXES = (".ann", ".csv", ".lab", ".tsv", ".txt")
MAX_JSON_BYTES = 32 << 20

_NOT_LABELS = re.compile(r"\..*|~\$.*|(readme|licen[cs]e|eula|classes|notes)(\..*)?", re.IGNORECASE)
_RAVEN_ENDING = re.compile(r"(\.Table\.\d+)?\.selections$|(\.BirdNET)?\.selection\.table$")


def read_labels(path: Path, options: LabelOptions | None = None) -> Labels:
    """The labels in a file, a folder of files or a data directory."""
    options = options or LabelOptions()
    if not path.exists():
        raise UserError(f"{path}: no such label file or folder. Check the path.")
    if path.is_dir():
        labels = read_files(label_files(path), path, options.columns, options.time_unit)
    else:
        labels = unify_classes(read_file(path, options.columns, options.time_unit), path)
    return rename_as_asked(labels, options)


def read_files(
    files: Mapping[Path, str],
    source: Path,
    columns: Mapping[str, str] | None = None,
    time_unit: float = 1,
) -> Labels:
    """Several files as one. Each comes with the recording that it is about if it names none."""
    if not files:
        raise UserError(
            f"{source} holds no label files ({', '.join(LABEL_SUFFIXES)}). Check the path."
        )
    merged, problems = Labels(), Problems()
    kinds: dict[str, Path] = {}
    for path, own_name in files.items():
        with problems.collect():
            labels = read_file(path, columns, time_unit)
            kind = next(
                k for k in ("events", "tags", "tag_scores") if getattr(labels, k) is not None
            )
            kinds.setdefault(kind, path)
            setattr(merged, kind, getattr(merged, kind) or {})
            for name in labels.origins:
                merged.add(labels, name, name or own_name)
    if len(kinds) > 1:
        held = " and ".join(f"{path} holds {k.replace('_', ' ')}" for k, path in kinds.items())
        problems.add(f"{held}. Give one kind of labels at a time.")
    problems.check()
    return unify_classes(merged, source)


def read_file(path: Path, columns: Mapping[str, str] | None = None, time_unit: float = 1) -> Labels:
    """One file's labels, with their spelling as it is."""
    for role, column in (columns or {}).items():
        if role not in ROLES or column == "0":
            raise UserError(
                f"--column {role}={column}: write ROLE=NAME or ROLE=NUMBER, counting from 1. "
                f"The roles are {', '.join(ROLES)}."
            )
    if path.suffix.lower() == ".json":
        return _read_json(path)
    if not columns and is_large_score_table(path):
        return read_score_table(path)
    return read_table(path, columns or {}, time_unit)


def label_files(folder: Path) -> dict[Path, str]:
    """The label files under a folder, each with the recording that its own name stands for."""
    paths: Iterable[Path] = _walk(folder)
    if (folder / "wav.scp").exists():
        paths = filter(Path.exists, [folder / "events.tsv", folder / "tags.tsv"])
    return {path: recording_name(path.relative_to(folder)) for path in sorted(paths)}


def recording_name(label_file: Path) -> str:
    """`a/b` for `a/b.txt` and for Raven's `a/b.Table.1.selections.txt`."""
    return _RAVEN_ENDING.sub("", label_file.with_suffix("").as_posix())


def _walk(folder: Path) -> Iterable[Path]:
    for parent, folders, names in os.walk(folder, followlinks=True):
        here = Path(parent)
        loops = here != folder and here.parent.resolve().is_relative_to(here.resolve())
        if loops or "wav.scp" in names or "model.safetensors" in names:  # or is aedtk's output
            folders.clear()
            continue
        folders[:] = [name for name in folders if not name.startswith(".")]
        for name in names:
            if name.lower().endswith(LABEL_SUFFIXES) and not _NOT_LABELS.fullmatch(name):
                yield here / name


def _read_json(path: Path) -> Labels:
    """What `events_json` writes. A row's number stands in for its line in messages."""
    rows = []
    if path.stat().st_size > MAX_JSON_BYTES:
        raise UserError(f"{path} is past the limit of {MAX_JSON_BYTES >> 20} MB for JSON. Use TSV.")
    try:
        for name, events in json.loads(read_text(path)).items():
            rows.append([as_text(name)])
            for event in events:
                times = [str(event["onset"]), str(event["offset"])]
                label, confidence = as_text(str(event["label"])), str(event.get("confidence", ""))
                rows.append([as_text(name), *times, label, confidence])
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise UserError(
            f'{path} is not JSON of the form {{"a.wav": [{{"onset": 0.5, "offset": 1.5, '
            '"label": "dog"}]}. Correct it, or save the labels as a table.'
        ) from None
    layout = Layout(filename=0, onset=1, offset=2, label=3, confidence=4, width=5)
    return RowReader(path, layout, "\t", 1).read(enumerate(rows, 1))
