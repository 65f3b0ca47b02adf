"""Folds and groups that the user fixes, and writing a data directory with its folds."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from aedtk.console import say
from aedtk.data.datadir import DataDir, write_datadir
from aedtk.data.labels import match_names
from aedtk.data.labels.header import role_of
from aedtk.data.outputs import replace_files
from aedtk.data.problems import Problems
from aedtk.data.splits import VALID_SHARE, Folds, hold_out
from aedtk.data.tables import Row, read_rows
from aedtk.errors import UserError, some
from aedtk.storage.files import locked, write_text

PARTS = ("train", "valid", "test")

_FOLD_NAME = re.compile(r"(?!all$)\w[\w.-]*")
_WRITTEN = re.compile(rf"\.|all|{_FOLD_NAME.pattern}/({'|'.join(PARTS)})")


def write_folds(data: DataDir, folds: Folds) -> None:
    """Write `all/` and `FOLD/PART/` under the data's path; with no folds, write that path itself.

    Data directories that an earlier run wrote there, and this one doesn't, are removed.
    """
    root = data.path
    sets: dict[str, Iterable[str]] = {"all" if folds else ".": data.audio}
    sets |= {f"{name}/{part}": ids for name, fold in folds.items() for part, ids in fold.items()}
    record = root / ".folds"
    with locked(root / "wav.scp"):
        earlier = record.read_text("utf-8").split() if record.exists() else []
        stale = [name for name in earlier if name not in sets and _WRITTEN.fullmatch(name)]
        write_text(record, "\n".join([*sets, *stale]))
        for name in stale:
            replace_files(root / name, {})
            for folder in [Path(name), *Path(name).parents][:-1]:
                with suppress(OSError):  # it holds something else as well
                    (root / folder).rmdir()
        for name, ids in sets.items():
            write_datadir(data.subset(ids, root / name), root)
        write_text(record, "\n".join(sets))


def read_fold_table(
    path: Path, data: DataDir, valid: float = VALID_SHARE, seed: int = 0, skip_missing: bool = False
) -> Folds:
    """Rows of `filename fold train|valid|test`. A fold with no valid rows holds some train out."""
    rows, problems = _rows(path), Problems()
    ids = match_names((cells[0] for _, cells in rows), data.audio)
    sides: dict[str, dict[str, str]] = defaultdict(dict)
    for line, cells in rows:
        if len(cells) != 3 or cells[2].lower() not in PARTS or not _FOLD_NAME.fullmatch(cells[1]):
            problems.add(
                f"{path}:{line}: write a file name, a fold's name such as 1 or eval, "
                f"and one of {', '.join(PARTS)}."
            )
            continue
        name, fold, part = cells[0], cells[1], cells[2].lower()
        if name in ids and sides[fold].setdefault(ids[name], part) != part:
            problems.add(f"{path}:{line}: {name} is on two sides of fold {fold}. Keep one row.")
        elif name not in ids and not skip_missing:
            problems.add(
                f"{path}:{line}: {name} is not among the labelled recordings. "
                "Correct the name, or give --skip-missing."
            )
    problems.check()
    if not sides:
        raise UserError(f"{path} lists none of the recordings. Check its file names.")

    folds = {}
    for fold, side_of in sorted(sides.items()):
        parts = {part: sorted(i for i, side in side_of.items() if side == part) for part in PARTS}
        if not parts["train"]:
            raise UserError(f"{path}: fold {fold} has nothing to train on. Add train rows.")
        if not parts["valid"]:
            parts |= hold_out(data, parts["train"], valid, seed)
        folds[fold] = {part: members for part, members in parts.items() if members}
    return folds


def read_groups(path: Path, data: DataDir) -> dict[str, str]:
    """Rows of `filename group`."""
    rows, problems = _rows(path), Problems()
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


def _rows(path: Path) -> list[Row]:
    """The rows after the header, if there is one."""
    rows = read_rows(path)
    header = next(
        (at for at, (_, cells) in enumerate(rows[:10]) if role_of(cells[0]) == "filename"), -1
    )
    return rows[header + 1 :]
