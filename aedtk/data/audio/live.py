"""Audio as it arrives, from a pipe or a microphone."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader, BytesIO
from typing import NamedTuple

import av
import numpy as np
import soundfile

from aedtk.console import say
from aedtk.data.audio.ffmpeg import CONTAINERS, decode_packet
from aedtk.data.audio.sndfile import SAMPLE_BYTES
from aedtk.errors import UserError

BLOCK_SECONDS = 0.02
# A program that doesn't know how long its WAV will be states no size, or one of about 2 or 4 GB.
TRUE_SIZES = range(1, 0x7FF00000)
LARGEST_HEADER = 1 << 22
UNKNOWN_FORMAT = (
    "The pipe holds no audio of a known format. Send WAV, or give --rate for bare 16-bit samples."
)


class Stream(NamedTuple):
    """Blocks are (samples,) or (samples, channels)."""

    name: str
    rate: int
    blocks: Iterator[np.ndarray]


@contextmanager
def open_pipe(pipe: BufferedReader, rate: int | None = None, channels: int = 1) -> Iterator[Stream]:
    """Any format that needs no seeking or, given a rate, bare 16-bit little-endian samples."""
    head = pipe.read(12)
    if rate and head.startswith((b"RIFF", b"fLaC", b"OggS")):
        raise UserError("The piped audio has a header that gives its rate. Leave out --rate.")
    if rate:
        yield Stream("stdin", rate, _bare_blocks(_Reader(pipe, head), "PCM_16", channels))
        return
    try:
        if head.startswith(b"RIFF"):  # FFmpeg would take in seconds of a WAV before it gave any
            head += _wav_header(pipe)
            wav, size = soundfile.info(BytesIO(head)), int.from_bytes(head[-4:], "little")
            if wav.subtype in SAMPLE_BYTES:
                reader = _Reader(pipe, b"", size if size in TRUE_SIZES else sys.maxsize)
                yield Stream(
                    "stdin", wav.samplerate, _bare_blocks(reader, wav.subtype, wav.channels)
                )
                return
        options = {"format_whitelist": CONTAINERS}
        container = av.open(_Reader(pipe, head), "r", container_options=options)
    except (av.FFmpegError, soundfile.LibsndfileError):
        raise UserError(UNKNOWN_FORMAT) from None
    with container:
        if not container.streams.audio:
            raise UserError(UNKNOWN_FORMAT)
        track = container.streams.audio[0]
        yield Stream("stdin", track.codec_context.rate, _decoded_blocks(container, track))


@contextmanager
def open_microphone(channels: int) -> Iterator[Stream]:
    """The system's default input, at its own rate."""
    try:
        import sounddevice
    except (ImportError, OSError):  # the second if PortAudio is missing
        raise UserError(
            "A microphone needs PortAudio and the `microphone` extra: pip install '.[microphone]' "
            "in aedtk's folder. Or pipe a recorder's output to `aedtk detect MODEL -`."
        ) from None

    def blocks() -> Iterator[np.ndarray]:
        while True:
            block, overflowed = device.read(round(BLOCK_SECONDS * device.samplerate))
            if overflowed:
                say("Some audio was lost, so later times are early. Raise --delay to do less work.")
            yield block

    try:
        # The buffer has to hold what arrives while the network runs.
        with sounddevice.InputStream(channels=channels, dtype="float32", latency=1.0) as device:
            yield Stream("microphone", round(device.samplerate), blocks())
    except sounddevice.PortAudioError as error:
        raise UserError(f"The microphone failed ({error}). Check the default input.") from None


class _Reader:
    """Gives what has arrived, where a buffered read would wait for all that was asked."""

    def __init__(self, pipe: BufferedReader, unread: bytes, limit: int = sys.maxsize) -> None:
        self.pipe, self.unread, self.left = pipe, unread, limit

    def read(self, size: int) -> bytes:
        first, self.unread = self.unread[:size], self.unread[size:]
        try:
            arrived = first or self.pipe.read1(min(size, self.left))
        except (KeyboardInterrupt, SystemExit):  # they end the stream; FFmpeg can't pass them on
            arrived, self.left = b"", 0
        self.left -= len(arrived)
        return arrived


def _wav_header(pipe: BufferedReader) -> bytes:
    """The chunks up to the first sample."""
    header = b""
    while len(header) < LARGEST_HEADER and (start := pipe.read(8)):
        if start.startswith(b"data"):
            return header + start
        size = min(int.from_bytes(start[4:], "little"), LARGEST_HEADER)
        header += start + pipe.read(size + size % 2)
    raise UserError(UNKNOWN_FORMAT)


def _bare_blocks(reader: _Reader, subtype: str, channels: int) -> Iterator[np.ndarray]:
    layout = {"format": "RAW", "subtype": subtype, "endian": "LITTLE", "channels": channels}
    held = b""
    while arrived := reader.read(1 << 16):
        held += arrived
        if whole := len(held) - len(held) % (SAMPLE_BYTES[subtype] * channels):
            yield soundfile.read(BytesIO(held[:whole]), dtype="float32", samplerate=1, **layout)[0]
            held = held[whole:]


def _decoded_blocks(
    container: av.container.InputContainer, track: av.AudioStream
) -> Iterator[np.ndarray]:
    floats = av.AudioResampler("fltp")
    try:
        for packet in container.demux(track):
            if (frames := decode_packet(packet)) is None:
                say("Some piped audio is damaged and left out, so later times may be early.")
            for frame in frames or ():
                yield from (converted.to_ndarray().T for converted in floats.resample(frame))
    except (av.FFmpegError, ValueError):
        raise UserError(
            "The piped audio broke off, or changed its format. Send one stream of WAV."
        ) from None
