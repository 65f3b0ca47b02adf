"""The training data, sorted by how it is labelled."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from aedtk.data.datadir import DataDir
from aedtk.data.rolls import SPAN, label_spans
from aedtk.features.store import FeatureStore, Recording


@dataclass
class LabelledSet:
    recordings: list[Recording] = field(default_factory=list)
    spans: list[np.ndarray] = field(default_factory=list)

    def add(self, data: DataDir, store: FeatureStore, classes: list[str]) -> "LabelledSet":
        self.recordings += store.recordings(data)
        self.spans += label_spans(data, classes)
        return self

    def all_spans(self) -> np.ndarray:
        return np.concatenate([np.zeros(0, SPAN), *self.spans])

    def digest(self) -> list[object]:
        """What training sees of the set, wherever its files lie."""
        pairs = zip(self.recordings, self.spans, strict=True)
        return [(recording.entry.checksum, spans.tobytes().hex()) for recording, spans in pairs]


class TrainingSets:
    """Strong recordings have events, weak ones tags, and unlabelled ones neither."""

    def __init__(self, directories: Sequence[DataDir], store: FeatureStore, classes: list[str]):
        self.classes, self.hop = classes, store.files[0].hop
        self.strong, self.weak, self.unlabelled = LabelledSet(), LabelledSet(), LabelledSet()
        for data in directories:
            labelled = self.strong if data.events is not None else self.weak
            kind = self.unlabelled if data.events is None and data.tags is None else labelled
            kind.add(data, store, classes)

    @property
    def kinds(self) -> tuple[LabelledSet, LabelledSet, LabelledSet]:
        return self.strong, self.weak, self.unlabelled

    @property
    def recordings(self) -> list[Recording]:
        return [recording for kind in self.kinds for recording in kind.recordings]

    def counts(self) -> np.ndarray:
        """Events, and tags, of each class."""
        labels = np.concatenate([kind.all_spans()["label"] for kind in self.kinds])
        return np.bincount(labels, minlength=len(self.classes))

    def event_seconds(self, quantile: float, if_unknown: float) -> list[float]:
        """A quantile of each class's event lengths."""
        spans = np.sort(self.strong.all_spans(), order="label")
        ends = np.searchsorted(spans["label"], np.arange(1, len(self.classes)))
        return [
            float(np.quantile(lengths, quantile)) if len(lengths) else if_unknown
            for lengths in np.split(spans["offset"] - spans["onset"], ends)
        ]
