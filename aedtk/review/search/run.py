"""`aedtk search`: from examples to ranked detections and a model."""

from dataclasses import replace
from pathlib import Path

from aedtk.console import progress, say
from aedtk.data.datadir import DataDir, write_datadir
from aedtk.detection.batch import detect_files
from aedtk.detection.destination import Destination
from aedtk.detection.detector import load_model
from aedtk.features.store import FeatureStore
from aedtk.inference.windows import in_blocks
from aedtk.models.runtime import choose_device
from aedtk.review.search.features import feature_file
from aedtk.review.search.learning import learn


def search(
    examples: DataDir, destination: Destination, folder: Path, feats: Path | None, ngpu: int | None
) -> list[Path]:
    """Write the detections, and the model with its examples. Returns the unreadable files."""
    feats = feats or feature_file(folder)
    model = learn([examples], destination.audio, folder, say, feats, ngpu)
    write_datadir(replace(examples, path=folder / "examples"))

    detector = load_model(model, device=choose_device(ngpu))
    archive = DataDir(feats, destination.audio, {}, [])
    stored = FeatureStore([feats]).find(archive, detector.front_end)
    streams = detector.score_streams(
        (name, in_blocks(each.frames)) for name, each in stored.items()
    )
    found = {}
    for name, scores in progress(streams, "Searching", len(stored)):
        detector.say_unheard(name, stored[name].entry.rate)
        found[name] = detector.events(scores, stored[name].seconds)
    return detect_files(detector, destination, None, found)
