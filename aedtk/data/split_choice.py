"""From what `prep-data` is asked, and what the corpus shows, to groups and folds."""

from dataclasses import dataclass, replace
from pathlib import Path

from aedtk.console import say
from aedtk.data.corpus_split import corpus_sides
from aedtk.data.datadir import DataDir
from aedtk.data.folds import read_fold_table
from aedtk.data.groups import groups_by_pattern, read_groups
from aedtk.data.splits import VALID_SHARE, Folds, given_fold, k_folds, single_split
from aedtk.errors import UserError, some


@dataclass(frozen=True)
class SplitOptions:
    valid: float | None = None
    test: float | None = None
    folds: int | None = None
    fold_table: Path | None = None
    resplit: bool = False  # ignore the corpus's own split
    groups: Path | None = None
    group_by: str | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if (self.test is not None) + bool(self.folds) + bool(self.fold_table) > 1:
            raise UserError("Give only one of --test, --folds and --fold-table.")
        if self.groups and self.group_by:
            raise UserError("Give only one of --groups and --group-by.")

    @property
    def is_asked_for(self) -> bool:
        return bool(self.valid or self.test or self.folds or self.fold_table)


def make_folds(
    data: DataDir, options: SplitOptions, skip_missing: bool = False
) -> tuple[DataDir, Folds]:
    """The data with its groups, and its folds: none, if no split is asked for or found."""
    if options.groups:
        data = replace(data, groups=read_groups(options.groups, data))
    elif options.group_by:
        data = replace(data, groups=groups_by_pattern(options.group_by, data))
    valid = VALID_SHARE if options.valid is None else options.valid
    test, seed = options.test or 0, options.seed
    if given := _given_sides(data, options, skip_missing):
        return data, {name: given_fold(data, given[name], valid, test, seed) for name in given}
    if options.folds:
        return data, k_folds(data, options.folds, valid, seed)
    return data, single_split(data, valid, test, seed) if options.is_asked_for else {}


def _given_sides(
    data: DataDir, options: SplitOptions, skip_missing: bool
) -> dict[str, dict[str, str]]:
    """By fold, the part that a table or the corpus's folders give each recording."""
    if options.fold_table:
        return read_fold_table(options.fold_table, data, skip_missing)
    sides = corpus_sides(data.audio)
    if not sides or options.resplit or options.folds or not (data.classes or options.is_asked_for):
        return {}
    say("Keeping the split of the corpus's folders, as the fold eval. --resplit makes a new one.")
    if others := [id_ for id_ in data.audio if id_ not in sides]:
        say(f"{len(others)} recordings lie in no such folder, and go unused: {some(others, 3)}.")
    return {"eval": sides}
