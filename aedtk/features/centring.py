"""Centring the frames of an encoder that doesn't say how much audio each one hears."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

Run = Callable[[Tensor], Tensor]  # (samples,) to (frames, width)


class Centred:
    """`run` on padded audio, so that frame t lies within a quarter of a hop of sample t × hop.

    An encoder that doesn't pad loses as many frames as its receptive field has hops.
    """

    def __init__(self, run: Run, hop: int, rate: int) -> None:
        hops = -(-rate // hop) + 1
        frames, self.width = run(torch.zeros(hops * hop)).shape
        lost = max(0, 1 + hops - frames)
        before = max(0, round((lost - 0.5) * hop / 2))
        self.run, self.padding = run, (before, (lost + 1) * hop - before)

    def __call__(self, samples: Tensor) -> Tensor:
        return self.run(functional.pad(samples, self.padding))


def frames_added(run: Run, samples: int, more: int) -> int:
    """How many frames `more` samples add to those of `samples`."""
    return len(run(torch.zeros(samples + more))) - len(run(torch.zeros(samples)))
