"""The one rule on what may be replaced: a file that aedtk wrote and nobody has changed since.

Any other file in the way is never lost. The command is refused, or the file is copied first.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from aedtk.console import say
from aedtk.errors import UserError, some
from aedtk.storage.files import blaming, copy_file, remove_leftovers, temporary_name, write_text

Content = bytes | Path  # a path is a finished file on the same disk, which is moved into place


def digest(content: Content) -> str:
    if isinstance(content, bytes):
        return hashlib.sha256(content).hexdigest()[:16]
    with content.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


class Written:
    """A hidden record of files under its folder as aedtk wrote them. Writers hold a lock."""

    def __init__(self, record: Path) -> None:
        self.record = record
        self.inputs = ""  # the fingerprint of what the files were made from
        self.digests: dict[str, list[str]] = {}  # several, while a file is being replaced
        with suppress(FileNotFoundError, ValueError, TypeError):  # then no file counts as ours
            self.inputs, self.digests = json.loads(record.read_bytes())

    def foreign(self, paths: Iterable[Path]) -> list[Path]:
        """The paths that hold something other than what aedtk wrote there."""
        return [path for path in paths if path.exists() and not self._is_ours(path)]

    def check(self, paths: Iterable[Path]) -> None:
        """Refuse to go on if any of the paths is foreign."""
        if foreign := self.foreign(paths):
            raise UserError(
                f"{some(map(str, foreign), 3)} would be overwritten, but aedtk didn't write what "
                "is there now. Write elsewhere, or move it away."
            )

    def is_current(self, inputs: str) -> bool:
        """Whether all files were made from these inputs, and are still as they were written."""
        paths = (self.record.parent / name for name in self.digests)
        return inputs == self.inputs and all(map(self._is_ours, paths))

    def replace(
        self,
        outputs: Mapping[Path, Content | None],
        inputs: str = "",
        backup: Callable[[Path], Path] | None = None,
        as_set: bool = False,
    ) -> None:
        """Give the files this content, and remove those with None.

        A foreign file is copied to the name that `backup` gives it, or else refused. With `as_set`,
        old and new files are never seen together: the first goes first, and comes back last.
        """
        new = {path: content for path, content in outputs.items() if content is not None}
        wanted = {path: digest(content) for path, content in new.items()}
        present = {path: digest(path) for path in outputs if path.is_file()}
        in_the_way = [path for path in outputs if present.get(path) != wanted.get(path)]
        if backup:
            for path in self.foreign(in_the_way):
                copy_file(path, copy := backup(path))
                say(f"{path} was written or edited by hand. It is kept as {copy.name}.")
        else:
            self.check(in_the_way)

        _remove_leftovers([self.record, *new])
        old, fresh = self.digests, {self._name(path): [wanted[path]] for path in new}
        if present != wanted:  # if this is cut off, both the old and the new content count as ours
            self._save("", old | {n: sorted({*old.get(n, ()), *fresh[n]}) for n in fresh})
            _swap(new, [path for path in present if as_set or path not in new])
        others = {name: old[name] for name in old if (self.record.parent / name).exists()}
        self._save(inputs, others | fresh)

    def _is_ours(self, path: Path) -> bool:
        known = self.digests.get(self._name(path))
        return known is not None and path.is_file() and digest(path) in known

    def _name(self, path: Path) -> str:
        return path.relative_to(self.record.parent).as_posix()

    def _save(self, inputs: str, digests: dict[str, list[str]]) -> None:
        if not digests:
            self.record.unlink(missing_ok=True)
        elif (inputs, digests) != (self.inputs, self.digests):
            write_text(self.record, json.dumps([inputs, digests], sort_keys=True))
        self.inputs, self.digests = inputs, digests


def _swap(new: Mapping[Path, Content], removed: Iterable[Path]) -> None:
    """Nothing is touched until all new content is on the disk."""
    staged = {p: c if isinstance(c, Path) else temporary_name(p) for p, c in new.items()}
    try:
        for path, content in new.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, bytes):
                with blaming(path, staged[path]):
                    staged[path].write_bytes(content)
        for path in removed:
            path.unlink()
        for path in reversed(staged):
            staged[path].replace(path)
    finally:
        for temporary in staged.values():
            temporary.unlink(missing_ok=True)


def _remove_leftovers(paths: Iterable[Path]) -> None:
    names = defaultdict(list)
    for path in paths:
        names[path.parent].append(path.name)
    for folder in names:
        remove_leftovers(folder, names[folder])
