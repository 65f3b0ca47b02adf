"""Naming recordings, and writing their detections without touching labels that a person made."""

import os
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from aedtk.console import say
from aedtk.data.audio import SUFFIXES, find_audio
from aedtk.data.datadir import recording_ids
from aedtk.data.events import Event
from aedtk.data.labels.write import (
    audacity_labels,
    by_confidence,
    events_json,
    events_tsv,
    ranked_tsv,
    raven_table,
)
from aedtk.errors import UserError, some
from aedtk.storage.written import Written

TABLES = {"tsv": events_tsv, "json": events_json}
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
        self.files: dict[Path | None, list[str]] = {output: list(audio)}  # None is stdout
        # The run's lock, journal and record of what it wrote are hidden files named after this.
        self.anchor = output
        if output and self._means_folder(output):
            self._use_folder(output)
        elif self.format in ENDINGS and len(audio) > 1:
            raise UserError(
                f"--format {self.format} writes a file for each of the {len(audio)} recordings. "
                "Name a folder for them with --output."
            )
        if record := self.hidden("written"):
            Written(record).check(p for p in self.files if p and not self._is_placeholder(p))

    def hidden(self, kind: str) -> Path | None:
        return self.anchor and self.anchor.with_name(f".{self.anchor.name}.{kind}")

    def write(self, found: dict[str, list[Event]], high_frequency: float) -> None:
        """Write the events of the recordings that could be read."""
        texts = {}
        for path, names in self.files.items():
            if events := {name: found[name] for name in names if name in found}:
                texts[path] = self._text(events, high_frequency)
        if not (record := self.hidden("written")):
            sys.stdout.buffer.write(texts.get(None, "").encode())
            return
        if not texts:
            return
        paths = list(filter(None, self.files))
        for path in filter(self._is_placeholder, paths):
            path.unlink()
        # An unreadable recording's file goes: an earlier run's events must not pass for this one's.
        Written(record).replace({p: texts[p].encode() if p in texts else None for p in paths})
        count = sum(map(len, found.values()))
        place = next(iter(texts)) if len(self.files) == 1 else self.output
        say(f"Wrote {place}: {count} events in {len(found)} recordings")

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
            self.files = {self.anchor: list(self.audio)}
            return
        ids = recording_ids([Path(name) for name in self.audio], Path())
        taken = Counter(id_.casefold() for id_ in ids)  # many disks ignore letter case
        self.anchor, self.files = folder / self.format, {}
        for id_, path in ids.items():
            stem = id_ if taken[id_.casefold()] == 1 else path.as_posix()
            self.files[folder / (stem + ENDINGS[self.format])] = [path.as_posix()]

    def _text(self, events: dict[str, list[Event]], high_frequency: float) -> str:
        if self.ranked and self.format in TABLES:
            return (
                ranked_tsv(events) if self.format == "tsv" else events_json(by_confidence(events))
            )
        if self.format in TABLES:
            return TABLES[self.format](events)
        (listed,) = events.values()
        if self.format == "raven":
            return raven_table(listed, high_frequency)
        return audacity_labels(listed)

    def _is_placeholder(self, path: Path) -> bool:
        """An empty table, as mktemp makes. An empty label track says "checked, no events"."""
        return self.format in TABLES and path.is_file() and not path.stat().st_size
