"""Which files under a folder are recordings, and a digest of one's bytes."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import xxhash

from aedtk.console import say
from aedtk.errors import some

USUAL = {".aif", ".aifc", ".aiff", ".flac", ".mp3", ".oga", ".ogg", ".opus", ".w64", ".wav"}
# A file of these kinds often lies beside the WAV that was made from it.
OTHER = {".aac", ".ac3", ".amr", ".ape", ".au", ".bwf", ".caf", ".m4a", ".m4b", ".mka", ".mp2"}
OTHER |= {".rf64", ".snd", ".sph", ".wave", ".wma", ".wv"}
VIDEO = {".3gp", ".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpg", ".mts", ".webm", ".wmv"}
SUFFIXES = USUAL | OTHER | VIDEO
UNDECODABLE = {".aup3", ".ds2", ".dss", ".m4p", ".pcm", ".raw", ".sud", ".vox", ".w4v", ".wac"}

_SIGNATURE = re.compile(
    rb"(RIFF|RF64)....WAVE|FORM....AIF|fLaC[\0\x80]|OggS\0|ID3[\2-\4]|caff\0|....ftypM4A", re.DOTALL
)


def find_audio(folder: Path) -> list[Path]:
    """The recordings under a folder, sorted. Audio that is passed over is counted aloud."""
    candidates = [path for path in _walk(folder) if _looks_like_audio(path)]
    usual = {path.with_suffix("") for path in candidates if path.suffix.lower() in USUAL}
    by_reason = defaultdict(list)
    for path in candidates:
        by_reason[_reason_to_skip(path, usual)].append(path)
    found = by_reason.pop("", [])
    for reason, paths in by_reason.items():
        names = some((str(path.relative_to(folder)) for path in paths), 3)
        say(f"{folder}: passed over {len(paths)} of {len(candidates)} files ({names}): {reason}")
    return found


def content_digest(path: Path) -> str:
    """Changes with any byte of the file, but not with its name or its time."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()


def _walk(folder: Path) -> Iterator[Path]:
    """Without hidden folders, links that lead back up, and macOS's `._x.wav`."""
    for path in sorted(folder.iterdir()):
        if not path.is_dir():
            if not path.name.startswith("._"):
                yield path
        elif not path.name.startswith(".") and not (
            path.is_symlink() and folder.resolve().is_relative_to(path.resolve())
        ):
            yield from _walk(path)


def _looks_like_audio(path: Path) -> bool:
    if path.suffix.lower() in SUFFIXES or path.suffix.lower() in UNDECODABLE:
        return True
    try:
        if not path.is_file():  # opening a pipe would wait for ever
            return False
        with path.open("rb", buffering=0) as file:
            return bool(_SIGNATURE.match(file.read(12)))
    except OSError:
        return False


def _reason_to_skip(path: Path, usual: set[Path]) -> str:
    """Empty for a file that is used. `usual` has the stems of the files of usual kinds."""
    suffix = path.suffix.lower()
    if path.name.startswith("."):
        return "they are hidden. Rename them to use them."
    if suffix in USUAL:
        return ""
    if suffix in UNDECODABLE:
        return "their format can't be decoded. Convert them to WAV or FLAC."
    if path.with_suffix("") in usual:
        return "a file of the same name is used instead. Rename them if they are other recordings."
    if suffix not in SUFFIXES and Path(path.stem).suffix.lower() in SUFFIXES:
        return "they look like backups or unfinished copies. Rename them to use them."
    if suffix in VIDEO:
        from aedtk.data.audio.ffmpeg import has_sound_track  # most corpora never need FFmpeg

        return "" if has_sound_track(path) else "they have no sound track."
    return ""
