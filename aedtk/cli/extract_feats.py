from pathlib import Path
from typing import Annotated

import typer

from aedtk.cli.options import ConfigFile, Gpus, Overrides
from aedtk.cli.startup import importing_torch


def extract_feats(
    data_dir: Annotated[Path, typer.Argument(help="A data directory from prep-data.")],
    feats: Annotated[Path, typer.Argument(help="The HDF5 file to write.")],
    config: ConfigFile = None,
    overrides: Overrides = None,
    nj: Annotated[
        int | None, typer.Option(min=1, help="Recordings at a time. Without it, one a core.")
    ] = None,
    ngpu: Gpus = None,
) -> None:
    """Plan each fold's front end, and compute the features. Those that are up to date are reused.

    Example: aedtk extract-feats data/all dump/all.h5 --nj 4
    """
    from aedtk.config.loading import load_config
    from aedtk.data.datadir import read_datadir

    settings, data = load_config(config, overrides or ()), read_datadir(data_dir)

    with importing_torch():
        from aedtk.training.extraction import extract_planned

    extract_planned(data, feats, settings, nj, ngpu)
