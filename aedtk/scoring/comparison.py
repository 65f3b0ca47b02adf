"""Reading a reference and a system's output, in whatever form they come, and scoring the two."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from aedtk.data.audio import MAX_SECONDS
from aedtk.data.events import Events, Regions, Tags
from aedtk.data.labels import LabelOptions, Labels, match_names, read_labels
from aedtk.data.labels.read import read_output
from aedtk.data.labels.times import to_number
from aedtk.data.tables import read_rows
from aedtk.errors import UserError, some
from aedtk.scoring.alignment import Alignment, split_letters
from aedtk.scoring.bootstrap import FEWEST_BLOCKS, paired_test, resample, with_intervals
from aedtk.scoring.evaluation import EventComparison, TagComparison
from aedtk.scoring.frame_scores import FrameScores, find_tables
from aedtk.scoring.identity import KEY, identity
from aedtk.scoring.mask import counted_events, labelled_throughout
from aedtk.scoring.official import sed_eval_figures
from aedtk.scoring.reference import Reference, read_reference
from aedtk.scoring.spans import class_names


class ScoreOptions(NamedTuple):
    collar: float | None = None
    onsets: bool = False
    durations: Path | None = None
    against: Path | None = None  # a second system
    sed_eval: bool = False


def score_files(
    reference_path: Path, hypothesis: Path, options: ScoreOptions, label_options: LabelOptions
) -> dict[str, Any]:
    """The object that score.json holds."""
    reference = read_reference(reference_path, label_options)
    comparison = read_comparison(reference, hypothesis, options, label_options)
    score = comparison.score()
    if options.sed_eval:
        if not isinstance(comparison, EventComparison) or comparison.events is None:
            raise UserError("--sed-eval needs events on both sides. Score without it.")
        score["sed_eval"] = sed_eval_figures(comparison.pair, comparison.tolerances["event"])
    if options.against:
        rival = read_comparison(reference, options.against, options, label_options).score()
        score["paired"] = _paired(score, rival, options.against)
    return with_intervals(score) | ({KEY: identity(reference.data)} if reference.data else {})


def read_comparison(
    reference: Reference,
    hypothesis: Path,
    options: ScoreOptions,
    label_options: LabelOptions | None = None,
) -> EventComparison | TagComparison:
    """Events are compared with events. If either side has only tags, tags are compared."""
    if options.collar is not None and not 0 < options.collar <= MAX_SECONDS:
        raise UserError(f"--collar {options.collar:g}: write seconds above 0, such as 0.05.")
    truth, regions, data = reference.labels, reference.regions, reference.data
    output, tables = _read_hypothesis(hypothesis, label_options or LabelOptions())
    ids = (truth.events or truth.tags or {}).keys()
    align = Alignment(reference.path, hypothesis, ids, reference.classes)
    durations, groups = (data.durations, data.groups) if data else (None, {})
    if options.durations:
        durations = _read_durations(options.durations, list(ids))

    # A file without a single label could be of either kind.
    has_tags = output.tag_scores or any((output.tags or {}).values())
    if not has_tags and not any((truth.tags or {}).values()):
        events, frames = _align_events(align, output, tables)
        wanted = truth.events or {id_: [] for id_ in ids}
        return EventComparison(
            wanted, events, frames, durations, regions, groups, options.collar, options.onsets
        )
    if tables and output.events is None:
        raise UserError(
            f"{reference.path} holds tags, but the frame scores in {hypothesis} need a reference "
            "with onsets and offsets. Give one, or score tags instead."
        )
    if options.collar or options.onsets:
        raise UserError("--collar and --onsets need events on both sides. Score tags without them.")
    return replace(_compare_tags(reference, align, output, durations), groups=groups)


def _align_events(
    align: Alignment, output: Labels, tables: dict[str, Path]
) -> tuple[Events | None, FrameScores | None]:
    events = frames = None
    if not tables or output.events is not None:
        events = align.events(output.events or {name: [] for name in output.tags or {}})
        align.remark(events, class_names(events))
    if tables:
        frames = FrameScores(align.complete(tables, "frame scores"))
        frames.classes = list(map(align.label, frames.classes))
    return events, frames


def _compare_tags(
    reference: Reference, align: Alignment, output: Labels, durations: dict[str, float] | None
) -> TagComparison:
    regions = reference.regions
    scores = align.tag_scores(output.tag_scores) if output.tag_scores else None
    if output.events is not None:
        decisions = _as_tags(Labels(align.events(output.events)), regions)
        checked = {id_: [region.label for region in own] for id_, own in (regions or {}).items()}
    else:
        decisions = None if output.tags is None else align.tags(output.tags)
        # A tagger hears the whole clip, so only labels for the whole clip can prove it wrong.
        checked = labelled_throughout(regions or {}, durations)
    known = set().union(*(scores or {}).values(), *(decisions or {}).values())
    wanted = split_letters(_as_tags(reference.labels, regions) or {}, known)
    if not scores:
        align.remark(decisions or {}, known)
    as_tags = output.events is not None
    return TagComparison(wanted, scores, decisions, checked or None, events_as_tags=as_tags)


def _paired(score: dict[str, Any], rival: dict[str, Any], name: Path) -> dict[str, Any]:
    ours, theirs = (
        resample([each["bootstrap"]], reference_classes=True) if "bootstrap" in each else {}
        for each in (score, rival)
    )
    if not (tests := paired_test(ours, theirs)):
        raise UserError(
            f"--against {name}: a paired test needs events from both systems, or tags from both, "
            f"on {FEWEST_BLOCKS} or more recordings or groups. Score each system alone."
        )
    return {"against": str(name), "tests": tests}


def _read_hypothesis(path: Path, options: LabelOptions) -> tuple[Labels, dict[str, Path]]:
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
    return read_output(path, options), {}


def _as_tags(labels: Labels, regions: Regions | None = None) -> Tags | None:
    if labels.events is None:
        return labels.tags
    counted = counted_events(labels.events, regions)
    return {name: [event.label for event in events] for name, events in counted.items()}


def _read_durations(path: Path, ids: list[str]) -> dict[str, float]:
    lengths = {cells[0]: to_number(cells[-1]) or 0 for _, cells in read_rows(path)}
    durations = {id_: lengths[name] for name, id_ in match_names(lengths, ids).items()}
    if missing := [id_ for id_ in ids if not durations.get(id_, 0) > 0]:
        raise UserError(f"{path} has no length for {some(missing)}. Add rows of name and seconds.")
    return durations
