"""Where a recording's labels are complete, and set operations on such stretches."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from operator import itemgetter

from aedtk.data.events import Region

Stretches = list[tuple[float, float]]  # sorted and apart, in seconds


def union(stretches: Iterable[tuple[float, float]]) -> Stretches:
    joined: Stretches = []
    for onset, offset in sorted(stretches):
        if joined and onset <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(joined[-1][1], offset)
        elif onset < offset:
            joined.append((onset, offset))
    return joined


def intersection(one: Stretches, other: Stretches) -> Stretches:
    shared, i, j = [], 0, 0
    while i < len(one) and j < len(other):
        shared.append((max(one[i][0], other[j][0]), min(one[i][1], other[j][1])))
        i, j = (i + 1, j) if one[i][1] < other[j][1] else (i, j + 1)
    return union(shared)


def complement(stretches: Stretches, duration: float) -> Stretches:
    edges = [0.0, *(min(edge, duration) for stretch in stretches for edge in stretch), duration]
    return union(zip(edges[::2], edges[1::2], strict=True))


def overlaps(stretches: Stretches, onset: float, offset: float) -> bool:
    """A point, where onset equals offset, counts from a stretch's start."""
    at = bisect_right(stretches, onset, key=itemgetter(1))
    return at < len(stretches) and (stretches[at][0] < offset or stretches[at][0] <= onset)


def covered(regions: Iterable[Region], label: str | None = None) -> Stretches:
    """What the regions cover for one class or, with none given, for any class."""
    return union(r[:2] for r in regions if label is None or r.label in ("", label))


def restrict(regions: Sequence[Region], stretches: Stretches) -> list[Region]:
    """The parts of the regions that lie in the stretches."""
    return sorted(
        Region(*stretch, label)
        for label in {region.label for region in regions}
        for stretch in intersection(union(r[:2] for r in regions if r.label == label), stretches)
    )


def without_unknown(
    regions: Sequence[Region], unknown: Sequence[Region], classes: Iterable[str], duration: float
) -> list[Region]:
    """Take out stretches that are unknown, for the one class that each names or for all."""
    by_class = {
        label: intersection(covered(regions, label), complement(covered(unknown, label), duration))
        for label in classes
    }
    return _as_regions(by_class)


def _as_regions(by_class: Mapping[str, Stretches]) -> list[Region]:
    """What all classes share needs no label. A class's longer stretches are listed whole."""
    shared = set(reduce(intersection, by_class.values())) if by_class else set()
    own = [Region(*s, label) for label, held in by_class.items() for s in held if s not in shared]
    return sorted([*(Region(*stretch) for stretch in shared), *own])
