from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from aedtk.cli.options import Collar, Gpus, ModelFile, Onsets
from aedtk.cli.startup import importing_torch
from aedtk.errors import UserError


class Metric(StrEnum):
    event = "event"
    segment = "segment"
    both = "both"


def tune(
    model: ModelFile,
    data_dir: Annotated[
        Path,
        typer.Argument(help="Labelled audio that the model didn't train on, or verdicts."),
    ],
    metric: Annotated[
        Metric, typer.Option(help="The F1 to aim at. Training aims at the mean of both.")
    ] = Metric.event,
    precision: Annotated[
        float | None, typer.Option(min=0.01, max=1, help="The best recall at this precision.")
    ] = None,
    recall: Annotated[
        float | None, typer.Option(min=0.01, max=1, help="The best precision at this recall.")
    ] = None,
    collar: Collar = None,
    onsets: Onsets = False,
    feats: Annotated[
        list[Path] | None,
        typer.Option(help="A feature file to use. Without it, one beside the model."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option(help="A new model file. Without it, MODEL itself is changed.")
    ] = None,
    ngpu: Gpus = None,
) -> None:
    """Fit a model's thresholds and event decoder again, with no training.

    Example: aedtk tune exp/default_linear/eval data/eval/valid --precision 0.95
    """
    if precision and recall:
        raise UserError("Give only one of --precision and --recall: each fixes the other.")
    with importing_torch():
        from aedtk.console import say, stdout
        from aedtk.data.datadir import read_datadir
        from aedtk.detection.tune import tune_model, tuning_table, unmet
        from aedtk.models.runtime import choose_device
        from aedtk.review.judging.folder import VERDICTS_FILE
        from aedtk.review.judging.thresholds import tune_to_sample

    if (data_dir / VERDICTS_FILE).exists():
        stdout.print(tune_to_sample(model, data_dir, precision, output))
        return
    levels = ("event", "segment") if metric is Metric.both else (metric.value,)
    data, device = read_datadir(data_dir), choose_device(ngpu)
    aims = {"levels": levels, "precision": precision, "recall": recall}
    fit = tune_model(model, data, feats or [], output, device, collar, onsets, **aims)
    stdout.print(tuning_table(fit, data))
    if note := unmet(fit, precision, recall):
        say(note)
