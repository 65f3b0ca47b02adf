"""Replacing a folder's outputs together, or moving them aside."""

import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from aedtk.errors import UserError
from aedtk.storage.files import locked
from aedtk.storage.written import Written


def update_outputs(
    out: Path, inputs: str, write: Callable[[Path], None], names: Sequence[str]
) -> bool:
    """Unless `out` has the outputs of these inputs, replace them. Says whether it did.

    `write` puts the new ones in an empty folder. `names` are all files and folders it may write.
    """
    if (out / "wav.scp").exists():
        raise UserError(f"{out} is a data directory, whose labels would be lost. Write elsewhere.")
    record, unfinished = out / ".written", out / ".unfinished"
    with locked(record):
        written = Written(record)
        written.check(_files(out, names))
        shutil.rmtree(unfinished, ignore_errors=True)
        if written.is_current(inputs):
            return False
        unfinished.mkdir()
        try:
            write(unfinished)
            outputs: dict[Path, Path | None] = {}
            for name in names:
                outputs |= dict.fromkeys(_files(out, [name]))
                outputs |= {out / p.relative_to(unfinished): p for p in _files(unfinished, [name])}
            written.replace(outputs, inputs, as_set=True)
        finally:
            shutil.rmtree(unfinished, ignore_errors=True)
        for path in reversed(_tree(out, names)):
            with suppress(OSError):  # only empty folders go
                path.rmdir()
    return True


def folder_for(paths: Sequence[Path], folder: Path) -> Path:
    """Make a folder where moving `paths` replaces nothing: `folder`, or `folder.2` and so on."""
    target, number = folder, 1
    while any((target / path.name).exists() for path in paths):
        number += 1
        target = folder.with_name(f"{folder.name}.{number}")
    target.mkdir(parents=True, exist_ok=True)
    return target


def _tree(folder: Path, names: Sequence[str]) -> list[Path]:
    return [path for name in names for path in (folder / name, *sorted((folder / name).rglob("*")))]


def _files(folder: Path, names: Sequence[str]) -> list[Path]:
    return [path for path in _tree(folder, names) if path.is_file()]
