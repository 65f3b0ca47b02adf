"""Decoding a data directory from its stored features."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from aedtk.console import progress, say
from aedtk.data.datadir import DataDir
from aedtk.data.labels.write import events_tsv, tag_scores_tsv, tags_tsv
from aedtk.decoding.detector import Detector
from aedtk.errors import UserError
from aedtk.features.store import FeatureStore
from aedtk.files import locked, write_text
from aedtk.scoring.frame_scores import write_frame_scores


def decode_set(
    detector: Detector, data: DataDir, feats: Sequence[Path], out: Path, frame_scores: bool
) -> None:
    """Write events.tsv, and scores/ if asked; for a tagger, tags.tsv and tag_scores.tsv."""
    if (out / "wav.scp").exists():
        raise UserError(f"{out} is a data directory, whose labels would be lost. Decode elsewhere.")
    settings = detector.models[0].network.config.features
    recordings = FeatureStore(feats, settings, detector.front_end.digest).recordings(data)
    streams = detector.score_streams((recording.id, recording.blocks()) for recording in recordings)
    result = out / ("tags.tsv" if detector.tagging else "events.tsv")
    with locked(result):
        unfinished = out / ".scores.partial"
        shutil.rmtree(unfinished, ignore_errors=True)
        events, tag_scores = {}, {}
        for name, stream in progress(streams, "Decoding", len(recordings)):
            blocks = list(stream) if frame_scores or detector.tagging else stream
            duration = data.durations[name]
            if detector.tagging:
                row = next(iter(blocks))[0].tolist()
                tag_scores[name] = dict(zip(detector.classes, row, strict=True))
            elif frame_scores:
                table = unfinished / f"{name}.tsv"
                write_frame_scores(
                    table, blocks, detector.frame_seconds, duration, detector.classes
                )
            events[name] = detector.events(blocks, duration)

        if detector.tagging:
            write_text(out / "tag_scores.tsv", tag_scores_tsv(tag_scores))
            write_text(result, tags_tsv({n: [e.label for e in es] for n, es in events.items()}))
        else:
            write_text(result, events_tsv(events))
        shutil.rmtree(out / "scores", ignore_errors=True)
        if unfinished.exists():
            unfinished.replace(out / "scores")
    say(f"Wrote {result}")
