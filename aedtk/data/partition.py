"""Sharing items out among parts, so that adding an item hardly ever moves another.

Each item has a draw of its own between 0 and 1, and each part an interval as wide as its share.
An item leaves the part that it drew only for one that lacks a class or is far too small.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

import xxhash


class Item(NamedTuple):
    draw: float
    seconds: float
    classes: frozenset[str]


def draw(name: str, salt: object) -> float:
    """As good as random, but decided by these two alone."""
    return xxhash.xxh3_64_intdigest(ascii((salt, name)).encode()) / 2**64


def partition(items: Sequence[Item], shares: Sequence[float]) -> list[int]:
    """Each item's part. No part is empty; a class too rare for all goes to the largest ones."""
    sides = _Sides(items, shares)
    sides.cover_classes()
    sides.fill_small_parts()
    return sides.of_item


class _Sides:
    def __init__(self, items: Sequence[Item], shares: Sequence[float]) -> None:
        self.items, self.shares = items, shares
        self.middles = [end - s / 2 for end, s in zip(accumulate(shares), shares, strict=True)]
        self.parts = sorted(range(len(shares)), key=lambda part: -shares[part])
        self.total = sum(item.seconds for item in items)
        self.seconds = [0.0 for _ in shares]
        self.counts = [Counter[str]() for _ in shares]  # of the items that hold each class
        self.sizes = [0 for _ in shares]
        self.holders = defaultdict(list)
        self.of_item = [self._drawn_part(item) for item in items]
        for index, item in enumerate(items):
            self._count(index, 1)
            for label in item.classes:
                self.holders[label].append(index)

    def cover_classes(self) -> None:
        """Every part gets each class, and one with most of the audio gets half of its holders."""
        rarest_first = sorted(self.holders, key=lambda label: (len(self.holders[label]), label))
        largest = self.parts[0]
        for part in self.parts:
            for label in rarest_first:
                self._gather(label, part, 1)
        for label in rarest_first if self.shares[largest] > 0.5 else ():
            self._gather(label, largest, len(self.holders[label]) / 2)

    def fill_small_parts(self) -> None:
        everything = range(len(self.items))
        for part in self.parts:
            for index in self._nearest(everything, part) if self._shortfall(part) else ():
                seconds, source = self.items[index].seconds, self.of_item[index]
                gain = self._shortfall(part) - self._shortfall(part, seconds)
                loss = self._shortfall(source, -seconds) - self._shortfall(source)
                if gain > loss and not self._classes_lost(index) and self.sizes[source] > 1:
                    self._move(index, part)
            if not self.sizes[part]:
                spare = (i for i in everything if self.sizes[self.of_item[i]] > 1)
                self._move(min(self._nearest(spare, part), key=self._classes_lost), part)

    def _gather(self, label: str, part: int, wanted: float) -> None:
        """Nothing is taken from a part that needs it, unless a class would go untrained."""
        if self.counts[part][label] >= wanted:
            return
        is_vital = part == self.parts[0] and not self.counts[part][label]
        for index in sorted(self._nearest(self.holders[label], part), key=self._classes_lost):
            if self.counts[part][label] < wanted and (is_vital or not self._classes_lost(index)):
                self._move(index, part)
                is_vital = False

    def _drawn_part(self, item: Item) -> int:
        part = min(self.parts, key=lambda part: self._distance(item, part))
        return self.parts[0] if self._swamps(item, part) else part

    def _nearest(self, indices: Iterable[int], part: int) -> list[int]:
        """Those in other parts, by how narrowly they missed this one."""
        return sorted(
            (index for index in indices if self.of_item[index] != part),
            key=lambda i: (self._swamps(self.items[i], part), self._distance(self.items[i], part)),
        )

    def _distance(self, item: Item, part: int) -> float:
        return abs(item.draw - self.middles[part]) - self.shares[part] / 2

    def _swamps(self, item: Item, part: int) -> bool:
        return item.seconds > 2 * self.shares[part] * self.total

    def _shortfall(self, part: int, change: float = 0) -> float:
        """A part may miss its share by half of it, and by 15% of all audio."""
        least = self.shares[part] - min(self.shares[part] / 2, 0.15)
        return max(round(least * self.total - self.seconds[part] - change, 6), 0)

    def _classes_lost(self, index: int) -> int:
        counts = self.counts[self.of_item[index]]
        return sum(counts[label] == 1 for label in self.items[index].classes)

    def _move(self, index: int, part: int) -> None:
        self._count(index, -1)
        self.of_item[index] = part
        self._count(index, 1)

    def _count(self, index: int, sign: int) -> None:
        item, part = self.items[index], self.of_item[index]
        self.sizes[part] += sign
        self.seconds[part] += sign * item.seconds
        self.counts[part].update(dict.fromkeys(item.classes, sign))
