"""From a folder of recordings and their labels to a checked data directory."""

from dataclasses import replace
from pathlib import Path

from aedtk.console import say
from aedtk.data.audio import SUFFIXES, find_audio
from aedtk.data.checks import (
    check_event_times,
    leave_out_unmentioned,
    read_durations,
)
from aedtk.data.datadir import DataDir, read_datadir, recording_ids, with_labels
from aedtk.data.discover import find_labels
from aedtk.data.labels import LabelOptions, Labels
from aedtk.data.labels.classes import count_labels
from aedtk.data.problems import Problems
from aedtk.data.region_files import find_regions, with_class_names
from aedtk.errors import UserError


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
    labels, regions = Labels(), {}
    with problems.collect():
        # Which recordings were checked is known only once the regions are.
        all_kept = replace(options, unmentioned_empty=True)
        labels, audio = find_labels(audio_dir, audio, all_kept, missing, data_dir)
        if labels.events is not None or labels.tags is not None:
            regions = find_regions(audio_dir, audio, labels, options, problems, missing)
            if not options.unmentioned_empty:
                mentioned = Labels(origins=dict.fromkeys(regions, (audio_dir, 0)) | labels.origins)
                remedy = "Give --unmentioned empty"
                audio = leave_out_unmentioned(audio, mentioned, audio_dir, remedy)
    durations = read_durations(audio, broken)
    usable = set(durations) - check_event_times(labels, durations, broken)
    problems.check()
    for skipped, what in (missing, "whose audio is missing"), (broken, "whose audio is broken"):
        if skipped.count:
            say(f"Skipped {skipped.count} recordings {what}. The first: {skipped.shown[0]}")

    classes = sorted(count_labels(labels))
    regions = with_class_names(regions, classes, {**options.label_map, **options.renames})
    data = DataDir(data_dir or audio_dir, audio, {i: durations[i] for i in sorted(usable)}, classes)
    data = with_labels(data, labels, regions)
    if not data.audio:
        raise UserError(f"No recording in {audio_dir} is left to use. Check the audio and labels.")
    return data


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
