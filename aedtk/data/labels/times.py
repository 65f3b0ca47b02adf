"""Numbers and times as people write them."""

import math
import re

_GROUPED = re.compile(r"\d{1,3}([,. '’\xa0\u202f])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_CLOCK = re.compile(r"(?:(\d{1,4}):)?(\d{1,6}):([0-5]?\d(?:[.,]\d+)?)")
_UNIT = re.compile(r"(?<=\d) ?(s|sec|secs|seconds)$", re.IGNORECASE)


def to_number(text: str) -> float | None:
    """A finite number written `1234.5`, `1234,5`, `1,234.5` or `1 234,5`, or else None."""
    if text.count(",") + text.count(".") > 1 or not text.replace(",", ".").isascii() or " " in text:
        grouped = _GROUPED.fullmatch(text)
        text = text.replace(grouped[1], "") if grouped else text
    try:
        number = float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        return None
    return number if math.isfinite(number) and "_" not in text else None


def to_seconds(text: str) -> float | None:
    """A time written `83.5`, `83,5 s`, `1:23.5` or `0:01:23.5`, or else None."""
    clock = _CLOCK.fullmatch(text)
    if not clock:
        return to_number(_UNIT.sub("", text))
    minutes = int(clock[1] or 0) * 60 + int(clock[2])
    return round(minutes * 60 + float(clock[3].replace(",", ".")), 9)
