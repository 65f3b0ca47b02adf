"""What the scripts in the recipes' local/ folders share."""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from aedtk.data.events import Events, Tags
from aedtk.data.labels.write import events_tsv, tags_tsv
from aedtk.errors import UserError
from aedtk.storage.files import write_text

Folds = dict[str, dict[str, list[str]]]  # fold -> train, valid or test -> file names


def run(script: Callable[..., None]) -> None:
    """Call a function with the command line's paths. A user's mistake gets one message."""
    try:
        script(*map(Path, sys.argv[1:]))
    except (UserError, OSError) as error:
        sys.exit(f"{Path(sys.argv[0]).name}: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def search(corpus: Path, landmark: str) -> Path | None:
    """The folder that holds the path `landmark`: `corpus`, or one up to two levels inside it."""
    folders = (corpus, *sorted(corpus.glob("*")), *sorted(corpus.glob("*/*")))
    return next((folder for folder in folders if any(folder.glob(landmark))), None)


def find(corpus: Path, landmark: str) -> Path:
    """Like `search`, for what a corpus can't do without."""
    if folder := search(corpus, landmark):
        return folder
    raise UserError(
        f"found no {landmark} in {corpus.absolute()}. Name the unpacked corpus with --corpus DIR; "
        "the recipe's README.md shows its layout."
    )


def cross_validation(fold_of: dict[str, str]) -> Folds:
    """Each fold tests on its own files and trains on all others."""
    return {
        fold: {
            "train": [name for name in fold_of if fold_of[name] != fold],
            "test": [name for name in fold_of if fold_of[name] == fold],
        }
        for fold in sorted(set(fold_of.values()))
    }


def column(table: Path, index: int, separator: str) -> list[str]:
    """One column of a corpus's list, which has no header."""
    lines = enumerate(table.read_text("utf-8-sig", "replace").splitlines(), 1)
    rows = {number: line.split(separator) for number, line in lines if line.strip()}
    for number, cells in rows.items():
        if len(cells) <= index:
            raise UserError(f"{table}:{number}: this row is cut short. Unpack the corpus again.")
    return [cells[index].strip() for cells in rows.values()]


def audio_names(files: Iterable[Path], corpus: Path) -> list[str]:
    """How the tables name audio files, all of which must be there."""
    files = list(files)
    if missing := [file for file in files if not file.is_file()]:
        raise UserError(
            f"{len(missing)} of {len(files)} audio files are missing, such as {missing[0]}. "
            "Unpack all of the corpus's archives."
        )
    return [file.relative_to(corpus).as_posix() for file in files]


def write_tables(
    folder: Path, folds: Folds, *, events: Events | None = None, tags: Tags | None = None
) -> None:
    """Write labels.tsv and folds.tsv, for `aedtk prep-data --labels ... --fold-table ...`."""
    write_text(folder / "labels.tsv", tags_tsv(tags) if tags else events_tsv(events or {}))
    rows = [
        f"{name}\t{fold}\t{part}\n"
        for fold, parts in folds.items()
        for part, names in parts.items()
        for name in names
    ]
    write_text(folder / "folds.tsv", "filename\tfold\tpart\n" + "".join(rows))
