"""Time zones, and clock times that state none."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from difflib import get_close_matches
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from aedtk.errors import UserError

_OFFSET = re.compile(r"(?:UTC|GMT)?\s*(?:([+−-])(1[0-4]|0?\d)(?::?([0-5]\d))?)?|Z", re.IGNORECASE)


@cache
def to_zone(text: str, place: str) -> tzinfo:
    """A zone written `Europe/Berlin`, `UTC`, `UTC+2` or `-03:30`. `place` is for the message."""
    if text and (offset := _OFFSET.fullmatch(text)):
        shift = timedelta(hours=int(offset[2] or 0), minutes=int(offset[3] or 0))
        return timezone(shift if offset[1] == "+" else -shift)
    # An abbreviation such as CET or IST may mean several offsets, and Etc/GMT+2 is west.
    names = {n.casefold(): n for n in available_timezones() if "/" in n and "Etc/" not in n}
    wanted = text.casefold().replace(" ", "_")
    if wanted in names:
        return ZoneInfo(names[wanted])
    near = [n for n in names if n.endswith(f"/{wanted}")] or get_close_matches(wanted, names, 1)
    raise UserError(
        f"{place}: {text!r} is not a time zone. Write a place, such as "
        f"{names[min(near)] if near else 'Europe/Berlin'}, or an offset, such as UTC or UTC-3:30."
    )


def localise(time: datetime, zone: tzinfo, place: str) -> datetime:
    """A reading of a clock in a zone, unless daylight saving repeats or skips it."""
    first, second = (time.replace(tzinfo=zone, fold=fold) for fold in (0, 1))
    if first.utcoffset() != second.utcoffset():
        exists = first.astimezone(UTC).astimezone(zone).replace(tzinfo=None) == time
        raise UserError(
            f"{place}: {time} {'came twice' if exists else 'never came'} in {zone}, as the clocks "
            "changed. If the recorder kept one offset, give that to --clock, such as UTC+1; if "
            "not, list this start with its offset in --times."
        )
    return first


def fixed_zone(time: datetime) -> timezone:
    """The offset that holds at a time."""
    return timezone(time.utcoffset() or timedelta())
