"""Cutting frames into overlapping windows, batching those, and joining their outputs."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from aedtk.models.network import Network

# Each recording's name, with its frames in blocks of (frames, width).
Recordings = Iterable[tuple[str, Iterable[np.ndarray]]]
BLOCK_FRAMES = 8192


class Geometry(NamedTuple):
    """In input frames. `length` and `overlap` are multiples of the encoder's `stride`.

    The methods are index arithmetic with no branch on a size, so that they can be exported.
    """

    length: int
    overlap: int
    stride: int

    @property
    def step(self) -> int:
        return self.length - self.overlap

    def rows(self, frames: int) -> Tensor:
        """(windows, length): the frames that each window of a recording reads.

        The last window is moved back to end with the recording, whose last frame is repeated up to
        a multiple of `stride`. So only a recording that is shorter than a window gets a short one.
        """
        padded = (frames + self.stride - 1) // self.stride * self.stride
        length = torch.sym_min(padded, self.length)
        count = 1 + (padded - length + self.step - 1) // self.step
        starts = (torch.arange(count) * self.step).clamp(max=padded - length)
        return (starts[:, None] + torch.arange(length)).clamp(max=frames - 1)

    def join(self, latents: Tensor, starts: Tensor, frames: int) -> Tensor:
        """The outputs (windows, steps, D) of windows at `starts` as one sequence (frames, D).

        Each window fades in over the one before it, since at its start it lacks context. `starts`
        and `frames` count output frames.
        """
        windows, steps, _ = latents.shape
        step, overlap = self.step // self.stride, self.overlap // self.stride
        at = torch.arange(frames, device=latents.device)
        later = (at // step).clamp(max=windows - 1)
        earlier = (later - 1).clamp(min=0)

        def output_of(window: Tensor) -> Tensor:
            inside = (at - starts[window]).clamp(max=steps - 1)
            return latents.flatten(0, 1).index_select(0, window * steps + inside)

        fade_in = ((torch.arange(overlap) + 0.5) * torch.pi / 2 / overlap).sin() ** 2
        weights = torch.cat([fade_in, torch.ones(1)]).to(latents.device)
        weight = weights[(at - later * step).clamp(max=overlap)]
        return torch.lerp(output_of(earlier), output_of(later), weight[:, None])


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
    """A recording's windows, each as soon as later frames can't move it."""
    held, given = None, 0  # the first `given` windows of `held` are out already
    for block in blocks:
        held = block if held is None else np.concatenate([held, block])
        if len(held) > geometry.length:
            settled = geometry.rows(len(held)).numpy()[:-1]
            for rows in settled[given:]:
                yield Window(name, held[rows], 0, False)
            held, given = held[settled[-1, 0] :], 1  # the last window may reach back into this one
    if held is not None:
        rows = geometry.rows(len(held)).numpy()[-1]
        yield Window(name, held[rows], given * geometry.step - int(rows[0]), True)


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
