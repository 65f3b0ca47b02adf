"""The events found so far, kept on disk so that an interrupted batch can go on."""

import json
from contextlib import suppress
from pathlib import Path

from aedtk.data.events import Event
from aedtk.storage.files import append_text


class Journal:
    """Events by fingerprint, a line of JSON for each `add`. With no path, it keeps no file."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self.events: dict[str, list[Event]] = {}
        for line in path.read_bytes().splitlines() if path and path.exists() else ():
            with suppress(ValueError):  # a line that was cut short is work to do again
                for key, rows in json.loads(line).items():
                    self.events[key] = [Event(*row) for row in rows]

    def add(self, events: dict[str, list[Event]]) -> None:
        self.events |= events
        if self.path and events:
            append_text(self.path, "\n" + json.dumps(events))

    def remove(self) -> None:
        if self.path:
            self.path.unlink(missing_ok=True)
