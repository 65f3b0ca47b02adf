"""Filling in the `auto` settings, chain order, class priors and normalisation from data."""

import math

import numpy as np
import torch
from torch import Tensor

from aedtk.config.schema import Config
from aedtk.errors import UserError, some
from aedtk.features.frontend import FrontEnd
from aedtk.training.sets import TrainingSets

COARSEST_FRAME = 0.08
FRAMES_AN_EVENT = 3
FRAMES_A_WINDOW = 50
WINDOW_LIMITS = (2.0, 10.0)
WINDOWS_DECODED_TOGETHER = 8
SECONDS_A_BATCH = 128
UNITS_A_CLASS, UNIT_LIMITS = 2, (64, 256)
PRIOR_LIMITS = (1e-4, 0.5)
# The audio that training sees grows much more slowly than the corpus: a small one is repeated.
HOURS_SEEN_OF_ONE_HOUR, GROWTH = 80.0, 0.3


def resolve(config: Config, sets: TrainingSets, front_end: FrontEnd) -> Config:
    """A copy of `config` with every `auto` replaced by its value for these training sets."""
    config = config.model_copy(deep=True)
    model, train = config.model, config.train
    if model.task == "auto":
        model.task = "detection" if sets.strong.recordings else "tagging"
    blocks = len(model.channels)
    if config.features.pretrained or not blocks:  # an embedding has no axis to convolve along
        model.channels, model.band_pool = [], []
    if config.features.pretrained:
        model.background = 0
    if model.bands == "auto":
        pool = math.prod(model.band_pool)
        model.bands = min(front_end.width, math.ceil(_usable_width(sets, front_end) / pool) * pool)
    if model.bands > front_end.width or model.bands % math.prod(model.band_pool):
        raise UserError(
            f"The model reads {model.bands} of {front_end.width} bands, which model.band_pool "
            f"{model.band_pool} must divide. Change features.bands or model.band_pool."
        )
    if model.time_pool == "auto":
        shortest = min(sets.event_seconds(0.25, if_unknown=math.inf))
        frame = min(COARSEST_FRAME, shortest / FRAMES_AN_EVENT)
        halvings = math.floor(math.log2(max(1, frame / sets.hop)) + 1e-6)
        model.time_pool = [1 + (block < halvings) for block in range(blocks or halvings)]
    if model.gru_units == "auto":
        model.gru_units = int(np.clip(UNITS_A_CLASS * len(sets.classes), *UNIT_LIMITS))
    frame = sets.hop * math.prod(model.time_pool)
    if model.window == "auto":
        model.window = _window(sets, frame, model.task == "tagging")
    if config.decode.window == "auto":
        together = 1 if model.task == "tagging" else WINDOWS_DECODED_TOGETHER
        config.decode.window = together * model.window
    if train.batch_size == "auto":
        train.batch_size = int(np.clip(round(SECONDS_A_BATCH / model.window), 12, 64))
    if train.epochs == "auto":
        seconds = sum(recording.seconds for recording in sets.recordings)
        hours = max(seconds, SECONDS_A_BATCH) / 3600  # an epoch is never less than a batch
        train.epochs = math.ceil(HOURS_SEEN_OF_ONE_HOUR * hours ** (GROWTH - 1))
    return config


def chain_order(config: Config, sets: TrainingSets, baseline_f1: list[float] | None) -> list[str]:
    """The classes in the order that `chain.order` names. Ties keep the order of classes.txt."""
    order, classes = config.chain.order, sets.classes
    if isinstance(order, list):
        if sorted(order) != sorted(classes):
            raise UserError(
                f"chain.order must list each class once: {some(classes, 20)}. "
                f"It lists {some(order, 20) or 'none'}."
            )
        return order
    if order == "random":
        keys = np.random.default_rng(config.chain.order_seed).permutation(len(classes))
    else:
        keys = np.array(baseline_f1) if order.endswith("f1") else sets.counts()
    keys = -keys if order.startswith("higher") else keys
    return [classes[index] for index in keys.argsort(kind="stable")]


def class_priors(sets: TrainingSets) -> Tensor:
    """The share of the labelled audio that each class fills. A tag fills its recording."""
    filled, total = np.zeros(len(sets.classes)), 0.0
    for kind in (sets.strong, sets.weak):
        for recording, spans in zip(kind.recordings, kind.spans, strict=True):
            offsets = np.minimum(spans["offset"], recording.seconds)
            np.add.at(filled, spans["label"], offsets - spans["onset"])
            total += recording.seconds
    return torch.tensor(filled / total, dtype=torch.float32).clamp(*PRIOR_LIMITS)


def normalisation(sets: TrainingSets, front_end: FrontEnd) -> tuple[Tensor, Tensor]:
    """Each band's mean and 1 / deviation. Bands that the recordings can't fill are zeroed."""
    count, sums = 0, np.zeros((2, front_end.width))
    for recording in sets.recordings:
        for block in recording.blocks():
            count += len(block)
            sums += block.sum(0), np.einsum("tb,tb->b", block, block)
    mean, square = sums / count
    scale = 1 / np.sqrt(np.maximum(square - mean**2, 0.01))
    scale[_usable_width(sets, front_end) :] = 0
    return torch.tensor(mean, dtype=torch.float32), torch.tensor(scale, dtype=torch.float32)


def _usable_width(sets: TrainingSets, front_end: FrontEnd) -> int:
    return front_end.usable_width(int(np.median([r.entry.rate for r in sets.recordings])))


def _window(sets: TrainingSets, frame: float, tagging: bool) -> float:
    """A tag holds for a whole clip, so a window covers most clips; events need only context."""
    shortest, longest = WINDOW_LIMITS
    tagged = sets.weak.recordings + (sets.strong.recordings if tagging else [])
    seconds = longest if tagged else max(shortest, FRAMES_A_WINDOW * frame)
    lengths = [len(recording.frames) for recording in tagged or sets.recordings]
    seconds = min(seconds, sets.hop * np.quantile(lengths, 0.9 if tagged else 1))
    return round(math.ceil(seconds / frame - 1e-6) * frame, 6)
