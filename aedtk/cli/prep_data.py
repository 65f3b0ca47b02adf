"""`aedtk prep-data`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from aedtk.cli.label_options import label_option, with_label_options
from aedtk.errors import UserError

if TYPE_CHECKING:
    from aedtk.data.labels import LabelOptions


def _split_option(help: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="Splits", **settings)


@with_label_options()
def prep_data(
    audio_dir: Annotated[
        Path, typer.Argument(help="Recordings, in any nesting of folders; or a data directory.")
    ],
    data_dir: Annotated[
        Path | None, typer.Argument(help="Where to write. Without it, only check and summarise.")
    ] = None,
    *,
    label_options: "LabelOptions",
    skip_missing: Annotated[
        bool, label_option("Count and leave out labels that have no audio.", "--skip-missing")
    ] = False,
    skip_broken: Annotated[
        bool,
        label_option(
            "Count and leave out audio that is unreadable or ends before its labels.",
            "--skip-broken",
        ),
    ] = False,
    channel: Annotated[
        str | None,
        typer.Option(
            help="One channel, counted from 1; their plain mean; or each as a recording. "
            "Default: the mean, without broken channels and with inverted ones turned back.",
            metavar="N|mix|each",
        ),
    ] = None,
    valid: Annotated[
        float | None,
        _split_option("Share of audio to validate on. Default in a split: 0.15.", min=0, max=1),
    ] = None,
    test: Annotated[float | None, _split_option("Share of audio to test on.", min=0, max=1)] = None,
    folds: Annotated[int | None, _split_option("Make this many folds.", min=2)] = None,
    fold_table: Annotated[
        Path | None, _split_option("Fixed folds: rows of 'filename fold train|valid|test'.")
    ] = None,
    resplit: Annotated[
        bool, _split_option("Ignore the corpus's train, valid and test folders.", "--resplit")
    ] = False,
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
    A corpus with train, valid and test folders keeps that split, as the fold eval.

    Example: aedtk prep-data recordings data --labels labels.csv --valid 0.15 --test 0.15
    """
    from aedtk.data.channel_ids import with_channel
    from aedtk.data.folds import write_folds
    from aedtk.data.prepare import prepare
    from aedtk.data.split_choice import SplitOptions, make_folds
    from aedtk.data.summary import print_summary

    split = SplitOptions(valid, test, folds, fold_table, resplit, groups, group_by, seed)
    data = prepare(audio_dir, data_dir, label_options, skip_missing, skip_broken)
    if split.is_asked_for and not data.classes and not label_options.unlabelled:
        raise UserError(
            f"There are no labelled sounds for {audio_dir}, so nothing could be trained on this "
            "split. Put label files beside the recordings, or name them with --labels."
        )
    data, made = make_folds(data, split, skip_missing or skip_broken)
    if channel:
        data = with_channel(data, channel)
        for fold in made.values():
            fold |= {part: with_channel(subset, channel) for part, subset in fold.items()}
    if data_dir:
        write_folds(data, made)
    print_summary(data, made)
