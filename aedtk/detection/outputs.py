"""Replacing a folder's outputs: none of an earlier run stays, and no other file is lost."""

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from aedtk.errors import UserError, some
from aedtk.storage.files import locked
from aedtk.storage.written import Written

# Of decode. The tables that make a folder a result go first, and come back last.
OUTPUTS = ("events.tsv", "tags.tsv", "tag_scores.tsv", "scores")


def update_outputs(
    out: Path, inputs: str, write: Callable[[Path], None], names: Sequence[str] = OUTPUTS
) -> bool:
    """Unless `out` has the outputs of these inputs, replace them. Says whether it did.

    `write` puts the new ones in an empty folder.
    """
    if (out / "wav.scp").exists():
        raise UserError(f"{out} is a data directory, whose labels would be lost. Write elsewhere.")
    record, unfinished = out / ".written", out / ".decoding"
    with locked(record):
        written = Written(record)
        if others := written.foreign(_files(out, names)):
            raise UserError(
                f"This would replace files that it didn't write, or that were edited since: "
                f"{some(map(str, others), 3)}. Move them, or write elsewhere."
            )
        shutil.rmtree(unfinished, ignore_errors=True)
        if written.is_current(inputs):
            return False
        unfinished.mkdir()
        try:
            write(unfinished)
            new = {out / path.relative_to(unfinished): path for path in _files(unfinished, names)}
            with written.replacing(new, inputs):
                for name in names:
                    if (out / name).exists():
                        (out / name).replace(unfinished / f"old.{name}")
                for name in reversed(names):
                    if (unfinished / name).exists():
                        (unfinished / name).replace(out / name)
        finally:
            shutil.rmtree(unfinished, ignore_errors=True)
    return True


def _files(folder: Path, names: Sequence[str]) -> list[Path]:
    places = [folder / name for name in names]
    return [path for top in places for path in (top, *sorted(top.rglob("*"))) if path.is_file()]
