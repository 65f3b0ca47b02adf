"""What every encoder is."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor, nn

from aedtk.config.schema import Architecture


class ParameterGroups(NamedTuple):
    """Muon suits the `hidden` weights, and the `pretrained` ones get a lower learning rate."""

    hidden: Sequence[Tensor] = ()
    pretrained: Sequence[Tensor] = ()


class Encoder(nn.Module):
    """Features (batch, frames, `settings.bands`) to r (batch, frames / `stride`, `width`).

    `frames` is always a multiple of `stride`, which starts as the one that was planned.
    """

    width: int
    capturable = False  # whether a training step may be recorded as a CUDA graph

    def __init__(self, settings: Architecture) -> None:
        super().__init__()
        self.stride = math.prod(settings.time_pool)

    def parameter_groups(self) -> ParameterGroups:
        """Matrices and kernels are hidden, except those that read a single channel."""
        return ParameterGroups([w for w in self.parameters() if w.ndim > 1 and w.shape[1] > 1])
