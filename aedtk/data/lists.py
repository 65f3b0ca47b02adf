"""A data directory's plain lists: wav.scp, classes.txt and other files of `id value` lines."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from aedtk.data.audio import check_channel
from aedtk.data.labels import Labels
from aedtk.data.labels.classes import clean_label, count_labels
from aedtk.data.labels.header import role_of
from aedtk.data.labels.types import MAX_CLASSES
from aedtk.data.problems import Problems
from aedtk.data.tables import Row, is_comment, read_lines, read_rows
from aedtk.errors import UserError, some

_UNWRITABLE = re.compile(r"[\t\r\n\ud800-\udfff]")
_SPLIT_ROLES = {"fold": "fold", "group": "group", "part": "part", "split": "part", "set": "part"}


def read_pairs(path: Path, problems: Problems) -> dict[str, tuple[int, str]]:
    """Each id's line number and value. They are parted by a tab, or else by the first space."""
    pairs: dict[str, tuple[int, str]] = {}
    for line, text in enumerate(read_lines(path) if path.exists() else [], 1):
        text = text.strip()
        cells = [cell.strip() for cell in text.split("\t" if "\t" in text else None, 1)]
        if len(cells) == 1:
            problems.add(f"{path}:{line}: {text[:80]!r} is not an id and a value. Add the other.")
        elif cells and pairs.setdefault(cells[0], (line, cells[1]))[0] != line:
            first = pairs[cells[0]][0]
            problems.add(f"{path}:{line}: {cells[0]} is on line {first} too. Keep one of them.")
    return pairs


def read_columns(path: Path, roles: Sequence[str]) -> list[Row]:
    """A table's rows, with their cells in the order of the roles.

    A header may name the columns in any order. A role that it doesn't name gets the next other one.
    """
    rows = [row for row in read_rows(path) if not is_comment(row[1])]
    for at, (_, header) in enumerate(rows[:10]):
        names = [_SPLIT_ROLES.get(cell.casefold()) or role_of(cell) for cell in header]
        if "filename" in names:
            others = [n for n, cell in enumerate(header) if cell and names[n] not in roles]
            columns = [
                names.index(role) if role in names else others.pop(0) if others else len(header)
                for role in roles
            ]
            if not set(roles) <= set(names):  # which of them is meant would be a guess
                columns += others
            body = [row for row in rows[at + 1 :] if row[1] != header]
            return [(line, _cells(cells, columns)) for line, cells in body]
    return rows


def _cells(cells: list[str], columns: list[int]) -> list[str]:
    chosen = [cells[column] if column < len(cells) else "" for column in columns]
    while len(chosen) > 1 and not chosen[-1]:
        chosen.pop()
    return chosen


def read_channels(path: Path, problems: Problems) -> dict[str, str]:
    channels = {}
    for id_, (line, text) in read_pairs(path, problems).items():
        try:
            channels[id_] = check_channel(text)
        except UserError as error:
            problems.add(f"{path}:{line}: {error}")
    return channels


def pairs_text(values: Mapping[str, str]) -> str:
    for id_, value in values.items():
        if _UNWRITABLE.search(id_ + value):
            raise UserError(
                f"The name {id_!r} ({value!r}) holds a tab, a line break or bytes that are not "
                "UTF-8. Rename it."
            )
    return "".join(f"{id_}\t{value}\n" for id_, value in values.items())


def read_wav_scp(path: Path, problems: Problems) -> dict[str, Path]:
    """Relative paths start at the file's folder or, as in Kaldi, at the current one."""
    folder, audio = path.parent.resolve(), {}
    for id_, (line, text) in read_pairs(path, problems).items():
        if text.endswith("|") or text.startswith("|"):
            problems.add(
                f"{path}:{line}: this is a command, and commands are never run. "
                "Convert the audio to a file and give that file's path."
            )
        file = Path(os.path.normpath(folder / text))
        if not text.startswith("/") and not file.exists() and Path(text).exists():
            file = Path(text).absolute()
        audio[id_] = file
    return audio


def read_classes(path: Path, problems: Problems) -> list[str]:
    """One class a line, in the order that models and tables use."""
    classes: dict[str, str] = {}
    for line, text in enumerate(read_lines(path) if path.exists() else [], 1):
        label = clean_label(text)
        if label.casefold() in classes:
            problems.add(f"{path}:{line}: the class {label} is listed twice. Keep one of them.")
        elif label:
            classes[label.casefold()] = label
        if len(classes) > MAX_CLASSES:
            raise UserError(f"{path} is past the limit of {MAX_CLASSES:,} classes. List fewer.")
    return list(classes.values())


def check_classes(labels: Labels, listed: list[str], path: Path, problems: Problems) -> list[str]:
    """The listed classes, which must cover the labels; with none listed, the labels' own."""
    used = set(count_labels(labels))
    unlisted = sorted(used.difference(listed))
    if listed and unlisted:
        problems.add(
            f"{path} doesn't list {some(unlisted)}, which the labels use. "
            "Add each, or spell it as the list does."
        )
    return listed or unlisted
