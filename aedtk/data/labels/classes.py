"""Class names: one spelling a class, and the user's renaming."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from shlex import quote

from aedtk.console import say
from aedtk.data.events import Region
from aedtk.data.labels.options import LabelOptions
from aedtk.data.labels.types import MAX_CLASSES, Labels
from aedtk.data.tables import read_rows
from aedtk.errors import UserError, some

MOST_COMPARED = 300  # classes, each with every other

_NO_CLASS = re.compile(r"\?+|unk|unknown|uncertain|unsure|unidentified", re.IGNORECASE)
_NO_SOUND = re.compile(
    r"no[ _-]?(call|event|sound)s?|not[ _-]?present|absent|nothing|neg", re.IGNORECASE
)
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\ufeff")) | dict.fromkeys([*range(32), 127], " ")


class ClassNames(dict[str, str]):
    """Each label as written with its clean form, up to the limit of classes."""

    def __init__(self, source: Path) -> None:
        self.source = source

    def __missing__(self, text: str) -> str:
        _check_class_count(self.source, self, more=1)
        return self.setdefault(text, clean_label(text))


def clean_label(text: str) -> str:
    """A label without stray spaces or control characters, its accents composed."""
    return " ".join(unicodedata.normalize("NFC", text.translate(_INVISIBLE)).split())


def count_labels(labels: Labels) -> Counter[str]:
    """How often each class occurs."""
    counts = Counter(e.label for events in (labels.events or {}).values() for e in events)
    for of_recording in (labels.tags or labels.tag_scores or {}).values():
        counts.update(iter(of_recording))
    return counts


def unify_classes(labels: Labels, source: Path) -> Labels:
    """Give labels that differ only by case their commonest spelling, and say so."""
    return _unify(labels, source, str.casefold, "case")


def settle_classes(labels: Labels, options: LabelOptions) -> Labels:
    """A person's labels with the classes that they mean, after --rename, --drop and --label-map."""
    if labels.tag_scores is not None and options.min_confidence is not None:
        least, scores = options.min_confidence, labels.tag_scores
        tags = {name: [tag for tag in of if of[tag] >= least] for name, of in scores.items()}
        labels = replace(labels, tags=tags, tag_scores=None)
    asked = {**options.label_map, **options.renames}
    named = set(map(loose_key, asked))
    labels = rename_as_asked(_without_non_classes(_split_lists(labels, named), named), options)
    meant = set(map(clean_label, asked.values()))
    labels = _unify(
        labels, None, lambda x: x if x in meant else loose_key(x), "punctuation or width"
    )
    _say_likely_slips(count_labels(labels))
    return labels


def rename(labels: Labels, changes: Mapping[str, str]) -> Labels:
    """Rename or merge classes, and drop those whose new name is empty."""
    if not changes:
        return labels
    renamed = replace(labels)
    renamed.unknown = {
        name: [
            r._replace(label=changes.get(r.label, r.label))
            for r in regions
            if changes.get(r.label, True)
        ]
        for name, regions in labels.unknown.items()
    }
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


def read_label_map(path: Path, encoding: str | None = None) -> dict[str, str]:
    """Rows of `old new`. A row with only `old` drops that class."""
    changes: dict[str, str] = {}
    for line, cells in read_rows(path, encoding):
        old, new = clean_label(cells[0]), clean_label("".join(cells[1:2]))
        if len(cells) > 2 or changes.setdefault(old, new) != new:
            raise UserError(
                f"{path}:{line}: {old} needs one new name, or none to drop it. "
                "Part the two names with a tab, and give each old name one row."
            )
    return changes


def rename_as_asked(labels: Labels, options: LabelOptions) -> Labels:
    """The labels after --rename, --drop and --label-map, which cover a class's every spelling."""
    asked = {
        clean_label(old): clean_label(new)
        for old, new in {**options.label_map, **options.renames}.items()
    }
    classes = _all_classes(labels) if asked else Counter()
    exact = {old.casefold(): new for old, new in asked.items()}
    loose = {loose_key(old): new for old, new in asked.items() if old != new}
    changes = {label: loose[loose_key(label)] for label in classes if loose_key(label) in loose}
    changes |= {label: exact[label.casefold()] for label in classes if label.casefold() in exact}
    for old in options.renames:
        if loose_key(clean_label(old)) not in map(loose_key, changes):
            raise UserError(
                f"There is no class {old} to rename or drop. "
                f"The classes are: {some(sorted(classes), 30)}."
            )
    return unify_classes(rename(labels, changes), Path("After renaming")) if changes else labels


def _all_classes(labels: Labels) -> Counter[str]:
    """With those that are only ever marked as unknown."""
    counts = count_labels(labels)
    counts.update({r.label: 0 for regions in labels.unknown.values() for r in regions if r.label})
    return counts


def _check_class_count(source: Path | None, classes: Collection[str], more: int = 0) -> None:
    if len(classes) + more > MAX_CLASSES:
        raise UserError(
            f"{source} is past the limit of {MAX_CLASSES:,} classes ({some(classes, 3)}). "
            "Check that the right column is read as the label."
        )


def _unify(labels: Labels, source: Path | None, key: Callable[[str], str], how: str) -> Labels:
    counts = _all_classes(labels)
    _check_class_count(source, counts)
    usual: dict[str, str] = {}
    for label in sorted(counts, key=lambda x: (-counts[x], not x.isascii(), len(x), x.isupper())):
        usual.setdefault(key(label), label)
    changes = {old: usual[key(old)] for old in counts if usual[key(old)] != old}
    if changes:
        merged = some(f"{old} as {new}" for old, new in changes.items())
        say(f"Labels that differ only by {how} are one class. Reading {merged}.")
    return rename(labels, changes)


def loose_key(label: str) -> str:
    """The same for `dog bark`, `Dog_bark` and `dog-bark.`. Signs as in `A+` and `a'` count."""
    plain = unicodedata.normalize("NFKC", label).casefold()
    return re.sub(r"(?<=[^\W_])[ _-]+(?=[^\W_])|(?<=[^\W_])[.,;。]+$", " ", plain).strip()


def _split_lists(labels: Labels, renamed: Collection[str]) -> Labels:
    """An event `dog; cat` is two, if both are classes of their own."""
    classes = count_labels(labels)
    parts = {x: re.split(r" ?[,;|] ?", x) for x in classes if loose_key(x) not in renamed}
    lists = {x: names for x, names in parts.items() if names[1:] and classes.keys() >= {*names}}
    if not lists or labels.events is None:
        return labels
    say(f"Reading {some(map(repr, lists), 3)} as one event of each class.")
    events = {
        name: [e._replace(label=label) for e in listed for label in lists.get(e.label, [e.label])]
        for name, listed in labels.events.items()
    }
    return replace(labels, events=events)


def _without_non_classes(labels: Labels, renamed: Collection[str]) -> Labels:
    """Events such as `dog?` and `unknown` become unknown stretches, and `no call` nothing."""
    classes = {x for x in count_labels(labels) if labels.events and loose_key(x) not in renamed}
    absent = {label for label in classes if _NO_SOUND.fullmatch(label)}
    unknown = {label: "" for label in classes if _NO_CLASS.fullmatch(label)}
    unknown |= {x: x.rstrip("? ") for x in classes - unknown.keys() if x.endswith("?")}
    if not absent and not unknown:
        return labels
    for kind, names in ("unknown stretches", unknown), ("no events", absent):
        if names:
            name = quote(f"{min(names)}={min(names)}")
            say(f"Reading {some(sorted(names))} as {kind}. To keep a class, give --rename {name}.")
    regions = {name: list(listed) for name, listed in labels.unknown.items()}
    for name, events in (labels.events or {}).items():
        for event in events:
            if event.label in unknown:
                regions.setdefault(name, []).append(Region(*event[:2], unknown[event.label]))
    return rename(replace(labels, unknown=regions), dict.fromkeys([*absent, *unknown], ""))


def _say_likely_slips(counts: Counter[str]) -> None:
    """A rare class that is spelt almost like a common one may be a slip, or may not."""
    slips = []
    short = [label for label in counts if len(label) < 60] if len(counts) <= MOST_COMPARED else []
    for label in short:
        common = [x for x in short if counts[x] >= 3 * counts[label] or label == f"{x}s"]
        for other in get_close_matches(label, common, 1, 0.8):
            if abs(len(label) - len(other)) < 2 and re.sub(r"\d", "", label) != re.sub(
                r"\d", "", other
            ):
                slips.append("--rename " + quote(f"{label}={other}"))
    if counts.keys() == {"0", "1"}:
        say("The classes are 0 and 1. If 0 means that nothing is there, give --drop 0.")
    if slips:
        say(f"Some classes are spelt almost like others. To merge them, give {some(slips, 5)}.")
