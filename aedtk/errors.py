"""The one exception that users see."""

from collections.abc import Iterable


class UserError(Exception):
    """A problem that the user can fix. Its message names the file, the place and the remedy."""


def some(names: Iterable[str], most: int = 8) -> str:
    """A list for a message, cut short when it is long: `a, b and 3 more`."""
    listed = list(names)
    rest = f" and {len(listed) - most} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + rest
