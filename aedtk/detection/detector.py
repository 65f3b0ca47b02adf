"""The Python API: a model, ready to find events or tags in audio."""

import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path

import numpy as np
import torch

from aedtk import __version__
from aedtk.data.events import Event
from aedtk.detection.reading import Audio, Reading, read_ahead
from aedtk.errors import UserError, some
from aedtk.events.postprocess import TOLERANCE, active_runs, join, smooth, to_events
from aedtk.inference.scores import clip_scores, frame_scores
from aedtk.inference.windows import Recordings, decoding_geometry
from aedtk.models.model import Model
from aedtk.storage.files import fingerprint


def load_model(
    path: str | PathLike[str],
    *others: str | PathLike[str],
    threshold: float | Mapping[str, float] | None = None,
    min_duration: float = 0.0,
    merge_gap: float = 0.0,
    device: str | torch.device = "cpu",
) -> "Detector":
    """Open a model file. With several, their scores are averaged.

    `threshold` replaces the tuned thresholds, of all classes or of the named ones. Events of one
    class at most `merge_gap` seconds apart are joined, then those under `min_duration` dropped.
    """
    models = [Model.load(Path(each)) for each in (path, *others)]
    for other, model in zip(others, models[1:], strict=True):
        if different := [k for k, v in _layout(model).items() if v != _layout(models[0])[k]]:
            raise UserError(
                f"{other} and {path} differ in {some(different)}, so they can't be averaged. "
                "Train them with the same classes and the same features and model settings."
            )
    for model in models:
        model.network.to(device)
    return Detector(models, threshold, min_duration, merge_gap)


class Detector:
    """Made by `load_model`. Audio is a path, or samples (frames[, channels]) with their rate."""

    def __init__(
        self,
        models: Sequence[Model],
        threshold: float | Mapping[str, float] | None,
        min_duration: float,
        merge_gap: float,
    ) -> None:
        self.models, self.min_duration, self.merge_gap = models, min_duration, merge_gap
        self.front_end, self.frame_seconds = models[0].front_end, models[0].frame_seconds
        self.classes, self.tagging = models[0].network.classes, models[0].network.tagging
        self.thresholds = np.array([model.thresholds for model in models], np.float32).mean(0)
        self.extensions = np.mean([model.extensions for model in models], 0).astype(np.float32)
        self.reaches = np.median([model.reaches for model in models], 0).astype(int).tolist()
        if not isinstance(threshold, Mapping):
            threshold = {} if threshold is None else dict.fromkeys(self.classes, threshold)
        for name, value in threshold.items():
            self.set_threshold(name, value)

    def detect(self, audio: Audio, sample_rate: int | None = None) -> list[Event]:
        """The events, by onset. A tagger's events span the whole recording."""
        return self._checked([Reading(self.front_end, audio, sample_rate)])[0]

    def detect_many(
        self, recordings: Iterable[Audio], sample_rate: int | None = None
    ) -> list[list[Event]]:
        """Each recording's events. Short clips share batches, which is several times as fast."""
        if isinstance(recordings, str | PathLike | np.ndarray):
            raise UserError("detect_many takes a list of paths or arrays. For one, call detect.")
        with read_ahead(self.front_end, list(recordings), None, sample_rate) as readings:
            return self._checked(readings)

    def scores(self, audio: Audio, sample_rate: int | None = None) -> np.ndarray:
        """(frames, classes), a row every `frame_seconds`. A tagger gives one row."""
        reading = Reading(self.front_end, audio, sample_rate)
        streams = self.score_streams([("", reading.blocks)])
        blocks = [block for _, blocks in streams for block in blocks]
        reading.check()
        return np.concatenate(blocks)

    def search(self, readings: Iterable[Reading]) -> list[tuple[Reading, list[Event]]]:
        """Each reading, with the events in as much of it as could be read."""
        begun: list[Reading] = []

        def streams() -> Recordings:
            for position, reading in enumerate(readings):
                begun.append(reading)
                yield str(position), reading.blocks

        found = {
            int(position): self.events(scores, begun[int(position)].seconds)
            for position, scores in self.score_streams(streams())
        }
        return [(reading, found.get(position, [])) for position, reading in enumerate(begun)]

    def score_streams(self, recordings: Recordings) -> Iterator[tuple[str, Iterator[np.ndarray]]]:
        """Each recording's blocks of final scores, from blocks of the front end's frames."""
        networks = [model.network for model in self.models]
        for name, blocks in frame_scores(networks, self.front_end.hop, recordings):
            if self.tagging:
                yield name, iter([clip_scores(networks[0], blocks)[None]])
            else:
                yield name, smooth(blocks, self.reaches)

    def events(self, blocks: Iterable[np.ndarray], duration: float) -> list[Event]:
        """The events in one recording's blocks of final scores."""
        runs = active_runs(blocks, self.thresholds * self.extensions)
        step = duration if self.tagging else self.frame_seconds
        thresholds = dict(zip(self.classes, self.thresholds.tolist(), strict=True))
        candidates = to_events(runs, self.classes, step, duration)
        events = (
            event for event in candidates if (event.confidence or 0) > thresholds[event.label]
        )
        shortest = self.min_duration - TOLERANCE
        return sorted(e for e in join(events, self.merge_gap) if e.offset - e.onset >= shortest)

    def fingerprint(self) -> str:
        """Changes with anything but the audio that could change the events."""
        networks = [model.network for model in self.models]
        tensors = [tensor for network in networks for tensor in network.state_dict().values()]
        return fingerprint(
            __version__,
            [model.fingerprint for model in self.models],
            [zlib.crc32(tensor.cpu().numpy().tobytes()) for tensor in tensors],
            networks[0].mean.device.type,
            self.thresholds.tolist(),
            self.reaches,
            self.min_duration,
            self.merge_gap,
        )

    def _checked(self, readings: Iterable[Reading]) -> list[list[Event]]:
        def sound_so_far() -> Iterator[Reading]:
            for reading in readings:
                yield reading
                reading.check()  # its frames are used up by now

        return [events for _, events in self.search(sound_so_far())]

    def set_threshold(self, name: str, value: float) -> None:
        """Replace one class's tuned threshold."""
        if name not in self.classes:
            raise UserError(f"The model has no class {name!r}. It has {some(self.classes, 20)}.")
        if not 0 <= value <= 1:
            raise UserError(f"The threshold {value} for {name} must be between 0 and 1.")
        self.thresholds[self.classes.index(name)] = value
        for model in self.models:
            model.network.thresholds[self.classes.index(name)] = value


def _layout(model: Model) -> dict[str, object]:
    network = model.network
    return {
        "classes": network.classes,
        "front end": (network.config.features, model.front_end.digest),
        "task": network.config.model.task,
        "time resolution or window": decoding_geometry(network, model.front_end.hop),
    }
