"""Stored features, found by their front end and the content of their audio.

The file that the user names is the first part. What is added later, for new recordings or other
front ends, goes into further parts in a folder beside it, so nothing is ever rewritten.
"""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import h5py

from aedtk.console import say
from aedtk.data.audio import content_digest
from aedtk.data.datadir import DataDir
from aedtk.errors import UserError
from aedtk.features.frontend import FrontEnd
from aedtk.features.part import DamagedFile, Part, Recording
from aedtk.storage.files import remove_leftovers, write_text


class FeatureStore:
    """Reads all `paths`, and adds to the first."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.paths, self.path, self.folder = paths, paths[0], _folder(paths[0])
        self.parts: dict[Path, Part] = {}
        # Reading a large corpus again is slow, so a file's digest is kept until it is touched.
        self._digests: dict[str, list[str]] = {}
        self._record, self._is_saved = self.folder / "digests.json", True
        with suppress(OSError, ValueError):
            self._digests = json.loads(self._record.read_bytes())
        self.refresh()

    @property
    def is_writable(self) -> bool:
        """Another user's features can be read all the same."""
        return all(os.access(p, os.W_OK) for p in (self.path.parent, self.folder) if p.exists())

    def refresh(self) -> None:
        """Open the parts again, since another run may have added to them."""
        self.parts = {}
        for first in self.paths:
            if first.exists() and _is_foreign(first):
                raise UserError(
                    f"{first} exists and is not a feature file. Name another, e.g. feats.h5"
                )
            for path in filter(Path.exists, [first, *sorted(_folder(first).glob("[0-9]*.h5"))]):
                try:
                    self.parts[path] = Part(path)
                except DamagedFile as error:
                    say(str(error))

    def content_key(self, data: DataDir, id_: str) -> str | None:
        """Changes with a recording's bytes or channel. None if its audio has gone."""
        audio = data.audio[id_]
        if not audio.is_file():
            return None
        stat = audio.stat()
        # No program can set the change time, unlike the modification time.
        state = f"{stat.st_ino} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
        if self._digests.get(str(audio), [""])[0] != state:
            self._digests[str(audio)], self._is_saved = [state, content_digest(audio)], False
        return f"{self._digests[str(audio)][1]}/{data.channels.get(id_, 'auto')}"

    def save_digests(self) -> None:
        """The caller holds the lock."""
        if not self._is_saved:
            remove_leftovers(self.folder, [self._record.name])
            write_text(self._record, json.dumps(self._digests))
            self._is_saved = True

    def find(self, data: DataDir, front_end: FrontEnd, verify: bool = True) -> dict[str, Recording]:
        """Those recordings of a data directory whose frames are here."""
        made_by = front_end.settings.model_dump(), front_end.digest
        parts = [p for p in self.parts.values() if (p.settings.model_dump(), p.digest) == made_by]
        found = {}
        for id_ in data.audio:
            key = self.content_key(data, id_)
            held = [(p, p.by_content.get(key) if key else p.by_id.get(id_)) for p in parts]
            entries = [(part, entry) for part, entry in held if entry]
            if not key and len({entry.checksum for _, entry in entries}) > 1:
                continue  # several recordings had this id, and only the audio could tell which
            for part, entry in entries:
                if not verify or part.is_intact(entry):
                    found[id_] = Recording(id_, part.frames(entry), entry)
                    break
        return found

    def next_part(self) -> Path:
        """Where to add features: the first place that holds none. The caller holds the lock."""
        number, path = 1, self.path
        while path in self.parts and self.parts[path].by_id:
            number += 1
            path = self.folder / f"{number}.h5"
        remove_leftovers(path.parent, [path.name])
        return path


def _folder(first: Path) -> Path:
    return first.with_name(f"{first.name}.parts")


def _is_foreign(path: Path) -> bool:
    """Whether this is some other file. One with HDF5's suffix that won't open is a damaged one."""
    try:
        with h5py.File(path, "r", locking=False) as file:
            return "format_version" not in file.attrs
    except (OSError, KeyError, RuntimeError):
        return path.suffix not in (".h5", ".hdf5") and not h5py.is_hdf5(path)
