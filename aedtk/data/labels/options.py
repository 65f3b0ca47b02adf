"""What the user says about label files."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from aedtk.data.labels.layout import ALL_ROLES
from aedtk.errors import UserError


@dataclass(frozen=True)
class LabelOptions:
    """Where the labels are and how to read them. With no place given, they are looked for."""

    paths: Sequence[Path] = field(default_factory=list)
    folders: bool = False  # one folder a class
    unlabelled: bool = False
    match: str = "path"  # what pairs a name with a recording: its path, name or number
    skip_unchecked: bool = False  # leave out detections that nobody has corrected
    unmentioned_empty: bool = False  # recordings that the labels never mention hold no events

    encoding: str | None = None  # of files that are not Unicode
    columns: Mapping[str, str] = field(default_factory=dict)  # role -> column name or number
    tiers: Sequence[str] = field(default_factory=list)  # or sheets; * stands for any text
    time_unit: float = 1  # in seconds
    min_confidence: float | None = None  # with none, soft labels are asked about

    renames: Mapping[str, str] = field(default_factory=dict)  # an empty new name drops a class
    label_map: Mapping[str, str] = field(default_factory=dict)  # likewise, but may go unused

    def __post_init__(self) -> None:
        for role, column in self.columns.items():
            if role not in ALL_ROLES or (column.isdecimal() and not 0 < float(column) < 10**6):
                raise UserError(
                    f"--column {role}={column}: write ROLE=NAME or ROLE=NUMBER, counting from 1. "
                    f"The roles are {', '.join(ALL_ROLES)}."
                )


# For data directories and a system's output, in which every row counts.
AS_WRITTEN = LabelOptions(min_confidence=-math.inf)
