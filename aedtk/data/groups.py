"""Groups of recordings that must stay on one side of a split."""

import re
from pathlib import Path

from aedtk.console import say
from aedtk.data.datadir import DataDir
from aedtk.data.labels import match_names
from aedtk.data.lists import read_columns
from aedtk.data.problems import Problems
from aedtk.errors import UserError, some


def read_groups(path: Path, data: DataDir) -> dict[str, str]:
    """Rows of `filename group`."""
    rows, problems = read_columns(path, ["filename"]), Problems()
    ids = match_names((cells[0] for _, cells in rows), data.audio)
    groups: dict[str, str] = {}
    for line, (name, *rest) in rows:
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


def _checked(groups: dict[str, str], data: DataDir, source: str) -> dict[str, str]:
    others = [id_ for id_ in data.audio if id_ not in groups]
    if not groups:
        raise UserError(
            f"{source} fits none of the recordings' ids: {some(others, 3)}. Correct it."
        )
    if others:
        say(f"{source} gives no group to {some(others, 3)}. Each is a group of its own.")
    return groups
