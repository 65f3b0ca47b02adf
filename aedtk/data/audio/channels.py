"""How a recording's channels become one. The choice holds for the whole recording."""

import re
from typing import NamedTuple

import numpy as np

from aedtk.data.audio.source import Source, Span, full_scale, to_float
from aedtk.errors import UserError

MAX_AMPLITUDE = 1e12  # above this, a spectrum's power overflows to infinity
FRAME_SAMPLES = 2048
FEWEST_FRAMES = 64  # a short recording has shorter frames
PROBES = 24  # frames that tell whether all of a recording needs measuring
OPPOSITE = -0.5  # the correlation below which a channel is inverted
UNLIKE_FLOORS_DB = 6
LEAST_RANGE_DB = 3  # a level that rises by less than this is steady noise


class Levels(NamedTuple):
    """Decibels are (frames, channels). The slope is the signal's first difference."""

    signal: np.ndarray
    slope: np.ndarray
    correlation: np.ndarray  # (channels, channels)


def check_channel(channel: str | int) -> str:
    """`auto`, `mix` or a number from 1, as text."""
    text = str(channel).strip().lower()
    if not re.fullmatch(r"auto|mix|[1-9][0-9]{0,3}", text):
        raise UserError(f"{channel!r} is not a channel. Write auto, mix or a number from 1.")
    return text


def channel_signs(source: Source, channel: str, name: str) -> np.ndarray:
    """For each channel, 1 to use it, -1 to invert it and 0 to leave it out."""
    channel = check_channel(channel)
    if channel.isdecimal():
        if int(channel) > source.channels:
            raise UserError(
                f"{name} has no channel {channel}, only {source.channels}. "
                "Give a lower --channel, or leave it out."
            )
        return (np.arange(source.channels) + 1 == int(channel)).astype(int)
    if channel == "mix" or source.channels == 1 or source.samples < FRAME_SAMPLES:
        return np.ones(source.channels, int)
    return _automatic_signs(source)


def mix(block: np.ndarray, signs: np.ndarray, name: str) -> np.ndarray:
    """The mean of the channels in use, as finite float32."""
    first, *others = np.flatnonzero(signs)
    mono = block[:, first].astype(np.float32)
    for other in others:  # many times faster than a product over so short an axis
        combine = np.add if signs[other] > 0 else np.subtract
        combine(mono, block[:, other].astype(np.float32), out=mono)
    mono *= 1 / (full_scale(block) * (1 + len(others)))
    if not np.abs(mono).max(initial=0) < MAX_AMPLITUDE:
        raise UserError(f"{name} has samples that are NaN or infinite. Repair it or leave it out.")
    return mono


def _automatic_signs(source: Source) -> np.ndarray:
    """The plain mean, unless a channel is broken or would cancel another."""
    frame = min(FRAME_SAMPLES, 1 << (source.samples // FEWEST_FRAMES).bit_length() - 1)
    starts = np.linspace(0, source.samples - frame, PROBES).astype(int).tolist()
    if _look_alike(_measure(source, [(at, at + frame) for at in starts], frame)):
        return np.ones(source.channels, int)
    levels = _measure(source, [(0, source.samples)], frame)
    if levels is None:
        return np.ones(source.channels, int)
    working = ~_broken(levels)
    return np.where(levels.correlation[working.argmax()] < OPPOSITE, -1, 1) * working


def _look_alike(levels: Levels | None) -> bool:
    """With half of each limit, since a few frames give only an estimate."""
    if levels is None:
        return False
    spread = max(np.ptp(_floor(levels.signal)), np.ptp(_floor(levels.slope)))
    return spread < UNLIKE_FLOORS_DB / 2 and levels.correlation.min() > OPPOSITE / 2


def _broken(levels: Levels) -> np.ndarray:
    """Channels with another noise floor than the liveliest one, and under half of its range."""
    dead = np.isinf(levels.slope).all(0)
    # The slope shows hiss, and is steady under rumble. Hum shows only in the signal.
    for decibels, may_be_quieter in (levels.slope, True), (levels.signal, False):
        decibels = np.maximum(decibels, decibels.max() - 120)
        floor = _floor(decibels)
        ranges = np.sort(decibels, 0)[-min(2, len(decibels))] - floor  # one click doesn't count
        above = floor - floor[ranges.argmax()]
        unlike = (np.abs(above) if may_be_quieter else above) > UNLIKE_FLOORS_DB
        broken = unlike & (ranges < ranges.max() / 2) & ~dead
        if broken.any() and ranges.max() > LEAST_RANGE_DB:
            return broken | dead
    return dead


def _floor(decibels: np.ndarray) -> np.ndarray:
    return np.maximum(np.sort(decibels, 0)[len(decibels) // 5], -1000)


def _measure(source: Source, spans: list[Span], frame: int) -> Levels | None:
    """None if all is digital silence, or if there are samples that `mix` will refuse."""
    signal, slope, products = [], [], np.zeros((source.channels, source.channels))
    blocks = source.blocks(spans)
    with np.errstate(all="ignore"):
        for block in blocks if len(spans) == 1 else [np.concatenate(list(blocks))]:
            count = len(block) // frame
            frames = to_float(block[: count * frame].T).reshape(source.channels, count, frame)
            steps = np.diff(frames)
            slope.append(np.vecdot(steps, steps).T)
            frames -= frames.mean(2, keepdims=True)
            signal.append(np.vecdot(frames, frames).T)
            flat = frames.reshape(source.channels, -1)
            products += np.vecdot(flat[:, None], flat)
        sounding = np.concatenate(slope).any(1)
        if not sounding.any() or not np.isfinite(products).all():
            return None
        norms = np.sqrt(products.diagonal())
        return Levels(
            10 * np.log10(np.concatenate(signal)[sounding]),
            10 * np.log10(np.concatenate(slope)[sounding]),
            np.nan_to_num(products / np.outer(norms, norms)),
        )
