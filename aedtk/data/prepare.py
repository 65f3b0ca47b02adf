"""From a folder of recordings and their labels to a checked data directory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from aedtk.console import say
from aedtk.data.audio import SUFFIXES, find_audio
from aedtk.data.checks import (
    attach_labels,
    check_event_times,
    leave_out_unmentioned,
    read_durations,
)
from aedtk.data.datadir import DataDir, read_datadir, recording_ids
from aedtk.data.discover import discover_labels, folder_classes
from aedtk.data.labels import Labels
from aedtk.data.labels.classes import clean_label, count_labels, rename, unify_classes
from aedtk.data.labels.read import label_files, read_files, recording_name
from aedtk.data.labels.types import UNNAMED
from aedtk.data.outputs import FILE_NAMES
from aedtk.data.problems import Problems
from aedtk.errors import UserError, some


@dataclass
class LabelOptions:
    """Where the labels are and how to read them. With no place given, they are looked for."""

    paths: Sequence[Path] = field(default_factory=list)
    folders: bool = False  # one folder a class
    unlabelled: bool = False
    columns: Mapping[str, str] = field(default_factory=dict)  # role -> column name or number
    time_unit: float = 1  # in seconds
    renames: Mapping[str, str] = field(default_factory=dict)  # an empty new name drops a class
    label_map: Mapping[str, str] = field(default_factory=dict)  # likewise, but may go unused
    unmentioned_empty: bool = False  # recordings that the labels never mention hold no events


def prepare(
    audio_dir: Path,
    data_dir: Path | None = None,
    options: LabelOptions | None = None,
    skip_missing: bool = False,
    skip_broken: bool = False,
) -> DataDir:
    """Every usable recording with its labels. All problems are raised at once; nothing is written.

    `skip_missing` leaves out labels that have no audio. `skip_broken` leaves out audio that can't
    be read or is much shorter than its labels. `audio_dir` may itself be a data directory.
    """
    if data_dir and data_dir.resolve() == audio_dir.resolve():
        raise UserError(f"DATA_DIR must differ from AUDIO_DIR. Try {audio_dir / 'data'}.")
    options = options or LabelOptions()
    if (audio_dir / "wav.scp").is_file() and options == LabelOptions():
        return replace(read_datadir(audio_dir, check_audio=True), path=data_dir or audio_dir)
    audio, problems = find_recordings(audio_dir), Problems()
    missing = Problems() if skip_missing else problems
    broken = Problems() if skip_broken else problems
    labels = Labels()
    with problems.collect():
        found = _find_labels(audio_dir, audio, options)
        if found is not None:
            if data_dir:
                _refuse_to_overwrite(found, data_dir)
            labels = attach_labels(_renamed(found, options), audio, str(audio_dir), missing)
            if options.unmentioned_empty:
                labels = _with_empty_recordings(labels, audio)
            else:
                audio = leave_out_unmentioned(audio, labels, audio_dir, "Give --unmentioned empty")
    durations = read_durations(audio, broken)
    usable = set(durations) - check_event_times(labels, durations, broken)
    problems.check()
    for skipped, what in (missing, "whose audio is missing"), (broken, "whose audio is broken"):
        if skipped.count:
            say(f"Skipped {skipped.count} recordings {what}. The first: {skipped.shown[0]}")
    if not usable:
        raise UserError(f"No recording in {audio_dir} is left to use. Check the audio and labels.")

    whole = DataDir(data_dir or audio_dir, audio, durations, [], labels.events, labels.tags)
    data = whole.subset(usable, whole.path)
    _say_oddities(data)
    return replace(data, classes=sorted(count_labels(labels)))


def find_recordings(folder: Path) -> dict[str, Path]:
    """The audio files under a folder by id. There is at least one."""
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder. Give the folder that holds the recordings.")
    audio = recording_ids(find_audio(folder), folder)
    if not audio:
        raise UserError(
            f"{folder} holds no audio files ({', '.join(sorted(SUFFIXES))}). "
            "Check the path, or convert the recordings to one of these formats."
        )
    return audio


def _find_labels(folder: Path, audio: dict[str, Path], options: LabelOptions) -> Labels | None:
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


def _renamed(labels: Labels, options: LabelOptions) -> Labels:
    classes = {label.casefold(): label for label in count_labels(labels)}
    changes = {}
    for old, new in {**options.label_map, **options.renames}.items():
        if label := classes.get(clean_label(old).casefold()):
            changes[label] = clean_label(new)
        elif old in options.renames:
            raise UserError(
                f"There is no class {old} to rename or drop. "
                f"The classes are: {some(sorted(classes.values()), 30)}."
            )
    return unify_classes(rename(labels, changes), Path("After renaming")) if changes else labels


def _with_empty_recordings(labels: Labels, audio: Mapping[str, Path]) -> Labels:
    if labels.events is not None:
        return replace(labels, events={id_: labels.events.get(id_, []) for id_ in audio})
    return replace(labels, tags={id_: (labels.tags or {}).get(id_, []) for id_ in audio})


def _say_oddities(data: DataDir) -> None:
    events = [event for listed in (data.events or {}).values() for event in listed]
    if unnamed := sum(event.label == UNNAMED for event in events):
        say(
            f"{unnamed} events have no label and form the class {UNNAMED}. "
            f"To change that, give --rename {UNNAMED}=NAME or --drop {UNNAMED}."
        )
    if points := sum(event.onset == event.offset for event in events):
        say(f"{points} events are points with no length. They are kept as they are.")
