"""The events found so far, kept on disk so that memory stays small and a batch can go on."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from aedtk.data.events import Event
from aedtk.storage.files import blaming


class Journal:
    """Events by key, a line of JSON for each `add`. Only the lines' places are held in memory."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.places: dict[str, tuple[Path, int]] = {}
        self._line_at = lru_cache(1)(_line_at)  # events are read in the order that they were added
        if path.exists():
            self.include(path)

    def include(self, path: Path) -> None:
        """Take in what another run or job has written."""
        with path.open("rb") as file:
            start = 0
            for line in file:
                with suppress(ValueError):  # a line that was cut short is work to do again
                    self.places |= dict.fromkeys(json.loads(line), (path, start))
                start += len(line)

    def add(self, events: Mapping[str, list[Event]]) -> None:
        if events:
            with blaming(self.path), self.path.open("ab") as file:
                place = self.path, file.tell() + 1
                file.write(b"\n" + json.dumps(events).encode())
            self.places |= dict.fromkeys(events, place)

    def events(self, key: str) -> list[Event]:
        return [Event(*row) for row in self._line_at(*self.places[key])[key]]


class Found(Mapping[str, list[Event]]):
    """A journal's events by recording, read as they are asked for."""

    def __init__(self, journal: Journal, keys: Mapping[str, str]) -> None:
        self._journal = journal
        self._keys = {name: key for name, key in keys.items() if key in journal.places}

    def __getitem__(self, name: str) -> list[Event]:
        return self._journal.events(self._keys[name])

    def __contains__(self, name: object) -> bool:
        return name in self._keys

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)


def _line_at(path: Path, start: int) -> dict[str, list[list]]:
    with path.open("rb") as file:
        file.seek(start)
        return json.loads(file.readline())
