"""The options on label files, for every command that reads them."""

import codecs
import inspect
from collections.abc import Callable, Collection
from enum import StrEnum
from fractions import Fraction
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from aedtk.errors import UserError

if TYPE_CHECKING:
    from aedtk.data.labels import LabelOptions

Command = Callable[..., None]

# A command that takes the labels' path as an argument has no use for these.
WHERE_LABELS_ARE = ("labels", "folder_classes", "unlabelled", "match", "skip_unchecked")


class Unmentioned(StrEnum):
    skip = "skip"
    empty = "empty"


class Match(StrEnum):
    path = "path"
    name_ = "name"
    number = "number"


def label_option(help: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="Labels", **settings)


def with_label_options(without: Collection[str] = ()) -> Callable[[Command], Command]:
    """Give a command the options below, which reach it as its parameter `label_options`."""
    parameters = inspect.signature(_label_options).parameters
    added = [parameter for name, parameter in parameters.items() if name not in without]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**values: Any) -> None:
            given = {parameter.name: values.pop(parameter.name) for parameter in added}
            command(**values, label_options=_label_options(**given))

        own = list(inspect.signature(command).parameters.values())
        at = [parameter.name for parameter in own].index("label_options")
        own[at : at + 1] = added
        vars(run)["__signature__"] = inspect.Signature(own)  # what typer reads
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in own}
        return run

    return decorate


def _label_options(
    *,
    labels: Annotated[
        list[Path] | None,
        label_option("A label file or a folder of them; may repeat. Default: look in AUDIO_DIR."),
    ] = None,
    folder_classes: Annotated[
        bool, label_option("Tag each recording with its folder's name.", "--folder-classes")
    ] = False,
    unlabelled: Annotated[
        bool, label_option("Read no labels.", "--unlabelled", "--unlabeled")
    ] = False,
    match: Annotated[
        Match, label_option("What labels and audio share: their path, only a name, or a number.")
    ] = Match.path,
    encoding: Annotated[
        str | None, label_option("Of label files that are not Unicode, such as cp932 or cp1251.")
    ] = None,
    tier: Annotated[
        list[str] | None,
        label_option(
            "The tier, sheet or annotator to read, or '*'; may repeat.", "--tier", "--sheet"
        ),
    ] = None,
    column: Annotated[
        list[str] | None,
        label_option(
            "The column, by name or number, that holds the filename, onset, offset, duration, "
            "label, confidence or classes, or that says present, absent or unknown; may repeat.",
            metavar="ROLE=NAME",
        ),
    ] = None,
    time_unit: Annotated[
        str, label_option("The labels' unit of time, such as 0.001 or 1/44100.", metavar="SECONDS")
    ] = "1",
    min_confidence: Annotated[
        float | None, label_option("Leave out rows whose confidence is lower.")
    ] = None,
    rename: Annotated[
        list[str] | None, label_option("Rename or merge a class; may repeat.", metavar="OLD=NEW")
    ] = None,
    drop: Annotated[
        list[str] | None, label_option("Remove a class; may repeat.", metavar="CLASS")
    ] = None,
    label_map: Annotated[
        Path | None, label_option("Rows of 'old new'. A row with only 'old' drops the class.")
    ] = None,
    unmentioned: Annotated[
        Unmentioned,
        label_option("Recordings that the labels never mention: left out, or free of events."),
    ] = Unmentioned.skip,
    skip_unchecked: Annotated[
        bool,
        label_option(
            "Leave out recordings whose labels are uncorrected detections.", "--skip-unchecked"
        ),
    ] = False,
) -> "LabelOptions":
    from aedtk.data.labels import LabelOptions
    from aedtk.data.labels.classes import read_label_map

    encoding = encoding and _codec(encoding)
    return LabelOptions(
        paths=labels or [],
        folders=folder_classes,
        unlabelled=unlabelled,
        match=match.value,
        skip_unchecked=skip_unchecked,
        encoding=encoding,
        tiers=tier or [],
        min_confidence=min_confidence,
        columns=_pairs("--column", column),
        time_unit=_seconds(time_unit),
        renames=_pairs("--rename", rename) | dict.fromkeys(drop or [], ""),
        label_map=read_label_map(label_map, encoding) if label_map else {},
        unmentioned_empty=unmentioned is Unmentioned.empty,
    )


def _pairs(option: str, values: list[str] | None) -> dict[str, str]:
    for value in values or []:
        if "=" not in value:
            raise UserError(f"{option} {value}: write two names with = between them.")
    return {key.strip(): name.strip() for key, _, name in (v.partition("=") for v in values or [])}


def _codec(name: str) -> str:
    try:
        "".encode(name)
        return codecs.lookup(name).name.replace("-", "_")
    except (LookupError, ValueError):
        raise UserError(f"--encoding {name}: name a code page, such as cp932 or cp1251.") from None


def _seconds(text: str) -> float:
    try:
        if Fraction(text) > 0:
            return float(Fraction(text))
    except (ValueError, ArithmeticError):
        pass
    raise UserError(f"--time-unit {text}: write seconds, such as 0.001 or 1/44100.")
