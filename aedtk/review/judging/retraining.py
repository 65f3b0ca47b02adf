"""Training on the verdicts, and searching the recordings again."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from aedtk.config.schema import Plan
from aedtk.console import say
from aedtk.data.datadir import DataDir
from aedtk.data.events import Events
from aedtk.data.labels.write import events_tsv
from aedtk.detection.detector import load_model
from aedtk.detection.reading import Reading, read_ahead
from aedtk.models.runtime import choose_device
from aedtk.storage.files import write_text

FOUND, DOUBTFUL = "found.tsv", "doubtful.tsv"
DOUBTFUL_SHARE = 1 / 3  # of the threshold


def retrain(
    sets: Sequence[DataDir],
    audio: Mapping[str, Path],
    channel: str,
    folder: Path,
    report: Callable[[str], None],
    earlier: Plan | None,
) -> None:
    """Write a model, its detections, and the near misses that a reviewer may rescue."""
    from aedtk.review.search.learning import learn  # training is slow to import

    model = learn(sets, audio, folder, report, earlier=earlier)
    detector = load_model(model, device=choose_device(None), channel=channel)
    thresholds = dict(zip(detector.classes, detector.thresholds.tolist(), strict=True))
    rules = [rule.at_threshold(rule.threshold * DOUBTFUL_SHARE) for rule in detector.decoder.rules]
    detector.decoder = replace(detector.decoder, rules=rules)

    def reported(readings: Iterable[Reading]) -> Iterator[Reading]:
        for number, reading in enumerate(readings, 1):
            report(f"Searching recording {number:,} of {len(audio):,}")
            yield reading

    with read_ahead(detector.front_end, list(audio.values()), None, channel=channel) as readings:
        searched = detector.search(reported(readings))
    found: Events = {}
    doubtful: Events = {}
    for name, (reading, events) in zip(audio, searched, strict=True):
        if reading.problem:
            say(reading.problem)
            continue
        found[name], doubtful[name] = [], []
        for event in events:
            is_found = (event.confidence or 0) > thresholds[event.label]
            (found if is_found else doubtful)[name].append(event)
    write_text(folder / DOUBTFUL, events_tsv(doubtful))
    write_text(folder / FOUND, events_tsv(found))
