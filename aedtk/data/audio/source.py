"""A source of samples with all of their channels: what each decoder provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np
import soxr

BLOCK_SAMPLES = 1 << 17
MAX_SECONDS = 7 * 24 * 3600

Span = tuple[int, int]  # the first sample, and the one after the last


class Source(ABC):
    """Knows its true length, and holds no file open between reads."""

    samples: int
    rate: int
    channels: int

    @abstractmethod
    def blocks(self, spans: Sequence[Span]) -> Iterator[np.ndarray]:
        """(samples, channels) of ascending spans, as floats or signed integers."""


class ArraySource(Source):
    def __init__(self, array: np.ndarray, rate: int) -> None:
        self.array = array[:, None] if array.ndim == 1 else array
        self.samples, self.channels = self.array.shape
        self.rate = rate

    def blocks(self, spans: Sequence[Span]) -> Iterator[np.ndarray]:
        for first, last in spans:
            for at in range(first, last, BLOCK_SAMPLES):
                yield self.array[at : min(at + BLOCK_SAMPLES, last)]


class Chain(Source):
    """Streams that follow each other in one file, at the highest of their rates."""

    def __init__(self, links: Sequence[Source]) -> None:
        self.links = links
        self.rate = max(link.rate for link in links)
        self.channels = max(link.channels for link in links)
        self.lengths = [link.samples * self.rate // link.rate for link in links]
        self.samples = sum(self.lengths)

    def blocks(self, spans: Sequence[Span]) -> Iterator[np.ndarray]:
        for first, last in spans:
            for link, length in zip(self.links, self.lengths, strict=True):
                if first < length and last > 0:
                    for block in self._link_blocks(link, max(first, 0), min(last, length)):
                        yield block[:, np.arange(self.channels) % link.channels]
                first, last = first - length, last - length

    def _link_blocks(self, link: Source, first: int, last: int) -> Iterator[np.ndarray]:
        if link.rate == self.rate:
            yield from map(to_float, link.blocks([(first, last)]))
            return
        span = first * link.rate // self.rate, -(-last * link.rate // self.rate)
        stream, left = soxr.ResampleStream(link.rate, self.rate, link.channels), last - first
        for block in link.blocks([span]):
            resampled = stream.resample_chunk(to_float(block))[:left]
            left -= len(resampled)
            yield resampled
        yield stream.resample_chunk(np.zeros((0, link.channels), np.float32), last=True)[:left]


def full_scale(samples: np.ndarray) -> int:
    return -np.iinfo(samples.dtype).min if samples.dtype.kind == "i" else 1


def to_float(samples: np.ndarray) -> np.ndarray:
    return np.multiply(samples, 1 / full_scale(samples), dtype=np.float32, order="C")
