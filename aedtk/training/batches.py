"""Cutting training batches out of excerpts.

A batch depends only on the seed and the step, so a resumed run sees the same data, and each
process of a distributed run can cut its own share.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from aedtk.config.schema import Plan
from aedtk.events.counts import Reference
from aedtk.inference.excerpts import Example
from aedtk.inference.windows import window_frames
from aedtk.training.targets import edge_targets, event_roll

MARGIN = 0.125  # of a window: audio that a crop may take from beyond its excerpt, as context
Rows = tuple[np.ndarray, np.ndarray, np.ndarray]  # the fields of a batch


class Batch(NamedTuple):
    """Strong rows, then weak ones bag by bag, then unlabelled ones. A tagger has one step."""

    features: Tensor  # (rows, frames, width)
    targets: Tensor  # (rows, steps, outputs); a tag is set at every step
    mask: Tensor  # (rows, steps, classes), false on padding and where a class is unknown


class Crop(NamedTuple):
    example: int
    start: int
    speed: float


def chunk_count(frames: float, length: float) -> int:
    """An excerpt's share of an epoch, in windows."""
    return max(1, math.ceil((frames - 1) / length))


class Batches:
    """`kinds` are the strong, weak and unlabelled examples."""

    def __init__(
        self,
        kinds: Sequence[Sequence[Example]],
        classes: list[str],
        plan: Plan,
        hop: float,
        stride: int,
        rank: int = 0,
        ranks: int = 1,
    ) -> None:
        self.plan, self.rank, self.ranks = plan, rank, ranks
        strong, weak, unlabelled = kinds
        if plan.model.task == "tagging":
            strong, weak = [], [*strong, *weak]
        self.croppers = [
            Cropper(examples, classes, plan, hop, stride, tagged)
            for examples, tagged in ((strong, False), (weak, True), (unlabelled, False))
        ]
        mixed = plan.mixed
        shares = np.array([mixed.strong_share, mixed.weak_share, mixed.unlabelled_share])
        shares *= [bool(cropper.examples) for cropper in self.croppers]
        rows = plan.train.batch_size * shares / shares.sum() / ranks
        self.rows = [
            cropper.bag * max(min(cropper.bag, 2), round(count / cropper.bag)) if count else 0
            for cropper, count in zip(self.croppers, rows, strict=True)
        ]
        chunks = sum(len(cropper.chunks) for cropper in self.croppers)
        self.steps_per_epoch = math.ceil(chunks / plan.train.batch_size)

    def crops(self, step: int) -> list[list[Crop]]:
        """This process's crops for a step, for each kind of set."""
        rng = np.random.default_rng([self.plan.train.seed, step])
        return [
            cropper.draw(rows // cropper.bag * self.ranks, step, rng)[self.rank :: self.ranks]
            for cropper, rows in zip(self.croppers, self.rows, strict=True)
        ]

    def __getitem__(self, step: int) -> Batch:
        pairs = zip(self.croppers, self.crops(step), strict=True)
        rows = [cropper.cut(crop) for cropper, crops in pairs for crop in crops]
        return Batch(*(torch.from_numpy(np.concatenate(part)) for part in zip(*rows, strict=True)))


class Cropper:
    """Chooses where in a set to cut, and cuts. A tagged crop is a bag of several windows."""

    def __init__(
        self,
        examples: Sequence[Example],
        classes: list[str],
        plan: Plan,
        hop: float,
        stride: int,
        tagged: bool,
    ) -> None:
        self.examples, self.plan, self.tagged = examples, plan, tagged
        self.hop, self.stride = hop, stride
        self.reference = Reference([example.excerpt for example in examples], classes)
        self.window = window_frames(plan.model.window, hop, stride)
        self.bag = plan.train.bag if tagged else 1
        rows = [example.rows(hop) for example in examples]
        self.firsts = np.array([own.start for own in rows], int)
        self.frames = np.array([own.stop - own.start for own in rows], int)
        self.totals = np.array([len(example.recording.frames) for example in examples], int)
        self.chunks = [
            (index, own.start + (min(start, max(0, frames - self.window)) if tagged else start))
            for index, (own, frames) in enumerate(zip(rows, self.frames.tolist(), strict=True))
            for start in range(0, chunk_count(frames, self.window) * self.window, self.window)
        ]
        events = self.reference.events
        self.events = events.take(events.label.argsort(kind="stable"))
        self.counts = self.reference.totals[self.reference.totals > 0]
        self._shuffled = lru_cache(2)(self._shuffle)

    def draw(self, count: int, step: int, rng: np.random.Generator) -> list[Crop]:
        if not count:
            return []
        speeds = np.exp(self.plan.augment.stretch * rng.uniform(-1, 1, count))
        if self.plan.train.crops == "fixed":
            places = (divmod(step * count + row, len(self.chunks)) for row in range(count))
            chunks = [self.chunks[self._shuffled(epoch)[at]] for epoch, at in places]
            return [Crop(at, start, v) for (at, start), v in zip(chunks, speeds, strict=True)]

        chosen, centres = self._centres(count, rng)
        firsts, frames, length = self.firsts[chosen], self.frames[chosen], self.window * self.bag
        if self.tagged:  # the clip is rotated, since its tags hold all the same
            if self.bag > 1:  # and all of it is heard, since its sounds may be short
                speeds = np.maximum(speeds, np.minimum(frames / length, 2))
            starts = firsts + rng.integers(frames)
        else:
            span, margin = length * speeds, MARGIN * length
            ends = firsts - margin, firsts + frames + margin - span
            starts = np.clip(centres - span / 2, np.minimum(*ends), np.maximum(*ends))
            starts = np.clip(starts, 0, np.maximum(0, self.totals[chosen] - span))
        return list(map(Crop, chosen.tolist(), starts.astype(int).tolist(), speeds.tolist()))

    def cut(self, crop: Crop) -> Rows:
        """Rows of a `Batch`: one, or a bag's."""
        frames = self.examples[crop.example].recording.frames
        rows = crop.start + (np.arange(self.window * self.bag) * crop.speed + 0.5).astype(int)
        return (self._cut_bag if self.tagged else self._cut_window)(crop, frames, rows)

    def _cut_bag(self, crop: Crop, frames: np.ndarray, rows: np.ndarray) -> Rows:
        first, count = self.firsts[crop.example], self.frames[crop.example]
        bag = frames[first + (rows - first) % count].reshape(self.bag, self.window, -1)
        known, model = self.reference.known_tags[crop.example], self.plan.model
        steps = 1 if model.task == "tagging" else self.window // self.stride
        labels = self.reference.events_in(crop.example).label
        targets = np.zeros((self.bag, steps, len(known) * (1 + 2 * model.edges)), np.float32)
        targets[..., labels[known[labels]]] = 1
        return bag, targets, np.broadcast_to(known, (self.bag, steps, len(known)))

    def _cut_window(self, crop: Crop, frames: np.ndarray, rows: np.ndarray) -> Rows:
        stride, classes, edges = self.stride, self.reference.classes, self.plan.model.edges
        # Past the end of a recording the crop repeats, which keeps batch norm's statistics true.
        real = max(1, int((rows[stride // 2 :: stride] < len(frames)).sum()))
        rows = np.resize(rows[: real * stride].clip(max=len(frames) - 1), self.window)
        times = crop.start * self.hop, self.hop * stride * crop.speed, real
        mask = np.zeros((self.window // stride, classes), bool)
        mask[:real] = self.reference.known(crop.example, *times)
        events = self.reference.events_in(crop.example)
        targets = (edge_targets if edges else event_roll)(events, *times, classes)
        # Mixing and a chain's teacher forcing would pass on a label that the mask hides.
        targets = targets * np.tile(mask[:real], 1 + 2 * edges)
        targets = targets[np.arange(len(mask)) % real].astype(np.float32)
        return frames[rows][None], targets[None], mask[None]

    def _centres(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Examples and frames: anywhere, or else near an event with every class equally likely."""
        ends = self.frames.cumsum()
        anywhere = rng.integers(ends[-1], size=count)
        chosen = np.searchsorted(ends, anywhere, "right")
        centres = anywhere - (ends - self.frames - self.firsts)[chosen]
        if not len(self.counts):
            return chosen, centres
        label = rng.integers(len(self.counts), size=count)
        events = self.events.take(
            self.counts.cumsum()[label] - 1 - rng.integers(self.counts[label])
        )
        near = rng.uniform(events.onset, events.offset) / self.hop
        near += self.window * rng.uniform(-0.5, 0.5, count)
        balanced = rng.random(count) < self.plan.train.balance
        return np.where(balanced, events.recording, chosen), np.where(balanced, near, centres)

    def _shuffle(self, epoch: int) -> np.ndarray:
        return np.random.default_rng([self.plan.train.seed, epoch, 1]).permutation(len(self.chunks))
