"""Outputs that survive crashes and concurrent runs."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from aedtk.console import say


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary name that replaces `path` once the block has ended without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{os.getpid()}.partial.{path.name}")
    try:
        yield temporary
        temporary.replace(path)
    except OSError as error:
        if error.filename in (None, str(temporary)):
            error.filename = str(path)
        raise
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically."""
    with atomic(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="\n")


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
        for sibling in path.parent.glob(".*.partial.*"):
            if sibling.name.endswith(f".partial.{path.name}"):  # left by a run that was killed
                sibling.unlink(missing_ok=True)
        yield
    finally:
        lock.release()


def fingerprint(*parts: object) -> str:
    """A digest of JSON-like values. A stage is skipped only when its fingerprint matches."""
    text = json.dumps(parts, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:16]
