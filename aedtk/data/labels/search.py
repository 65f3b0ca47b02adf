"""Picking out the label files in a folder of recordings, when the user doesn't name them."""

import mimetypes
import re
from collections.abc import Mapping
from itertools import chain
from pathlib import Path

from aedtk.console import say
from aedtk.data.labels import formats
from aedtk.data.labels.files import (
    LABEL_SUFFIXES,
    PLAIN_SUFFIXES,
    is_json,
    label_files,
    recording_name,
    walk,
)
from aedtk.data.labels.names import has_audio_suffix, match_names
from aedtk.data.labels.options import LabelOptions
from aedtk.data.labels.read import resolve_names
from aedtk.data.labels.source import NoLabelsError, Source
from aedtk.data.labels.types import Labels
from aedtk.data.problems import Problems
from aedtk.errors import UserError, some

TOP_BYTES = 1 << 16  # in which a table is expected to name a recording
_NO_LABEL_FILES = "If these files are not labels, give --unlabelled or --folder-classes."

_SAYS_LABELS = re.compile(r"label|annot|selection", re.IGNORECASE)
# What editors and feature extractors leave beside a recording, other than pictures and sound.
_BYPRODUCTS = (".asd", ".md5", ".npy", ".npz", ".pk", ".pkf", ".pt", ".reapeaks", ".sfk", ".zc")


def search_labels(
    folder: Path, audio: Mapping[str, Path], options: LabelOptions
) -> dict[Path, str]:
    """Files named after recordings, and tables that name the other recordings.

    It returns none only if nothing in the folder seems meant as labels.
    """
    files = label_files(folder)
    own = match_names(files.values(), audio, options.match)
    search = _Search(audio, options)
    named = {path: name for path, name in files.items() if name in own}
    metadata = {path for path in named if is_json(path) and search.is_metadata(path)}
    others = [path for path in files if path not in named]
    named = {path: name for path, name in named.items() if path not in metadata}
    if len(covered := {own[name] for name in named.values()}) < len(audio):
        search.read(others, covered)
    tables = search.tables()
    if named:
        say(f"Labels: {len(named)} files named after recordings, such as {next(iter(named))}.")
    if tables:
        say(f"Labels: {some(map(str, tables))}.")
    if not named and not tables:
        tables = search.strays()  # attaching them will say what is wrong with their names
    if not named and not tables:
        search.refuse_unreadable(folder)
    if unused := [str(path) for path in others if path not in tables]:
        say(f"Not read as labels: {some(unused, 3)}.")
    return named | {path: files[path] for path in tables}


class _Search:
    """Tries the files whose names don't show them to be labels."""

    def __init__(self, audio: Mapping[str, Path], options: LabelOptions) -> None:
        self.audio, self.options = audio, options
        self.readable: dict[Path, Labels] = {}
        self.unreadable = Problems()  # of files that may be meant as labels
        self.covered: set[str] = set()

    def is_metadata(self, path: Path) -> bool:
        """Whether a recording's own JSON file has no events to offer."""
        try:
            if formats.read(Source(path, self.options, self.audio)).events is not None:
                return False
        except UserError as error:
            if not isinstance(error, NoLabelsError):
                return False  # reading it will say what is wrong
        self.unreadable.add(f"{path} holds no list of events. Write the labels as a table.")
        return True

    def read(self, paths: list[Path], covered: set[str]) -> None:
        self.covered, broken = covered, Problems()
        stems = {file.stem.casefold() for id_, file in self.audio.items() if id_ not in covered}
        for path in paths:
            try:
                self.readable[path] = formats.read(Source(path, self.options, self.audio, False))
            except UserError as error:
                is_relevant = not stems.isdisjoint(_first_words(path))
                is_odd = isinstance(error, NoLabelsError) or covered
                if is_relevant or _seems_meant_as_labels(path, error):
                    with (broken if is_relevant and not is_odd else self.unreadable).collect():
                        raise
        broken.check()

    def tables(self) -> list[Path]:
        """Those that label recordings. Two that label the same one need the user to choose."""
        useful = {
            path: labels
            for path, labels in self.readable.items()
            if any((labels.events or labels.tags or labels.tag_scores or {}).values())
            or labels.unknown
            or (labels.events and any(labels.origins))
        }
        nearest = resolve_names(useful, self.audio)
        names = {p: [nearest.get(p, {}).get(n, n) for n in useful[p].origins] for p in useful}
        ids = match_names(chain(*names.values()), self.audio, self.options.match)
        labelled_by: dict[str, Path] = {}
        for path, listed in names.items():
            labelled = [ids[name] for name in listed if name in ids]
            for id_ in labelled if self.covered.isdisjoint(labelled) else ():
                if labelled_by.setdefault(id_, path) != path:
                    raise UserError(
                        f"Both {labelled_by[id_]} and {path} label {id_}. "
                        "Choose with --labels FILE."
                    )
        return list(dict.fromkeys(labelled_by.values()))

    def strays(self) -> list[Path]:
        """Those that hold labels, but of no recording that is here."""
        return [
            path
            for path, labels in self.readable.items()
            if any((labels.events or {}).values())
            or any(
                tags and (has_audio_suffix(name) or _SAYS_LABELS.search(path.name))
                for name, tags in (labels.tags or {}).items()
            )
        ]

    def refuse_unreadable(self, folder: Path) -> None:
        """Labels that can't be read must not leave a set unlabelled, or tagged by its folders."""
        foreign = {
            path: recording_name(path.relative_to(folder))
            for path in walk(folder)
            if not path.name.lower().endswith((*LABEL_SUFFIXES, *_BYPRODUCTS))
            and not _is_media(path)
        }
        own = match_names(foreign.values(), self.audio)
        for path, name in sorted(foreign.items()):
            if name in own or (
                _SAYS_LABELS.search(path.name) and path.suffix not in (".py", ".md")
            ):
                self.unreadable.add(
                    f"{path} may hold labels, in a format that aedtk doesn't read. "
                    "Export them as a table."
                )
        if self.unreadable.count:
            raise UserError(f"{self.unreadable}\n{_NO_LABEL_FILES}")


def _seems_meant_as_labels(path: Path, error: UserError) -> bool:
    has_bad_rows = isinstance(error, Problems)
    is_workbook = path.suffix.lower() in formats.workbook.SUFFIXES
    by_name = path.suffix.lower() not in PLAIN_SUFFIXES or _SAYS_LABELS.search(path.name)
    return (
        has_bad_rows or is_workbook or bool(by_name) or bool(_SAYS_LABELS.search(path.parent.name))
    )


def _is_media(path: Path) -> bool:
    kind = mimetypes.guess_type(path.name)[0] or ""
    is_sound = has_audio_suffix(path.name) or (kind.startswith("audio") and "midi" not in kind)
    return is_sound or kind.startswith(("image", "video", "application/pdf"))


def _first_words(path: Path) -> set[str]:
    """What may be recordings' names near the top of a file, whatever its encoding."""
    with path.open("rb") as file:
        top = file.read(TOP_BYTES).replace(b"\0", b"").decode(errors="replace").casefold()
    cells = re.split(r'[\r\n\t;,|"/\\]', top) + re.split(r'[\r\n\t"/\\]', top) + top.split()
    words = {cell.strip() for cell in cells}
    # A bare number is as likely a time or a count.
    return {w.rpartition(".")[0] if has_audio_suffix(w) else w for w in words if not w.isdecimal()}
