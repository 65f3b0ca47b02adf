"""Reading audio of any length as mono float32 blocks."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
import soxr

from aedtk.errors import UserError

SUFFIXES = {".aif", ".aifc", ".aiff", ".flac", ".mp3", ".oga", ".ogg", ".opus", ".w64", ".wav"}
MAX_SECONDS = 7 * 24 * 3600
MAX_AMPLITUDE = 1e12  # above this, a spectrum's power overflows to infinity
HEADER_ERROR = 0.05  # of a file's length, which for some MP3s is only an estimate
BLOCK_SAMPLES = 1 << 17
# numpy turns integers into floats about twice as fast as libsndfile does.
INTEGER_TYPES = {"PCM_16": "int16", "PCM_24": "int32", "PCM_32": "int32"}


class AudioInfo(NamedTuple):
    samples: int
    rate: int

    @property
    def seconds(self) -> float:
        return self.samples / self.rate


def find_audio(folder: Path) -> list[Path]:
    """The audio files under a folder, sorted, without hidden ones such as macOS's `._x.wav`."""
    found = []
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            continue
        if path.is_dir():
            if not (path.is_symlink() and folder.resolve().is_relative_to(path.resolve())):
                found += find_audio(path)
        elif path.suffix.lower() in SUFFIXES:
            found.append(path)
    return found


def audio_info(path: Path) -> AudioInfo:
    """A file's length and sample rate, from its header."""
    with _open(path) as file:
        return AudioInfo(file.frames, file.samplerate)


def read_audio(path: Path, rate: int, start: float = 0, stop: float | None = None) -> np.ndarray:
    """A recording, or the part between two times in seconds, at `rate`."""
    return np.concatenate([np.zeros(0, np.float32), *read_blocks(path, rate, start, stop)])


def read_blocks(
    path: Path, rate: int, start: float = 0, stop: float | None = None
) -> Iterator[np.ndarray]:
    """The same samples as `read_audio`, in bounded memory."""
    with _open(path) as file:
        first = min(round(start * file.samplerate), file.frames)
        last = file.frames if stop is None else min(round(stop * file.samplerate), file.frames)
        if first:
            file.seek(first)
        yield from resample(_mono_blocks(file, first, last), file.samplerate, rate)


def to_mono(samples: np.ndarray, name: str) -> np.ndarray:
    """Floats or signed integers, (samples,) or (samples, channels), as finite mono float32."""
    first, *others = np.atleast_2d(samples.T)
    mono = first.astype(np.float32)
    for channel in others:  # many times faster than a mean over so short an axis
        mono += channel.astype(np.float32)
    full_scale = -np.iinfo(samples.dtype).min if samples.dtype.kind == "i" else 1
    mono *= 1 / (full_scale * (1 + len(others)))
    if not np.abs(mono).max(initial=0) < MAX_AMPLITUDE:
        raise UserError(f"{name} has samples that are NaN or infinite. Repair it or leave it out.")
    return mono


def resample(blocks: Iterable[np.ndarray], source: int, target: int) -> Iterator[np.ndarray]:
    """A stream of mono float32 blocks at another rate, with no delay."""
    if source == target:
        yield from blocks
        return
    stream = soxr.ResampleStream(source, target, 1)
    yield from map(stream.resample_chunk, blocks)
    yield stream.resample_chunk(np.zeros(0, np.float32), last=True)


def _mono_blocks(file: soundfile.SoundFile, first: int, last: int) -> Iterator[np.ndarray]:
    dtype = INTEGER_TYPES.get(file.subtype, "float32")
    while first < last and len(block := file.read(min(BLOCK_SAMPLES, last - first), dtype)):
        first += len(block)
        yield to_mono(block, file.name)
    if last - first > HEADER_ERROR * file.frames:
        raise UserError(
            f"{file.name} ends after {first / file.samplerate:.1f} s, but its header says "
            f"{file.frames / file.samplerate:.1f} s. Copy or export it again, or leave it out."
        )


class _Stream(soundfile.SoundFile):
    def seekable(self) -> bool:
        """If it is, soundfile seeks after each read, and an MP3 drops out at every seek."""
        return False


@contextmanager
def _open(path: Path) -> Iterator[soundfile.SoundFile]:
    if not path.is_file():
        raise UserError(f"{path}: no such audio file. Check the path.")
    try:
        with _Stream(path) as file:
            if not file.frames:
                raise UserError(f"{path} holds no samples. Replace it or leave it out.")
            if file.frames > MAX_SECONDS * file.samplerate:
                raise UserError(
                    f"{path} claims to be longer than the limit of {MAX_SECONDS // 86400} days. "
                    "If it is cut short or its header is damaged, export it again; else split it."
                )
            yield file
    except soundfile.LibsndfileError as error:
        raise UserError(
            f"{path} can't be read as audio ({error.error_string.rstrip('.')}). "
            "Export it again as WAV, FLAC, OGG, MP3 or AIFF, or leave it out."
        ) from None
