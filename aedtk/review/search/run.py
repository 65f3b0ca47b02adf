"""`aedtk search`: from examples to ranked detections and a model."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from aedtk.console import progress, say
from aedtk.data.datadir import DataDir, write_datadir
from aedtk.data.events import Event
from aedtk.detection.batch import detect_files
from aedtk.detection.cluster import Cluster
from aedtk.detection.destination import Destination
from aedtk.detection.detector import Detector, load_model
from aedtk.features.store import FeatureStore
from aedtk.inference.windows import in_blocks
from aedtk.models.runtime import choose_device
from aedtk.review.search.features import feature_file
from aedtk.review.search.learning import learn


def search(
    examples: DataDir,
    destination: Destination,
    folder: Path,
    feats: Path | None,
    ngpu: int | None,
    cluster: Cluster | None = None,
) -> list[Path]:
    """Write the detections, and the model with its examples. Returns the unreadable files."""
    feats = feats or feature_file(folder)
    model = learn([examples], destination.audio, folder, say, feats, ngpu)
    write_datadir(replace(examples, path=folder / "examples"))

    detector = load_model(model, device=choose_device(ngpu))
    known = _from_features(detector, DataDir(feats, destination.audio, {}, []), feats)
    # Jobs choose their own devices.
    return detect_files(
        load_model(model) if cluster else detector, destination, None, cluster, known
    )


def _from_features(
    detector: Detector, archive: DataDir, feats: Path
) -> Iterator[tuple[str, list[Event]]]:
    stored = FeatureStore([feats]).find(archive, detector.front_end)
    streams = detector.score_streams(
        (name, in_blocks(each.frames)) for name, each in stored.items()
    )
    for name, scores in progress(streams, "Searching", len(stored)):
        detector.say_unheard(name, stored[name].entry.rate)
        yield name, detector.events(scores, stored[name].seconds)
