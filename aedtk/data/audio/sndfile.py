"""WAV, FLAC, Ogg, AIFF and the like, through libsndfile. A header's length is checked first."""

import io
import mmap
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from aedtk.data.audio.source import BLOCK_SAMPLES, Chain, Source, Span
from aedtk.errors import UserError

# numpy turns integers into floats about twice as fast as libsndfile does.
INTEGER_TYPES = {"PCM_16": "int16", "PCM_24": "int32", "PCM_32": "int32"}
SAMPLE_BYTES = {"PCM_S8": 1, "PCM_U8": 1, "ULAW": 1, "ALAW": 1, "PCM_16": 2, "PCM_24": 3}
SAMPLE_BYTES |= {"PCM_32": 4, "FLOAT": 4, "DOUBLE": 8}
BYTE_ORDERS = {"WAV": "LITTLE", "WAVEX": "LITTLE", "RF64": "LITTLE", "AIFF": "BIG"}
PADDING_BYTES = 512  # some recorders fill the disk's last sector
OGG_STREAM_START = b"OggS\0\x02"

# A tag, or a chunk's name and a size that is small in either byte order.
_METADATA = re.compile(rb"\0?(ID3|TAG|APETAGEX|[\w ]{4}(...[\0-\3]|\0...))", re.DOTALL)


class UntrustedLengthError(Exception):
    """libsndfile would stop before the audio's end, or expect more than there is."""


def open_sndfile(path: Path) -> Source:
    """Raises LibsndfileError or UntrustedLengthError where another decoder has to try."""
    edges = [*_stream_starts(path), path.stat().st_size]
    if len(edges) == 2:
        return SndfileSource(path)
    return Chain([SndfileSource(path, extent) for extent in pairwise(edges)])


def outgrew_header(path: Path) -> bool:
    """Whether a WAV file goes on, with no metadata, past the size that it states."""
    with path.open("rb", buffering=0) as file:
        head = file.read(8)
        return head.startswith(b"RIFF") and _audio_follows(file, _riff_size(head))


class SndfileSource(Source):
    """A file, or the one stream in an extent of its bytes."""

    def __init__(self, path: Path, extent: Span | None = None) -> None:
        self.path, self.extent = path, extent
        self.raw_format: dict[str, Any] = {}
        with self._open() as (file, sound):
            self.samples, self.rate, self.channels = sound.frames, sound.samplerate, sound.channels
            if sound.format in BYTE_ORDERS and sound.subtype in SAMPLE_BYTES:
                self._extend_to_true_end(file, sound)
            elif sound.subtype.startswith("MPEG") or not self._ends_as_stated(file, sound):
                raise UntrustedLengthError

    def blocks(self, spans: Sequence[Span]) -> Iterator[np.ndarray]:
        with self._open() as (file, sound):
            dtype, position = INTEGER_TYPES.get(sound.subtype, "float32"), 0
            for first, last in spans:
                if position < first and sound.can_seek():
                    position = sound.seek(first)
                while position < last:
                    count = min(BLOCK_SAMPLES, (first if position < first else last) - position)
                    block = sound.read(count, dtype, always_2d=True)
                    if not len(block):
                        raise UserError(
                            f"{self.path} is damaged: it ends after {position / self.rate:.1f} s "
                            f"of {self.samples / self.rate:.1f} s. "
                            "Copy or export it again, or leave it out."
                        )
                    if position >= first:
                        yield block
                    position += len(block)
            if sound.format == "FLAC" and position == self.samples and file.read(1):
                raise UserError(
                    f"{self.path} holds several FLAC files joined end to end. "
                    "Use the separate files, or export it again as one."
                )

    def _extend_to_true_end(self, file: io.RawIOBase, sound: soundfile.SoundFile) -> None:
        """A recorder that lost power leaves a stale size, and one past 4 GiB wraps around."""
        start, width = file.tell(), SAMPLE_BYTES[sound.subtype] * self.channels
        size = file.seek(0, io.SEEK_END) - start
        wraps = max(size - self.samples * width, 0) >> 32
        samples = self.samples + -(-(wraps << 32) // width)
        if _audio_follows(file, start + samples * width):
            samples = size // width
        if samples > self.samples:
            start += self.extent[0] if self.extent else 0
            self.samples, self.extent = samples, (start, start + samples * width)
            self.raw_format = {
                "format": "RAW",
                "subtype": sound.subtype,
                "endian": BYTE_ORDERS[sound.format] if sound.endian == "FILE" else sound.endian,
                "samplerate": self.rate,
                "channels": self.channels,
            }

    def _ends_as_stated(self, file: io.RawIOBase, sound: soundfile.SoundFile) -> bool:
        if sound.format == "FLAC":  # the last sample is there, and it is in the last bytes
            sound.seek(max(self.samples - 1, 0))
            return not file.read(1)
        return self.samples < 1 << 62 and not outgrew_header(self.path)

    @contextmanager
    def _open(self) -> Iterator[tuple[io.RawIOBase, "_Stream"]]:
        with self.path.open("rb", buffering=0) as whole:
            file = _Extent(whole, *self.extent) if self.extent else whole
            handle = file if self.extent else whole.fileno()
            with _Stream(handle, closefd=False, **self.raw_format) as sound:
                yield file, sound


class _Stream(soundfile.SoundFile):
    can_seek = soundfile.SoundFile.seekable

    def seekable(self) -> bool:
        """If it is, soundfile seeks after each read, which is slow in compressed audio."""
        return False


class _Extent(io.RawIOBase):
    """Some of a file's bytes, as a file."""

    def __init__(self, file: io.RawIOBase, start: int, stop: int) -> None:
        self.file, self.start, self.size = file, start, stop - start
        self.seek(0)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origin = (0, self.file.tell() - self.start, self.size)[whence]
        return self.file.seek(self.start + max(origin + offset, 0)) - self.start

    def readinto(self, buffer: Any) -> int:
        return self.file.readinto(memoryview(buffer)[: max(self.size - self.tell(), 0)]) or 0


def _stream_starts(path: Path) -> list[int]:
    """Where each stream begins, in Ogg or WAV files that were joined end to end."""
    starts = [0]
    with path.open("rb", buffering=0) as file:
        head = file.read(8)
        if head.startswith(OGG_STREAM_START):
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                while (at := content.find(OGG_STREAM_START, starts[-1] + 1)) > 0:
                    starts.append(at)
        while head.startswith(b"RIFF"):
            at = file.seek(starts[-1] + _riff_size(head))
            if (head := file.read(8)).startswith(b"RIFF"):
                starts.append(at)
    return starts


def _riff_size(head: bytes) -> int:
    return 8 + int.from_bytes(head[4:8], "little")


def _audio_follows(file: io.RawIOBase, position: int) -> bool:
    file.seek(position)
    rest = file.read(PADDING_BYTES)
    return len(rest) == PADDING_BYTES and not _METADATA.match(rest)
