"""What a network takes from its training data before the first step."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from aedtk.features.frontend import FrontEnd
from aedtk.features.logmel import LogMel
from aedtk.inference.excerpts import Example
from aedtk.inference.windows import in_blocks
from aedtk.models.network import Network
from aedtk.training.sets import Sets

PRIOR_LIMITS = (1e-4, 0.5)
EVENTS_PER_CLASS = 40
SHARE_NEEDED = 0.5  # of a class's rise over the background, for it to be heard


def class_priors(sets: Sets, frame: float) -> Tensor:
    """The share of the labelled audio that each class fills. A tag fills its excerpt."""
    events = sets.strong.reference.events.join(sets.weak.reference.events)
    filled = np.bincount(events.label, np.maximum(events.length, frame), len(sets.classes))
    shares = filled / (sets.strong.seconds + sets.weak.seconds)
    return torch.tensor(shares, dtype=torch.float32).clamp(*PRIOR_LIMITS)


def set_normalisation(network: Network, examples: Sequence[Example], front_end: FrontEnd) -> None:
    """Each band's mean and 1 / deviation. Bands that the recordings can't fill are zeroed."""
    count, sums = 1e-9, torch.zeros(2, len(network.mean), dtype=torch.float64)
    for block in _blocks(examples, front_end.hop):
        frames, audible = network.levelled(torch.tensor(block)[None])
        frames = (frames * audible)[0]
        count += float(audible.sum())
        sums += torch.stack([frames.sum(0), frames.square().sum(0)])
    mean, square = sums / count
    network.mean.copy_(mean)
    network.scale.copy_((square - mean**2).clamp(min=0.01).rsqrt())
    network.scale[front_end.usable_width(highest_rate(examples)) :] = 0


def highest_rate(examples: Sequence[Example]) -> int:
    return max(example.recording.entry.rate for example in examples)


def lowest_rates(
    examples: Sequence[Example], classes: list[str], front_end: FrontEnd
) -> list[float]:
    """For each class, the sample rate that holds half of what its events add to the audio."""
    if not isinstance(front_end, LogMel):
        return [0] * len(classes)
    rises = {name: np.zeros(front_end.width) for name in classes}
    counts = dict.fromkeys(classes, 0)
    for example in examples:
        frames, background = example.recording.frames, None
        for onset, offset, label, _ in example.excerpt.events:
            if counts[label] == EVENTS_PER_CLASS:
                continue
            if background is None:
                background = np.median(frames[:: 1 + len(frames) // 500], 0)
            first = min(int(onset / front_end.hop), len(frames) - 1)
            event = frames[first : int(offset / front_end.hop) + 3]
            rises[label] += np.square((event - background).clip(0, 10)).mean(0)
            counts[label] += 1
    sums = np.cumsum(list(rises.values()), axis=1)
    bands = (sums >= SHARE_NEEDED * sums[:, -1:]).argmax(1)
    return (2 * front_end.centres[bands]).round().tolist()


def _blocks(examples: Sequence[Example], hop: float) -> Iterator[np.ndarray]:
    for example in examples:
        yield from in_blocks(example.recording.frames[example.rows(hop)])
