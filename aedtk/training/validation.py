"""Choosing thresholds and smoothing on validation data."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from aedtk.data.rolls import event_roll
from aedtk.events.postprocess import extended, moving_average
from aedtk.features.store import Recording
from aedtk.inference.scores import Encoding, clip_scores, frame_scores
from aedtk.inference.windows import Recordings
from aedtk.models.network import Network
from aedtk.scoring.curves import THRESHOLDS, f1_curve
from aedtk.scoring.tagging import average_precision

SMOOTHING_SHARES = (1 / 16, 1 / 8, 1 / 4, 1 / 2)  # of a class's typical event length
LONGEST_SMOOTHING = 4.0
EXTENSIONS = (0.4, 0.7, 1.0)  # of the threshold: how low the scores in an event may go
EVENTS_FOR_HALF_TRUST = 20
MOST_CHAIN_FRAMES = 1 << 18


class Tuned(NamedTuple):
    """A `Model`'s per-class values. `figure` is macro F1, or mAP for a tagger."""

    thresholds: list[float]
    reaches: list[int]
    extensions: list[float]
    f1: list[float]
    figure: float


@dataclass
class Validation:
    """`typical_seconds` is each class's median event length in the training data."""

    recordings: list[Recording]
    spans: list[np.ndarray]
    has_times: bool
    hop: float
    typical_seconds: list[float]

    def tune(self, network: Network) -> Tuned:
        """Also sets the thresholds that a greedy chain uses for its own decisions."""
        network.eval()
        robust = network.config.decode.tuning == "robust"
        if network.feeds_back_decisions and (self.has_times or network.tagging):
            tuned = self._tune_in_chain_order(network)
            if not robust and not network.tagging:
                return tuned
        scores = self._scores(network)
        filtered = robust and not network.tagging
        filters = list(product(SMOOTHING_SHARES, EXTENSIONS)) if filtered else [(0.0, 1.0)]
        curves = self._curves(network, scores, filters)
        counts = np.bincount(np.concatenate(self.spans)["label"], minlength=len(network.classes))
        thresholds, reaches, extensions, f1 = [], [], [], []
        for label, objective in enumerate(_shrunk(curves, counts) if robust else curves):
            chosen, step = _best(objective)
            thresholds.append(float(THRESHOLDS[step]))
            reaches.append(self._reach(network, label, filters[chosen][0]))
            extensions.append(filters[chosen][1])
            f1.append(float(curves[label, chosen, step]))
        figures = np.array(f1)
        if network.tagging:
            truth = np.concatenate([self._truth(network, s, 1) for s in self.spans])
            figures = np.array(list(map(average_precision, np.concatenate(scores).T, truth.T)))
        return Tuned(thresholds, reaches, extensions, f1, _mean(figures[counts > 0]))

    def _streams(self) -> Recordings:
        return ((recording.id, recording.blocks()) for recording in self.recordings)

    def _scores(self, network: Network) -> list[np.ndarray]:
        streams = frame_scores([network], self.hop, self._streams())
        if network.tagging:
            return [clip_scores(network, blocks)[None] for _, blocks in streams]
        return [
            np.concatenate(list(blocks))[: self._frames(network, recording)]
            for (_, blocks), recording in zip(streams, self.recordings, strict=True)
        ]

    def _frames(self, network: Network, recording: Recording) -> int:
        """Output frames that start before the end: the rest is padding."""
        return math.ceil(recording.seconds / (self.hop * network.encoder.stride) - 1e-6) or 1

    def _truth(
        self, network: Network, spans: np.ndarray, frames: int, start: int = 0
    ) -> np.ndarray:
        if network.tagging:
            return np.isin(np.arange(len(network.classes)), spans["label"])[None]
        step = self.hop * network.encoder.stride
        return event_roll(spans, start * step, step, frames, len(network.classes))

    def _reach(self, network: Network, label: int, share: float) -> int:
        seconds = share * min(self.typical_seconds[label], LONGEST_SMOOTHING)
        return round(seconds / 2 / (self.hop * network.encoder.stride))

    def _curves(
        self, network: Network, scores: list[np.ndarray], filters: list[tuple[float, float]]
    ) -> np.ndarray:
        """F1 by (class, filter, threshold), averaged over the levels that tuning aims at."""
        lengths = np.array([len(part) for part in scores])
        ends = lengths.cumsum()
        first, end = (ends - lengths).repeat(lengths), ends.repeat(lengths)
        position = np.arange(ends[-1]) - first
        second = (position * self.hop * network.encoder.stride + 1e-6).astype(int)
        # Each level lists the frames that start its units: frames, 1 s segments or recordings.
        levels = [
            np.arange(ends[-1]),
            np.flatnonzero((position == 0) | (np.diff(second, prepend=0) > 0)),
        ]
        levels = levels[: 1 + (len(filters) > 1)] if self.has_times else [ends - lengths]
        truth = np.concatenate([*map(self._truth, [network] * len(scores), self.spans, lengths)])
        joined = np.concatenate(scores)

        curves = np.zeros((len(network.classes), len(filters), len(THRESHOLDS)))
        for label in np.flatnonzero(truth.any(0)).tolist():
            column, wanted = joined[:, label].copy(), truth[:, label].copy()
            for at, (share, extension) in enumerate(filters):
                smoothed = moving_average(column, self._reach(network, label, share), first, end)
                smoothed = extended(smoothed, extension, first, end)
                for starts in levels:
                    units = (_unit_maxima(values, starts) for values in (smoothed, wanted))
                    curves[label, at] += f1_curve(*units) / len(levels)
        return curves

    @torch.inference_mode()
    def _tune_in_chain_order(self, network: Network) -> Tuned:
        """Each ε_i changes the scores of later classes, so it is fixed before they are scored."""
        encoding = Encoding(network, self.hop)
        latents, truths = zip(*self._sampled_frames(encoding), strict=True)
        truth, classes = np.concatenate(truths), len(network.classes)
        thresholds, f1 = [0.5] * classes, [0.0] * classes

        def decide(label: int, scores: Tensor) -> Tensor:
            curve = f1_curve(scores.cpu().numpy(), truth[:, label])
            _, step = _best(curve[None])
            thresholds[label], f1[label] = float(THRESHOLDS[step]), float(curve[step])
            return scores > thresholds[label]

        with encoding.precision():
            network.scores(torch.cat(latents), decide)
        network.thresholds.copy_(torch.tensor(thresholds))
        return Tuned(
            thresholds, [0] * classes, [1] * classes, f1, _mean(np.array(f1)[truth.any(0)])
        )

    def _sampled_frames(self, encoding: Encoding) -> Iterator[tuple[Tensor, np.ndarray]]:
        """r and the truth. Frames are independent in the head, so a large set is thinned out."""
        network = encoding.network
        frames = {r.id: self._frames(network, r) for r in self.recordings}
        spans = dict(zip(frames, self.spans, strict=True))
        every = 1 if network.tagging else math.ceil(sum(frames.values()) / MOST_CHAIN_FRAMES)
        start = 0
        for batch in encoding.batches(self._streams()):
            for window, latent in zip(batch, encoding.latents(batch), strict=True):
                name = window.recording
                latent = latent if network.tagging else latent[: max(0, frames[name] - start)]
                truth = self._truth(network, spans[name], len(latent), start)
                yield latent[::every].clone(), truth[::every]
                start = 0 if window.is_last else start + len(latent)


def _unit_maxima(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    return values if len(starts) == len(values) else np.maximum.reduceat(values, starts)


def _shrunk(curves: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Blur each class's curves, and pull them towards all classes' the fewer events it has.

    The best threshold for a handful of events is mostly chance.
    """
    blur = np.exp(-0.5 * ((THRESHOLDS[:, None] - THRESHOLDS) / 0.08) ** 2)
    blurred = curves @ (blur / blur.sum(0))
    shared = blurred.sum(0) / max(1, np.count_nonzero(counts))
    trust = (counts / (counts + EVENTS_FOR_HALF_TRUST))[:, None, None]
    return trust * blurred + (1 - trust) * shared


def _best(objective: np.ndarray) -> tuple[int, int]:
    """The best (filter, threshold). Ties go to the earlier filter and the threshold nearest 0.5."""
    nudged = objective - 1e-9 * np.abs(THRESHOLDS - 0.5)
    return divmod(int(nudged.argmax()), len(THRESHOLDS))


def _mean(figures: np.ndarray) -> float:
    defined = figures[~np.isnan(figures)]
    return float(defined.mean()) if len(defined) else 0.0
