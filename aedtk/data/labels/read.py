"""Reading a label file, or a folder of them."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from aedtk.console import say
from aedtk.data.events import Event
from aedtk.data.labels import formats
from aedtk.data.labels.classes import settle_classes, unify_classes
from aedtk.data.labels.files import LABEL_SUFFIXES, is_json, label_files
from aedtk.data.labels.names import match_names
from aedtk.data.labels.options import AS_WRITTEN, LabelOptions
from aedtk.data.labels.source import NoLabelsError, Source, is_tier
from aedtk.data.labels.types import Labels, to_the_millisecond
from aedtk.data.problems import Problems
from aedtk.errors import UserError, some

KINDS = ("events", "tags", "tag_scores")

_ADVICE_ON_OPTIONS = re.compile(r"(?:(?<=[.?] )|(?<=  ))[A-Z](?:(?!\. ).)* --[a-z].*")
_PLAIN_TABLE = (
    "Save it in UTF-8, with times in seconds, under the header `filename onset offset event_label` "
    "or, for tags, `filename event_labels`."
)


def read_labels(path: Path, options: LabelOptions | None = None) -> Labels:
    """The labels in a file, a folder of files or a data directory.

    With `options` they are read as a person's, as prep-data reads them; without, as they stand.
    """
    files = _files(path)
    if options:
        return settle_classes(read_files(files, path, options), options)
    try:
        return read_files(files, path, AS_WRITTEN)
    except UserError as error:  # no option could help here
        raise UserError(_ADVICE_ON_OPTIONS.sub(_PLAIN_TABLE, str(error))) from None


def read_output(path: Path, options: LabelOptions) -> Labels:
    """A system's output as it stands or, if that fails, as the reference is read."""
    try:
        return read_labels(path)
    except UserError:
        with suppress(UserError):
            as_written = replace(options, min_confidence=AS_WRITTEN.min_confidence)
            return read_files(_files(path), path, as_written)
        raise


def read_files(
    files: Mapping[Path, str],
    where: Path,
    options: LabelOptions,
    audio: Mapping[str, Path] | None = None,
) -> Labels:
    """Several files as one. Each comes with the recording that it is about if it names none."""
    if not files:
        raise UserError(
            f"{where} holds no label files ({', '.join(sorted(LABEL_SUFFIXES))}). Check the path."
        )
    named = match_names(files.values(), audio, options.match) if audio else {*files.values()}
    problems, unread, remarks = Problems(), Problems(), Problems()
    read: dict[Path, Labels] = {}
    tiers: set[str] = set()
    for path, own_name in files.items():
        source = Source(path, options, audio or {}, own_name in named)
        with problems.collect():
            try:
                read[path] = formats.read(source)
            except NoLabelsError as error:  # a folder of labels may hold metadata too
                (problems if source.is_named and not is_json(path) else unread).add(str(error))
        tiers |= source.tiers
        for remark in source.remarks:
            remarks.add(remark)
    _compare_namesakes(read, problems)
    problems.check()
    if not read:
        unread.check()
    for wanted in options.tiers:
        if not any(is_tier(name, wanted) for name in tiers) and wanted != "*":
            raise UserError(
                f"No tier or sheet called {wanted} has labels in {where}. "
                + (f"Choose among: {some(sorted(tiers), 20)}." if tiers else "Leave out --tier.")
            )
    if unread.count:
        say(f"Not read as labels: {unread}")
    if remarks.count:
        say("\n".join(remarks.lines()))
    return unify_classes(_merge(read, files, resolve_names(read, audio or {})), where)


def resolve_names(
    read: Mapping[Path, Labels], audio: Mapping[str, Path]
) -> dict[Path, Mapping[str, str]]:
    """For each table, the ids of the names that fit among the recordings nearest to it.

    These are in a folder with the table's name, or else in or around its own. So train/ and test/
    may each have their table and their `1.wav`.
    """
    tables = [path for path, labels in read.items() if any(labels.origins)]
    ids_under: dict[Path, list[str]] = defaultdict(list)
    for id_, file in audio.items() if tables else ():
        for folder in file.absolute().parents:
            ids_under[folder].append(id_)
    parts = [folder for folder, ids in ids_under.items() if len(ids) < len(audio)]
    namesakes = {folder.name: folder for folder in parts}
    by_folder: dict[Path, list[Path]] = defaultdict(list)
    for path in tables:
        around = next((folder for folder in path.absolute().parents if folder in ids_under), None)
        if around and len(ids_under[around]) == len(audio):
            around = namesakes.get(path.stem) or namesakes.get(path.parent.name)
        if around:
            by_folder[around].append(path)

    resolved: dict[Path, Mapping[str, str]] = {}
    for folder, paths in by_folder.items():
        names = [name for path in paths for name in read[path].origins if name]
        ids = match_names(names, ids_under[folder])
        if ids and len(by_folder) > 1:  # a missing recording is not another part's of that name
            ids = {name: ids.get(name, f"{folder.name}/{name}") for name in names}
        resolved |= dict.fromkeys(paths, ids)
    return resolved


def _files(path: Path) -> dict[Path, str]:
    if not path.exists():
        raise UserError(f"{path}: no such label file or folder. Check the path.")
    return label_files(path) if path.is_dir() else {path: ""}


def _compare_namesakes(read: Mapping[Path, Labels], problems: Problems) -> None:
    """`a.txt` beside `a.TextGrid` is an export of it, and one of the two may be out of date."""

    def events(path: Path) -> set[Event]:
        return {to_the_millisecond(e) for of in (read[path].events or {}).values() for e in of}

    firsts: dict[Path, Path] = {}
    for path in read:
        first = firsts.setdefault(path.with_suffix(""), path)
        if first != path and events(first) and events(path) and events(first) != events(path):
            problems.add(
                f"{first} and {path} hold different events. "
                "Keep the right one here, with any rows of the other that it needs."
            )


def _merge(
    read: Mapping[Path, Labels],
    own_names: Mapping[Path, str],
    ids: Mapping[Path, Mapping[str, str]],
) -> Labels:
    merged, kinds = Labels(), dict[str, Path]()
    has_tags = any(labels.events is None and labels.origins for labels in read.values())
    for path, labels in read.items():
        if has_tags and labels.events is not None and not any(labels.events.values()):
            labels.tags, labels.events = {name: [] for name in labels.events}, None
        for kind in _kinds(labels):
            kinds.setdefault(kind, path)
            setattr(merged, kind, getattr(merged, kind) or {})
        for name in labels.origins:
            merged.add(labels, name, ids.get(path, {}).get(name, name) or own_names[path])
    if len(kinds) > 1:
        held = " and ".join(f"{path} holds {k.replace('_', ' ')}" for k, path in kinds.items())
        raise UserError(f"{held}. Give one kind of labels at a time.")
    return merged


def _kinds(labels: Labels) -> Collection[str]:
    return [kind for kind in KINDS if getattr(labels, kind) is not None]
