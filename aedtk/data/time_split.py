"""Splitting recordings in time, where there are too few to keep each on one side."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from operator import itemgetter

import numpy as np

from aedtk.data.datadir import DataDir
from aedtk.data.events import Region, Regions
from aedtk.data.partition import Item, partition
from aedtk.data.regions import Stretches, complement, intersection, restrict, union

PIECES = 20  # of a recording. They are shared out in order, and move only to cover a class
GUARD_SHARE = 0.01  # of a recording is left unlabelled between two parts
LONGEST_GUARD = 5.0


def split_in_time(
    data: DataDir, groups: Sequence[list[str]], shares: Sequence[float]
) -> list[DataDir]:
    """Each part's regions are its stretches. A group's recordings are cut at the same times."""
    timelines = [_Timeline(data, ids, max(PIECES, 4 * len(shares))) for ids in groups]
    sides = iter(partition([item for line in timelines for item in line.items()], shares))
    parts: list[Regions] = [{} for _ in shares]
    for ids, line in zip(groups, timelines, strict=True):
        stretches = line.guarded([next(sides) for _ in line.pieces], len(shares))
        for id_ in ids:
            whole = data.regions[id_] if data.regions else [Region(0, data.durations[id_])]
            for part, own in zip(parts, stretches, strict=True):
                if regions := restrict(whole, own):
                    part[id_] = regions
    return [replace(data.subset(regions, data.path), regions=regions) for regions in parts]


class _Timeline:
    """A recording in pieces with like amounts of labelled audio and events, cut between events."""

    def __init__(self, data: DataDir, ids: list[str], count: int) -> None:
        self.labelled = union(stretch for id_ in ids for stretch in data.labelled(id_))
        self.events = sorted(
            {event for id_ in ids for event in data.labelled_events(id_)}, key=itemgetter(0)
        )
        self.end = self.labelled[-1][1]
        seconds = _length(self.labelled)
        self.guard = min(GUARD_SHARE * seconds, LONGEST_GUARD)
        self.reach = seconds / count / 2  # how far a cut may move to avoid an event
        avoidable = (e[:2] for e in self.events if e[1] - e[0] < 4 * self.reach)
        self.busy = union((onset, offset + 1e-6) for onset, offset in avoidable)  # points too
        gaps = complement(self.busy, self.end)
        cuts = sorted({self._cut_near(time, gaps) for time in self._even_times(count)})
        self.pieces = list(pairwise([0.0, *cuts, self.end]))

    def items(self) -> list[Item]:
        items = []
        for number, piece in enumerate(self.pieces):
            start, stop = self._without_guards(*piece)
            classes = frozenset(e.label for e in self.events if e.onset < stop and e.offset > start)
            seconds = _length(intersection(self.labelled, [piece]))
            items.append(Item((number + 0.5) / len(self.pieces), seconds, classes))
        return items

    def guarded(self, sides: list[int], parts: int) -> list[Stretches]:
        """By part, its runs of pieces, with half a guard taken off wherever two parts meet."""
        stretches: list[Stretches] = [[] for _ in range(parts)]
        for side, run in groupby(zip(sides, self.pieces, strict=True), itemgetter(0)):
            (joined,) = union(piece for _, piece in run)
            stretches[side] += union([self._without_guards(*joined)])
        return stretches

    def _without_guards(self, start: float, stop: float) -> tuple[float, float]:
        if start > 0:
            start = self._outside_events(start + self.guard / 2, 1)
        if stop < self.end:
            stop = self._outside_events(stop - self.guard / 2, 0)
        return start, stop

    def _even_times(self, count: int) -> list[float]:
        edges = np.ravel(self.labelled)
        onsets = [event[0] for event in self.events]
        times = np.union1d(edges, onsets)
        elapsed = np.cumsum([0, *(np.diff(edges) * (np.arange(len(edges) - 1) % 2 == 0))])
        progress = np.interp(times, edges, elapsed / elapsed[-1])
        progress += np.searchsorted(onsets, times, "right") / max(len(onsets), 1)
        return np.interp(np.arange(1, count) / count * progress[-1], progress, times).tolist()

    def _cut_near(self, time: float, gaps: Stretches) -> float:
        """In the nearest gap that has room for the guard, or else in the widest one nearby."""
        choices = [(0.0, 0.0, time)]
        for start, stop in gaps:
            room = min(stop - start, self.guard)
            cut = min(max(time, start + room / 2), stop - room / 2)
            if abs(cut - time) <= self.reach:
                choices.append((room, -abs(cut - time), cut))
        return max(choices)[2]

    def _outside_events(self, time: float, edge: int) -> float:
        """The guard takes in whole any event that it would cut."""
        single = (event[:2] for event in self.events)  # for events that run on without a gap
        for stretches in self.busy, single:
            around = (s[edge] for s in stretches if s[0] < time < s[1])
            if near := [moved for moved in around if abs(moved - time) < 2 * self.reach]:
                return max(near) if edge else min(near)
        return time


def _length(stretches: Stretches) -> float:
    return sum(stop - start for start, stop in stretches)
