"""Telling the files that aedtk wrote, which it may replace, from those a person made or edited."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import groupby
from operator import attrgetter
from pathlib import Path

from aedtk.storage.files import remove_leftovers, write_text

_folder = attrgetter("parent")


def digest(content: bytes | Path) -> str:
    """Of some bytes, or of a file's."""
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

    def is_current(self, inputs: str) -> bool:
        """Whether all files were made from these inputs, and are still as they were written."""
        paths = (self.record.parent / name for name in self.digests)
        return inputs == self.inputs and all(map(self._is_ours, paths))

    @contextmanager
    def replacing(self, new: Mapping[Path, bytes | Path], inputs: str = "") -> Iterator[None]:
        """The block gives files this content. If it is cut off, both old and new count as ours."""
        for folder, paths in groupby(sorted([self.record, *new], key=_folder), _folder):
            remove_leftovers(folder, (path.name for path in paths))
        old, fresh = self.digests, {self._name(path): [digest(new[path])] for path in new}
        self._save("", old | {name: sorted({*old.get(name, ()), *fresh[name]}) for name in fresh})
        yield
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
