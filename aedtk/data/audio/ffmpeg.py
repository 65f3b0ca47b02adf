"""MP3, M4A, video and whatever else libsndfile can't read to its end, through FFmpeg."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import av
import numpy as np

from aedtk.console import say
from aedtk.data.audio.source import BLOCK_SAMPLES, Source, Span
from aedtk.errors import UserError

# No playlists: they would make FFmpeg open other files and addresses.
CONTAINERS = "aac,ac3,aiff,amr,ape,asf,au,avi,caf,eac3,flac,matroska,mov,mp3,mpeg,mpegts,nistsphere"
CONTAINERS += ",ogg,w64,wav,wv"
WARM_UP_PACKETS = 32  # a packet of lossy audio depends on those before it
MOST_DAMAGE = 0.05  # of the audio. Less than this becomes silence, so that times stay right
HARMLESS_SECONDS = 0.2  # such as a header between two MP3 files that were joined


class FFmpegSource(Source):
    """Decodes the file once to learn its length, and how many samples each packet gives."""

    def __init__(self, path: Path, ignore_length: bool = False) -> None:
        self.path = path
        self.options = {"ignore_length": "1"} if ignore_length else {}
        seconds, damaged = [], []
        self.rate = self.channels = 0
        with self._packets() as (stream, packets):
            stated = _stated_seconds(stream)
            for packet in packets:
                frames = decode_packet(packet)
                damaged.append(frames is None)
                lost = packet.duration * packet.time_base if damaged[-1] and packet.duration else 0
                seconds.append(float(lost) + sum(f.samples / f.rate for f in frames or ()))
                for frame in frames or ():
                    if frame.rate > self.rate or frame.layout.nb_channels > self.channels:
                        self.rate = max(self.rate, frame.rate)
                        self.channels = max(self.channels, frame.layout.nb_channels)
        lengths, is_damaged = np.array(seconds), np.array(damaged, bool)
        sound = np.flatnonzero(lengths * ~is_damaged)
        if not len(sound):
            raise unreadable(path, "no sound was found in it")
        lengths[sound[-1] + 1 :] = 0  # a last packet that was cut off
        damage = lengths[is_damaged].sum()
        if damage > MOST_DAMAGE * lengths.sum() + HARMLESS_SECONDS:
            raise unreadable(path, "much of it is damaged")
        self.starts = np.rint(np.cumsum([0, *lengths]) * self.rate).astype(np.int64)
        self.samples = int(self.starts[-1])
        if damage > HARMLESS_SECONDS:
            say(f"{path}: {damage:.1f} s of it are damaged, and are read as silence.")
        if stated > lengths.sum() + HARMLESS_SECONDS:
            say(f"{path} holds {lengths.sum():.1f} s of the {stated:.1f} s that its header states.")

    def blocks(self, spans: Sequence[Span]) -> Iterator[np.ndarray]:
        with self._packets() as (_, packets):
            pieces = self._pieces(packets, spans)
            start, piece = 0, np.zeros((self.channels, 0), np.float32)
            for first, last in spans:
                for at in range(first, last, BLOCK_SAMPLES):
                    block = np.zeros((self.channels, min(BLOCK_SAMPLES, last - at)), np.float32)
                    end = at + block.shape[1]
                    while start < end:
                        part = piece[:, max(at - start, 0) : end - start]
                        block[:, max(start - at, 0) :][:, : part.shape[1]] = part
                        if start + piece.shape[1] > end:
                            break
                        start, piece = next(pieces, (self.samples, piece))
                    yield block.T

    def _pieces(
        self, packets: Iterator[Any], spans: Sequence[Span]
    ) -> Iterator[tuple[int, np.ndarray]]:
        """Each decoded (channels, samples) with its start. Packets far from a span are skipped."""
        wanted = np.zeros(len(self.starts) - 1, bool)
        for first, last in np.searchsorted(self.starts, spans):
            wanted[max(first - WARM_UP_PACKETS, 0) : last + 1] = True
        resamplers: dict[tuple[str, str, int], av.AudioResampler] = {}
        needed = islice(packets, len(np.trim_zeros(wanted, "b")))
        for packet, is_wanted, start in zip(needed, wanted, self.starts.tolist(), strict=False):
            for frame in (is_wanted and decode_packet(packet)) or ():
                setup = frame.format.name, frame.layout.name, frame.rate
                if setup not in resamplers:
                    resamplers = {setup: self._resampler(frame)}
                for converted in resamplers[setup].resample(frame):
                    yield start, converted.to_ndarray()
                    start += converted.samples

    def _resampler(self, frame: av.AudioFrame) -> av.AudioResampler:
        same = frame.layout.nb_channels == self.channels
        return av.AudioResampler("fltp", frame.layout if same else f"{self.channels}c", self.rate)

    @contextmanager
    def _packets(self) -> Iterator[tuple[Any, Iterator[Any]]]:
        try:
            with _open(self.path, self.options) as container:
                if not container.streams.audio:
                    raise unreadable(self.path, "it has no sound track")
                stream = container.streams.audio[0]
                yield stream, container.demux(stream)
        except av.FFmpegError:
            raise unreadable(self.path, "its format is unknown, or it is damaged") from None


def has_sound_track(path: Path) -> bool:
    """Also true of a file that can't be opened, since reading it will say why."""
    try:
        with _open(path, {}) as container:
            return bool(container.streams.audio)
    except av.FFmpegError:
        return True


def unreadable(path: Path, cause: str) -> UserError:
    return UserError(
        f"{path} can't be read as audio ({cause}). Export it again as WAV or FLAC, or leave it out."
    )


def _open(path: Path, options: dict[str, str]) -> Any:
    options = {"format_whitelist": CONTAINERS, **options}
    return av.open(f"file:{path}", container_options=options)  # a name may hold a colon


def _stated_seconds(stream: Any) -> float:
    """0 where FFmpeg may only have estimated the length."""
    kind = stream.container.format.name
    is_stated = kind == "flac" or (kind == "mp3" and stream.start_time)
    return float(stream.duration * stream.time_base) if is_stated and stream.duration else 0


def decode_packet(packet: Any) -> list[Any] | None:
    """None if the packet is damaged."""
    try:
        return packet.decode()
    except av.FFmpegError:
        return None
