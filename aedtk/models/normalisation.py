"""Making log-mel frames (batch, frames, bands) look alike at any gain and over any background."""

import math

import torch
from torch import Tensor
from torch.nn import functional

NEPERS_PER_DECIBEL = math.log(10) / 10
SILENCE = 100 * NEPERS_PER_DECIBEL  # below a window's loudest band
DYNAMIC_RANGE = 85 * NEPERS_PER_DECIBEL  # below the recent level: bands that hold nothing


def audible_frames(features: Tensor, floor: float) -> Tensor:
    """(batch, frames, 1): 1 for sound, and 0 for digital silence."""
    peaks = features.amax(2, keepdim=True)
    least = (peaks.amax(1, keepdim=True) - SILENCE).clamp(min=math.log(floor) + 3)
    return (peaks > least).to(features.dtype)


def relative_to_level(features: Tensor, audible: Tensor, half_width: int) -> Tensor:
    """Each band's power against that of all bands in the frames around it."""
    level = running_mean(features.logsumexp(2, keepdim=True), audible, half_width)
    return (features - level).clamp(min=-DYNAMIC_RANGE)


def fill_silence(features: Tensor, audible: Tensor) -> Tensor:
    """Put the mean of a window's quieter frames in place of digital silence, which hides it."""
    loudness = features.mean(2, keepdim=True)
    quiet = audible * (loudness <= mean_over_time(loudness, audible))
    return torch.where(audible > 0, features, mean_over_time(features, quiet))


def mean_over_time(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum(1, keepdim=True) / weights.sum(1, keepdim=True).clamp(min=1)


def running_mean(values: Tensor, weights: Tensor, half_width: int) -> Tensor:
    """The weighted mean over so many frames either side, as far as the window goes."""

    def total(values: Tensor) -> Tensor:
        sums = functional.pad(values, (0, 0, half_width + 1, half_width)).cumsum(1)
        return sums[:, 2 * half_width + 1 :] - sums[:, : -2 * half_width - 1]

    return total(values * weights) / torch.clamp(total(weights), min=1)
