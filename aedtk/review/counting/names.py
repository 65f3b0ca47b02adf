"""The start time and the site that a recording's name gives."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import PurePosixPath
from typing import NamedTuple

from aedtk.errors import UserError

# AudioMoth's 20240501_053000, and Song Meter's POND_20240501_053000 or POND_0+1_20240501$053000.
_USUAL = re.compile(
    r"(?P<site>.*?)(?:_+(?:0\+1|[01-])_*)?[_ -]*(?<!\d)"
    r"(?P<date>(?:19|20)\d\d-?\d\d-?\d\d)[_$T -](?P<time>\d\d[-:]?\d\d[-:]?\d\d)(?!\d)(?P<utc>Z)?"
)
_HEXADECIMAL = re.compile(r"5[89A-F][0-9A-F]{6}\.WAV|6[0-9A-F]{7}\.WAV")  # early AudioMoths
_NO_SITE = re.compile(r"data\d?|(19|20)\d\d([_-]?\d\d){2}", re.IGNORECASE)  # recorders' folders
_CODES = dict.fromkeys("ymdHMS", r"\d\d") | {"Y": r"\d{4}", "j": r"\d{3}", "f": r"\d{1,6}"}
_CODES |= {"b": "[A-Za-z]{3}", "z": r"Z|[+-]\d\d:?\d\d"}


class Named(NamedTuple):
    start: datetime | None = None
    site: str = ""


def usual_name(name: str) -> Named:
    """What recorders call their files. The site is what comes before the date."""
    path = PurePosixPath(name)
    if _HEXADECIMAL.fullmatch(path.name) and not path.stem.isdecimal():
        return Named(datetime.fromtimestamp(int(path.stem, 16), UTC))
    if found := _USUAL.match(path.stem):
        with suppress(ValueError):
            text = f"{found['date']}T{found['time']}{found['utc'] or ''}"
            return Named(datetime.fromisoformat(re.sub("[-:]", "", text)), found["site"])
    return Named()


def folder_site(name: str) -> str:
    """A recording's folders, without those that recorders make themselves."""
    return "/".join(part for part in name.split("/")[:-1] if not _NO_SITE.fullmatch(part))


class Pattern:
    """A user's `{site}/*_%Y%m%d_%H%M`: strftime's codes, `{site}`, and `*` for any other text."""

    def __init__(self, text: str) -> None:
        self.text, self.codes = text, re.findall("%(.?)", text)
        used = set(self.codes)
        is_whole = used & {"Y", "y"} and ("j" in used or ("d" in used and used & {"m", "b"}))
        is_known = used <= _CODES.keys() and len(used) == len(self.codes)
        is_time = is_known and is_whole and "H" in used
        if text.count("{site}") > 1 or not (is_time or (not used and "{site}" in text)):
            raise UserError(
                f"--pattern {text}: give the year, month, day and hour, each once, as in "
                f"'{{site}}_%Y-%m-%d_%H%M'. The codes are %{' %'.join(_CODES)}."
            )
        parts = re.split(r"(%.|\{site\}|\*)", text)
        self.regex = re.compile(rf"(?:^|/){''.join(map(_regex, parts))}(?:\.\w+)?$")

    def read(self, path: str) -> Named:
        """The pattern describes the end of the path, with or without its suffix."""
        if found := self.regex.search(path):
            with suppress(ValueError):
                values = " ".join(found[code] for code in self.codes)
                start = datetime.strptime(values, " ".join(f"%{code}" for code in self.codes))
                return Named(start if self.codes else None, found.groupdict().get("site", ""))
        raise UserError(
            f"{path} doesn't fit --pattern {self.text}. Write * for the parts that vary, or list "
            "such recordings in --times."
        )


def _regex(part: str) -> str:
    if part.startswith("%"):
        return f"(?P<{part[1]}>{_CODES[part[1]]})"
    return {"{site}": "(?P<site>[^/]+?)", "*": "[^/]*?"}.get(part, re.escape(part))
