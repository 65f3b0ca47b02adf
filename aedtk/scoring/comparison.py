"""Reading a reference and a system's output, in whatever form they come, and scoring the two."""

from pathlib import Path
from typing import Any, NamedTuple

from aedtk.data.datadir import DataDir, read_datadir
from aedtk.data.events import Events, Tags
from aedtk.data.labels import LabelOptions, Labels, match_names, read_labels
from aedtk.data.labels.classes import count_labels, rename_as_asked
from aedtk.data.labels.times import to_number
from aedtk.data.labels.types import TagScores
from aedtk.data.tables import read_rows
from aedtk.errors import UserError, some
from aedtk.scoring.alignment import Alignment, split_letters
from aedtk.scoring.detection import score_events
from aedtk.scoring.frame_scores import FrameScores, find_tables
from aedtk.scoring.identity import KEY, identity
from aedtk.scoring.psds import score_frames
from aedtk.scoring.spans import class_names
from aedtk.scoring.tagging import score_tags


class EventComparison(NamedTuple):
    reference: Events
    events: Events | None
    frames: FrameScores | None
    durations: dict[str, float] | None

    def score(self) -> dict[str, Any]:
        score: dict[str, Any] = {"recordings": len(self.reference)}
        if self.events is not None:
            score |= score_events(self.reference, self.events)
        if self.frames:
            ends = [float(edges[-1]) for edges in self.frames.edges]
            seconds = sum(self.durations.values() if self.durations else ends)
            score |= score_frames(self.reference, self.frames, seconds)
        return score


class TagComparison(NamedTuple):
    reference: Tags
    scores: TagScores | None
    decisions: Tags | None

    def score(self) -> dict[str, Any]:
        return {"recordings": len(self.reference), "tagging": score_tags(*self)}


def score_files(
    reference: Path,
    hypothesis: Path,
    durations_file: Path | None,
    options: LabelOptions | None = None,
) -> dict[str, Any]:
    """The object that score.json holds."""
    data = read_datadir(reference) if (reference / "wav.scp").is_file() else None
    score = read_comparison(reference, data, hypothesis, durations_file, options).score()
    return score | {KEY: identity(data)} if data else score


def read_comparison(
    reference: Path,
    data: DataDir | None,
    hypothesis: Path,
    durations_file: Path | None = None,
    options: LabelOptions | None = None,
) -> EventComparison | TagComparison:
    """Events are compared with events. If either side has only tags, tags are compared.

    `data` is what `reference` holds, if that is a data directory. `options` are the reference's.
    """
    truth, classes, durations = _read_reference(reference, data, options or LabelOptions())
    output, tables = _read_hypothesis(hypothesis)
    ids = (truth.events or truth.tags or {}).keys()
    align = Alignment(reference, hypothesis, ids, classes)
    # A file without a single label could be of either kind.
    has_tags = output.tag_scores or any((output.tags or {}).values())
    if not has_tags and not any((truth.tags or {}).values()):
        events = None
        if not tables or output.events is not None:
            events = align.events(output.events or {name: [] for name in output.tags or {}})
            align.remark(events, class_names(events))
        frames = None
        if tables:
            frames = FrameScores(align.complete(tables, "frame scores"))
            frames.classes = list(map(align.label, frames.classes))
        if durations_file:
            durations = _read_durations(durations_file, list(ids))
        return EventComparison(truth.events or {id_: [] for id_ in ids}, events, frames, durations)

    if tables and output.events is None:
        raise UserError(
            f"{reference} holds tags, but the frame scores in {hypothesis} need a reference "
            "with onsets and offsets. Give one, or score tags instead."
        )
    tags = _as_tags(output)
    scores = align.tag_scores(output.tag_scores) if output.tag_scores else None
    decisions = None if tags is None else align.tags(tags)
    known = set().union(*(scores or {}).values(), *(decisions or {}).values())
    wanted = split_letters(_as_tags(truth) or {}, known)
    if not scores:
        align.remark(decisions or {}, known)
    return TagComparison(wanted, scores, decisions)


def _read_reference(
    path: Path, data: DataDir | None, options: LabelOptions
) -> tuple[Labels, list[str], dict[str, float] | None]:
    """The labels, the classes and, from a data directory, the recordings' lengths."""
    if data:
        whole = Labels(data.events, data.tags)
        labels, durations = rename_as_asked(whole, options), data.durations
        classes = data.classes if labels is whole else list(count_labels(labels))
    else:
        labels = read_labels(path, options)
        classes, durations = list(count_labels(labels)), None
    if labels.tag_scores:
        raise UserError(f"{path} holds scores, not labels. Give the reference first.")
    if not labels.events and not labels.tags:
        raise UserError(f"{path} holds no labels to score against. Give a labelled reference.")
    return labels, classes, durations


def _read_hypothesis(path: Path) -> tuple[Labels, dict[str, Path]]:
    """The system's labels, and its tables of frame scores."""
    if (path / "events.tsv").is_file():
        return read_labels(path / "events.tsv"), find_tables(path / "scores")
    tags, scores = path / "tags.tsv", path / "tag_scores.tsv"
    if tags.is_file() or scores.is_file():
        labels = read_labels(scores) if scores.is_file() else Labels()
        if tags.is_file():
            labels.tags = _as_tags(read_labels(tags))
        return labels, {}
    if tables := find_tables(path):
        return Labels(), tables
    return read_labels(path), {}


def _as_tags(labels: Labels) -> Tags | None:
    if labels.events is None:
        return labels.tags
    return {name: [event.label for event in events] for name, events in labels.events.items()}


def _read_durations(path: Path, ids: list[str]) -> dict[str, float]:
    lengths = {cells[0]: to_number(cells[-1]) or 0 for _, cells in read_rows(path)}
    durations = {id_: lengths[name] for name, id_ in match_names(lengths, ids).items()}
    if missing := [id_ for id_ in ids if not durations.get(id_, 0) > 0]:
        raise UserError(f"{path} has no length for {some(missing)}. Add rows of name and seconds.")
    return durations
