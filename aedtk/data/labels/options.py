"""What the user says about label files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class LabelOptions:
    """Where the labels are and how to read them. With no place given, they are looked for."""

    paths: Sequence[Path] = field(default_factory=list)
    folders: bool = False  # one folder a class
    unlabelled: bool = False
    columns: Mapping[str, str] = field(default_factory=dict)  # role -> column name or number
    time_unit: float = 1  # in seconds
    renames: Mapping[str, str] = field(default_factory=dict)  # an empty new name drops a class
    label_map: Mapping[str, str] = field(default_factory=dict)  # likewise, but may go unused
    unmentioned_empty: bool = False  # recordings that the labels never mention hold no events
