"""Outputs that survive crashes and concurrent runs."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from aedtk.console import say


@contextmanager
def blaming(path: Path, temporary: Path | None = None) -> Iterator[None]:
    """Name `path` in an error that names no file, as a full disk's doesn't, or only `temporary`."""
    try:
        yield
    except OSError as error:
        if error.filename in (None, temporary and str(temporary)):
            error.filename = str(path)
        raise


def temporary_name(path: Path) -> Path:
    return path.with_name(f".{os.getpid()}.partial.{path.name}")


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary name that replaces `path` once the block has ended without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = temporary_name(path)
    try:
        with blaming(path, temporary):
            yield temporary
            temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically."""
    with atomic(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="\n")


def copy_file(source: Path, path: Path) -> None:
    """Copy a small file atomically, as the one writer of `path`."""
    remove_leftovers(path.parent, [path.name])
    with atomic(path) as temporary:
        temporary.write_bytes(source.read_bytes())


def append_text(path: Path, text: str) -> None:
    """Add UTF-8 text to a log."""
    with blaming(path), path.open("a", encoding="utf-8") as file:
        file.write(text)


def remove_leftovers(folder: Path, names: Iterable[str]) -> None:
    """Delete what killed runs left of writing these files. Only their one writer may call this."""
    endings = tuple(f".partial.{name}" for name in names)
    for path in folder.glob(".*.partial.*"):
        if path.name.endswith(endings):
            path.unlink(missing_ok=True)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Be the only writer of the file `path`, waiting for any other run that holds it."""
    from filelock import FileLock, Timeout  # slow to import, and most commands take no lock

    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path.with_name(f".{path.name}.lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        say(f"Waiting for another run that is writing {path}")
        lock.acquire()
    try:
        remove_leftovers(path.parent, [path.name])
        yield
    finally:
        lock.release()


def fingerprint(*parts: object) -> str:
    """A digest of JSON-like values. A stage is skipped only when its fingerprint matches."""
    text = json.dumps(parts, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:16]
