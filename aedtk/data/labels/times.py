"""Numbers and times as people write them."""

import math
import re
import unicodedata
from functools import lru_cache

MISSING = {"", "na", "<na>", "n/a", "nan", "null", "none", "-"}  # how tools write an empty cell

_GROUPED = re.compile(r"-?\d{1,3}([,. '’])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_CLOCK = re.compile(r"(?:(\d{1,4}):)?(\d{1,6}):([0-5]?\d(?:[.,]\d+)?)")
_UNIT = re.compile(r"(?<=\d) ?(s|sec|secs|seconds)$", re.IGNORECASE)


def to_number(text: str) -> float | None:
    """A finite number written `1234.5`, `1234,5`, `1,234.5` or `1 234,5`, or else None."""
    text = unicodedata.normalize("NFKC", text).replace("−", "-")
    grouped = _GROUPED.fullmatch(text)
    if grouped and (grouped[1] not in ",." or text.count(",") + text.count(".") > 1):
        text = text.replace(grouped[1], "")
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        return None
    return number if math.isfinite(number) and "_" not in text else None


@lru_cache(maxsize=1 << 10)  # finding a layout asks about each cell several times
def to_seconds(text: str) -> float | None:
    """A time written `83.5`, `83,5 s`, `1:23.5` or `0:01:23.5`, or else None."""
    if text.replace(".", "", 1).isdecimal():
        return float(text)
    clock = _CLOCK.fullmatch(text)
    if not clock:
        return to_number(_UNIT.sub("", text))
    minutes = int(clock[1] or 0) * 60 + int(clock[2])
    return round(minutes * 60 + float(clock[3].replace(",", ".")), 9)


def time_pairs(cells: list[str]) -> list[int]:
    """The places, among a row's first cells, at which a time is followed by another."""
    is_time = [to_seconds(cell) is not None for cell in cells[:8]]
    return [at for at in range(len(is_time) - 1) if is_time[at] and is_time[at + 1]]


def is_fraction(text: str) -> bool:
    """Whether a cell is written as a time or measure would be, and a class or count would not."""
    return to_seconds(text) is not None and not text.lstrip("-").isdecimal()
