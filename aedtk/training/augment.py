"""Augmentation of log-mel features (rows, frames, bands), on the training device."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from aedtk.config.schema import Augment

NEPERS_A_DECIBEL = math.log(10) / 10
FILTER_KNOTS = 8
FULLY_AUDIBLE = 1 / 3  # the share of a mix from which a sound keeps its whole label


def distort(features: Tensor, settings: Augment) -> Tensor:
    """The same sounds at another pitch, dynamic range, level and timbre."""
    rows, _, bands = features.shape
    band = torch.arange(bands, device=features.device)
    if settings.band_shift:
        source = (band + settings.band_shift * _uniform(features, rows, 1, 1)).clamp(0, bands - 1)
        features = features @ (1 - (band[:, None] - source).abs()).clamp(min=0)
    if settings.contrast:
        mean = features.mean(1, keepdim=True)
        features = mean.lerp(features, (settings.contrast * _uniform(features, rows, 1, 1)).exp())
    if settings.gain_db or settings.filter_db:
        knots = settings.filter_db * _uniform(features, rows, 1, FILTER_KNOTS)
        curve = functional.interpolate(knots, bands, mode="linear", align_corners=True)
        gain = settings.gain_db * _uniform(features, rows, 1, 1)
        features = features + NEPERS_A_DECIBEL * (curve + gain)
    return features


class Mix:
    """Plays some rows together with their neighbours of the same kind."""

    def __init__(self, rows: list[int], share: float, device: torch.device) -> None:
        own = torch.arange(sum(rows), device=device)
        neighbour = torch.cat([part.roll(1) for part in own.split(rows)])
        self.mixed = (torch.rand(len(own), device=device) < share) & (neighbour != own)
        self.partner = torch.where(self.mixed, neighbour, own)

    def features(self, features: Tensor, log_power: bool) -> Tensor:
        """Powers add. For a pretrained encoder's embeddings, the mean has to do."""
        other = features[self.partner]
        both = torch.logaddexp(features, other) if log_power else (features + other) / 2
        return torch.where(self.mixed[:, None, None], both, features)

    def targets(self, targets: Tensor, features: Tensor, log_power: bool) -> Tensor:
        """The union of both rows' labels, faded where one row drowns the other out."""
        if not log_power:
            return targets.maximum(targets[self.partner])
        share = (features - features[self.partner]).sigmoid().mean(2)  # (rows, frames)
        own, other = (
            (part.unflatten(1, (targets.shape[1], -1)).mean(2, True) / FULLY_AUDIBLE).clamp(max=1)
            for part in (share, 1 - share)
        )
        return (targets * own).maximum(targets[self.partner] * other)


def _uniform(like: Tensor, *shape: int) -> Tensor:
    return like.new_empty(shape).uniform_(-1, 1)
