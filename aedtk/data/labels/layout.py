"""Which column of a label table holds what."""

from dataclasses import dataclass

from aedtk.errors import UserError

ROLES = ("filename", "onset", "offset", "duration", "label", "confidence")


class NoLabelsError(UserError):
    """The file is a table, but nothing in it looks like labels."""


@dataclass
class Layout:
    """Column numbers by role. A table with no onset holds tags, or with a confidence, scores."""

    filename: int | None = None
    onset: int | None = None
    offset: int | None = None
    duration: int | None = None
    label: int | None = None
    confidence: int | None = None

    first_line: int = 1  # titles and the header come before it
    width: int = 0  # a row with more cells has a stray separator
    header: list[str] | None = None
    units: tuple[float, float] = (1, 1)  # seconds a unit: of onsets, of offsets or durations
    selection: int | None = None  # Raven lists a selection once a view
    file_offset: int | None = None  # Raven's onset within a file, where a table spans files
    class_columns: dict[int, str] | None = None  # one column of 0 and 1 a class
