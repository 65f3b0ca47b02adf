"""Events as bars under a spectrogram, one lane a class."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from aedtk.data.events import Event, Region
from aedtk.experiments.report.cases import Case

Bar = tuple[float, float]  # left and width, in percent of the excerpt


class Lane(NamedTuple):
    label: str
    reference: list[Bar]
    detected: list[Bar]
    labelled: list[Bar] | None  # None where there are no regions

    def mismatch(self) -> tuple[int, float]:
        width = sum(bar[1] for bar in self.reference) - sum(bar[1] for bar in self.detected)
        return abs(len(self.reference) - len(self.detected)), abs(width)


def lanes(case: Case, start: float, stop: float) -> list[Lane]:
    """The classes between two times. Those of the error come first, then those that differ most."""
    reference, detected, regions = (
        _bars_by_label(side, start, stop)
        for side in (case.reference, case.detected, case.regions or [])
    )
    found = [
        Lane(
            label,
            reference[label],
            detected[label],
            regions[""] + regions[label] if case.regions else None,
        )
        for label in sorted({*reference, *detected})
    ]
    return sorted(found, key=lambda x: (x.label in case.labels, x.mismatch()), reverse=True)


def bar(onset: float, offset: float, start: float, stop: float) -> Bar:
    left, right = max(onset, start), min(offset, stop)
    scale = 100 / (stop - start)
    return round(scale * (left - start), 2), round(scale * max(right - left, 0), 2)


def _bars_by_label(
    stretches: Iterable[Event | Region], start: float, stop: float
) -> dict[str, list[Bar]]:
    bars = defaultdict(list)
    for stretch in stretches:
        if stretch.onset <= stop and stretch.offset >= start:
            bars[stretch.label].append(bar(stretch.onset, stretch.offset, start, stop))
    return bars
