"""Events from audio that is still arriving."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import torch

from aedtk.data.audio import resample, to_mono
from aedtk.data.events import Event
from aedtk.detection.detector import Detector
from aedtk.detection.latency import Latency, plan_latency
from aedtk.detection.pushing import Pushed
from aedtk.detection.reading import as_samples
from aedtk.errors import UserError
from aedtk.events.smoothing import smooth
from aedtk.inference.scores import frame_scores
from aedtk.inference.windows import Recordings


class Listener:
    """Takes one stream's samples block by block, and gives each event soon after it has ended.

    `delay` is how soon, in seconds. At its default, the events are those of the same audio in a
    file. A lower one leaves the network less to hear after each sound.
    """

    def __init__(self, detector: Detector, sample_rate: int, delay: float | None = None) -> None:
        if detector.tagging:
            raise UserError("This model tags whole recordings, so it can't listen. Give it files.")
        if detector.merge_gap:
            raise UserError("Live events come out one by one. Leave out the gap for merging them.")
        if sample_rate <= 0:
            raise UserError(f"{sample_rate} is not a sample rate. Give the stream's, in hertz.")
        detector.say_unheard("The stream", sample_rate)
        latency = plan_latency(detector, sample_rate, delay)
        self.delay = latency.seconds
        # `auto` judges channels by a whole recording.
        self._channel = "mix" if detector.channel == "auto" else detector.channel
        self._pipeline = Pushed(partial(_events, detector, sample_rate, latency))

    @property
    def is_over(self) -> bool:
        return self._pipeline.is_over

    def feed(self, samples: np.ndarray | torch.Tensor) -> list[Event]:
        """The events that these samples, (frames,) or (frames, channels), make certain."""
        if not len(samples):
            return []
        return self._send(to_mono(as_samples(samples), "The stream", self._channel))

    def finish(self) -> list[Event]:
        """End the stream, and give the events that are left."""
        return self._send(None)

    def _send(self, block: np.ndarray | None) -> list[Event]:
        if self.is_over:
            raise UserError("This listener's stream has ended. Make a new Listener.")
        return self._pipeline.send(block)


def _events(
    detector: Detector, rate: int, latency: Latency, blocks: Iterable[np.ndarray]
) -> Iterator[Event]:
    heard = 0

    def counted() -> Iterator[np.ndarray]:
        nonlocal heard
        for block in blocks:
            heard += len(block)
            yield block

    front_end, decoder = detector.front_end, replace(detector.decoder, patience=latency.patience)
    frames = front_end.stream(resample(counted(), rate, front_end.sample_rate))
    scores = smooth(_scores(detector, frames, latency), [rule.smoothing for rule in decoder.rules])
    for event in decoder.stream(scores):
        end = round(heard / rate, 6)  # the last frames are padded
        inside = event._replace(onset=min(event.onset, end), offset=min(event.offset, end))
        is_point = event.onset == event.offset
        if heard and (event.onset < end or is_point) and detector.is_long_enough(inside):
            yield inside


def _scores(
    detector: Detector, frames: Iterable[np.ndarray], latency: Latency
) -> Iterator[np.ndarray]:
    networks, hop = [model.network for model in detector.models], detector.front_end.hop
    if not latency.step:
        for _, blocks in frame_scores(networks, hop, [("", frames)], at_once=True):
            yield from blocks
        return
    wanted: deque[slice] = deque()

    def as_recordings() -> Recordings:
        for at, (window, new) in enumerate(_sliding(frames, latency, networks[0].encoder.stride)):
            wanted.append(new)
            yield str(at), [window]

    for _, blocks in frame_scores(networks, hop, as_recordings(), at_once=True):
        yield next(blocks)[wanted.popleft()]


def _sliding(
    blocks: Iterable[np.ndarray], latency: Latency, stride: int
) -> Iterator[tuple[np.ndarray, slice]]:
    """Short windows of frames, each with the output frames that it adds."""
    _, step, behind, ahead, _ = latency
    held, done = None, 0  # the first `done` output frames of `held` have their scores
    for block in blocks:
        held = block if held is None else np.concatenate([held, block])
        while len(held) >= (length := (done + step + ahead) * stride):
            yield held[:length], slice(done, done + step)
            held, done = held[max(done + step - behind, 0) * stride :], min(done + step, behind)
    if held is not None and len(held) > done * stride:
        yield held, slice(done, None)
