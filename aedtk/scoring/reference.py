"""Reading a reference: its labels, and the regions in which they are complete."""

from pathlib import Path
from typing import NamedTuple

from aedtk.console import say
from aedtk.data.audio import MAX_SECONDS
from aedtk.data.datadir import DataDir, read_datadir
from aedtk.data.events import Regions
from aedtk.data.labels import LabelOptions, Labels, match_names, read_labels
from aedtk.data.labels.classes import count_labels, rename_as_asked
from aedtk.data.labels.files import recording_name
from aedtk.data.lists import read_columns
from aedtk.data.problems import Problems
from aedtk.data.region_files import REGIONS_FILE, complete_regions, find_regions, with_class_names
from aedtk.errors import UserError, some


class Reference(NamedTuple):
    path: Path
    labels: Labels
    classes: list[str]
    regions: Regions | None
    data: DataDir | None  # only a data directory has lengths and groups


def read_reference(path: Path, options: LabelOptions) -> Reference:
    data = read_datadir(path) if (path / "wav.scp").is_file() else None
    whole = Labels(data.events, data.tags) if data else read_labels(path, options)
    labels = rename_as_asked(whole, options) if data else whole
    if labels.tag_scores:
        raise UserError(f"{path} holds scores, not labels. Give the reference first.")
    if not labels.events and not labels.tags:
        raise UserError(f"{path} holds no labels to score against. Give a labelled reference.")

    classes = data.classes if data and labels is whole else list(count_labels(labels))
    renames = {**options.label_map, **options.renames}
    if data:
        regions = data.regions and with_class_names(data.regions, classes, renames)
    else:
        regions = _regions_beside(path, labels, classes, renames)
    return Reference(path, labels, classes, regions, data)


def _regions_beside(
    path: Path, labels: Labels, classes: list[str], renames: dict[str, str]
) -> Regions | None:
    """From any regions.tsv with a label file or in a folder, less what the labels call unknown.

    Recordings and classes that only the regions name are added to `labels` and `classes`.
    """
    folder, listed = path if path.is_dir() else path.parent, labels.events or labels.tags or {}
    # Beside another file than these, regions.tsv may also be about other files' recordings.
    if (folder / REGIONS_FILE).is_file() and (path.is_dir() or path.stem in ("events", "tags")):
        names = {cells[0] for _, cells in read_columns(folder / REGIONS_FILE, ["filename"])}
        for name in sorted(names.difference(match_names(names, listed))):
            listed[name] = []

    problems, own_name = Problems(), recording_name(Path(path.name or "reference"))
    places = {id_ or own_name: folder / REGIONS_FILE for id_ in listed}
    found = find_regions(folder, places, labels, LabelOptions(), problems, missing=Problems())
    given = {id_: found[name] for id_ in listed if (name := id_ or own_name) in found}
    named = {region.label.casefold(): region.label for own in given.values() for region in own}
    taken = {"", *(label.casefold() for label in (*classes, *renames))}
    classes += [label for folded, label in named.items() if folded not in taken]
    given = with_class_names(given, classes, renames)
    lengths = dict.fromkeys(listed, MAX_SECONDS)
    regions = complete_regions(given, labels.unknown, lengths, classes, problems)
    problems.check()
    if regions and (bare := [id_ or own_name for id_ in listed if not regions[id_]]):
        lack = f"{len(bare)} of {len(listed)} recordings have no labelled region ({some(bare, 3)})"
        if len(bare) == len(listed):
            raise UserError(f"{path}: {lack}. Give them rows in {REGIONS_FILE}, or move that away.")
        say(f"{path}: {lack}, so nothing counts in them.")
    return regions
