"""Class names: one spelling a class, and the user's renaming."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from aedtk.console import say
from aedtk.data.labels.options import LabelOptions
from aedtk.data.labels.types import MAX_CLASSES, Labels
from aedtk.data.tables import read_rows
from aedtk.errors import UserError, some

_INVISIBLE = dict.fromkeys(map(ord, "\u200b\ufeff")) | dict.fromkeys([*range(32), 127], " ")


def clean_label(text: str) -> str:
    """A label without stray spaces or control characters, its accents composed."""
    return " ".join(unicodedata.normalize("NFC", text.translate(_INVISIBLE)).split())


def count_labels(labels: Labels) -> Counter[str]:
    """How often each class occurs."""
    counts = Counter(e.label for events in (labels.events or {}).values() for e in events)
    for of_recording in (labels.tags or labels.tag_scores or {}).values():
        counts.update(iter(of_recording))
    return counts


def too_many_classes(source: Path, classes: Iterable[str]) -> UserError:
    return UserError(
        f"{source} is past the limit of {MAX_CLASSES:,} classes ({some(classes, 3)}). "
        "Check that the right column is read as the label."
    )


def unify_classes(labels: Labels, source: Path) -> Labels:
    """Give labels that differ only by case their commonest spelling, and say so."""
    counts = count_labels(labels)
    if len(counts) > MAX_CLASSES:
        raise too_many_classes(source, counts)
    usual: dict[str, str] = {}
    for label, _ in counts.most_common():
        usual.setdefault(label.casefold(), label)
    changes = {old: usual[old.casefold()] for old in counts if usual[old.casefold()] != old}
    if changes:
        merged = some(f"{old} as {new}" for old, new in changes.items())
        say(f"{source}: labels that differ only by case are one class. Reading {merged}.")
    return rename(labels, changes)


def rename(labels: Labels, changes: Mapping[str, str]) -> Labels:
    """Rename or merge classes, and drop those whose new name is empty."""
    if not changes:
        return labels
    renamed = replace(labels)
    if labels.events is not None:
        renamed.events = {
            name: [e._replace(label=new) for e in events if (new := changes.get(e.label, e.label))]
            for name, events in labels.events.items()
        }
    if labels.tags is not None:
        renamed.tags = {
            name: list(dict.fromkeys(new for tag in tags if (new := changes.get(tag, tag))))
            for name, tags in labels.tags.items()
        }
    if labels.tag_scores is not None:
        renamed.tag_scores = {
            name: {new: score for tag, score in scores.items() if (new := changes.get(tag, tag))}
            for name, scores in labels.tag_scores.items()
        }
    return renamed


def read_label_map(path: Path) -> dict[str, str]:
    """Rows of `old new`. A row with only `old` drops that class."""
    changes: dict[str, str] = {}
    for line, cells in read_rows(path):
        old, new = clean_label(cells[0]), clean_label("".join(cells[1:2]))
        if len(cells) > 2 or changes.setdefault(old, new) != new:
            raise UserError(
                f"{path}:{line}: {old} needs one new name, or none to drop it. "
                "Part the two names with a tab, and give each old name one row."
            )
    return changes


def rename_as_asked(labels: Labels, options: LabelOptions) -> Labels:
    """The labels after --rename, --drop and --label-map."""
    classes = {label.casefold(): label for label in count_labels(labels)}
    changes = {}
    for old, new in {**options.label_map, **options.renames}.items():
        if label := classes.get(clean_label(old).casefold()):
            changes[label] = clean_label(new)
        elif old in options.renames:
            raise UserError(
                f"There is no class {old} to rename or drop. "
                f"The classes are: {some(sorted(classes.values()), 30)}."
            )
    return unify_classes(rename(labels, changes), Path("After renaming")) if changes else labels
