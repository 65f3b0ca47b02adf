"""Finding audio files, and reading them to their true end as mono float32 blocks."""

from aedtk.data.audio.channels import check_channel
from aedtk.data.audio.files import SUFFIXES, content_digest, find_audio
from aedtk.data.audio.read import (
    AudioInfo,
    array_blocks,
    audio_info,
    channel_count,
    read_audio,
    read_blocks,
    resample,
    to_mono,
)
from aedtk.data.audio.source import BLOCK_SAMPLES, MAX_SECONDS

__all__ = [
    "BLOCK_SAMPLES",
    "MAX_SECONDS",
    "SUFFIXES",
    "AudioInfo",
    "array_blocks",
    "audio_info",
    "channel_count",
    "check_channel",
    "content_digest",
    "find_audio",
    "read_audio",
    "read_blocks",
    "resample",
    "to_mono",
]
