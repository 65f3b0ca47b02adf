"""Decoding a data directory from its stored features."""

from collections.abc import Sequence
from pathlib import Path

from aedtk.console import progress, say
from aedtk.data.datadir import DataDir
from aedtk.data.labels.write import events_tsv, tag_scores_tsv, tags_tsv
from aedtk.decoding.detector import Detector
from aedtk.decoding.outputs import replacing_outputs
from aedtk.errors import UserError, some
from aedtk.features.store import FeatureStore
from aedtk.files import write_text
from aedtk.scoring.frame_scores import write_frame_scores


def decode_set(
    detector: Detector, data: DataDir, feats: Sequence[Path], out: Path, frame_scores: bool
) -> None:
    """Write events.tsv, and scores/ if asked; for a tagger, tags.tsv and tag_scores.tsv."""
    if frame_scores and (unfit := [n for n in data.audio if {"", ".", ".."} & {*n.split("/")}]):
        raise UserError(
            f"{data.path / 'wav.scp'}: the ids {some(unfit)} can't name files in {out / 'scores'}. "
            "Write each as a plain name or folder/name, or leave out --frame-scores."
        )
    settings = detector.models[0].network.config.features
    recordings = FeatureStore(feats, settings, detector.front_end.digest).recordings(data)
    streams = detector.score_streams((recording.id, recording.blocks()) for recording in recordings)
    with replacing_outputs(out) as unfinished:
        result = unfinished / ("tags.tsv" if detector.tagging else "events.tsv")
        events, tag_scores = {}, {}
        for name, stream in progress(streams, "Decoding", len(recordings)):
            blocks = list(stream) if frame_scores or detector.tagging else stream
            duration = data.durations[name]
            if detector.tagging:
                row = next(iter(blocks))[0].tolist()
                tag_scores[name] = dict(zip(detector.classes, row, strict=True))
            elif frame_scores:
                table = unfinished / "scores" / f"{name}.tsv"
                write_frame_scores(
                    table, blocks, detector.frame_seconds, duration, detector.classes
                )
            events[name] = detector.events(blocks, duration)

        if detector.tagging:
            write_text(unfinished / "tag_scores.tsv", tag_scores_tsv(tag_scores))
            write_text(result, tags_tsv({n: [e.label for e in es] for n, es in events.items()}))
        else:
            write_text(result, events_tsv(events))
    say(f"Wrote {out / result.name}")
