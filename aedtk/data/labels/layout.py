"""Which column of a label table holds what."""

from dataclasses import dataclass, field

# What --column can name. `classes` takes several columns, and each of the others one.
ROLES = ("filename", "onset", "offset", "duration", "label", "confidence")
PRESENCE_ROLES = ("present", "absent", "unknown")
ALL_ROLES = (*ROLES, *PRESENCE_ROLES, "classes")


@dataclass
class Layout:
    """Column numbers by role. A table with no onset holds tags, or with a confidence, scores."""

    filename: int | None = None
    onset: int | None = None
    offset: int | None = None  # with neither this nor a duration, events are points
    duration: int | None = None
    label: int | None = None
    confidence: int | None = None
    # Columns whose "yes" says that the row's sound is there, is not, or may be.
    present: int | None = None
    absent: int | None = None
    unknown: int | None = None

    classes: dict[int, str] = field(default_factory=dict)  # one column of yes and no a class
    repeats: list[dict[str, int]] = field(default_factory=list)  # a row's further events or tags
    annotator: int | None = None  # only where several have labelled one recording
    edge: int | None = None  # START or STOP, where an event takes two rows

    first_line: int = 1  # titles and the header come before it
    width: int = 0  # a row with more cells has a stray separator
    header: list[str] | None = None
    units: tuple[float, float] = (1, 1)  # seconds a unit: of onsets, of offsets or durations

    def used(self) -> set[int]:
        """The columns that have a role."""
        single = [getattr(self, role) for role in (*ROLES, *PRESENCE_ROLES, "edge")]
        repeated = [at for repeat in self.repeats for at in repeat.values()]
        return {at for at in (*single, *repeated, *self.classes) if at is not None}


def cell(cells: list[str], at: int | None) -> str:
    return cells[at] if at is not None and at < len(cells) else ""
