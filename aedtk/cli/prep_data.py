"""`aedtk prep-data`."""

from enum import StrEnum
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any

import typer

from aedtk.errors import UserError


class Unmentioned(StrEnum):
    skip = "skip"
    empty = "empty"


def _label_option(help: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="Labels", **settings)


def _split_option(help: str, **settings: Any) -> Any:
    return typer.Option(help=help, rich_help_panel="Splits", **settings)


def prep_data(
    audio_dir: Annotated[
        Path, typer.Argument(help="Recordings, in any nesting of folders; or a data directory.")
    ],
    data_dir: Annotated[
        Path | None, typer.Argument(help="Where to write. Without it, only check and summarise.")
    ] = None,
    labels: Annotated[
        list[Path] | None,
        _label_option("A label file or a folder of them; may repeat. Default: look in AUDIO_DIR."),
    ] = None,
    folder_classes: Annotated[
        bool, _label_option("Tag each recording with its folder's name.", "--folder-classes")
    ] = False,
    unlabelled: Annotated[
        bool, _label_option("Read no labels.", "--unlabelled", "--unlabeled")
    ] = False,
    column: Annotated[
        list[str] | None,
        _label_option(
            "The column, by name or number, that holds the filename, onset, offset, duration, "
            "label or confidence; may repeat.",
            metavar="ROLE=NAME",
        ),
    ] = None,
    time_unit: Annotated[
        str, _label_option("The labels' unit of time, such as 0.001 or 1/44100.", metavar="SECONDS")
    ] = "1",
    rename: Annotated[
        list[str] | None, _label_option("Rename or merge a class; may repeat.", metavar="OLD=NEW")
    ] = None,
    drop: Annotated[
        list[str] | None, _label_option("Remove a class; may repeat.", metavar="CLASS")
    ] = None,
    label_map: Annotated[
        Path | None, _label_option("Rows of 'old new'. A row with only 'old' drops the class.")
    ] = None,
    unmentioned: Annotated[
        Unmentioned,
        _label_option("Recordings that the labels never mention: left out, or free of events."),
    ] = Unmentioned.skip,
    skip_missing: Annotated[
        bool, _label_option("Count and leave out labels that have no audio.", "--skip-missing")
    ] = False,
    skip_broken: Annotated[
        bool,
        _label_option(
            "Count and leave out audio that is unreadable or ends before its labels.",
            "--skip-broken",
        ),
    ] = False,
    valid: Annotated[
        float | None,
        _split_option("Share of audio to validate on. Default in a split: 0.15.", min=0, max=1),
    ] = None,
    test: Annotated[float | None, _split_option("Share of audio to test on.", min=0, max=1)] = None,
    folds: Annotated[int | None, _split_option("Make this many folds.", min=2)] = None,
    fold_table: Annotated[
        Path | None, _split_option("Fixed folds: rows of 'filename fold train|valid|test'.")
    ] = None,
    groups: Annotated[
        Path | None, _split_option("Rows of 'filename group'. A group stays on one side.")
    ] = None,
    group_by: Annotated[
        str | None,
        _split_option("An id's group is what this, or its first (...), matches.", metavar="REGEX"),
    ] = None,
    seed: Annotated[int, _split_option("Seed of the split.")] = 0,
) -> None:
    """Check recordings and labels, write them as a data directory, and summarise them.

    With a split, DATA_DIR gets all/ and, for each fold, FOLD/train, FOLD/valid and FOLD/test.

    Example: aedtk prep-data recordings data --labels labels.csv --valid 0.15 --test 0.15
    """
    from aedtk.data import splits
    from aedtk.data.folds import groups_by_pattern, read_fold_table, read_groups, write_folds
    from aedtk.data.labels.classes import read_label_map
    from aedtk.data.prepare import LabelOptions, prepare
    from aedtk.data.summary import print_summary

    if (test is not None) + bool(folds) + bool(fold_table) > 1:
        raise UserError("Give only one of --test, --folds and --fold-table.")
    if groups and group_by:
        raise UserError("Give only one of --groups and --group-by.")
    options = LabelOptions(
        paths=labels or [],
        folders=folder_classes,
        unlabelled=unlabelled,
        columns=_pairs("--column", column),
        time_unit=_seconds(time_unit),
        renames=_pairs("--rename", rename) | dict.fromkeys(drop or [], ""),
        label_map=read_label_map(label_map) if label_map else {},
        unmentioned_empty=unmentioned is Unmentioned.empty,
    )
    data = prepare(audio_dir, data_dir, options, skip_missing, skip_broken)
    if groups:
        data.groups = read_groups(groups, data)
    elif group_by:
        data.groups = groups_by_pattern(group_by, data)

    share = splits.VALID_SHARE if valid is None else valid
    if fold_table:
        made = read_fold_table(fold_table, data, share, seed, skip_missing or skip_broken)
    elif folds:
        made = splits.k_folds(data, folds, share, seed)
    else:
        made = splits.single_split(data, share, test or 0, seed) if valid or test else {}
    if made and not data.classes and not unlabelled:
        raise UserError(
            f"There are no labelled sounds for {audio_dir}, so nothing could be trained on this "
            "split. Put label files beside the recordings, or name them with --labels."
        )
    if data_dir:
        write_folds(data, made)
    print_summary(data, made)


def _pairs(option: str, values: list[str] | None) -> dict[str, str]:
    for value in values or []:
        if "=" not in value:
            raise UserError(f"{option} {value}: write two names with = between them.")
    return {key.strip(): name.strip() for key, _, name in (v.partition("=") for v in values or [])}


def _seconds(text: str) -> float:
    try:
        if Fraction(text) > 0:
            return float(Fraction(text))
    except (ValueError, ArithmeticError):
        pass
    raise UserError(f"--time-unit {text}: write seconds, such as 0.001 or 1/44100.")
