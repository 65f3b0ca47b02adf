"""What a data directory holds, as tables for a person to check."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import islice

from rich import box
from rich.table import Table

from aedtk.console import stdout
from aedtk.data.datadir import DataDir
from aedtk.data.events import Event
from aedtk.data.labels import Labels
from aedtk.data.labels.classes import count_labels
from aedtk.data.splits import Folds
from aedtk.errors import some

Pairs = dict[tuple[str, str], float]

# Where more classes than this sound at once, pairs are undercounted so that time stays linear.
MOST_AT_ONCE = 30


def print_summary(data: DataDir, folds: Folds) -> None:
    """Hours, events and co-occurrence per class, then the size of each part of each fold."""
    hours = sum(data.durations.values()) / 3600
    counts = count_labels(Labels(data.events, data.tags))
    unit = "tags" if data.events is None else "events"
    unlabelled = data.events is None and data.tags is None
    held = "unlabelled" if unlabelled else f"{counts.total()} {unit} of {len(data.classes)} classes"
    if data.regions is not None:
        held += f", labelled in {sum(map(data.labelled_seconds, data.audio)) / 3600:.3g} hours"
    stdout.print(
        f"{data.path}: {len(data.audio)} recordings, {hours:.3g} hours, {held}", soft_wrap=True
    )
    if data.classes:
        stdout.print("", _class_table(data, counts))
    if folds:
        stdout.print("", _fold_table(data, folds))


def co_occurrence(data: DataDir) -> tuple[dict[str, float], Pairs]:
    """The seconds for which each class, and each pair of classes, is present."""
    alone: dict[str, float] = defaultdict(float)
    together: Pairs = defaultdict(float)
    for id_, duration in data.durations.items():
        events = (
            data.events[id_]
            if data.events
            else [Event(0, duration, x) for x in data.classes_in(id_)]
        )
        edges = [(e.onset, 1, e.label) for e in events] + [(e.offset, -1, e.label) for e in events]
        depth: Counter[str] = Counter()
        since: dict[str, float] = {}  # when each class that is present began
        for time, step, label in sorted(edges, key=lambda edge: (edge[0], -edge[1])):
            depth[label] += step
            if depth[label]:
                since.setdefault(label, time)
                continue
            start = since.pop(label)
            alone[label] += time - start
            for other, other_start in islice(since.items(), MOST_AT_ONCE):
                together[label, other] += time - max(start, other_start)
                together[other, label] = together[label, other]
    return alone, together


def _class_table(data: DataDir, counts: Counter[str]) -> Table:
    seconds, together = co_occurrence(data)
    partners: dict[str, list[str]] = defaultdict(list)
    for (label, other), shared in sorted(together.items(), key=lambda item: (-item[1], item[0])):
        if shared > 0.005 * seconds[label] and len(partners[label]) < 2:
            partners[label].append(f"{other} {shared / seconds[label]:.0%}")
    recordings = Counter(label for id_ in data.audio for label in data.classes_in(id_))
    strong = data.events is not None
    table = _table(
        ["class"], ["recordings", *["events"] * strong, "hours"], "share of it heard with"
    )
    for label in data.classes:
        sizes = [str(recordings[label]), *[str(counts[label])] * strong]
        table.add_row(label, *sizes, f"{seconds[label] / 3600:.3f}", ", ".join(partners[label]))
    return table


def _fold_table(data: DataDir, folds: Folds) -> Table:
    table = _table(["fold", "part"], ["recordings", "hours"], "classes missing")
    for name, fold in folds.items():
        for part, subset in fold.items():
            present = set().union(*map(subset.classes_in, subset.audio))
            missing = [label for label in data.classes if label not in present]
            hours = sum(map(subset.labelled_seconds, subset.audio)) / 3600
            table.add_row(name, part, str(len(subset.audio)), f"{hours:.3f}", some(missing, 4))
    return table


def _table(names: Iterable[str], numbers: Iterable[str], remark: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for name in names:
        table.add_column(name, overflow="fold")
    for name in numbers:
        table.add_column(name, justify="right")
    table.add_column(remark, overflow="fold")
    return table
