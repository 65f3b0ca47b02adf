"""From what `prep-data` is asked, and what the corpus shows, to groups and folds."""

from dataclasses import dataclass, replace
from pathlib import Path

from aedtk.console import say
from aedtk.data.corpus_split import corpus_sides
from aedtk.data.datadir import DataDir
from aedtk.data.folds import read_fold_table
from aedtk.data.groups import crossing_groups, groups_by_pattern, read_groups, with_found_groups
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
    given = _given_sides(data, options, skip_missing)
    if not given and not options.is_asked_for:
        return data, {}
    grouped = with_found_groups(data)
    valid = VALID_SHARE if options.valid is None else options.valid
    test, seed = options.test or 0, options.seed
    if given:
        folds = {name: given_fold(grouped, given[name], valid, test, seed) for name in given}
        _say_crossing_groups(grouped, folds)
        # Training refuses groups that cross, and a guess of ours must not overrule a given split.
        return data, {
            name: {part: _with_groups_of(data, fold[part]) for part in fold}
            for name, fold in folds.items()
        }
    if options.folds:
        folds = k_folds(grouped, options.folds, valid, seed)
    else:
        folds = single_split(grouped, valid, test, seed)
    _check_time_splits(grouped, folds, options)
    return grouped, folds


def _with_groups_of(data: DataDir, part: DataDir) -> DataDir:
    return replace(part, groups=data.groups).subset(part.audio, part.path)


def _say_crossing_groups(data: DataDir, folds: Folds) -> None:
    for name, fold in folds.items():
        if crossing := crossing_groups(data.groups, fold):
            say(
                f"Fold {name} has {len(crossing)} groups on several sides, so its scores may be "
                f"too good: {some(crossing, 3)}. Move each to one side, or make a new split with "
                "--resplit --test 0.15 in place of any --fold-table."
            )


def _check_time_splits(data: DataDir, folds: Folds, options: SplitOptions) -> None:
    if any(
        sum(len(part.audio) for part in fold.values()) > len(data.audio) for fold in folds.values()
    ):
        if (options.groups or options.group_by) and any(
            crossing_groups(data.groups, fold) for fold in folds.values()
        ):
            raise UserError(
                f"{len(set(data.groups.values()))} groups are too few to give each part its own. "
                "Make smaller groups, or ask for fewer parts."
            )
        say("There are too few recordings to keep each on one side, so they are split in time.")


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
