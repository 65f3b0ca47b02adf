"""One HDF5 file of features: a contiguous (frames, width) array for many recordings.

A table says where each recording lies. Readers map the array, so they touch only the slices that
they ask for. A recording's row in the table is written last, so a file that a kill left
unfinished still serves the recordings that were done.
"""

import json
import math
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np

from aedtk.config.schema import Features
from aedtk.errors import UserError
from aedtk.features.frontend import FrontEnd
from aedtk.storage.files import atomic, blaming

FORMAT_VERSION = 2


class Entry(NamedTuple):
    """One recording's rows in the array, and the audio that they came from."""

    start: int
    rows: int
    checksum: int
    rate: int
    samples: int


class Recording(NamedTuple):
    id: str
    frames: np.ndarray
    entry: Entry

    @property
    def seconds(self) -> float:
        return self.entry.samples / self.entry.rate


class DamagedFile(UserError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} is damaged, so its features are left out.")


class Part:
    """`by_content` finds an entry by its audio's content key, and `by_id` by its recording's id."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            with h5py.File(path, "r", locking=False) as file:
                if (version := file.attrs["format_version"]) > FORMAT_VERSION:
                    raise UserError(
                        f"{path} has format version {version}, and this aedtk reads up to "
                        f"{FORMAT_VERSION}. Upgrade aedtk."
                    )
                self.settings = Features.model_validate(json.loads(file.attrs["settings"]))
                self.hop, self.digest = float(file.attrs["hop"]), file.attrs["digest"].decode()
                rows, ids = file["entries"][:].tolist(), file["ids"].asstr("utf-8")[:]
                # Format 1 has no content keys, so its features serve only where audio has gone.
                keys = file["keys"].asstr()[:] if version > 1 else [""] * len(ids)
                frames = file["frames"]
                mapped = np.memmap(path, "<f4", "r", frames.id.get_offset(), frames.shape)
            entries = (Entry(*row[: len(Entry._fields)]) for row in rows)
            done = [each for each in zip(ids, keys, entries, strict=True) if each[2].rows]
        except PermissionError:
            raise
        except (OSError, KeyError, ValueError, TypeError, RuntimeError):
            raise DamagedFile(path) from None
        self.by_id = {id_: entry for id_, _, entry in done}
        self.by_content = {key: entry for _, key, entry in done}
        self._frames = np.asarray(mapped)

    def frames(self, entry: Entry) -> np.ndarray:
        """A recording's (frames, width), as a read-only view."""
        return self._frames[entry.start : entry.start + entry.rows]

    def is_intact(self, entry: Entry) -> bool:
        """Whether the frames have their checksum, and last about as long as their entry says."""
        samples = entry.rows * self.hop * entry.rate
        slack = abs(entry.rate) * max(1, 2 * self.hop)
        plausible = math.isclose(samples, entry.samples, rel_tol=0.1, abs_tol=slack)
        return plausible and zlib.crc32(self.frames(entry).data) == entry.checksum


class Pending(NamedTuple):
    """A recording that is to be extracted."""

    id: str
    key: str
    samples: int
    rate: int


class PartWriter:
    """Makes a file with room for the recordings, which threads then fill."""

    def __init__(self, path: Path, front_end: FrontEnd, recordings: list[Pending]) -> None:
        self.path, self.width, self.recordings = path, front_end.width, recordings
        lengths = (-(-each.samples * front_end.sample_rate // each.rate) for each in recordings)
        self.starts = np.cumsum([0, *map(front_end.frame_count, lengths)]).tolist()
        # Python does the writing, so that a full disk is an OSError and not a failure inside HDF5.
        # From version 1.10 on, HDF5's own structures have checksums.
        with (
            atomic(path) as temporary,
            temporary.open("w+b") as raw,
            h5py.File(raw, "w", libver="v110") as file,
        ):
            file.attrs.update(format_version=FORMAT_VERSION, hop=front_end.hop)
            # Texts have fixed lengths: damage to the heap of variable ones can hang HDF5.
            file.attrs["settings"] = np.bytes_(front_end.settings.model_dump_json().encode())
            file.attrs["digest"] = np.bytes_(front_end.digest)
            file["ids"] = np.array([each.id.encode() for each in recordings])
            file["keys"] = np.array([each.key.encode() for each in recordings])
            file["entries"] = np.zeros((len(recordings), len(Entry._fields)), "<i8")
            frames = file.create_dataset("frames", (self.starts[-1], self.width), "<f4")
            frames[-1] = 0  # the first write places a dataset in the file
            self.entries_at = file["entries"].id.get_offset()
            self.frames_at = frames.id.get_offset()

    def fill(self, index: int, blocks: Iterable[np.ndarray]) -> None:
        recording, count, checksum = self.recordings[index], 0, 0
        with blaming(self.path), self.path.open("r+b") as raw:
            raw.seek(self.frames_at + self.starts[index] * self.width * 4)
            for block in blocks:
                raw.write(block.data)
                count, checksum = count + len(block), zlib.crc32(block.data, checksum)
            entry = Entry(self.starts[index], count, checksum, recording.rate, recording.samples)
            raw.seek(self.entries_at + index * len(entry) * 8)
            raw.write(np.array(entry, "<i8").data)
