"""Judging a network on validation data, and fitting its event decoder there."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from aedtk.data.excerpts import Excerpt
from aedtk.events.counts import THRESHOLDS, Reference, frame_counts
from aedtk.events.decoder import EventDecoder
from aedtk.events.fitting import Fitting, Goal, Scored, fit_thresholds
from aedtk.events.rule import Rule
from aedtk.inference.excerpts import Example, score_examples, with_context
from aedtk.inference.scores import Encoding
from aedtk.inference.windows import in_blocks
from aedtk.models.network import Network
from aedtk.scoring.tagging import average_precision
from aedtk.scoring.tolerance import suited_tolerance
from aedtk.training.sets import Sets
from aedtk.training.targets import event_roll

TYPICAL_FRAMES = 25  # of an event, for a class that has only tags
MOST_CHAIN_FRAMES = 1 << 18
MOST_WATCHED_FRAMES = 1 << 17


class Tuned(NamedTuple):
    """`figure` is the classes' mean F1, or mAP where only whole clips can be judged."""

    decoder: EventDecoder
    f1: list[float]
    figure: float
    scored: list[Scored]


def default_decoder(network: Network, sets: Sets, hop: float) -> EventDecoder:
    """Each class's method and typical length, before any fitting."""
    frame = hop * network.encoder.stride
    lengths = np.nan_to_num(sets.typical_lengths() / frame, nan=TYPICAL_FRAMES).tolist()
    rules = [
        Rule("edges" if length else "points", length=max(1, length))
        if network.plan.model.edges
        else Rule("runs", length=length)
        for length in lengths
    ]
    return EventDecoder(network.classes, frame, rules)


class Validation:
    def __init__(self, sets: Sets, examples: Sequence[Example], hop: float) -> None:
        self.sets, self.examples, self.hop = sets, examples, hop
        self.has_times = sets.valid.reference.has_times
        # Watching progress needs only a part of a large set.
        self.watched = examples[:: math.ceil(sets.valid.seconds / hop / MOST_WATCHED_FRAMES)]

    def tune(self, network: Network, quick: bool = False) -> Tuned:
        """Also sets the thresholds that a greedy chain uses for its own decisions."""
        network.eval()
        examples = self.watched if quick else self.examples
        excerpts, tuning = [example.excerpt for example in examples], network.plan.decode.tuning
        reference, base = (
            Reference(excerpts, network.classes),
            default_decoder(network, self.sets, self.hop),
        )
        if network.feeds_back_decisions and (self.has_times or network.tagging):
            self._tune_in_chain_order(network, examples, reference)
        scored = score_examples(network, self.hop, examples)

        by_clip = network.tagging or not self.has_times
        if by_clip:
            peaks = [
                _peaks(*pair, base.frame_seconds) for pair in zip(scored, excerpts, strict=True)
            ]
            scores = np.stack(peaks)[:, : len(base.rules)] * reference.known_tags
        if network.tagging:
            fit = fit_thresholds(base, reference.tag_counts(scores), tuning != "frame_f1")
        elif tuning == "frame_f1" and self.has_times:
            pairs = (self._labelled(network, reference, *each) for each in enumerate(scored))
            counts = frame_counts(*map(np.concatenate, zip(*pairs, strict=True)))
            fit = fit_thresholds(base, counts, shrink=False)
        else:
            events = self.sets.strong.reference.events
            goal = Goal(suited_tolerance(events if len(events.label) else reference.events))
            goal = goal if tuning == "events" else goal._replace(levels=("frame", "segment"))
            exclusive = network.plan.model.edges and not self.sets.classes_overlap()
            fit = Fitting(base, scored, excerpts, goal).fit(exclusive, quick)
        figure = fit.figure
        if by_clip:
            precisions = np.array(list(map(average_precision, scores.T, reference.tags.T)))
            defined = precisions[~np.isnan(precisions)]
            figure = float(defined.mean()) if len(defined) else 0.0
        return Tuned(fit.decoder, fit.f1.tolist(), figure, scored)

    def _labelled(
        self, network: Network, reference: Reference, index: int, scored: Scored
    ) -> tuple[np.ndarray, np.ndarray]:
        """An excerpt's scores and their truth. Both are 0 where a class is unknown."""
        truth, known = self._truth(network, reference, index, scored.start, len(scored.scores))
        return scored.scores * known, truth

    def _truth(
        self, network: Network, reference: Reference, index: int, start: float, frames: int
    ) -> tuple[np.ndarray, np.ndarray]:
        if network.tagging:
            return reference.tags[[index] * frames], reference.known_tags[[index] * frames]
        events, classes = reference.events_in(index), len(network.classes)
        times = start, self.hop * network.encoder.stride, frames
        known = reference.known(index, *times)
        return event_roll(events, *times, classes) & known, known

    @torch.inference_mode()
    def _tune_in_chain_order(
        self, network: Network, examples: Sequence[Example], reference: Reference
    ) -> None:
        """Each ε_i changes the scores of later classes, so it is fixed before they are scored."""
        encoding = Encoding(network, self.hop)
        latents, *labels = zip(*self._sampled_frames(encoding, examples, reference), strict=True)
        truth, known = map(np.concatenate, labels)
        thresholds = [0.5] * len(network.classes)

        def decide(label: int, scores: Tensor) -> Tensor:
            rows = known[:, label]
            f1 = frame_counts(scores.cpu().numpy()[rows, None], truth[rows, label, None]).f1[0]
            thresholds[label] = float(THRESHOLDS[(f1 - 1e-9 * abs(THRESHOLDS - 0.5)).argmax()])
            return scores > thresholds[label]

        with encoding.precision():
            network.scores(torch.cat(latents), decide)
        network.thresholds.copy_(torch.tensor(thresholds))

    def _sampled_frames(
        self, encoding: Encoding, examples: Sequence[Example], reference: Reference
    ) -> Iterator[tuple[Tensor, np.ndarray, np.ndarray]]:
        """r, the truth and where it is known. The head sees single frames, so a part will do."""
        network = encoding.network
        frames, starts = zip(*with_context(network, self.hop, examples), strict=True)
        step = self.hop * network.encoder.stride
        every = (
            1 if network.tagging else math.ceil(self.sets.valid.seconds / step / MOST_CHAIN_FRAMES)
        )
        done = 0
        for batch in encoding.batches((str(n), in_blocks(own)) for n, own in enumerate(frames)):
            for window, latent in zip(batch, encoding.latents(batch), strict=True):
                index = int(window.recording)
                start = starts[index] + done * step
                truth, known = self._truth(network, reference, index, start, len(latent))
                yield latent[::every].clone(), truth[::every], known[::every]
                done = 0 if window.is_last else done + len(latent)


def _peaks(scored: Scored, excerpt: Excerpt, step: float) -> np.ndarray:
    """Each column's highest score in the excerpt, without the context around it."""
    first, last = ((time - scored.start) / step for time in (excerpt.start, excerpt.stop))
    return scored.scores[int(first) : math.ceil(last)].max(0, initial=0)
