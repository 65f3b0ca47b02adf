"""Replacing decode's outputs: none of an earlier run stays, and no other file is lost."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from aedtk.errors import UserError, some
from aedtk.files import locked, write_text

# The tables that make a folder a result go first, and come back last.
OUTPUTS = ("events.tsv", "tags.tsv", "tag_scores.tsv", "scores")
RECORD = ".decoded"  # digests of the files as decode wrote them


@contextmanager
def replacing_outputs(out: Path) -> Iterator[Path]:
    """Yield an empty folder, whose files replace the outputs in `out` if the block ends well."""
    if (out / "wav.scp").exists():
        raise UserError(f"{out} is a data directory, whose labels would be lost. Decode elsewhere.")
    record, unfinished = out / RECORD, out / ".decoding"
    with locked(record):
        ours, old = set(record.read_text().split() if record.exists() else ()), _digests(out)
        if others := [str(path) for path, digest in old.items() if digest not in ours]:
            raise UserError(
                f"Decoding would replace files that it didn't write, or that were edited since: "
                f"{some(others, 3)}. Move them, or decode elsewhere."
            )
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.mkdir()
        try:
            yield unfinished
            new = list(_digests(unfinished).values())
            write_text(record, "\n".join([*old.values(), *new]))
            for name in OUTPUTS:
                if (out / name).exists():
                    (out / name).replace(unfinished / f"old.{name}")
            for name in reversed(OUTPUTS):
                if (unfinished / name).exists():
                    (unfinished / name).replace(out / name)
            write_text(record, "\n".join(new))
        finally:
            shutil.rmtree(unfinished, ignore_errors=True)


def _digests(folder: Path) -> dict[Path, str]:
    digests = {}
    for name in OUTPUTS:
        for path in filter(Path.is_file, [folder / name, *sorted((folder / name).rglob("*"))]):
            with path.open("rb") as file:
                digests[path] = hashlib.file_digest(file, "sha256").hexdigest()[:16]
    return digests
