"""What the cells of a table's column look like."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from aedtk.data.labels.layout import cell
from aedtk.data.labels.names import has_audio_suffix
from aedtk.data.labels.presence import presence_of
from aedtk.data.labels.times import MISSING, is_fraction, to_number, to_seconds


@dataclass
class Column:
    at: int
    name: str
    key: str  # the name without case, spaces, punctuation or unit
    rows: Callable[[], list[list[str]]]  # most tables need no look at their cells

    @cached_property
    def values(self) -> list[str]:
        """The cells that are not empty."""
        return [cells[self.at] for cells in self.rows() if cell(cells, self.at)]

    def holds_times(self) -> bool:
        texts = [text for text in self.values if text.lower() not in MISSING]
        return bool(texts) and all(to_seconds(text) is not None for text in texts)

    def holds_shares(self) -> bool:
        numbers = map(to_number, set(self.values))
        in_range = all(number is not None and 0 <= number <= 1 for number in numbers)
        return in_range and any(map(is_fraction, self.values))

    def holds_yes_and_no(self) -> bool:
        return all(map(presence_of, self.values))

    def holds_audio_names(self) -> bool:
        return any(map(has_audio_suffix, self.values))

    def times_beside(self, other: "Column") -> list[tuple[float, float]]:
        """Both columns' times, from the rows that have both."""
        pairs = ((to_seconds(cell(r, self.at)), to_seconds(cell(r, other.at))) for r in self.rows())
        return [(one, two) for one, two in pairs if one is not None and two is not None]

    def has_the_times_of(self, other: "Column") -> bool:
        """Whether two columns differ only by their unit."""
        times = self.times_beside(other)
        last, other_last = max(times, default=(0, 0))
        scale = last / other_last if last and other_last else 1
        if 0.1 < scale < 10:  # no two units are so alike
            return all(abs(one - two) <= 0.01 for one, two in times)
        return all(abs(one - two * scale) <= 0.01 + scale for one, two in times)
