"""Reading a table of folds, and writing a data directory with its folds."""

import re
import unicodedata
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from aedtk.console import say
from aedtk.data.corpus_split import usual_spelling
from aedtk.data.datadir import DataDir, write_datadir
from aedtk.data.labels import match_names
from aedtk.data.lists import read_columns
from aedtk.data.outputs import replace_files
from aedtk.data.problems import Problems
from aedtk.data.splits import PARTS, Folds
from aedtk.errors import UserError, some
from aedtk.storage.files import locked, write_text

_FOLD_NAME = re.compile(r"(?!all$)\w[\w.-]*")
_WRITTEN = re.compile(rf"\.|all|{_FOLD_NAME.pattern}/({'|'.join(PARTS)})")


def write_folds(data: DataDir, folds: Folds) -> None:
    """Write `all/` and `FOLD/PART/` under the data's path; with no folds, write that path itself.

    Data directories that an earlier run wrote there, and this one doesn't, are removed.
    """
    root = data.path
    sets = {"all" if folds else ".": data}
    sets |= {f"{name}/{part}": fold[part] for name, fold in folds.items() for part in fold}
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
        for name, part in sets.items():
            write_datadir(replace(part, path=root / name), root)
        write_text(record, "\n".join(sets))


def read_fold_table(
    path: Path, data: DataDir, skip_missing: bool = False
) -> dict[str, dict[str, str]]:
    """Rows of `filename fold train|valid|test`, as each fold's part for each recording."""
    rows, problems = read_columns(path, ["filename", "fold", "part"]), Problems()
    ids = match_names((cells[0] for _, cells in rows), data.audio)
    sides: dict[str, dict[str, str]] = defaultdict(dict)
    for line, cells in rows:
        name, fold, part = [*cells, "", ""][:3]
        fold, part = _fold_name(fold), usual_spelling(part)
        if len(cells) != 3 or part not in PARTS or not _FOLD_NAME.fullmatch(fold):
            problems.add(
                f"{path}:{line}: write a file name, a fold's name such as 1 or eval, "
                f"and one of {', '.join(PARTS)}."
            )
            continue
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
    for fold, side_of in sides.items():
        if "train" not in side_of.values():
            raise UserError(f"{path}: fold {fold} has nothing to train on. Add train rows.")
    if unlisted := sorted(set(data.audio).difference(*sides.values())):
        say(f"{len(unlisted)} recordings are not in {path}, and go unused: {some(unlisted, 3)}.")
    return dict(sorted(sides.items()))


def _fold_name(cell: str) -> str:
    """A spreadsheet may have written 1 as 1.0."""
    return re.sub(r"^(\d+)[.,]0+$", r"\1", unicodedata.normalize("NFKC", cell))
