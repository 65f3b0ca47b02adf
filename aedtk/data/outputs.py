"""Replacing a data directory's files: nothing stale stays, and nothing the user wrote is lost."""

from collections.abc import Mapping
from contextlib import ExitStack
from itertools import count
from pathlib import Path

from aedtk.console import say
from aedtk.storage.files import atomic, copy_file
from aedtk.storage.written import Written

# wav.scp makes a folder a data directory, so it goes first and comes back last.
FILE_NAMES = ["wav.scp", "reco2dur", "reco2group", "reco2channel", "classes.txt"]
FILE_NAMES += ["events.tsv", "tags.tsv", "regions.tsv", "segments"]


def replace_files(folder: Path, texts: Mapping[str, str]) -> None:
    """Make `texts` the folder's data files. With none, the folder stops being a data directory."""
    new = {folder / name: texts[name].encode() for name in FILE_NAMES if name in texts}
    old = {path: path.read_bytes() for name in FILE_NAMES if (path := folder / name).is_file()}
    written = Written(folder / ".written")
    for path in written.foreign(path for path in old if old[path] != new.get(path)):
        _keep_copy(path)
    with written.replacing(new), ExitStack() as renames:
        if old == new:
            return
        for path, content in new.items():  # nothing is touched until all of them are on the disk
            renames.enter_context(atomic(path)).write_bytes(content)
        for path in old:
            if path.name == "wav.scp" or path not in new:
                path.unlink()


def _keep_copy(path: Path) -> None:
    names = (path.with_name(f"{path.name}.{number}.bak") for number in count(1))
    copy = next(name for name in names if not name.exists())
    copy_file(path, copy)
    say(f"{path} was written or edited by hand. It is kept as {copy.name}.")
