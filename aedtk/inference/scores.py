"""Scores for recordings of any length, in bounded memory."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter

import numpy as np
import torch
from torch import Tensor

from aedtk.inference.windows import Recordings, Window, batches, decoding_geometry
from aedtk.models.network import Network
from aedtk.models.runtime import autocast, prefetch

BATCH_FRAMES = {"cpu": 1 << 15, "cuda": 1 << 17, "mps": 1 << 15}
HEAD_FRAMES = {"cpu": 1 << 12, "cuda": 1 << 17, "mps": 1 << 15}


class Encoding:
    """Runs the encoder on batch after batch of windows, and joins the results without a seam."""

    def __init__(self, network: Network, hop: float) -> None:
        self.network, self.device = network, network.mean.device
        self.geometry = decoding_geometry(network, hop)
        self._previous: Tensor | None = None

    def batches(self, recordings: Recordings) -> Iterator[list[Window]]:
        return prefetch(batches(recordings, self.geometry, BATCH_FRAMES[self.device.type]))

    def precision(self) -> torch.autocast:
        return autocast(self.device, self.network.plan.decode.bfloat16)

    @torch.inference_mode()
    def latents(self, batch: list[Window]) -> list[Tensor]:
        """For each window, the r (frames, D) that it adds to its recording."""
        by_length = defaultdict(list)  # equal lengths need no padding, which would alter results
        for position, window in enumerate(batch):
            by_length[len(window.frames)].append(position)
        encoded: dict[int, Tensor] = {}
        for positions in by_length.values():
            features = torch.from_numpy(np.stack([batch[at].frames for at in positions]))
            with self.precision():
                latent = self.network.encode(features.to(self.device))
            encoded.update(zip(positions, latent.float(), strict=True))
        return [self._join(window, encoded[at]) for at, window in enumerate(batch)]

    @torch.inference_mode()
    def scores(self, batch: list[Window]) -> list[np.ndarray]:
        """For each window, the scores (frames, classes) that it adds to its recording."""
        latents = self.latents(batch)
        tiles = torch.cat(latents).split(HEAD_FRAMES[self.device.type])
        with self.precision():
            scores = torch.cat([self.network.scores(tile) for tile in tiles]).cpu()
        return [part.numpy() for part in scores.split([len(latent) for latent in latents])]

    def _join(self, window: Window, latent: Tensor) -> Tensor:
        """Only the previous window overlaps this one's part, so those two are joined."""
        if self.network.tagging:
            return latent
        previous, self._previous = self._previous, None if window.is_last else latent
        step = self.geometry.step // self.geometry.stride
        if previous is not None:
            start = step - window.repeated // self.geometry.stride
            pair, starts = torch.stack([previous, latent]), torch.tensor([0, start])
            latent = self.geometry.join(pair, starts.to(self.device), start + len(latent))[step:]
        return latent if window.is_last else latent[:step]


def frame_scores(
    networks: Sequence[Network], hop: float, recordings: Recordings, at_once: bool = False
) -> Iterator[tuple[str, Iterator[np.ndarray]]]:
    """Each recording's name and blocks of scores, averaged over the networks.

    A detector has a row an output frame, and a tagger a row a window. Use up one recording's
    blocks before asking for the next. `at_once` is for live audio: no window waits for a batch.
    """
    encodings = [Encoding(network, hop) for network in networks]

    def pieces() -> Iterator[tuple[str, np.ndarray]]:
        first = encodings[0]
        for batch in (
            batches(recordings, first.geometry, 1) if at_once else first.batches(recordings)
        ):
            scores = [encoding.scores(batch) for encoding in encodings]
            for window, *of_networks in zip(batch, *scores, strict=True):
                yield window.recording, np.mean(of_networks, axis=0)

    for name, group in groupby(pieces(), itemgetter(0)):
        yield name, map(itemgetter(1), group)


def embeddings(network: Network, hop: float, blocks: Iterable[np.ndarray]) -> np.ndarray:
    """One recording's r (frames, D). A tagger gives one row: the mean of its windows."""
    encoding = Encoding(network, hop)
    parts = [part for batch in encoding.batches([("", blocks)]) for part in encoding.latents(batch)]
    if not parts:
        return np.zeros((0, network.encoder.width), np.float32)
    latent = torch.cat(parts)[:, :-1].cpu().numpy()
    return latent.mean(0, keepdims=True) if network.tagging else latent


def clip_scores(network: Network, blocks: Iterable[np.ndarray]) -> np.ndarray:
    """A tagger's scores (classes,) for a recording, from those of its windows."""
    return pool_windows(network, torch.from_numpy(np.concatenate(list(blocks)))).numpy()


def pool_windows(network: Network, scores: Tensor) -> Tensor:
    return scores.mean(0) if network.plan.decode.clip_score == "mean" else scores.amax(0)
