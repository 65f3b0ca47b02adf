"""Praat's TextGrids, long or short. An interval or point with no text is no event."""

import re

from aedtk.data.labels.entries import Entry, collect_tiers
from aedtk.data.labels.source import Source
from aedtk.data.labels.types import Labels

_SIGNATURE = re.compile(r'\s*File type = "ooTextFile.*\s+(Object class = )?"TextGrid"')
_INTERVAL_COUNT = re.compile(r"^ *(?:intervals|points): size = (\d+)", re.MULTILINE)
_SHORT_COUNT = re.compile(r'^"(?:Interval|Text)Tier"\n.*\n.*\n.*\n(\d+)', re.MULTILINE)


def read(source: Source) -> Labels | None:
    if not _SIGNATURE.match("\n".join(line[:100] for line in source.lines[:5])):
        return None
    from praatio.utilities.errors import PraatioException
    from praatio.utilities.textgrid_io import parseTextgridStr

    # praatio counts on Praat's own blank line and last line end.
    first, second, *rest = filter(None, map(str.strip, source.lines))
    text = "\n".join([first, second, "", *rest, ""])
    entries = [Entry(1)]
    with source.parsing("a TextGrid", PraatioException):
        tiers = parseTextgridStr(text, includeEmptyIntervals=True)["tiers"]
        counts = _INTERVAL_COUNT.findall(text) or _SHORT_COUNT.findall(text)
        if [len(tier["entries"]) for tier in tiers] != list(map(int, counts)):
            raise ValueError("cut short")
        for tier in tiers:
            name = tier["name"] or "unnamed"
            for number, (*times, label) in enumerate(tier["entries"], 1):
                if label:
                    entries.append(Entry(number, "", times[0], times[-1], label, tier=name))
    return collect_tiers(source, entries)
