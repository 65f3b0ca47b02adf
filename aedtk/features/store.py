"""Reading feature files.

A file holds one contiguous (frames, width) array for all of its recordings and a table that says
where each lies. Readers map the array, so they touch only the slices that they ask for.
"""

import json
import math
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np

from aedtk.config.schema import Features
from aedtk.data.datadir import DataDir
from aedtk.errors import UserError, some

FORMAT_VERSION = 1
BLOCK_FRAMES = 8192


class Entry(NamedTuple):
    """One recording's rows in the array, and the audio file that they came from."""

    start: int
    rows: int
    checksum: int
    rate: int
    samples: int
    size: int
    modified_ns: int


class DamagedFile(UserError):
    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path} is damaged or is not an aedtk feature file. Run aedtk extract-feats again."
        )


class FeatureFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        if not path.is_file():
            raise UserError(f"{path}: no such feature file. Make it with aedtk extract-feats.")
        try:
            with h5py.File(path, "r", locking=False) as file:
                if (version := file.attrs["format_version"]) > FORMAT_VERSION:
                    raise UserError(
                        f"{path} has format version {version}, and this aedtk reads up to "
                        f"{FORMAT_VERSION}. Upgrade aedtk."
                    )
                self.settings = Features.model_validate(json.loads(file.attrs["settings"]))
                self.hop = float(file.attrs["hop"])
                self.digest = file.attrs["digest"].decode()
                entries = [Entry(*row) for row in file["entries"][:].tolist()]
                self.entries = dict(zip(file["ids"].asstr("utf-8")[:], entries, strict=True))
                frames = file["frames"]
                mapped = np.memmap(path, "<f4", "r", frames.id.get_offset(), frames.shape)
        except PermissionError:
            raise
        except (OSError, KeyError, ValueError, TypeError, RuntimeError):
            raise DamagedFile(path) from None
        self._frames = np.asarray(mapped)

    def frames(self, recording: str) -> np.ndarray:
        """A recording's (frames, width), as a read-only view."""
        entry = self.entries[recording]
        return self._frames[entry.start : entry.start + entry.rows]

    def is_intact(self, recording: str) -> bool:
        """Whether the frames have their checksum, and last about as long as their entry says."""
        entry = self.entries[recording]
        samples = entry.rows * self.hop * entry.rate
        plausible = math.isclose(samples, entry.samples, rel_tol=0.1, abs_tol=abs(entry.rate))
        return plausible and zlib.crc32(self.frames(recording).data) == entry.checksum

    def is_current(self, recording: str, audio: Path) -> bool:
        """Whether these frames came from the audio file as it is now."""
        if not audio.exists():
            return False
        entry, stat = self.entries[recording], audio.stat()
        return (entry.size, entry.modified_ns) == (stat.st_size, stat.st_mtime_ns)


class Recording(NamedTuple):
    id: str
    frames: np.ndarray
    entry: Entry

    @property
    def seconds(self) -> float:
        return self.entry.samples / self.entry.rate

    def blocks(self) -> Iterator[np.ndarray]:
        return (
            self.frames[start : start + BLOCK_FRAMES]
            for start in range(0, len(self.frames), BLOCK_FRAMES)
        )


class FeatureStore:
    """The feature files of a run, checked against the front end that the model expects."""

    def __init__(self, paths: Sequence[Path], expected: Features, digest: str = "") -> None:
        self.files = [FeatureFile(path) for path in paths]
        for file in self.files:
            wanted = expected.model_dump()
            differences = [
                f"{key} is {value}, not {wanted[key]}"
                for key, value in file.settings.model_dump().items()
                if value != wanted[key]
            ]
            if file.digest != digest and not differences:
                differences = [f"the weights of {expected.pretrained} have changed"]
            if differences:
                raise UserError(
                    f"{file.path} was made by another front end than the model's: "
                    f"{'; '.join(differences)}. Run aedtk extract-feats with the model's config."
                )

    def recordings(self, data: DataDir) -> list[Recording]:
        """The frames of every recording of a data directory, in its order."""
        sources = {name: self._source(name, audio) for name, audio in data.audio.items()}
        if missing := [name for name, file in sources.items() if file is None]:
            raise UserError(
                f"{some(str(file.path) for file in self.files)}: features are missing, or were "
                f"made from other audio, for {some(missing)} of {data.path}. "
                "Run aedtk extract-feats on a data directory that has these recordings."
            )
        found = []
        for name, file in sources.items():
            assert file is not None
            if not file.is_intact(name):
                raise DamagedFile(file.path)
            found.append(Recording(name, file.frames(name), file.entries[name]))
        return found

    def _source(self, name: str, audio: Path) -> FeatureFile | None:
        """Sets may reuse an id, so the audio decides. Audio that has gone can't disagree."""
        holders = [file for file in self.files if name in file.entries]
        if len(holders) == 1 and not audio.exists():
            return holders[0]
        return next((file for file in holders if file.is_current(name, audio)), None)
