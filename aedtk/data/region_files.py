"""`regions.tsv` and Kaldi's `segments`: finding, reading and writing them."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import reduce
from pathlib import Path

from aedtk.console import say
from aedtk.data.checks import OVERRUN_SECONDS
from aedtk.data.events import Region, Regions
from aedtk.data.labels import LabelOptions, Labels, match_names
from aedtk.data.labels.classes import clean_label
from aedtk.data.labels.times import to_seconds
from aedtk.data.lists import read_columns
from aedtk.data.problems import Problems
from aedtk.data.regions import covered, intersection, restrict, without_unknown
from aedtk.data.tables import read_lines, to_cell
from aedtk.errors import some

REGIONS_FILE = "regions.tsv"

Segments = dict[str, tuple[str, Region]]  # by utterance, its recording and its times


def find_regions(
    folder: Path,
    audio: Mapping[str, Path],
    labels: Labels,
    options: LabelOptions,
    problems: Problems,
    missing: Problems,
) -> Regions:
    """Each regions.tsv speaks for the recordings whose audio or labels are under its folder.

    Beside the only label file or folder, it speaks for all.
    """
    roots = [folder, *(path if path.is_dir() else path.parent for path in options.paths)]
    inside: dict[Path, set[str]] = {root: set() if roots[2:] else set(audio) for root in roots}
    for id_, path in [*audio.items(), *((i, path) for i, (path, _) in labels.origins.items())]:
        inside.setdefault(path.parent, set()).add(id_)
    for place, ids in [(place, set(ids)) for place, ids in inside.items()]:
        for parent in place.parents:
            if any(parent.is_relative_to(root) for root in roots):
                inside.setdefault(parent, set()).update(ids)

    regions: Regions = {}
    files = sorted(filter(Path.is_file, (place / REGIONS_FILE for place in inside)))
    for path in files:
        found = read_regions(path, audio, problems, missing, inside[path.parent])
        for id_ in sorted({*inside[path.parent], *found}):
            regions.setdefault(id_, []).extend(found.get(id_, []))
    if files:
        say(f"Regions: {some(map(str, files), 3)}. Outside them, nothing is learnt or counted.")
    return regions


def read_regions(
    path: Path,
    ids: Collection[str],
    problems: Problems,
    missing: Problems,
    nearest: Collection[str] = (),
) -> Regions:
    """Rows of `filename onset offset [event_label]`. A name is first sought among `nearest`."""
    rows = read_columns(path, ["filename", "onset", "offset", "label"])
    names = {cells[0] for _, cells in rows}
    matches = match_names(names, nearest)
    matches |= match_names(names.difference(matches), ids)
    regions = defaultdict(list)
    for line, (name, *cells) in rows:
        if name not in matches:
            missing.add(
                f"{path}:{line}: {name} fits no recording, or more than one. "
                "Correct the name, with its folder and suffix, or give prep-data --skip-missing."
            )
        elif 2 <= len(cells) <= 3 and (region := _region(*cells)):
            regions[matches[name]].append(region)
        else:
            problems.add(
                f"{path}:{line}: write a file name, an onset and a later offset in seconds, "
                "and a class if the region is for only one."
            )
    return dict(regions)


def read_segments(path: Path, ids: Collection[str], problems: Problems) -> Segments:
    """Kaldi's lines of `utterance recording start end`, where an end of -1 is the recording's."""
    segments: Segments = {}
    for line, text in enumerate(read_lines(path), 1):
        cells = [cell.strip() for cell in text.strip().split("\t" if "\t" in text else None)]
        if not any(cells):
            continue
        if len(cells) != 4 or not (region := _region(*cells[2:])):
            problems.add(
                f"{path}:{line}: write an utterance, its recording, and a start and a later end "
                "in seconds."
            )
        elif cells[1] not in ids:
            problems.add(f"{path}:{line}: {cells[1]} is not in wav.scp. Add it, or correct it.")
        elif segments.setdefault(cells[0], (cells[1], region)) != (cells[1], region):
            problems.add(f"{path}:{line}: {cells[0]} is listed twice. Keep one of them.")
    return segments


def by_recording(labels: Labels, segments: Segments, ids: Collection[str]) -> Labels:
    """Move events that are listed by utterance, and timed from its start, to their recording."""
    if labels.events is None or all(name in ids for name in labels.events):
        return labels
    moved = replace(labels, events={}, origins={})
    for name, events in labels.events.items():
        id_, (start, *_) = segments.get(name, (name, Region(0, 0)))
        shifted = [e._replace(onset=e.onset + start, offset=e.offset + start) for e in events]
        moved.add(replace(labels, events={name: shifted}), name, id_)
    return moved


def within_segments(regions: Regions | None, segments: Segments, ids: Iterable[str]) -> Regions:
    """The segments as regions or, where there are regions too, what both cover."""
    listed: Regions = {id_: [] for id_ in ids}
    for id_, region in segments.values():
        listed[id_].append(region)
    if regions is None:
        return listed
    return {id_: restrict(regions.get(id_, []), covered(own)) for id_, own in listed.items()}


def complete_regions(
    given: Regions,
    unknown: Regions,
    durations: Mapping[str, float],
    classes: list[str],
    problems: Problems,
) -> Regions | None:
    """Regions for every recording, inside its length. None if all audio is labelled."""
    if not given and not any(unknown.values()):
        return None
    regions = {}
    for id_, duration in durations.items():
        listed = given.get(id_, [Region(0, duration)])
        end = max((r.onset if r.offset == math.inf else r.offset for r in listed), default=0)
        if end > duration + OVERRUN_SECONDS:
            problems.add(
                f"A region of {id_} reaches {end:g} s, but the recording is {duration:g} s long. "
                f"Write seconds in {REGIONS_FILE} and segments, and -1 for a recording's end."
            )
        if unknown.get(id_):
            listed = without_unknown(listed, unknown[id_], classes or [""], duration)
        regions[id_] = restrict(listed, [(0, duration)])
    return regions


def with_class_names(regions: Regions, classes: list[str], renames: Mapping[str, str]) -> Regions:
    """Spell and rename the regions' classes as the labels' were."""
    spelling = {label.casefold(): label for label in classes}
    new_name = {clean_label(old).casefold(): clean_label(new) for old, new in renames.items()}
    sources, strays = defaultdict(list), []
    for old in sorted({r.label.casefold() for listed in regions.values() for r in listed} - {""}):
        if (new := new_name.get(old, old).casefold()) in spelling:
            sources[spelling[new]].append(old)
        elif new:
            strays.append(old)
    if strays:
        say(f"{REGIONS_FILE} names {some(strays)}, which no label does. Those rows aren't used.")

    def renamed(listed: list[Region]) -> Iterator[Region]:
        yield from (region for region in listed if not region.label)
        folded = [r._replace(label=r.label.casefold()) for r in listed if r.label]
        for label, olds in sources.items():  # a merged class is complete where all its parts are
            for stretch in reduce(intersection, (covered(folded, old) for old in olds)):
                yield Region(*stretch, label)

    return {id_: list(renamed(listed)) for id_, listed in regions.items()}


def regions_tsv(regions: Regions) -> str:
    rows = [
        f"{to_cell(id_)}\t{round(onset, 6)}\t{round(offset, 6)}\t{to_cell(label)}".rstrip("\t")
        for id_, listed in regions.items()
        for onset, offset, label in listed
    ]
    return "\n".join(["filename\tonset\toffset\tevent_label", *rows, ""])


def _region(onset: str, offset: str, label: str = "") -> Region | None:
    start, end = to_seconds(onset), to_seconds(offset)
    end = math.inf if end == -1 else end
    if start is None or end is None or not 0 <= start < end:
        return None
    return Region(start, end, clean_label(label))
