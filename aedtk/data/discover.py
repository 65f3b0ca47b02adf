"""Finding the labels of a folder of recordings."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from aedtk.console import say
from aedtk.data.checks import attach_labels, leave_out_unmentioned
from aedtk.data.labels import LabelOptions, Labels
from aedtk.data.labels.classes import clean_label, settle_classes, unify_classes
from aedtk.data.labels.files import (
    NEVER_LABELS,
    label_files,
    recording_name,
)
from aedtk.data.labels.read import read_files
from aedtk.data.labels.search import search_labels
from aedtk.data.labels.types import UNNAMED
from aedtk.data.labels.unchecked import find_unchecked
from aedtk.data.outputs import FILE_NAMES
from aedtk.data.problems import Problems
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
    labels = attach_labels(
        settle_classes(found, options), audio, str(folder), missing, options.match
    )
    _say_oddities(labels)
    if skipped := _skip_unchecked(labels, options):
        audio = {id_: path for id_, path in audio.items() if id_ not in skipped}
        labels, unfiltered = Labels(), labels
        for id_ in unfiltered.origins.keys() - skipped:
            labels.add(unfiltered, id_, id_)
    if options.unmentioned_empty:
        return _with_empty_recordings(labels, audio), audio
    return labels, leave_out_unmentioned(audio, labels, folder, "Give --unmentioned empty")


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


def _locate(folder: Path, audio: dict[str, Path], options: LabelOptions) -> Labels | None:
    if bool(options.paths) + options.folders + options.unlabelled > 1:
        raise UserError("Give only one of --labels, --folder-classes and --unlabelled.")
    if options.unlabelled:
        return None
    if options.paths:
        return read_files(_given_files(audio, options), options.paths[0], options, audio)
    if not options.folders and (files := search_labels(folder, audio, options)):
        return read_files(files, folder, options, audio)

    labels = folder_classes(folder, audio)
    if labels:
        say("Labels: each folder's name is the tag of the recordings in it.")
    elif options.folders:
        raise UserError(f"{folder} needs two or more folders of recordings, one a class.")
    else:
        say(f"Found no labels in {folder}, so this set is unlabelled. --labels names them.")
    return labels


def _given_files(audio: Mapping[str, Path], options: LabelOptions) -> dict[Path, str]:
    files: dict[Path, str] = {}
    for path in options.paths:
        if not path.exists():
            raise UserError(f"{path}: no such label file or folder. Check --labels.")
        if NEVER_LABELS.fullmatch(path.name) and not path.is_dir():
            raise UserError(f"{path} has a name that is kept for other lists. Rename it.")
        if path.is_dir():
            files |= label_files(path)
        else:  # a track with any name is about the only recording
            only = len(audio) == len(options.paths) == 1
            files[path] = next(iter(audio)) if only else recording_name(path.resolve())
    return files


def _refuse_to_overwrite(labels: Labels, data_dir: Path) -> None:
    for path in {path for path, _ in labels.origins.values() if path.name in FILE_NAMES}:
        if path.resolve().parent in (data_dir.resolve(), data_dir.resolve() / "all"):
            raise UserError(
                f"Writing {data_dir} would replace your label file {path}. "
                "Choose another folder as DATA_DIR."
            )


def _skip_unchecked(labels: Labels, options: LabelOptions) -> set[str]:
    """Say which recordings have only a program's labels, and return those to leave out."""
    unchecked = find_unchecked(labels)
    advice = (
        "They are left out."
        if options.skip_unchecked
        else "A model trained on them learns the detector's mistakes, and scores against them say "
        "little. Correct them first, or leave them out with --skip-unchecked."
    )
    for reason, ids in unchecked.items():
        say(
            f"The labels of {len(ids)} of {len(labels.origins)} recordings ({some(ids, 3)}) look "
            f"like unchecked detections: {reason}. {advice}"
        )
    return {id_ for ids in unchecked.values() for id_ in ids} if options.skip_unchecked else set()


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
    if unknown := sum(map(len, labels.unknown.values())):
        say(f"{unknown} stretches are marked as unknown, and count as neither present nor absent.")
    if points := sum(event.onset == event.offset for event in events):
        say(f"{points} events are points with no length. They are kept as they are.")
