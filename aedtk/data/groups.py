"""Groups of recordings that must stay on one side of a split."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path

from aedtk.console import say
from aedtk.data.copies import find_copies
from aedtk.data.datadir import DataDir
from aedtk.data.labels import match_names
from aedtk.data.labels.classes import clean_label
from aedtk.data.lists import read_columns
from aedtk.data.problems import Problems
from aedtk.data.sources import sources_by_name
from aedtk.errors import UserError, some


def with_found_groups(data: DataDir) -> DataDir:
    """Keep copies together and, where no groups are given, clips whose names show one source."""
    groups = data.groups or _groups_by_name(data)
    if copies := find_copies(data.audio, data.durations):
        examples = some((f"{one} = {other}" for one, other in copies), 3)
        say(f"{len(copies)} recordings are links, copies or re-encodings of others: {examples}.")
    return replace(data, groups=_merged(groups, copies))


def crossing_groups(groups: Mapping[str, str], fold: Mapping[str, DataDir]) -> list[str]:
    """The groups that have recordings in several parts, each as `group (train, test)`."""
    parts_of = defaultdict(list)
    for part, data in fold.items():
        for group in {groups[id_] for id_ in data.audio if id_ in groups}:
            parts_of[group].append(part)
    return [f"{g} ({', '.join(parts)})" for g, parts in sorted(parts_of.items()) if parts[1:]]


def read_groups(path: Path, data: DataDir) -> dict[str, str]:
    """Rows of `filename group`."""
    rows, problems = read_columns(path, ["filename", "group"]), Problems()
    ids = match_names((cells[0] for _, cells in rows), data.audio)
    groups: dict[str, str] = {}
    spellings: dict[str, str] = {}  # North and north must not end up on two sides
    for line, (name, *cells) in rows:
        rest = [spellings.setdefault(text.casefold(), text) for text in map(clean_label, cells)]
        if len(rest) != 1:
            problems.add(f"{path}:{line}: write a file name and its group, parted by a tab.")
        elif name in ids and groups.setdefault(ids[name], rest[0]) != rest[0]:
            problems.add(f"{path}:{line}: {name} is in two groups. Keep one row.")
    problems.check()
    return _checked(groups, data, str(path))


def groups_by_pattern(pattern: str, data: DataDir) -> dict[str, str]:
    """An id's group is what a regular expression, or its first parenthesis, matches in it."""
    try:
        regex = re.compile(pattern)
    except re.error as error:
        raise UserError(f"--group-by {pattern} is not a regular expression: {error}.") from None
    matches = {id_: regex.search(id_) for id_ in data.audio}
    found = {id_: match[min(regex.groups, 1)] for id_, match in matches.items() if match}
    groups = {id_: text.strip() for id_, text in found.items() if text and text.strip()}
    return _checked(groups, data, f"--group-by {pattern}")


def _groups_by_name(data: DataDir) -> dict[str, str]:
    sources, are_enough = sources_by_name(data)
    names = sorted(set(sources.values()))
    if sources:
        said = f"By their names, {len(sources)} recordings come from {len(names)} sources"
        say(
            f"{said} ({some(names, 3)}). Each source is a group; --group-by '.*' turns that off."
            if are_enough
            else f"{said} ({some(names, 3)}): too few to keep apart, so scores may be too good."
        )
    return sources if are_enough else {}


def _merged(groups: Mapping[str, str], pairs: list[tuple[str, str]]) -> dict[str, str]:
    """The groups after joining each pair's. The shortest name stays: a copy's is usually longer."""
    merged_into: dict[str, str] = {}

    def group_of(id_: str) -> str:
        name = groups.get(id_, id_)
        while name in merged_into:
            name = merged_into[name]
        return name

    for pair in pairs:
        kept, *others = sorted(set(map(group_of, pair)), key=lambda name: (len(name), name))
        merged_into |= dict.fromkeys(others, kept)
    return {id_: group_of(id_) for id_ in sorted({*groups, *chain(*pairs)})}


def _checked(groups: dict[str, str], data: DataDir, source: str) -> dict[str, str]:
    others = [id_ for id_ in data.audio if id_ not in groups]
    if not groups:
        raise UserError(
            f"{source} fits none of the recordings' ids: {some(others, 3)}. Correct it."
        )
    if others:
        say(f"{source} gives no group to {some(others, 3)}. Each is a group of its own.")
    return groups
