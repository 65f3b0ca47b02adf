"""Reading audio of any length as mono float32 blocks.

`channel` is `mix` for the mean of all channels, a number from 1, or `auto`: the mean, without
channels that are broken and with inverted ones turned back.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
import soxr

from aedtk.data.audio.channels import channel_signs, mix
from aedtk.data.audio.sndfile import UntrustedLengthError, open_sndfile, outgrew_header
from aedtk.data.audio.source import MAX_SECONDS, ArraySource, Source, Span
from aedtk.errors import UserError

IN_MEMORY_VALUES = 1 << 22  # a file this short is decoded once, for `auto` and for its samples
MPEG_STARTS = (b"ID3", b"\xff")  # libsndfile only estimates the length of these


class AudioInfo(NamedTuple):
    samples: int
    rate: int

    @property
    def seconds(self) -> float:
        return self.samples / self.rate


def audio_info(path: Path) -> AudioInfo:
    """A file's true length, whatever its header says, and its sample rate."""
    source = open_source(path)
    return AudioInfo(source.samples, source.rate)


def channel_count(path: Path) -> int:
    return open_source(path).channels


def read_audio(
    path: Path, rate: int, start: float = 0, stop: float | None = None, channel: str = "auto"
) -> np.ndarray:
    """A recording, or the part between two times in seconds, at `rate`."""
    return _joined(read_blocks(path, rate, start, stop, channel))


def read_blocks(
    path: Path, rate: int, start: float = 0, stop: float | None = None, channel: str = "auto"
) -> Iterator[np.ndarray]:
    """The same samples as `read_audio`, in bounded memory."""
    source = open_source(path)
    first = min(max(round(start * source.rate), 0), source.samples)
    last = source.samples if stop is None else min(round(stop * source.rate), source.samples)
    if last <= first:
        return
    is_short = source.samples * source.channels <= IN_MEMORY_VALUES
    with naming_damage(path):
        if source.channels > 1 and is_short and last - first == source.samples:
            whole = np.concatenate(list(source.blocks([(first, last)])))
            yield from array_blocks(whole, source.rate, rate, channel, str(path))
        else:
            signs = _file_signs(source, channel, str(path))
            yield from _mono_blocks(source, (first, last), signs, rate, str(path))


def array_blocks(
    samples: np.ndarray, rate: int, target: int, channel: str = "auto", name: str = "The array"
) -> Iterator[np.ndarray]:
    """What `read_blocks` gives at the rate `target` for a file that holds these samples.

    They are floats or signed integers, shaped (samples,) or (samples, channels).
    """
    source = ArraySource(samples, rate)
    signs = channel_signs(source, channel, name)
    yield from _mono_blocks(source, (0, source.samples), signs, target, name)


def to_mono(samples: np.ndarray, name: str, channel: str = "auto") -> np.ndarray:
    """A whole recording as mono. `auto` could choose anew for each block of a longer one."""
    return _joined(array_blocks(samples, 1, 1, channel, name))


def resample(blocks: Iterable[np.ndarray], source: int, target: int) -> Iterator[np.ndarray]:
    """A stream of mono float32 blocks at another rate, with no delay."""
    if source == target:
        yield from blocks
        return
    stream = soxr.ResampleStream(source, target, 1)
    yield from map(stream.resample_chunk, blocks)
    yield stream.resample_chunk(np.zeros(0, np.float32), last=True)


def open_source(path: Path) -> Source:
    if not path.is_file():
        raise UserError(f"{path}: no such audio file. Check the path.")
    stat = path.stat()
    return _open_source(path, (stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))


@contextmanager
def naming_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except soundfile.LibsndfileError as error:
        raise UserError(
            f"{path} is damaged ({error.error_string.rstrip('.')}). "
            "Copy or export it again, or leave it out."
        ) from None


@lru_cache(1024)
def _open_source(path: Path, version: tuple[int, ...]) -> Source:
    """Cached, because finding the true length can take a pass over the file."""
    source = None
    with path.open("rb") as file, suppress(soundfile.LibsndfileError, UntrustedLengthError):
        if not file.read(3).startswith(MPEG_STARTS):
            source = open_sndfile(path)
    if source is None:
        from aedtk.data.audio.ffmpeg import FFmpegSource  # most corpora never need it

        source = FFmpegSource(path, ignore_length=outgrew_header(path))
    if not source.samples:
        raise UserError(f"{path} holds no samples. Replace it or leave it out.")
    if source.samples > MAX_SECONDS * source.rate:
        raise UserError(
            f"{path} is longer than the limit of {MAX_SECONDS // 86400} days. "
            "If its header is damaged, export it again; else split it."
        )
    return source


_file_signs = lru_cache(1024)(channel_signs)


def _mono_blocks(
    source: Source, span: Span, signs: np.ndarray, rate: int, name: str
) -> Iterator[np.ndarray]:
    mono = (mix(block, signs, name) for block in source.blocks([span]))
    return resample(mono, source.rate, rate)


def _joined(blocks: Iterable[np.ndarray]) -> np.ndarray:
    return np.concatenate([np.zeros(0, np.float32), *blocks])
