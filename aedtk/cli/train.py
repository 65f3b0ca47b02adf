from pathlib import Path
from typing import Annotated

import typer

from aedtk.cli.options import ConfigFile, Feats, Gpus, Overrides
from aedtk.cli.startup import importing_torch
from aedtk.errors import UserError


def train(
    train_dir: Annotated[Path, typer.Argument(help="The data directory to learn from.")],
    valid_dir: Annotated[Path, typer.Argument(help="The one to choose thresholds on.")],
    system_dir: Annotated[Path, typer.Argument(help="Receives the model and its log.")],
    feats: Feats,
    config: ConfigFile = None,
    overrides: Overrides = None,
    head: Annotated[str | None, typer.Option(help="linear, gru, chain or a plug-in.")] = None,
    seed: Annotated[int | None, typer.Option(help="Seeds weights and batches.")] = None,
    extra: Annotated[
        list[Path] | None,
        typer.Option(help="Another training set: strong, tagged or unlabelled. Repeatable."),
    ] = None,
    init: Annotated[Path | None, typer.Option(help="A model to start from.")] = None,
    finetune: Annotated[
        bool, typer.Option("--finetune", help="Use the config's finetune section with --init.")
    ] = False,
    baseline: Annotated[
        Path | None,
        typer.Option(
            help="Folder of the linear system that an F1 order comes from; made if needed."
        ),
    ] = None,
    ngpu: Gpus = None,
) -> None:
    """Train a model. An interrupted run resumes, and a finished one is not repeated.

    Example: aedtk train data/1/train data/1/valid exp/default_linear/1 --feats dump/all.h5
    """
    from aedtk.config.loading import for_finetuning, load_config
    from aedtk.data.datadir import read_datadir

    if finetune and not init:
        raise typer.BadParameter(
            "it needs a model to start from: add --init", param_hint="--finetune"
        )
    shortcuts = {"model.head": head, "train.seed": seed}
    given = [f"{key}={value}" for key, value in shortcuts.items() if value is not None]
    settings = load_config(config, [*given, *(overrides or ())])
    if any(value not in (None, settings.get(key)) for key, value in shortcuts.items()):
        raise UserError("--set contradicts --head or --seed. Give the head and the seed once.")
    if finetune:
        settings = for_finetuning(settings)
    train_sets = [read_datadir(path) for path in (train_dir, *(extra or ()))]
    valid_set = read_datadir(valid_dir)

    with importing_torch():
        from aedtk.training.distributed import process_group
        from aedtk.training.sets import Sets
        from aedtk.training.system import Training

    with process_group(ngpu) as group:
        Training(Sets(train_sets, valid_set), feats, settings, group, init).train(
            system_dir, baseline
        )
