"""Decoding a data directory from its stored features."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from aedtk.console import progress, say
from aedtk.data.datadir import DataDir
from aedtk.data.labels.write import events_tsv, tag_scores_tsv, tags_tsv
from aedtk.detection.detector import Detector
from aedtk.errors import UserError, some
from aedtk.features.extract import load_features
from aedtk.features.part import Recording
from aedtk.features.store import FeatureStore
from aedtk.inference.windows import in_blocks
from aedtk.scoring.frame_scores import write_frame_scores
from aedtk.storage.files import fingerprint, write_text
from aedtk.storage.folders import update_outputs

# The tables that make a folder a result go first, and come back last.
OUTPUTS = ("events.tsv", "tags.tsv", "tag_scores.tsv", "scores")


def decode_set(
    detector: Detector, data: DataDir, feats: Sequence[Path], out: Path, frame_scores: bool
) -> None:
    """Write events.tsv, and scores/ if asked; for a tagger, tags.tsv and tag_scores.tsv."""
    if frame_scores and (unfit := [n for n in data.audio if {"", ".", ".."} & {*n.split("/")}]):
        raise UserError(
            f"{data.path / 'wav.scp'}: the ids {some(unfit)} can't name files in {out / 'scores'}. "
            "Write each as a plain name or folder/name, or leave out --frame-scores."
        )
    recordings = list(load_features(FeatureStore(feats), data, detector.front_end).values())
    for rate in {recording.entry.rate for recording in recordings}:
        names = [recording.id for recording in recordings if recording.entry.rate == rate]
        detector.say_unheard(some(names, 3), rate)
    frames = [(recording.id, recording.entry.checksum) for recording in recordings]
    inputs = fingerprint(detector.fingerprint(), frames, data.durations, frame_scores)
    result = out / ("tags.tsv" if detector.tagging else "events.tsv")
    write = partial(_write_outputs, detector, recordings, data.durations, frame_scores)
    is_new = update_outputs(out, inputs, write, OUTPUTS)
    say(f"Wrote {result}" if is_new else f"{result} is up to date")


def _write_outputs(
    detector: Detector,
    recordings: list[Recording],
    durations: dict[str, float],
    frame_scores: bool,
    folder: Path,
) -> None:
    streams = detector.score_streams((each.id, in_blocks(each.frames)) for each in recordings)
    events, tag_scores = {}, {}
    for name, stream in progress(streams, "Decoding", len(recordings)):
        blocks = list(stream) if frame_scores or detector.tagging else stream
        duration = durations[name]
        if detector.tagging:
            row = next(iter(blocks))[0].tolist()
            tag_scores[name] = dict(zip(detector.classes, row, strict=True))
        elif frame_scores:
            table = folder / "scores" / f"{name}.tsv"
            scores = (block[:, : len(detector.classes)] for block in blocks)
            write_frame_scores(table, scores, detector.frame_seconds, duration, detector.classes)
        events[name] = detector.events(blocks, duration)
    if detector.tagging:
        tags = {name: [event.label for event in found] for name, found in events.items()}
        write_text(folder / "tag_scores.tsv", tag_scores_tsv(tag_scores))
        write_text(folder / "tags.tsv", tags_tsv(tags))
    else:
        write_text(folder / "events.tsv", events_tsv(events))
