"""Replacing a data directory's files: nothing stale stays, and nothing the user wrote is lost."""

import hashlib
import shutil
from collections.abc import Mapping
from contextlib import ExitStack
from itertools import count
from pathlib import Path

from aedtk.console import say
from aedtk.files import atomic, write_text

# wav.scp makes a folder a data directory, so it goes first and comes back last.
FILE_NAMES = ("wav.scp", "reco2dur", "reco2group", "classes.txt", "events.tsv", "tags.tsv")
RECORD = ".written"  # digests of the files as aedtk wrote them


def replace_files(folder: Path, texts: Mapping[str, str]) -> None:
    """Make `texts` the folder's data files. With none, the folder stops being a data directory."""
    record = folder / RECORD
    new = {name: text.encode() for name, text in texts.items()}
    old = {name: (folder / name).read_bytes() for name in FILE_NAMES if (folder / name).is_file()}
    ours = record.read_text().split() if record.exists() else []
    digests = [_digest(content) for content in new.values()]
    if old == new and ours == digests:
        return
    for name, content in old.items():
        if content != new.get(name) and _digest(content) not in ours:
            _keep_copy(folder / name)
    for leftover in folder.glob(".*.partial.*"):  # from a run that was killed
        if leftover.name.endswith((*FILE_NAMES, RECORD)):
            leftover.unlink()

    with ExitStack() as renames:  # nothing is touched until every new file is on the disk
        for name in filter(new.__contains__, FILE_NAMES):
            renames.enter_context(atomic(folder / name)).write_bytes(new[name])
        write_text(record, "\n".join(ours + digests))
        for name in old:
            if name == "wav.scp" or name not in new:
                (folder / name).unlink()
    if new:
        write_text(record, "\n".join(digests))
    else:
        record.unlink()


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _keep_copy(path: Path) -> None:
    names = (path.with_name(f"{path.name}.{number}.bak") for number in count(1))
    copy = next(name for name in names if not name.exists())
    with atomic(copy) as temporary:
        shutil.copyfile(path, temporary)
    say(f"{path} was written or edited by hand. It is kept as {copy.name}.")
