"""Cutting training examples out of recordings.

A batch depends only on the seed and the step, so a resumed run sees the same data, and each
process of a distributed run can cut its own share.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from aedtk.config.schema import Config
from aedtk.data.rolls import event_roll
from aedtk.inference.windows import window_frames
from aedtk.training.sets import LabelledSet, TrainingSets


class Batch(NamedTuple):
    """Strong rows, then weak ones, then unlabelled ones. A tagger has one step."""

    features: Tensor  # (rows, frames, width)
    targets: Tensor  # (rows, steps, classes); a tag is set at every step
    mask: Tensor  # (rows, steps), false on padding


class Crop(NamedTuple):
    recording: int
    start: int
    speed: float


class Batches:
    def __init__(self, sets: TrainingSets, config: Config, stride: int, rank: int, ranks: int):
        assert config.model.window != "auto" and config.train.batch_size != "auto"
        self.sets, self.config, self.stride = sets, config, stride
        self.rank, self.ranks = rank, ranks
        self.tagging = config.model.task == "tagging"
        self.length = window_frames(config.model.window, sets.hop, stride)
        self.croppers = [Cropper(kind, self.length, sets.hop, config) for kind in sets.kinds]

        mixed = config.mixed
        shares = np.array([mixed.strong_share, mixed.weak_share, mixed.unlabelled_share])
        shares *= [bool(kind.recordings) for kind in sets.kinds]
        rows = config.train.batch_size * shares / shares.sum() / ranks
        self.rows = [max(1, round(count)) if count else 0 for count in rows]
        chunks = sum(len(cropper.chunks) for cropper in self.croppers)
        self.steps_an_epoch = math.ceil(chunks / (sum(self.rows) * ranks))

    def crops(self, step: int) -> list[list[Crop]]:
        """This process's crops for a step, for each kind of set."""
        rng = np.random.default_rng([self.config.train.seed, step])
        return [
            cropper.draw(rows * self.ranks, step, rng)[self.rank :: self.ranks] if rows else []
            for cropper, rows in zip(self.croppers, self.rows, strict=True)
        ]

    def __getitem__(self, step: int) -> Batch:
        examples = [
            self._example(kind, crop)
            for kind, crops in zip(self.sets.kinds, self.crops(step), strict=True)
            for crop in crops
        ]
        return Batch(*(torch.from_numpy(np.stack(part)) for part in zip(*examples, strict=True)))

    def _example(self, kind: LabelledSet, crop: Crop) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        frames, spans = kind.recordings[crop.recording].frames, kind.spans[crop.recording]
        steps, classes = self.length // self.stride, len(self.sets.classes)
        rows = crop.start + (np.arange(self.length) * crop.speed + 0.5).astype(int)
        if self.tagging or kind is not self.sets.strong:
            steps = 1 if self.tagging else steps
            targets = np.zeros((steps, classes), bool)
            targets[:, spans["label"]] = True
            return frames[rows % len(frames)], targets, np.ones(steps, bool)
        # Past the end of a recording the crop repeats, which keeps batch norm's statistics true.
        real = max(1, int((rows[self.stride // 2 :: self.stride] < len(frames)).sum()))
        rows = np.resize(rows[: real * self.stride].clip(max=len(frames) - 1), self.length)
        step = self.sets.hop * self.stride * crop.speed
        roll = event_roll(spans, crop.start * self.sets.hop, step, real, classes)
        return frames[rows], roll[np.arange(steps) % real], np.arange(steps) < real


class Cropper:
    """Chooses where in a set to cut."""

    def __init__(self, kind: LabelledSet, length: int, hop: float, config: Config) -> None:
        self.length, self.config = length, config
        self.frames = np.array([len(recording.frames) for recording in kind.recordings], int)
        self.ends = self.frames.cumsum()
        self.tagged = config.model.task == "tagging" or np.isinf(kind.all_spans()["offset"]).any()
        self.chunks = [
            (index, min(start, max(0, frames - length)) if self.tagged else start)
            for index, frames in enumerate(self.frames.tolist())
            for start in range(0, max(1, frames - 1), length)
        ]
        # The events in frames, sorted by class, for drawing every class equally often.
        spans = kind.all_spans()
        owners = np.repeat(np.arange(len(kind.spans)), [len(part) for part in kind.spans])
        by_class = spans["label"].argsort(kind="stable")
        spans, self.owners = spans[by_class], owners[by_class]
        self.onsets, self.offsets = (
            np.minimum(spans[edge] / hop, self.frames[self.owners]) for edge in ("onset", "offset")
        )
        _, self.firsts, self.counts = np.unique(
            spans["label"], return_index=True, return_counts=True
        )
        self._shuffled = lru_cache(2)(self._shuffle)

    def draw(self, count: int, step: int, rng: np.random.Generator) -> list[Crop]:
        speeds = np.exp(self.config.augment.stretch * rng.uniform(-1, 1, count))
        if self.config.train.crops == "fixed":
            places = (divmod(step * count + row, len(self.chunks)) for row in range(count))
            chunks = [self.chunks[self._shuffled(epoch)[at]] for epoch, at in places]
            return [Crop(at, start, v) for (at, start), v in zip(chunks, speeds, strict=True)]

        anywhere = rng.integers(self.ends[-1], size=count)
        recordings = np.searchsorted(self.ends, anywhere, "right")
        centres = anywhere - (self.ends - self.frames)[recordings]
        if len(self.counts):
            label = rng.integers(len(self.counts), size=count)
            event = self.firsts[label] + rng.integers(self.counts[label])
            near = rng.uniform(self.onsets[event], self.offsets[event])
            near += self.length * rng.uniform(-0.5, 0.5, count)
            balanced = rng.random(count) < self.config.train.balance
            recordings = np.where(balanced, self.owners[event], recordings)
            centres = np.where(balanced, near, centres)
        frames, span = self.frames[recordings], self.length * speeds
        starts = np.clip(centres - span / 2, 0, np.maximum(0, frames - span))
        if self.tagged:  # a clip of about one window is rotated: its tags hold all the same
            starts = np.where(frames < 1.5 * self.length, rng.integers(frames), starts)
        return list(map(Crop, recordings.tolist(), starts.astype(int).tolist(), speeds.tolist()))

    def _shuffle(self, epoch: int) -> np.ndarray:
        return np.random.default_rng([self.config.train.seed, epoch, 1]).permutation(
            len(self.chunks)
        )
