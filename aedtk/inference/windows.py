"""Cutting streams of frames into overlapping windows, and grouping those into batches."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from aedtk.models.network import Network

# Each recording's name, with its frames in blocks of (frames, width).
Recordings = Iterable[tuple[str, Iterable[np.ndarray]]]
BLOCK_FRAMES = 8192


class Geometry(NamedTuple):
    """In input frames. `length` and `overlap` are multiples of the encoder's `stride`."""

    length: int
    overlap: int
    stride: int


class Window(NamedTuple):
    """`repeated` counts leading frames that are there only to give the last window full length."""

    recording: str
    frames: np.ndarray
    repeated: int
    is_last: bool


def window_frames(seconds: float, hop: float, stride: int) -> int:
    """A length in seconds as input frames that make whole output frames."""
    return stride * max(1, round(seconds / hop / stride))


def decoding_geometry(network: Network, hop: float) -> Geometry:
    """Windows overlap by one training window, or by half of their length if that is less."""
    plan, stride = network.plan, network.encoder.stride
    length = window_frames(plan.decode.window, hop, stride)
    overlap = min(window_frames(plan.model.window, hop, stride), length // stride // 2 * stride)
    return Geometry(length, overlap, stride)


def cut(name: str, blocks: Iterable[np.ndarray], geometry: Geometry) -> Iterator[Window]:
    """A recording's windows. All have full length, unless the recording is shorter than one."""
    length, overlap, stride = geometry
    held, start = None, 0
    for block in blocks:
        held = block if held is None else np.concatenate([held, block])
        while len(held) - start > length:
            held = held[start:]  # keeps this window, which the last one may reach back into
            yield Window(name, held[:length], 0, False)
            start = length - overlap
    if held is not None:
        held = np.concatenate([held, held[-1:].repeat(-len(held) % stride, axis=0)])
        frames = held[-length:]
        yield Window(name, frames, start - (len(held) - len(frames)), True)


def batches(recordings: Recordings, geometry: Geometry, frames: int) -> Iterator[list[Window]]:
    """The windows of all recordings, in order, in lists of about `frames` frames."""
    batch: list[Window] = []
    size = 0
    for name, blocks in recordings:
        for window in cut(name, blocks, geometry):
            batch.append(window)
            size += len(window.frames)
            if size >= frames:
                yield batch
                batch, size = [], 0
    if batch:
        yield batch


def in_blocks(frames: np.ndarray) -> Iterator[np.ndarray]:
    """Stored frames as a stream, so that only a part of them is in memory."""
    return (frames[at : at + BLOCK_FRAMES] for at in range(0, len(frames), BLOCK_FRAMES))
