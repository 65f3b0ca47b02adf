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
BLOCK_SAMPLES = 1 << 17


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
        sizes = (min(BLOCK_SAMPLES, last - at) for at in range(first, last, BLOCK_SAMPLES))
        blocks = (to_mono(file.read(size, "float32"), str(path)) for size in sizes)
        yield from resample(blocks, file.samplerate, rate)


def to_mono(samples: np.ndarray, name: str) -> np.ndarray:
    """The mean over channels of (samples,) or (samples, channels), checked to be finite."""
    if samples.ndim == 2:
        # Adding columns is many times faster than mean(axis=1) over so short an axis.
        first, *others = samples.T
        samples = sum(others, first) * np.float32(1 / samples.shape[1])
    if not np.isfinite(samples).all():
        raise UserError(f"{name} has samples that are NaN or infinite. Repair it or leave it out.")
    return samples


def resample(blocks: Iterable[np.ndarray], source: int, target: int) -> Iterator[np.ndarray]:
    """A stream of mono float32 blocks at another rate, with no delay."""
    if source == target:
        yield from blocks
        return
    stream = soxr.ResampleStream(source, target, 1)
    yield from map(stream.resample_chunk, blocks)
    yield stream.resample_chunk(np.zeros(0, np.float32), last=True)


@contextmanager
def _open(path: Path) -> Iterator[soundfile.SoundFile]:
    if not path.is_file():
        raise UserError(f"{path}: no such audio file. Check the path.")
    try:
        with soundfile.SoundFile(path) as file:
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
