"""Augmentation of log-mel features (rows, frames, bands), on the training device."""

import torch
from torch import Tensor
from torch.nn import functional

from aedtk.config.schema import Augment
from aedtk.models.normalisation import NEPERS_PER_DECIBEL, mean_over_time

FILTER_KNOTS = 8
LONGEST_DROPOUT = 0.4  # of a window
FULLY_AUDIBLE = 1 / 3  # the share of a mix from which a sound keeps its whole label


def shift_bands(features: Tensor, most: float) -> Tensor:
    if not most:
        return features
    rows, _, bands = features.shape
    band = torch.arange(bands, device=features.device)
    source = (band + most * _uniform(features, rows, 1, 1)).clamp(0, bands - 1)
    return features @ (1 - (band[:, None] - source).abs()).clamp(min=0)


def dropouts(features: Tensor, share: float) -> Tensor:
    """(rows, frames, 1): true in one short stretch of this share of the rows."""
    rows, frames, _ = features.shape
    centre, size, chance = torch.rand(3, rows, 1, 1, device=features.device)
    place = torch.arange(frames, device=features.device)[:, None] / frames
    return ((place - centre).abs() < LONGEST_DROPOUT * size**2 / 2) & (chance < share)


def distort(features: Tensor, audible: Tensor, settings: Augment) -> Tensor:
    """The same sounds at another pitch, dynamic range, level and timbre."""
    rows, _, bands = features.shape
    features = shift_bands(features, settings.band_shift)
    if settings.contrast:
        factor = (settings.contrast * _uniform(features, rows, 1, 1)).exp()
        features = mean_over_time(features, audible).lerp(features, factor)
    if settings.gain_db or settings.filter_db:
        knots = settings.filter_db * _uniform(features, rows, 1, FILTER_KNOTS)
        curve = functional.interpolate(knots, bands, mode="linear", align_corners=True)
        gain = settings.gain_db * _uniform(features, rows, 1, 1)
        features = features + NEPERS_PER_DECIBEL * (curve + gain)
    return features


class Mix:
    """Plays some rows together with their neighbours of the same kind. Bags stay whole."""

    def __init__(
        self, rows: list[int], bags: list[int], share: float, device: torch.device
    ) -> None:
        own = torch.arange(sum(rows), device=device)
        kinds = list(zip(own.split(rows), bags, strict=True))
        neighbour = torch.cat([part.roll(bag) for part, bag in kinds])
        first_of_bag = torch.cat([part - (part - part[:1]) % bag for part, bag in kinds])
        self.mixed = (torch.rand(len(own), device=device)[first_of_bag] < share) & (
            neighbour != own
        )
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
