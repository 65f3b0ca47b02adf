"""Which files may hold labels, and which recording a file's own name stands for."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from aedtk.data.labels.formats import json_records, workbook

PLAIN_SUFFIXES = (
    ".csv",
    ".json",
    ".jsonl",
    ".tsv",
    ".txt",
    *workbook.SUFFIXES,
)  # used for anything
LABEL_SUFFIXES = (".ann", ".eaf", ".jams", ".lab", ".rttm", ".svl", ".textgrid", *PLAIN_SUFFIXES)

# These say where labels hold, or describe the audio.
NEVER_LABELS = re.compile(r"regions\.tsv|segments|reco2.*", re.IGNORECASE)
_PASSED_OVER = re.compile(
    r"\..*|~\$.*|(readme|licen[cs]e|eula|classes|notes|birdnet_analysis_params)(\..*)?",
    re.IGNORECASE,
)
_TOOL_ENDING = re.compile(
    r"(\.Table\.\d+)?\.selections$|(\.BirdNET)?\.selection\.table$|\.BirdNET\.results(\.\w+)?$",
    re.IGNORECASE,
)


def label_files(folder: Path) -> dict[Path, str]:
    """The label files under a folder, each with the recording that its own name stands for."""
    if (folder / "wav.scp").exists():
        paths = [path for name in ("events.tsv", "tags.tsv") if (path := folder / name).exists()]
    else:
        paths = [path for path in walk(folder) if path.suffix.lower() in LABEL_SUFFIXES]
    # JSON beside a table of the same name says the same, as Scaper's does, or is metadata.
    tables = {path.with_suffix("") for path in paths if not is_json(path) and path.stat().st_size}
    return {
        path: recording_name(path.relative_to(folder))
        for path in sorted(paths)
        if not (is_json(path) and path.with_suffix("") in tables)
    }


def recording_name(label_file: Path) -> str:
    """`a/b` for `a/b.txt`, and for such names as Raven's `a/b.Table.1.selections.txt`."""
    return _TOOL_ENDING.sub("", label_file.with_suffix("").as_posix())


def walk(folder: Path) -> Iterator[Path]:
    """The files under a folder, but for those known to hold no labels."""
    for parent, folders, names in os.walk(folder, followlinks=True):
        here = Path(parent)
        loops = here != folder and here.parent.resolve().is_relative_to(here.resolve())
        if loops or "wav.scp" in names or "model.safetensors" in names:  # or is aedtk's output
            folders.clear()
            continue
        folders[:] = [name for name in folders if not name.startswith(".")]
        for name in names:
            if not _PASSED_OVER.fullmatch(name) and not NEVER_LABELS.fullmatch(name):
                yield here / name


def is_json(path: Path) -> bool:
    return path.suffix.lower() in json_records.SUFFIXES
