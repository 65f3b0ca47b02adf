"""The Python API: a model, ready to find events or tags in audio."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from statistics import fmean, median

import numpy as np
import torch

from aedtk import __version__
from aedtk.console import say
from aedtk.data.audio import check_channel
from aedtk.data.events import Event
from aedtk.detection.reading import Audio, Reading, read_ahead
from aedtk.detection.stored_scores import weights_digest
from aedtk.errors import UserError, some
from aedtk.events.decoder import ROUNDING, EventDecoder, merge_close
from aedtk.events.rule import Rule
from aedtk.events.smoothing import smooth
from aedtk.inference.scores import clip_scores, embeddings, frame_scores
from aedtk.inference.windows import Recordings, decoding_geometry
from aedtk.models.model import Model
from aedtk.storage.files import fingerprint

ALL_CLASSES = ""  # among thresholds by name
MOST_NAMED = 10  # recordings at one rate


def load_model(
    path: str | PathLike[str],
    *others: str | PathLike[str],
    threshold: float | Mapping[str, float] | None = None,
    min_duration: float = 0.0,
    merge_gap: float = 0.0,
    device: str | torch.device = "cpu",
    channel: str | int = "auto",
) -> "Detector":
    """Open a model file. With several, their scores are averaged.

    `threshold` replaces the tuned thresholds, of all classes or of the named ones. Events of one
    class at most `merge_gap` seconds apart are joined, then those under `min_duration` dropped.
    `channel` is `auto`, `mix` or a number from 1.
    """
    models = [Model.load(Path(each)) for each in (path, *others)]
    for other, model in zip(others, models[1:], strict=True):
        if different := [k for k, v in _layout(model).items() if v != _layout(models[0])[k]]:
            raise UserError(
                f"{other} and {path} differ in {some(different)}, so they can't be averaged. "
                "Train them with the same classes and the same features and model settings."
            )
    for model in models:
        model.use_device(torch.device(device))
    return Detector(models, threshold, min_duration, merge_gap, check_channel(channel))


class Detector:
    """Made by `load_model`. Audio is a path, or samples (frames[, channels]) with their rate."""

    def __init__(
        self,
        models: Sequence[Model],
        threshold: float | Mapping[str, float] | None,
        min_duration: float,
        merge_gap: float,
        channel: str,
    ) -> None:
        self.models, self.min_duration, self.merge_gap = models, min_duration, merge_gap
        self.front_end, self.channel = models[0].front_end, channel
        self.classes, self.tagging = models[0].network.classes, models[0].network.tagging
        self.decoder = _mean_decoder([EventDecoder.from_dict(model.decoder) for model in models])
        self.frame_seconds = self.decoder.frame_seconds
        self._unheard: Counter[int] = Counter()
        if not isinstance(threshold, Mapping):
            threshold = {} if threshold is None else {ALL_CLASSES: threshold}
        named = {name: value for name, value in threshold.items() if name != ALL_CLASSES}
        shared = (
            dict.fromkeys(self.classes, threshold[ALL_CLASSES]) if ALL_CLASSES in threshold else {}
        )
        for name, value in (shared | named).items():
            self.set_threshold(name, value)

    @property
    def thresholds(self) -> np.ndarray:
        return np.array([rule.threshold for rule in self.decoder.rules], np.float32)

    def detect(self, audio: Audio, sample_rate: int | None = None) -> list[Event]:
        """The events, by onset. A tagger's events span the whole recording."""
        return self._checked([Reading(self.front_end, audio, sample_rate, self.channel)])[0]

    def detect_many(
        self, recordings: Iterable[Audio], sample_rate: int | None = None
    ) -> list[list[Event]]:
        """Each recording's events. Short clips share batches, which is several times as fast."""
        if isinstance(recordings, str | PathLike | np.ndarray | torch.Tensor):
            raise UserError("detect_many takes a list of paths or arrays. For one, call detect.")
        with read_ahead(
            self.front_end, list(recordings), None, sample_rate, self.channel
        ) as readings:
            return self._checked(readings)

    def scores(self, audio: Audio, sample_rate: int | None = None) -> np.ndarray:
        """(frames, classes), a row every `frame_seconds`. A tagger gives one row."""
        reading = Reading(self.front_end, audio, sample_rate, self.channel)
        streams = self.score_streams([("", reading.blocks)])
        blocks = [block for _, blocks in streams for block in blocks]
        reading.check()
        return np.concatenate(blocks)[:, : len(self.classes)]

    def embed(self, audio: Audio, sample_rate: int | None = None) -> np.ndarray:
        """(frames, width): what the head reads, in the rows of `scores`.

        An ensemble's embeddings stand side by side.
        """
        parts = []
        for model in self.models:
            reading = Reading(self.front_end, audio, sample_rate, self.channel)
            parts.append(embeddings(model.network, self.front_end.hop, reading.blocks))
            reading.check()
        return np.concatenate(parts, axis=1)

    def search(self, readings: Iterable[Reading]) -> list[tuple[Reading, list[Event]]]:
        """Each reading, with the events in as much of it as could be read."""
        begun: list[Reading] = []

        def streams() -> Recordings:
            for position, reading in enumerate(readings):
                begun.append(reading)
                self.say_unheard(reading.name, reading.rate)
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
                yield name, smooth(blocks, [rule.smoothing for rule in self.decoder.rules])

    def events(self, blocks: Iterable[np.ndarray], duration: float) -> list[Event]:
        """The events in one recording's blocks of final scores."""
        decoder = replace(self.decoder, frame_seconds=duration) if self.tagging else self.decoder
        events = decoder.events(blocks, duration)
        if self.merge_gap:
            events = merge_close(events, self.merge_gap)
        return list(filter(self.is_long_enough, events))

    def is_long_enough(self, event: Event) -> bool:
        return event.offset - event.onset >= self.min_duration - ROUNDING

    def say_unheard(self, name: str, rate: int) -> None:
        """Name the classes that lie above what a recording's sample rate can hold."""
        needs = zip(self.classes, self.models[0].lowest_rates, strict=True)
        if rate and (unheard := [label for label, lowest in needs if rate < lowest]):
            self._unheard[rate] += 1
            if self._unheard[rate] <= MOST_NAMED:
                more = " More such recordings go unnamed." * (self._unheard[rate] == MOST_NAMED)
                say(
                    f"{name}: at {rate} Hz it lacks the bands of {some(unheard)}, which can't be "
                    f"heard in it. Record at a higher rate to find them.{more}"
                )

    def fingerprint(self) -> str:
        """Changes with anything but the audio that could change the events."""
        return fingerprint(
            __version__,
            [(model.fingerprint, weights_digest(model.network)) for model in self.models],
            self.models[0].network.mean.device.type,
            self.decoder.to_dict(),
            [self.min_duration, self.merge_gap, self.channel],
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
        self.decoder = self.decoder.with_thresholds({name: value})
        for model in self.models:
            model.network.thresholds[self.classes.index(name)] = value


def _mean_decoder(decoders: list[EventDecoder]) -> EventDecoder:
    """An ensemble's rules: the mean of its models' levels, and the median of their smoothing."""
    rules = []
    for own in zip(*(decoder.rules for decoder in decoders), strict=True):
        methods, thresholds, shares, smoothing, edge_levels, lengths = zip(*own, strict=True)
        method, threshold, share = methods[0], fmean(thresholds), fmean(shares)
        if method != "runs":  # its level is fitted apart from its threshold, so shares vary widely
            share = fmean(rule.level for rule in own) / threshold
        others = int(median(smoothing)), fmean(edge_levels), fmean(lengths)
        rules.append(Rule(method, threshold, share, *others))
    return replace(decoders[0], rules=rules)


def _layout(model: Model) -> dict[str, object]:
    network = model.network
    return {
        "classes": network.classes,
        "front end": (network.plan.features.model_dump(), model.front_end.digest),
        "task": (network.plan.model.task, network.plan.model.edges),
        "time resolution or window": decoding_geometry(network, model.front_end.hop),
    }
