"""Holding labels against audio, for `prep-data` and for data directories written by hand."""

from collections.abc import Mapping
from pathlib import Path

from aedtk.console import progress, say
from aedtk.data.audio import audio_info
from aedtk.data.labels import Labels, match_names
from aedtk.data.problems import Problems
from aedtk.errors import UserError, some

# Labels of real corpora overrun their audio a little: a 9.4 s clip may be labelled up to 10 s.
OVERRUN_SECONDS = 1.0


def attach_labels(
    labels: Labels, audio: Mapping[str, Path], where: str, problems: Problems, match: str = "path"
) -> Labels:
    """The labels by recording id. A name that fits no recording of `where` is a problem."""
    if labels.tag_scores is not None:
        raise UserError(
            f"{some({str(path) for path, _ in labels.origins.values()}, 1)} holds scores, not "
            "labels. Give prep-data --min-confidence 0.5 to take the likely rows as tags, or "
            "--column confidence= to take all."
        )
    ids = match_names(labels.origins, audio, match)
    remedy = _remedy_for_names(labels, ids, audio, where)
    attached = Labels(events=None if labels.events is None else {})
    attached.tags = None if labels.tags is None else {}
    for name in labels.origins:
        if name in ids:
            attached.add(labels, name, ids[name])
        else:
            problems.add(
                f"{labels.place(name)}: {name} fits no recording in {where}, or more than one. "
                + remedy
            )
    return attached


def _remedy_for_names(
    labels: Labels, ids: Mapping[str, str], audio: Mapping[str, Path], where: str
) -> str:
    if where.endswith("wav.scp"):
        return "Write the recording's id, or delete the row."
    if ids:
        return "Correct the name, with its folder and suffix, or give --skip-missing."
    for way in "name", "number":
        if match_names(labels.origins, audio, way):
            return f"If labels and audio share only their {way}, give --match {way}."
    return (
        "Name each file after its recording, or give the column of recordings with "
        "--column filename=NAME; if these are not labels, give --unlabelled or --folder-classes."
    )


def leave_out_unmentioned(
    audio: Mapping[str, Path], labels: Labels, source: Path, remedy: str
) -> dict[str, Path]:
    """A recording that the labels never mention was perhaps never checked, so it isn't silence."""
    left_out = [id_ for id_ in audio if id_ not in labels.origins]
    if left_out:
        say(
            f"{source}: left out {len(left_out)} of {len(audio)} recordings that the labels never "
            f"mention ({some(left_out, 3)}). {remedy} if they were checked and hold no events."
        )
    return {id_: path for id_, path in audio.items() if id_ in labels.origins}


def read_durations(audio: Mapping[str, Path], problems: Problems) -> dict[str, float]:
    """The length of each recording that can be read."""
    durations = {}
    for id_, path in progress(audio.items(), "Reading audio headers") if audio else ():
        with problems.collect():
            durations[id_] = round(audio_info(path).seconds, 6)
    return durations


def check_event_times(
    labels: Labels, durations: Mapping[str, float], problems: Problems
) -> set[str]:
    """Report and return the recordings with an event far past their end."""
    overrun = set()
    for id_, events in (labels.events or {}).items():
        end, length = max((event.offset for event in events), default=0), durations.get(id_, 0)
        if length > 0 and end > length + OVERRUN_SECONDS:
            overrun.add(id_)
            problems.add(
                f"{labels.place(id_)}: an event ends at {end:g} s, but {id_} is {length:g} s "
                f"long. {_remedy_for_overrun(labels.origins[id_][0], end / length)}"
            )
    return overrun


def _remedy_for_overrun(label_file: Path, ratio: float) -> str:
    if label_file.with_name("wav.scp").exists():
        return "Write times in seconds, not milliseconds or samples, and check the recording."
    if ratio > 5:
        return (
            "If times are milliseconds, give --time-unit 0.001, and if they count "
            "samples, --time-unit 1/RATE, as in 1/44100; for tags of whole clips, --column onset=."
        )
    return (
        "If the audio is cut short, or these are another recording's labels, correct them or give "
        "prep-data --skip-broken."
    )
