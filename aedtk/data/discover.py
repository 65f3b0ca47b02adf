"""Finding the labels of a folder of recordings."""

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import islice
from pathlib import Path

from aedtk.console import say
from aedtk.data.checks import attach_labels, leave_out_unmentioned
from aedtk.data.labels import LabelOptions, Labels, match_names
from aedtk.data.labels.classes import clean_label, rename_as_asked, unify_classes
from aedtk.data.labels.layout import NoLabelsError
from aedtk.data.labels.read import label_files, read_file, read_files, recording_name
from aedtk.data.labels.types import UNNAMED
from aedtk.data.outputs import FILE_NAMES
from aedtk.data.problems import Problems
from aedtk.data.tables import read_lines
from aedtk.errors import UserError, some

_NOT_A_CLASS = re.compile(
    r"(train(ing)?|val(id(ate|ation)?)?|dev(elopment)?|test(ing)?|eval(uation)?|fold"
    r"|audio|wavs?|recordings?|clips?)[ _-]?\d*",
    re.IGNORECASE,
)


def find_labels(
    folder: Path,
    audio: dict[str, Path],
    options: LabelOptions,
    missing: Problems,
    data_dir: Path | None = None,
) -> tuple[Labels, dict[str, Path]]:
    """The labels by recording id, and the recordings that they cover: all, in an unlabelled set.

    Labels that have no audio go to `missing`. `data_dir` is about to be written.
    """
    found = _locate(folder, audio, options)
    if found is None:
        return Labels(), audio
    if data_dir:
        _refuse_to_overwrite(found, data_dir)
    labels = attach_labels(rename_as_asked(found, options), audio, str(folder), missing)
    _say_oddities(labels)
    if options.unmentioned_empty:
        return _with_empty_recordings(labels, audio), audio
    return labels, leave_out_unmentioned(audio, labels, folder, "Give --unmentioned empty")


def _locate(folder: Path, audio: dict[str, Path], options: LabelOptions) -> Labels | None:
    if bool(options.paths) + options.folders + options.unlabelled > 1:
        raise UserError("Give only one of --labels, --folder-classes and --unlabelled.")
    if options.unlabelled:
        return None
    if options.folders:
        labels = folder_classes(folder, audio)
        if labels is None:
            raise UserError(f"{folder} needs two or more folders of recordings, one a class.")
        return labels
    if not options.paths:
        return discover_labels(folder, audio, options.columns, options.time_unit)

    files: dict[Path, str] = {}
    for path in options.paths:
        if not path.exists():
            raise UserError(f"{path}: no such label file or folder. Check --labels.")
        if path.is_dir():
            files |= label_files(path)
        else:  # a track with any name is about the only recording
            only = len(audio) == len(options.paths) == 1
            files[path] = next(iter(audio)) if only else recording_name(path.resolve())
    return read_files(files, options.paths[0], options.columns, options.time_unit)


def _refuse_to_overwrite(labels: Labels, data_dir: Path) -> None:
    for path in {path for path, _ in labels.origins.values() if path.name in FILE_NAMES}:
        if path.resolve().parent in (data_dir.resolve(), data_dir.resolve() / "all"):
            raise UserError(
                f"Writing {data_dir} would replace your label file {path}. "
                "Choose another folder as DATA_DIR."
            )


def _with_empty_recordings(labels: Labels, audio: Mapping[str, Path]) -> Labels:
    if labels.events is not None:
        return replace(labels, events={id_: labels.events.get(id_, []) for id_ in audio})
    return replace(labels, tags={id_: (labels.tags or {}).get(id_, []) for id_ in audio})


def _say_oddities(labels: Labels) -> None:
    events = [event for listed in (labels.events or {}).values() for event in listed]
    if unnamed := sum(event.label == UNNAMED for event in events):
        say(
            f"{unnamed} events have no label and form the class {UNNAMED}. "
            f"To change that, give --rename {UNNAMED}=NAME or --drop {UNNAMED}."
        )
    if points := sum(event.onset == event.offset for event in events):
        say(f"{points} events are points with no length. They are kept as they are.")


def discover_labels(
    folder: Path, audio: Mapping[str, Path], columns: Mapping[str, str], time_unit: float
) -> Labels | None:
    """A label file a recording, or else tables that name recordings, or else a folder a class."""
    files = label_files(folder)
    own = match_names(files.values(), audio)
    found = {path: name for path, name in files.items() if name in own}
    if found:
        say(f"Labels: {len(found)} files named after recordings, such as {next(iter(found))}.")
        strays = [str(path) for path in files if path not in found]
        if strays:
            say(f"Not read, since they are named after no recording: {some(strays, 3)}.")
        return read_files(found, folder, columns, time_unit)

    tables = _tables(list(files), audio, columns, time_unit)
    if tables:
        say(f"Labels: {some(map(str, tables))}.")
        return read_files({path: files[path] for path in tables}, folder, columns, time_unit)
    if files:
        say(f"Not read, since they label none of the recordings: {some(map(str, files), 3)}.")
    labels = folder_classes(folder, audio)
    say(
        "Labels: each folder's name is the tag of the recordings in it."
        if labels
        else f"Found no labels in {folder}, so this set is unlabelled. --labels names them."
    )
    return labels


def folder_classes(folder: Path, audio: Mapping[str, Path]) -> Labels | None:
    """Tags from the top level of folders at which recordings differ; `train` is not a class."""
    levels = {
        id_: [
            part
            for part in path.parent.relative_to(folder).parts
            if not _NOT_A_CLASS.fullmatch(part)
        ]
        for id_, path in audio.items()
    }
    levels = {id_: parts for id_, parts in levels.items() if parts}
    depths = range(min(map(len, levels.values()), default=0))
    depth = next((d for d in depths if len({parts[d] for parts in levels.values()}) > 1), None)
    if depth is None:
        return None
    tags = {id_: [clean_label(parts[depth])] for id_, parts in levels.items()}
    return unify_classes(Labels(tags=tags, origins={i: (audio[i], 1) for i in tags}), folder)


def _tables(
    paths: list[Path], audio: Mapping[str, Path], columns: Mapping[str, str], time_unit: float
) -> list[Path]:
    """The tables that label recordings. Two that label the same one need the user to choose."""
    words = {path: _first_words(path) for path in paths}
    known = match_names(
        {word for listed in words.values() for word in listed}, {p.stem for p in audio.values()}
    )
    labelled_by: dict[str, Path] = {}
    for path in paths:
        if not any(word in known for word in words[path]):
            continue
        try:
            labels = read_file(path, columns, time_unit)
        except NoLabelsError as error:
            say(f"Not read as labels: {error}")
            continue
        if any((labels.events or labels.tags or {}).values()):
            for id_ in match_names(labels.origins, audio).values():
                if labelled_by.setdefault(id_, path) != path:
                    raise UserError(
                        f"Both {labelled_by[id_]} and {path} label {id_}. "
                        "Choose with --labels FILE."
                    )
    return list(dict.fromkeys(labelled_by.values()))


def _first_words(path: Path) -> set[str]:
    """What may be file names near the top of a file, so that other text is passed over."""
    try:
        top = "\n".join(islice(read_lines(path), 1000))
    except UserError as error:
        say(f"Not read as labels: {error}")
        return set()
    cells = re.split(r'[\n\t;,|"/\\]', top) + re.split(r'[\n\t"/\\]', top) + top.split()
    return {cell.strip() for cell in cells if "/" not in cell}
