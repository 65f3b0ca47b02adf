"""Scores for labelled excerpts, from stored features."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from aedtk.data.excerpts import Excerpt
from aedtk.events.fitting import Scored
from aedtk.features.part import Recording
from aedtk.inference.scores import clip_scores, frame_scores
from aedtk.inference.windows import in_blocks
from aedtk.models.network import Network


class Example(NamedTuple):
    """An excerpt, with all the frames of its recording."""

    excerpt: Excerpt
    recording: Recording

    def rows(self, hop: float, context: float = 0) -> slice:
        """The excerpt's frames, and so many seconds either side. There is at least one."""
        count = len(self.recording.frames)
        first = min(max(0, math.floor((self.excerpt.start - context) / hop)), count - 1)
        return slice(first, min(int((self.excerpt.stop + context) / hop + 1e-6) + 1, count))


def with_context(
    network: Network, hop: float, examples: Sequence[Example]
) -> Iterator[tuple[np.ndarray, float]]:
    """The frames to score for each example, and their start in seconds."""
    for example in examples:
        rows = example.rows(hop, 0 if network.tagging else network.plan.model.window)
        first = rows.start - rows.start % network.encoder.stride  # as when all of it is decoded
        yield example.recording.frames[first : rows.stop], first * hop


def score_examples(network: Network, hop: float, examples: Sequence[Example]) -> list[Scored]:
    """A detector has a row for each output frame, and a tagger one row."""
    frames, starts = zip(*with_context(network, hop, examples), strict=True)
    streams = frame_scores([network], hop, ((str(n), in_blocks(f)) for n, f in enumerate(frames)))
    scores = (
        clip_scores(network, blocks)[None] if network.tagging else np.concatenate(list(blocks))
        for _, blocks in streams
    )
    return list(map(Scored, scores, starts))
