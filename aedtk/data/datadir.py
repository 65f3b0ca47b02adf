"""The data directory: recordings with their lengths, classes and labels, in plain text."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from aedtk.console import say
from aedtk.data.checks import (
    attach_labels,
    check_event_times,
    leave_out_unmentioned,
    read_durations,
)
from aedtk.data.events import Event, Events, Regions, Tags
from aedtk.data.labels import Labels, read_labels
from aedtk.data.labels.times import to_number
from aedtk.data.labels.write import events_tsv, tags_tsv
from aedtk.data.lists import (
    check_classes,
    pairs_text,
    read_channels,
    read_classes,
    read_pairs,
    read_wav_scp,
)
from aedtk.data.outputs import replace_files
from aedtk.data.problems import Problems
from aedtk.data.region_files import (
    REGIONS_FILE,
    by_recording,
    complete_regions,
    read_regions,
    read_segments,
    regions_tsv,
    with_class_names,
    within_segments,
)
from aedtk.data.regions import Stretches, covered, intersection, overlaps, union
from aedtk.errors import UserError, some


@dataclass
class DataDir:
    """Everything is keyed by recording id. `events` or `tags`, if there, covers every id."""

    path: Path
    audio: dict[str, Path]
    durations: dict[str, float]
    classes: list[str]
    events: Events | None = None
    tags: Tags | None = None
    groups: dict[str, str] = field(default_factory=dict)  # without an entry, a group of its own
    regions: Regions | None = None  # if there, it covers every id; else all audio is labelled
    channels: dict[str, str] = field(default_factory=dict)  # without an entry, "auto"

    def subset(self, ids: Iterable[str], path: Path) -> "DataDir":
        """Some of the recordings, with all of the classes."""
        kept = sorted(set(ids))
        return DataDir(
            path,
            {id_: self.audio[id_] for id_ in kept},
            {id_: self.durations[id_] for id_ in kept},
            self.classes,
            None if self.events is None else {id_: self.events[id_] for id_ in kept},
            None if self.tags is None else {id_: self.tags[id_] for id_ in kept},
            {id_: self.groups[id_] for id_ in kept if id_ in self.groups},
            None if self.regions is None else {id_: self.regions[id_] for id_ in kept},
            {id_: self.channels[id_] for id_ in kept if id_ in self.channels},
        )

    def labelled(self, id_: str) -> Stretches:
        """Where a recording is labelled, for at least one class."""
        return covered(self.regions[id_]) if self.regions else [(0, self.durations[id_])]

    def labelled_seconds(self, id_: str) -> float:
        return sum(offset - onset for onset, offset in self.labelled(id_))

    def labelled_events(self, id_: str) -> list[Event]:
        """The events that reach into a region of their class."""
        events = self.events[id_] if self.events else []
        if self.regions is None:
            return events
        stretches = {c: covered(self.regions[id_], c) for c in {event.label for event in events}}
        return [e for e in events if overlaps(stretches[e.label], e.onset, e.offset)]

    def classes_in(self, id_: str) -> set[str]:
        """The classes that a recording is labelled with, inside its regions."""
        if self.events is not None:
            return {event.label for event in self.labelled_events(id_)}
        return set(self.tags[id_]) if self.tags else set()


def recording_ids(paths: list[Path], root: Path) -> dict[str, Path]:
    """Each file's path under `root` without its suffix, which stays where two would collide."""
    names = [path.relative_to(root).as_posix() for path in paths]
    stems = [
        name.removesuffix(path.suffix).strip() for name, path in zip(names, paths, strict=True)
    ]
    taken = Counter(stems + names)
    audio: dict[str, Path] = {}
    for path, name, stem in zip(paths, names, stems, strict=True):
        id_ = stem if stem and taken[stem] == 1 else name.strip()
        if audio.setdefault(id_, path) != path:
            raise UserError(f"{path} and {audio[id_]} differ only by spaces. Rename one of them.")
    return dict(sorted(audio.items()))


def read_datadir(path: Path, check_audio: bool = False) -> DataDir:
    """Read and check a data directory. Without `check_audio`, reco2dur is taken on trust."""
    if not (path / "wav.scp").is_file():
        inner = sorted(str(scp.parent) for p in ("*", "*/*") for scp in path.glob(f"{p}/wav.scp"))
        remedy = f"Use one of {some(inner)}." if inner else "Make one with `aedtk prep-data`."
        raise UserError(f"{path} is not a data directory: it has no wav.scp. {remedy}")
    problems = Problems()
    audio = read_wav_scp(path / "wav.scp", problems)
    labels, classes = None, read_classes(path / "classes.txt", problems)
    regions: Regions | None = None
    segments = {}
    if (path / REGIONS_FILE).exists():
        regions = {id_: [] for id_ in audio}
        regions |= read_regions(path / REGIONS_FILE, audio, problems, problems)
    if (path / "segments").exists():
        segments = read_segments(path / "segments", audio, problems)
        regions = within_segments(regions, segments, audio)
    if (path / "events.tsv").exists() or (path / "tags.tsv").exists():
        with problems.collect():
            found = by_recording(read_labels(path), segments, audio)
            labels = attach_labels(found, audio, f"{path / 'wav.scp'}", problems)
    if labels is not None:
        if regions is None:
            audio = leave_out_unmentioned(audio, labels, path, "Give each a row with its id alone")
        classes = check_classes(labels, classes, path / "classes.txt", problems)

    durations = {}
    for id_, (line, text) in read_pairs(path / "reco2dur", problems).items():
        durations[id_] = to_number(text) or 0
        if durations[id_] <= 0:
            problems.add(f"{path / 'reco2dur'}:{line}: {text!r} is not a length. Write seconds.")
    unknown = {id_: file for id_, file in audio.items() if check_audio or id_ not in durations}
    durations |= read_durations(unknown, problems)
    if labels is not None:
        check_event_times(labels, durations, problems)
    groups = {id_: group for id_, (_, group) in read_pairs(path / "reco2group", problems).items()}
    channels = read_channels(path / "reco2channel", problems)
    problems.check()
    durations = {id_: durations[id_] for id_ in audio}
    data = DataDir(path, audio, durations, classes, groups=groups, channels=channels)
    data = with_labels(data, labels or Labels(), with_class_names(regions or {}, classes, {}))
    if not data.audio:
        raise UserError(f"{path} has no recordings to use. List them in wav.scp and the labels.")
    return data


def with_labels(data: DataDir, labels: Labels, given: Regions) -> DataDir:
    """The recordings that have a length, with their labels and regions.

    One with no entry in `given` is labelled throughout, and one with an empty entry is left out.
    """
    problems, ids = Problems(), list(data.durations)
    regions = complete_regions(given, labels.unknown, data.durations, data.classes, problems)
    problems.check()
    if regions and (left_out := [id_ for id_ in ids if not regions[id_]]):
        say(
            f"{data.path}: left out {len(left_out)} of {len(ids)} recordings that have no labelled "
            f"region ({some(left_out, 3)}). Give each a row in {REGIONS_FILE} if it was checked."
        )
        ids = [id_ for id_ in ids if regions[id_]]
    events = None if labels.events is None else {id_: labels.events.get(id_, []) for id_ in ids}
    tags = None if labels.tags is None else {id_: labels.tags.get(id_, []) for id_ in ids}
    return replace(data, events=events, tags=tags, regions=regions).subset(ids, data.path)


def write_datadir(data: DataDir, root: Path | None = None) -> None:
    """Write `data` to its path. `root` is the folder of data directories that it is one of.

    Audio inside the work folder is named by a relative path, so that the two can move together.
    """
    resolve = cache(Path.resolve)
    here, root = resolve(data.path), resolve(root or data.path)
    work_folder = root.parent.parent if root.parent.name == "data" != root.name else root.parent

    @cache
    def folder_text(folder: Path) -> str:
        inside = resolve(folder).is_relative_to(work_folder) and work_folder != work_folder.parent
        return os.path.relpath(resolve(folder), here) if inside else str(resolve(folder))

    paths = {id_: f"{folder_text(file.parent)}/{file.name}" for id_, file in data.audio.items()}
    files = {
        "wav.scp": pairs_text(paths),
        "reco2dur": pairs_text({i: str(round(data.durations[i], 6)) for i in data.audio}),
        "classes.txt": "".join(f"{label}\n" for label in data.classes),
    }
    if data.events is not None:
        files["events.tsv"] = events_tsv(data.events)
    if data.tags is not None:
        files["tags.tsv"] = tags_tsv(data.tags)
    if data.groups:
        files["reco2group"] = pairs_text(data.groups)
    if data.regions is not None:
        files[REGIONS_FILE] = regions_tsv(data.regions)
    if data.channels:
        files["reco2channel"] = pairs_text(data.channels)
    replace_files(data.path, files)


def check_disjoint(train: DataDir, valid: DataDir) -> None:
    """Refuse a validation set that shares audio or a group with the training set.

    A recording may be in both if it is split in time: no stretch of it is labelled in both.
    """
    trained: dict[Path, Stretches] = defaultdict(list)
    for id_, path in train.audio.items():
        trained[path.resolve()] += train.labelled(id_)
    files = {id_: path.resolve() for id_, path in valid.audio.items()}
    in_both = [id_ for id_ in files if files[id_] in trained]
    groups = {group for id_, group in valid.groups.items() if files.get(id_) not in trained}
    shared = {
        "recordings": [
            id_ for id_ in in_both if intersection(union(trained[files[id_]]), valid.labelled(id_))
        ],
        "groups": sorted(groups.intersection(train.groups.values())),
    }
    for kind, names in shared.items():
        if names:
            raise UserError(
                f"{valid.path} shares {kind} with the training set {train.path}: {some(names)}. "
                "Its scores would be too good. Split the data with `aedtk prep-data --valid 0.15`."
            )
