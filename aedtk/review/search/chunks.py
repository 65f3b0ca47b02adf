"""Recordings in chunks, and the pool of them that self-training learns from."""

import math

import numpy as np

from aedtk.data.events import Region
from aedtk.data.excerpts import Excerpt
from aedtk.inference.excerpts import Example

CHUNK_FRAMES = 2048  # output frames that share a background


def chunks_of(example: Example, frame: float) -> list[Example]:
    """Equal parts that start on output frames, each with the labels that reach into it."""
    excerpt = example.excerpt
    frames = math.ceil(excerpt.seconds / frame)
    size = math.ceil(frames / math.ceil(frames / CHUNK_FRAMES)) * frame
    chunks = []
    for start in np.arange(0, excerpt.stop - frame / 2, size).tolist() or [0]:
        stop = min(start + size, excerpt.stop)
        events = [e for e in excerpt.events if e.onset < stop and e.offset >= start]
        regions = [r for r in excerpt.regions if r.onset < stop and r.offset > start]
        chunks.append(
            Example(
                Excerpt(excerpt.recording, start, stop, events, regions, True),
                example.recording,
            )
        )
    return chunks


def mark_in(chunk: Example, region: Region) -> Example:
    """One region that a person has labelled, with nothing known around it."""
    start, stop = max(region.onset, chunk.excerpt.start), min(region.offset, chunk.excerpt.stop)
    events = [e for e in chunk.excerpt.events if e.onset <= stop and e.offset >= start]
    excerpt = Excerpt(chunk.excerpt.recording, start, stop, events, [region], True)
    return Example(excerpt, chunk.recording)


def spread(chunks: list[Example], seconds: float) -> list[Example]:
    """Evenly spaced chunks that last about so long, or all of them."""
    share = seconds / max(seconds, sum(chunk.excerpt.seconds for chunk in chunks))
    places = np.linspace(0, len(chunks) - 1, math.ceil(share * len(chunks)))
    return [chunks[round(at)] for at in places]


def choose_pool(ranked: list[Example], seconds: float) -> list[Example]:
    """Half from the best matches, so that rare sounds are in it, and half from anywhere."""
    best = int((np.cumsum([chunk.excerpt.seconds for chunk in ranked]) <= seconds / 2).sum())
    return ranked[:best] + spread(ranked[best:], seconds / 2)
