"""A user's table of the recordings' starts and sites."""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from aedtk.console import say
from aedtk.data.labels import LabelOptions, match_names
from aedtk.data.labels.classes import clean_label
from aedtk.data.labels.formats import workbook
from aedtk.data.labels.header import key_and_unit, role_of
from aedtk.data.labels.source import Source
from aedtk.data.labels.times import MISSING
from aedtk.data.problems import Problems
from aedtk.data.tables import Row, from_cell, is_comment, read_lines, split_rows
from aedtk.errors import UserError, some
from aedtk.review.counting.names import Named
from aedtk.review.counting.zones import localise, to_zone

TITLE_ROWS = 20  # above the header, at most

_KEYS = {
    "start": "start starttime startdatetime datetime timestamp begin begintime time recorded",
    "date": "date startdate day",
    "site": "site sitename siteid location station point plot",
    "zone": "timezone zone tz utcoffset",
}
_ROLE_OF = {key: role for role, keys in _KEYS.items() for key in keys.split()}
_TIME = re.compile(
    r"(?P<date>.+?)(?:T|_|,? +)(?P<hour>\d\d?)[:.h](?P<minute>\d\d)"
    r"(?:[:.](?P<second>\d\d(?:[.,]\d+)?))? ?(?P<half>[ap](?=\.?m))?(?:\.?m\.?)? ?(?P<zone>\D.*)?",
    re.IGNORECASE,
)
_YEAR_FIRST = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d"]
_PLAIN_DATES = [*_YEAR_FIRST, "%d.%m.%Y", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y"]
_PLAIN_DATES += ["%B %d, %Y"]
_EITHER_ORDER = re.compile(r"(\d\d?)[/-](\d\d?)[/-]\d{4}")
_ORDERS = (["%d/%m/%Y", "%d-%m-%Y"], ["%m/%d/%Y", "%m-%d-%Y"])


def read_times(path: Path, names: Collection[str]) -> dict[str, Named]:
    """By recording. Rows about other recordings are passed over, as a project's table has many."""
    rows, problems = [row for table in _tables(path) for row in _records(path, table)], Problems()
    if not rows:
        raise UserError(
            f"{path} has no rows under a header such as `filename,start,site`. Add them; "
            "either of the last two columns may be left out."
        )
    formats = _PLAIN_DATES + _order([row["start"] for _, row in rows])
    matches = match_names({row["filename"] for _, row in rows}, names)
    listed: dict[str, Named] = {}
    for line, row in rows:
        if name := matches.get(row["filename"]):
            with problems.collect():
                start = _start(row, formats, f"{path}:{line}") if row["start"] else None
                if listed.setdefault(name, Named(start, row["site"])) != (start, row["site"]):
                    problems.add(f"{path}:{line}: {name} is listed twice. Keep one of the rows.")
    problems.check()
    if not listed:
        raise UserError(
            f"{path} lists none of the recordings, which are {some(names, 3)}. Name them like that."
        )
    starts, sites = (sum(map(bool, column)) for column in zip(*listed.values(), strict=True))
    say(f"{path} gives the starts of {starts} and the sites of {sites} of {len(names)} recordings")
    return listed


def _tables(path: Path) -> Iterator[Iterable[Row]]:
    """A workbook's sheets, or a text split at the separator that its header has."""
    source = Source(path, LabelOptions())
    if workbook.is_workbook(source):
        yield from (table.rows() for table in workbook.sheets(source).values())
        return
    lines = read_lines(path)
    for separator in "\t;,":
        if any(_roles(re.split(f'"? *{separator} *"?', line)) for line in lines[:TITLE_ROWS]):
            yield split_rows(path, lines, separator)


def _roles(header: list[str]) -> list[str | None]:
    """What each column holds. Empty for a row that is no header."""
    roles = [_ROLE_OF.get(key_and_unit(c)[0].removesuffix("utc")) or role_of(c) for c in header]
    return roles if "filename" in roles and {"start", "date", "site"} & set(roles) else []


def _records(path: Path, table: Iterable[Row]) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row below the header, by role, with a date joined to its time."""
    rows = (row for row in table if not is_comment(row[1]))
    line, header = next((row for row in rows if _roles(row[1])), (0, []))
    roles = _roles(header)
    for role in ("filename", *_KEYS):
        if len(alike := [c for c, r in zip(header, roles, strict=True) if r == role]) > 1:
            raise UserError(f"{path}:{line}: {some(alike)} mean the same. Rename all but one.")
    is_utc = "start" in roles and "utc" in header[roles.index("start")].casefold()
    for line, cells in rows:
        filled = ("" if cell.casefold() in MISSING else from_cell(cell) for cell in cells)
        given = dict(zip(roles, filled, strict=False))
        record = {role: clean_label(given.get(role, "")) for role in _KEYS}
        record["start"] = f"{record['date']} {record['start']}".strip()
        record["zone"] = "UTC" if is_utc else record["zone"]
        yield line, record | {"filename": given.get("filename", "")}


def _order(starts: list[str]) -> list[str]:
    """The formats of dates such as 05/01/2024, if a day above 12 settles the table's order."""
    dates = [found for start in starts if (found := _EITHER_ORDER.match(start))]
    settled = [order for at, order in enumerate(_ORDERS) if any(int(d[at + 1]) > 12 for d in dates)]
    return settled[0] if len(settled) == 1 else []


def _start(row: dict[str, str], formats: list[str], place: str) -> datetime:
    text = row["start"]
    start, zone = _clock_time(text, formats)
    if start is None:
        is_open = _clock_time(text, _ORDERS[0])[0] or _clock_time(text, _ORDERS[1])[0]
        cause = "may have its day or its month first" if is_open else "is not a date and a time"
        raise UserError(f"{place}: {text!r} {cause}. Write it like 2024-05-31 17:30:00.")
    zone = zone or row["zone"]
    return localise(start, to_zone(zone, place), place) if zone else start


def _clock_time(text: str, formats: list[str]) -> tuple[datetime | None, str]:
    """A time, and the zone that follows it."""
    if found := _TIME.fullmatch(re.sub(r"^(\d{8}[T_ ]\d\d)(\d\d)(\d\d)", r"\1:\2:\3", text)):
        hour, second = int(found["hour"]), float((found["second"] or "0").replace(",", "."))
        if found["half"] and hour <= 12:
            hour = hour % 12 + 12 * (found["half"].lower() == "p")
        clock = f"{hour}:{found['minute']}:{second:09.6f}"
        for date in formats:
            with suppress(ValueError):
                start = datetime.strptime(f"{found['date']} {clock}", f"{date} %H:%M:%S.%f")
                return start, (found["zone"] or "").strip()
    return None, ""
