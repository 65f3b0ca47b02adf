"""The training data, sorted by how it is labelled."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import product

import numpy as np

from aedtk.data.datadir import DataDir, check_disjoint
from aedtk.data.excerpts import Excerpt, excerpts_of
from aedtk.errors import UserError
from aedtk.events.counts import Reference
from aedtk.features.extract import load_features
from aedtk.features.frontend import FrontEnd
from aedtk.features.store import FeatureStore
from aedtk.inference.excerpts import Example


class LabelledSet:
    """Excerpts of any number of data directories."""

    def __init__(self, directories: Iterable[DataDir], classes: list[str]) -> None:
        self.classes = classes
        self.parts = [(data, excerpts_of(data)) for data in directories]
        self.excerpts: list[Excerpt] = [each for _, own in self.parts for each in own]
        self.sources = [data for data, own in self.parts for _ in own]
        self.seconds = sum(excerpt.seconds for excerpt in self.excerpts)

    @cached_property
    def reference(self) -> Reference:
        return Reference(self.excerpts, self.classes)

    def examples(self, store: FeatureStore, front_end: FrontEnd) -> list[Example]:
        examples = []
        for data, excerpts in self.parts:
            recordings = load_features(store, data, front_end)
            examples += [Example(excerpt, recordings[excerpt.recording]) for excerpt in excerpts]
        return examples


class Sets:
    """One fold. Strong excerpts have events, weak ones tags, and unlabelled ones neither."""

    def __init__(self, train: Sequence[DataDir], valid: DataDir | None) -> None:
        held_out = [valid] if valid else []
        self.classes = classes = _check_sets(train, held_out)
        self.strong = LabelledSet((d for d in train if d.events is not None), classes)
        self.weak = LabelledSet((d for d in train if d.events is None and d.tags), classes)
        self.unlabelled = LabelledSet(
            (d for d in train if d.events is None and not d.tags), classes
        )
        self.valid = LabelledSet(held_out, classes)
        self.kinds = self.strong, self.weak, self.unlabelled
        self.counts = self.strong.reference.totals + self.weak.reference.totals
        if valid and self.counts.sum() < 2:
            raise UserError(
                f"{train[0].path} has only {self.counts.sum()} labelled sound, which can't show "
                "what its class is like. Label more, or find more with aedtk search."
            )

    def typical_lengths(self) -> np.ndarray:
        """Each class's median event in seconds, or that of all classes, or NaN with tags alone."""
        events = self.strong.reference.events
        by_class = events.length[events.label.argsort()]
        parts = np.split(by_class, self.strong.reference.totals.cumsum()[:-1])
        overall = np.median(by_class) if len(by_class) else np.nan
        return np.array([np.median(lengths) if len(lengths) else overall for lengths in parts])

    def classes_overlap(self) -> bool:
        """Whether a noticeable share of the events sound together with one of another class."""
        events = self.strong.reference.events
        one, other = map(events.take, events.touching(events))
        shared = one.cut_to(other).length[one.label != other.label]
        return bool(shared.sum() >= 0.02 * events.length.sum())


def digest(examples: Iterable[Example]) -> list[object]:
    """What training sees of a set, wherever its files lie."""
    return [(recording.entry.checksum, excerpt[1:]) for excerpt, recording in examples]


def _check_sets(train: Sequence[DataDir], valid: Sequence[DataDir]) -> list[str]:
    """The classes of all sets, once the sets are known to be fit for training."""
    for pair in product(train, valid):
        check_disjoint(*pair)
    for role, sets in (("training", train), ("validation", valid)):
        if sets and not any(data.classes_in(name) for data in sets for name in data.audio):
            raise UserError(
                f"{sets[0].path} has no events or tags, so it can't serve for {role}. "
                "Give aedtk prep-data labels for its recordings."
            )
    spellings: dict[str, str] = {}
    for data in (*train, *valid):
        for name in data.classes:
            if (first := spellings.setdefault(name.casefold(), name)) != name:
                raise UserError(
                    f"{data.path} has the class {name!r}, and another set has {first!r}. "
                    f"Spell them alike, with aedtk prep-data --rename {name}={first}"
                )
    return list(spellings.values())
