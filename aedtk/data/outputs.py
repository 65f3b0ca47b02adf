"""The files of a data directory."""

from collections.abc import Mapping
from itertools import count
from pathlib import Path

from aedtk.storage.written import Written

# wav.scp makes a folder a data directory, so it goes first and comes back last.
FILE_NAMES = ["wav.scp", "reco2dur", "reco2group", "reco2channel", "classes.txt"]
FILE_NAMES += ["events.tsv", "tags.tsv", "regions.tsv", "segments"]


def replace_files(folder: Path, texts: Mapping[str, str]) -> None:
    """Make `texts` the folder's data files. With none, the folder stops being a data directory."""
    files = {folder / name: texts[name].encode() if name in texts else None for name in FILE_NAMES}
    Written(folder / ".written").replace(files, backup=_backup_name, as_set=True)


def _backup_name(path: Path) -> Path:
    names = (path.with_name(f"{path.name}.{number}.bak") for number in count(1))
    return next(name for name in names if not name.exists())
