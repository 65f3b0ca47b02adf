"""Results go to stdout; messages and progress go to stderr."""

import sys
from collections.abc import Iterable
from typing import TypeVar

from rich.console import Console
from tqdm import tqdm

T = TypeVar("T")

# Markup is off so that a label such as "[bold]" or ":dog:" stays text.
stdout = Console(markup=False, emoji=False, highlight=False)


def say(message: str) -> None:
    """Print a message on stderr, above any progress bar."""
    tqdm.write(message, file=sys.stderr)


def progress(items: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:
    """Show a progress bar when stderr is a terminal."""
    return tqdm(items, label, total, leave=False, disable=None, dynamic_ncols=True)
