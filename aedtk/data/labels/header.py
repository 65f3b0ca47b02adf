"""What the names of a table's columns mean."""

import re
from functools import lru_cache

from aedtk.data.labels.layout import cell

# Column names without case, spaces, punctuation or units. The earlier name wins.
_NAMES = {
    "filename": "beginpath beginfile filename filepath file path audiofilename audiofile audiopath "
    "audiofilepath wavfile fname slicefilename soundfile soundfiles fileid recording recordingid "
    "itemid segmentid clip clipid clipname audio wav",
    "onset": "onset eventonset onsettime begintime starttime start begin tstart tmin from time "
    "timestamp",
    "offset": "offset eventoffset offsettime endtime stoptime end stop tend tmax to",
    "duration": "duration eventduration dur length deltatime",
    "label": "eventlabel eventlabels label labels classname class classes annotation species "
    "commonname category tag tags soundevent soundeventrecording event eventtype sound calltype "
    "behavior behaviour type",
    "confidence": "confidence score probability prob conf",
}
_ROLE_OF = {name: role for role, names in _NAMES.items() for name in names.split()}
_RANK = {name: rank for rank, name in enumerate(_ROLE_OF)}

COUNTED = 0.0  # the unit of samples and frames, whose length only the user knows
_UNITS = dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1.0)
_UNITS |= dict.fromkeys(["ms", "msec", "millis", "millisecond", "milliseconds"], 0.001)
_UNITS |= dict.fromkeys(["min", "mins", "minute", "minutes"], 60.0)
_UNITS |= dict.fromkeys(["sample", "samples", "frame", "frames"], COUNTED)
_OTHER_UNITS = re.compile(r"|-|%|k?hz|db|text")
_CLOCK_UNIT = re.compile(r"(h+:)?m+:s+(\.\w+)?")


class Header:
    def __init__(self, line: int, cells: list[str]) -> None:
        self.line, self.cells = line, cells
        self.keys = [key_and_unit(text)[0] for text in cells]
        self.units = [key_and_unit(text)[1] for text in cells]

    def find(self, *keys: str) -> int | None:
        """The column with the first of these keys that is there."""
        return next((self.keys.index(key) for key in keys if key in self.keys), None)

    def get(self, cells: list[str], *keys: str) -> str:
        return cell(cells, self.find(*keys))

    def named(self, role: str) -> list[int]:
        """The columns with one of a role's usual names, the likeliest first."""
        found = [at for at in range(len(self.cells)) if _ROLE_OF.get(self.stem(at)) == role]
        return sorted(found, key=lambda at: (self.units[at] == COUNTED, _RANK[self.stem(at)]))

    def stem(self, at: int) -> str:
        """`start` for `Start`, `start_2` and `Start.1`."""
        return self.keys[at].rstrip("0123456789")

    def are_alike(self, one: int, other: int) -> bool:
        return (self.stem(one), self.units[one]) == (self.stem(other), self.units[other])

    def number(self, name: str) -> int | None:
        """The column that the user means by a name or number. A ValueError if there is none."""
        if name.isdecimal():
            return range(len(self.cells)).index(int(name) - 1)
        return [fold(text) for text in self.cells].index(fold(name)) if name else None

    def take_units(self, line: int, cells: list[str]) -> None:
        """Take in the row below, if it gives the columns' units."""
        words = [text.strip("()[] ").lower().removeprefix("in ") for text in cells]
        others = [word for word in words if word not in _UNITS and not _CLOCK_UNIT.fullmatch(word)]
        if len(words) > 1 and all(map(_OTHER_UNITS.fullmatch, others)):
            self.line = line
            self.units = [_UNITS.get(cell(words, at), old) for at, old in enumerate(self.units)]


def role_of(text: str) -> str | None:
    """The role that a header cell names, if it is a usual name."""
    return _ROLE_OF.get(key_and_unit(text)[0])


@lru_cache(maxsize=1 << 10)  # every format looks for its header in the same rows
def key_and_unit(text: str) -> tuple[str, float]:
    spaced = re.sub(r"\(.*:.*\)|(?<=[a-z])(?=[A-Z])", " ", text[:100])
    words = re.findall(r"[^\W_]+", spaced.lower())
    if len(words) > 1 and words[-1] in _UNITS and words[0] != "t":
        return "".join(word for word in words[:-1] if word != "in"), _UNITS[words[-1]]
    return "".join(words), 1.0


def fold(text: str) -> str:
    return " ".join(text.casefold().split())
