"""Labels and detections as text. `read_labels` reads each format back unchanged.

Times are written to the microsecond and confidences to four places.
"""

import json
import re
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing

from aedtk.data.events import Event, Tags
from aedtk.data.tables import quoted, to_cell

Recordings = Mapping[str, list[Event]]

EVENTS_HEADER = ["filename", "onset", "offset", "event_label"]
TAG_SCORES_HEADER = ["filename", "event_label", "score"]
_TAG_NEEDS_QUOTES = re.compile(r'[,;|"]|^\[')


def events_tsv(events: Recordings) -> str:
    return "".join(tsv_parts(events))


def tsv_parts(events: Recordings) -> Iterator[str]:
    """DCASE's table, a recording at a time. One with no events gets a row with its name alone."""
    yield _table([[*EVENTS_HEADER, *_confidence_header(events.values())]])
    for name, own in events.items():
        yield _table([event_row(name, event) for event in own] or [[to_cell(name)]])


def event_row(name: str, event: Event) -> list[str]:
    return [to_cell(name), *_times(event), to_cell(event.label), *_confidence(event)]


def ranked_tsv_parts(events: Recordings) -> Iterator[str]:
    """The same table with the surest detection first, whichever recording it is in."""
    yield _table([[*EVENTS_HEADER, *_confidence_header(events.values())]])
    with closing(sqlite3.connect("")) as database:  # a temporary one, which sorts on disk
        database.execute("CREATE TABLE rows (doubt, line)")
        for name, own in events.items():
            rows = [(_doubt(e), event_row(name, e)) for e in own] or [(1, [to_cell(name)])]
            database.executemany(
                "INSERT INTO rows VALUES (?, ?)", [(doubt, _table([row])) for doubt, row in rows]
            )
        for (line,) in database.execute("SELECT line FROM rows ORDER BY doubt, rowid"):
            yield line


def _doubt(event: Event) -> float:
    return -(event.confidence or 0)


def tags_tsv(tags: Tags) -> str:
    """One row a recording, its tags joined by commas."""
    rows = [["filename", "event_labels"]]
    for name, labels in tags.items():
        joined = ",".join(quoted(x) if _TAG_NEEDS_QUOTES.search(x) else x for x in labels)
        rows.append([to_cell(name), to_cell(joined)] if labels else [to_cell(name)])
    return _table(rows)


def tag_scores_tsv(scores: Mapping[str, Mapping[str, float]]) -> str:
    """One row a recording and tag. Scores keep every digit, since rounding would make ties."""
    parts = [_table([TAG_SCORES_HEADER])]
    for name, by_tag in scores.items():  # millions of rows would fill memory as lists
        cell = to_cell(name)
        parts.append(_table([[cell, to_cell(tag), repr(float(z))] for tag, z in by_tag.items()]))
    return "".join(parts)


def audacity_labels(events: list[Event]) -> str:
    """One recording's label track, with any confidence in the label: `dog (p=0.93)`."""
    rows = []
    for event in events:
        label = event.label + "".join(f" (p={value})" for value in _confidence(event))
        rows.append([f"{event.onset:.6f}", f"{event.offset:.6f}", label])
    return _table(rows)


def raven_table(events: list[Event], high_frequency: float) -> str:
    """One recording's selection table. Selections reach from 0 to `high_frequency` hertz."""
    header = ["Selection", "View", "Channel", "Begin Time (s)", "End Time (s)", "Low Freq (Hz)"]
    header += ["High Freq (Hz)", "Annotation", *map(str.title, _confidence_header([events]))]
    rows = [header]
    for number, event in enumerate(events, 1):
        box = [*_times(event), "0.0", f"{high_frequency:.1f}"]
        label = to_cell(event.label)
        rows.append([str(number), "Spectrogram 1", "1", *box, label, *_confidence(event)])
    return _table(rows)


def json_parts(events: Recordings, ranked: bool = False) -> Iterator[str]:
    """An object that maps each recording to its list of events, a recording at a time."""
    yield "{"
    for position, (name, own) in enumerate(events.items()):
        fields = list(map(event_fields, sorted(own, key=_doubt) if ranked else own))
        member = json.dumps({name: fields}, indent=1, ensure_ascii=False)[1:-2]
        yield "," * bool(position) + member
    yield "\n}\n"


def event_fields(event: Event) -> dict[str, object]:
    values = [*map(float, _times(event)), event.label, *map(float, _confidence(event))]
    return dict(zip(Event._fields, values, strict=False))


def _times(event: Event) -> list[str]:
    return [f"{time:.6f}".removesuffix("000") for time in (event.onset, event.offset)]


def _confidence(event: Event) -> list[str]:
    return [] if event.confidence is None else [str(round(float(event.confidence), 4))]


def _confidence_header(lists: Iterable[list[Event]]) -> list[str]:
    has_any = any(event.confidence is not None for events in lists for event in events)
    return ["confidence"] if has_any else []


def _table(rows: list[list[str]]) -> str:
    return "".join("\t".join(row) + "\n" for row in rows)
