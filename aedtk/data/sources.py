"""Telling from their names which recordings are clips of one source."""

import re
from collections import Counter

from aedtk.data.datadir import DataDir

FEWEST_SOURCES = 3  # for a split into train, valid and test

_PIECE = "chunk|clip|cut|excerpt|frag|fragment|part|piece|seg|segment|slice|split|win|window"
_TIME = r"\d+(?:\.\d+)?"
# `rec_chunk3`, `rec_12.5s` and `rec_30_40` can only be clips; `rec_003` and `rec-B` may be.
_CUT = re.compile(rf"(.+?)[ _.@-]+(?:(?:{_PIECE})[ _.-]?\d+(?:[ _.-].*)?|{_TIME}m?s)", re.I)
_RANGE = re.compile(rf"(.+?)[_-]({_TIME})m?s?[_-]({_TIME})m?s?")
_NUMBERED = re.compile(r"(.+)[ _.-](?:\d+|[A-Z]|\(\d+\))")


def sources_by_name(data: DataDir) -> tuple[dict[str, str], bool]:
    """The source of each clip that shares one, and whether there are enough to split by."""
    cut, numbered = {}, {}
    for id_, path in data.audio.items():
        if source := _cut_from(path.stem, data.durations[id_]):
            cut[id_] = source
        elif match := _NUMBERED.fullmatch(path.stem):
            numbered[id_] = match[1]
    # `dog_01` and `dog_02` name a class, and `rec_01` to `rec_99` a whole collection.
    classes = {label.casefold() for label in data.classes}
    sizes = Counter([*cut.values(), *numbered.values()])
    shared = {name for name, size in sizes.items() if size > 1 and name.casefold() not in classes}
    cut = {id_: name for id_, name in cut.items() if name in shared}
    few = {name for name in shared if sizes[name] <= len(data.audio) / FEWEST_SOURCES}
    both = cut | {id_: name for id_, name in numbered.items() if name in few}
    if _can_be_split(data, both, 2 * FEWEST_SOURCES):
        return both, True
    return cut, _can_be_split(data, cut, FEWEST_SOURCES)


def _cut_from(stem: str, seconds: float) -> str | None:
    if match := _RANGE.fullmatch(stem):
        length = float(match[3]) - float(match[2])
        if any(abs(length * unit - seconds) < 0.1 * seconds for unit in (1, 0.001)):
            return match[1]
    return match[1] if (match := _CUT.fullmatch(stem)) else None


def _can_be_split(data: DataDir, sources: dict[str, str], fewest: int) -> bool:
    """Whether there are groups enough, in all and for most of the classes that had them."""
    held = [(label, id_) for id_ in data.audio for label in data.classes_in(id_)]
    before = Counter(label for label, _ in held)
    after = Counter(label for label, _ in {(label, sources.get(i, i)) for label, i in held})
    spoilt = sum(after[label] < FEWEST_SOURCES <= count for label, count in before.items())
    groups = {sources.get(id_, id_) for id_ in data.audio}
    return len(groups) >= fewest and spoilt <= len(before) / 2
