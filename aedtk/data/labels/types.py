"""What a label file holds."""

from dataclasses import dataclass, field
from pathlib import Path

from aedtk.data.events import Event, Events, Regions, Tags

TagScores = dict[str, dict[str, float]]

UNNAMED = "unnamed"  # the class of an event whose label is empty
MAX_CLASSES = 10_000
MAX_RECORDINGS = 1_000_000  # in one label file


@dataclass
class Labels:
    """One of events, tags and tag scores, by file name as written ("" where none is)."""

    events: Events | None = None
    tags: Tags | None = None
    tag_scores: TagScores | None = None
    # Stretches that the files mark as unknown or uncertain, for one class or for all.
    unknown: Regions = field(default_factory=dict)
    # For messages: the file and line of each name's last event, or else of its first row.
    origins: dict[str, tuple[Path, int]] = field(default_factory=dict, compare=False, repr=False)
    # The names with a label that the file itself ascribes to a program.
    automatic: set[str] = field(default_factory=set, compare=False, repr=False)

    def place(self, name: str) -> str:
        path, line = self.origins[name]
        return f"{path}:{line}"

    def add(self, other: "Labels", name: str, new_name: str) -> None:
        """Take over one recording's labels. An event that both already hold counts once."""
        origin = self.origins.setdefault(new_name, other.origins[name])
        if name in other.unknown:
            self.unknown[new_name] = self.unknown.get(new_name, []) + other.unknown[name]
        if name in other.automatic:
            self.automatic.add(new_name)
        if other.events is not None:
            self.events = self.events or {}
            old, new = self.events.get(new_name, []), other.events[name]
            if old:
                known, end = set(map(to_the_millisecond, old)), max(event.offset for event in old)
                new = [event for event in new if to_the_millisecond(event) not in known]
                origin = other.origins[name] if any(e.offset > end for e in new) else origin
            self.events[new_name] = old + new
            self.origins[new_name] = origin if old else other.origins[name]
        if other.tags is not None:
            self.tags = self.tags or {}
            self.tags[new_name] = list(
                dict.fromkeys(self.tags.get(new_name, []) + other.tags[name])
            )
        if other.tag_scores is not None:
            self.tag_scores = self.tag_scores or {}
            self.tag_scores.setdefault(new_name, {}).update(other.tag_scores[name])


def to_the_millisecond(event: Event) -> Event:
    """An event as far as formats agree on it."""
    return Event(round(event.onset, 3), round(event.offset, 3), event.label)
