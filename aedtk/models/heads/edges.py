"""Onset and offset outputs, beside any head."""

import torch
from torch import Tensor, nn

EDGE_PRIOR = 0.25  # of a class's own prior


class EdgeHead(nn.Module):
    """r (..., D) to logits (..., 2 L): each class's onset, then each class's offset.

    All classes share a part, so that a rare class learns from the others what an edge is like.
    """

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.shared = nn.Linear(width, 2)
        self.onsets, self.offsets = nn.Linear(width, classes), nn.Linear(width, classes)

    def forward(self, latent: Tensor) -> Tensor:
        onset, offset = self.shared(latent).split(1, -1)
        return torch.cat([self.onsets(latent) + onset, self.offsets(latent) + offset], -1)

    def start_at(self, priors: Tensor) -> None:
        for layer in (self.onsets, self.offsets):
            layer.bias.copy_((EDGE_PRIOR * priors).logit())
            layer.weight.mul_(0.1)
