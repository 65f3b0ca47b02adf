"""Naming recordings, and writing their detections without touching labels that a person made."""

import os
import shutil
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from aedtk.console import say
from aedtk.data.audio import SUFFIXES, find_audio
from aedtk.data.datadir import recording_ids
from aedtk.data.labels.write import (
    Recordings,
    audacity_labels,
    json_parts,
    ranked_tsv_parts,
    raven_table,
    tsv_parts,
)
from aedtk.errors import UserError, some
from aedtk.storage.files import blaming
from aedtk.storage.written import Written

TABLES = ("tsv", "json")
ENDINGS = {"audacity": ".txt", "raven": ".Table.1.selections.txt"}  # a file a recording


def find_recordings(inputs: Sequence[Path]) -> dict[str, Path]:
    """The audio files given, by their paths under the deepest folder that holds all inputs."""
    paths, folders = set(), []
    for given in inputs:
        path = Path(os.path.normpath(given.absolute()))  # a link keeps the name that it was given
        found = find_audio(path) if path.is_dir() else [path]
        if not found:
            suffixes = ", ".join(sorted(SUFFIXES))
            raise UserError(f"{given} holds no audio files ({suffixes}). Check the path.")
        paths.update(found)
        folders.append(path if path.is_dir() else path.parent)
    root = os.path.commonpath(folders)
    return {path.relative_to(root).as_posix(): path for path in sorted(paths)}


class Destination:
    """Where the events of `audio` go. What can't be written is refused before any work is done."""

    def __init__(
        self, audio: dict[str, Path], output: Path | None, format: str | None, ranked: bool = False
    ) -> None:
        self.audio, self.output, self.ranked = audio, output, ranked
        self.format = format or ("json" if output and output.suffix.lower() == ".json" else "tsv")
        # Each output with its recording, or "" for a table of all. None is stdout.
        self.files: dict[Path | None, str] = {output: ""}
        # The run's lock, journal and record of what it wrote are hidden files named after this.
        self.anchor = output
        if output and self._means_folder(output):
            self._use_folder(output)
        elif self.format in ENDINGS and len(audio) > 1:
            raise UserError(
                f"--format {self.format} writes a file for each of the {len(audio)} recordings. "
                "Name a folder for them with --output."
            )
        if self.anchor:
            paths = (p for p in self.files if p and not self._is_placeholder(p))
            Written(self.hidden("written")).check(paths)

    def hidden(self, kind: str) -> Path:
        assert self.anchor
        return self.anchor.with_name(f".{self.anchor.name}.{kind}")

    def write(self, found: Recordings, high_frequency: float) -> None:
        """Write the events of the recordings that could be read, holding few of them at a time."""
        if not found:
            return
        if not self.anchor:
            sys.stdout.buffer.writelines(map(str.encode, self._parts(found, high_frequency)))
            return
        staging = self.hidden("staged")
        staging.mkdir(parents=True, exist_ok=True)
        try:
            staged = dict(self._stage(found, high_frequency, staging))
            for path in filter(self._is_placeholder, staged):
                path.unlink()
            Written(self.hidden("written")).replace(staged)
        finally:
            shutil.rmtree(staging)
        count = sum(map(len, found.values()))
        place = next(iter(staged)) if len(self.files) == 1 else self.output
        say(f"Wrote {place}: {count} events in {len(found)} recordings")

    def _stage(
        self, found: Recordings, high_frequency: float, folder: Path
    ) -> Iterator[tuple[Path, Path | None]]:
        """Each output, with the file that holds its new content."""
        for number, (path, name) in enumerate(self.files.items()):
            assert path
            if name and name not in found:
                yield path, None  # an earlier run's events must not pass for this one's
                continue
            own = {name: found[name]} if name else found
            file = folder / str(number)
            with blaming(path, file), file.open("w", encoding="utf-8", newline="\n") as stream:
                stream.writelines(self._parts(own, high_frequency))
            yield path, file

    def check_read(self, broken: list[Path]) -> None:
        if broken:
            raise UserError(
                f"{len(broken)} of {len(self.audio)} files could not be read and were left out: "
                f"{some(map(str, broken))}."
            )

    def _means_folder(self, output: Path) -> bool:
        if self.format in TABLES:
            return output.is_dir() or not (output.suffix or output.exists())
        return output.is_dir() or output.suffix.lower() != ".txt"

    def _use_folder(self, folder: Path) -> None:
        if folder.exists() and not folder.is_dir():
            raise UserError(f"--output {folder} exists and is not a folder. Name another.")
        if self.format in TABLES:
            self.anchor = folder / f"events.{self.format}"
            self.files = {self.anchor: ""}
            return
        ids = recording_ids([Path(name) for name in self.audio], Path())
        taken = Counter(id_.casefold() for id_ in ids)  # many disks ignore letter case
        self.anchor, self.files = folder / self.format, {}
        for id_, path in ids.items():
            stem = id_ if taken[id_.casefold()] == 1 else path.as_posix()
            self.files[folder / (stem + ENDINGS[self.format])] = path.as_posix()

    def _parts(self, events: Recordings, high_frequency: float) -> Iterable[str]:
        if self.format == "json":
            return json_parts(events, self.ranked)
        if self.format == "tsv":
            return ranked_tsv_parts(events) if self.ranked else tsv_parts(events)
        (listed,) = events.values()
        if self.format == "raven":
            return [raven_table(listed, high_frequency)]
        return [audacity_labels(listed)]

    def _is_placeholder(self, path: Path) -> bool:
        """An empty table, as mktemp makes. An empty label track says "checked, no events"."""
        return self.format in TABLES and path.is_file() and not path.stat().st_size
