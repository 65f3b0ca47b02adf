"""The start time that a recorder wrote into a file: GUANO, Wildlife Acoustics or AudioMoth."""

import re
import struct
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import soundfile
from guano import GuanoFile

from aedtk.review.counting.zones import to_zone

MOST_CHUNKS, LARGEST_CHUNK = 100, 1 << 24
WAMD_TIMESTAMP, WAMD_EXPANSION = 0x05, 0x0F

_AUDIOMOTH = re.compile(r"Recorded at (\d\d:\d\d:\d\d \d\d/\d\d/\d{4})(?: \((UTC[-+:\d]*)\))?")


class Metadata(NamedTuple):
    """A time-expanded file plays `expansion` times as long as it took to record."""

    start: datetime | None = None
    site: str = ""
    expansion: int = 1


def read_metadata(path: Path) -> Metadata:
    """What is damaged counts as not stated."""
    chunks = _chunks(path, (b"guan", b"wamd"))
    stated = [Metadata()]
    for name, read in ((b"guan", _guano), (b"wamd", _wildlife_acoustics)):
        with suppress(ValueError, struct.error):
            stated += [read(chunks[name])] if name in chunks else []
    return Metadata(
        next((each.start for each in stated if each.start), None) or _audiomoth(path),
        max(each.site for each in stated),
        max(each.expansion for each in stated),
    )


def _guano(content: bytes) -> Metadata:
    fields = GuanoFile.from_string(content.decode(errors="replace"))
    start, expansion = fields.get("Timestamp"), fields.get("TE")
    return Metadata(
        # The library's own class of zones can't be compared.
        datetime.fromisoformat(start.isoformat()) if isinstance(start, datetime) else None,
        fields.get("Site Name", ""),
        expansion if isinstance(expansion, int) else 1,
    )


def _wildlife_acoustics(content: bytes) -> Metadata:
    fields, at = {}, 0
    while at + 6 <= len(content):
        key, size = struct.unpack_from("<HI", content, at)
        fields[key], at = content[at + 6 : at + 6 + size], at + 6 + size
    start = datetime.fromisoformat(fields.get(WAMD_TIMESTAMP, b"").decode().strip("\0 "))
    return Metadata(start, "", int.from_bytes(fields.get(WAMD_EXPANSION, b"\1"), "little"))


def _audiomoth(path: Path) -> datetime | None:
    """Every firmware's comment starts alike, and converters to FLAC often keep it."""
    with suppress(soundfile.LibsndfileError, ValueError), soundfile.SoundFile(path) as sound:
        if found := _AUDIOMOTH.match(sound.comment):
            start = datetime.strptime(found[1], "%H:%M:%S %d/%m/%Y")
            return start.replace(tzinfo=to_zone(found[2] or "UTC", str(path)))
    return None


def _chunks(path: Path, names: tuple[bytes, ...]) -> dict[bytes, bytes]:
    """Some of a WAV file's chunks. GuanoFile's own reader refuses float and extensible files."""
    found = {}
    with path.open("rb") as file:
        is_wav = file.read(12).endswith(b"WAVE")
        for _ in range(MOST_CHUNKS * is_wav):
            name, size = file.read(4), int.from_bytes(file.read(4), "little")
            end = file.tell() + size + size % 2
            if name in names:
                found[name] = file.read(min(size, LARGEST_CHUNK))
            if not name:
                break
            file.seek(end)
    return found
