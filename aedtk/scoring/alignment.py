"""Bringing a hypothesis to the reference's recordings and spelling."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TypeVar

from aedtk.console import say
from aedtk.data.events import Event, Events, Tags
from aedtk.data.labels import match_names
from aedtk.data.labels.files import recording_name
from aedtk.data.labels.types import TagScores
from aedtk.errors import UserError, some

T = TypeVar("T")


class Alignment:
    def __init__(
        self, reference: Path, hypothesis: Path, ids: Collection[str], classes: Collection[str]
    ) -> None:
        self.reference, self.hypothesis, self.ids = reference, hypothesis, ids
        self._spellings = {label.casefold(): label for label in classes}

    def events(self, events: Events) -> Events:
        def respelled(listed: list[Event]) -> list[Event]:
            return [Event(e.onset, e.offset, self.label(e.label), e.confidence) for e in listed]

        return {name: respelled(listed) for name, listed in self.by_id(events).items()}

    def tags(self, tags: Tags) -> Tags:
        return {name: list(map(self.label, listed)) for name, listed in self.by_id(tags).items()}

    def tag_scores(self, scores: TagScores) -> TagScores:
        found = self.complete(scores, "tag scores")
        if all(self.label(tag) == tag for tag in set().union(*found.values())):
            return found  # a copy would double the memory
        return {
            name: {self.label(tag): score for tag, score in by_tag.items()}
            for name, by_tag in found.items()
        }

    def label(self, label: str) -> str:
        return self._spellings.get(label.casefold(), label)

    def by_id(self, items: Mapping[str, T]) -> dict[str, T]:
        """The items under the reference's ids. A recording that it doesn't know is an error."""
        # A file that names no recording is about the only one, or else about its namesake.
        if len(items) == len(self.ids) == 1 and "" in {*items, *self.ids}:
            return dict(zip(self.ids, items.values(), strict=True))
        own_name = recording_name(Path(self.hypothesis.name or "hypothesis"))
        items = {name or own_name: item for name, item in items.items() if name or item}
        ids = match_names(items, self.ids)
        if unknown := [name for name in items if name not in ids]:
            raise UserError(
                f"{self.hypothesis} has {len(unknown)} recording(s) that {self.reference} doesn't "
                f"know: {some(unknown, 20)}. Check that both are about the same set; give a "
                "recording without events a row with its name alone in the reference."
            )
        first_names: dict[str, str] = {}
        for name, id_ in ids.items():
            if first_names.setdefault(id_, name) != name:
                raise UserError(
                    f"{self.hypothesis} names one recording both {first_names[id_]} and {name}. "
                    "Use one of the two."
                )
        return {ids[name]: item for name, item in items.items()}

    def complete(self, items: Mapping[str, T], what: str) -> dict[str, T]:
        """As `by_id`, for scores: unlike events, they can't be absent where nothing was heard."""
        found = self.by_id(items)
        if missing := [id_ for id_ in self.ids if id_ not in found]:
            raise UserError(
                f"{self.hypothesis} has no {what} for {len(missing)} recording(s) of "
                f"{self.reference}: {some(missing, 20)}. Add them, or score without them."
            )
        return {id_: found[id_] for id_ in self.ids}

    def remark(self, mentioned: Collection[str], labels: Collection[str]) -> None:
        """Say what is scored as it stands but may be a slip."""
        if silent := [id_ for id_ in self.ids if id_ and id_ not in mentioned]:
            say(
                f"{self.hypothesis} never mentions {len(silent)} of {len(self.ids)} recordings "
                f"({some(silent, 3)}). They count as having no detections."
            )
        if foreign := sorted(set(labels).difference(self._spellings.values())):
            say(f"{self.hypothesis} has classes that {self.reference} lacks: {some(foreign)}.")


def split_letters(reference: Tags, known: Collection[str]) -> Tags:
    """Read `cfp` as three tags where the system's tags are single letters that make up such words.

    Other letters, such as a mark for silence, are then not tags.
    """
    words = [tag for tags in reference.values() for tag in tags if len(tag) > 1]
    letters = "".join(words)
    if not letters.isalpha() or any(len(tag) > 1 for tag in known):
        return reference
    if 2 * sum(letter in known for letter in letters) <= len(letters):
        return reference
    unscored = {x for tags in reference.values() for x in "".join(tags)}.difference(known)
    ignored = f", leaving out {some(sorted(unscored))}, which the system lacks" if unscored else ""
    say(f"Reading the reference as one letter a tag{ignored}.")
    return {name: [x for x in "".join(tags) if x in known] for name, tags in reference.items()}
