from pathlib import Path
from typing import Annotated

import typer

from aedtk.cli.options import Ensemble, Feats, Gpus, ModelFile
from aedtk.cli.startup import importing_torch


def decode(
    model: ModelFile,
    data_dir: Annotated[Path, typer.Argument(help="The data directory to decode.")],
    out_dir: Annotated[Path, typer.Argument(help="Receives events.tsv, or a tagger's tags.tsv.")],
    feats: Feats,
    frame_scores: Annotated[
        bool, typer.Option("--frame-scores", help="Also write scores/ID.tsv, for PSDS.")
    ] = False,
    ensemble: Ensemble = None,
    ngpu: Gpus = None,
) -> None:
    """Run a model on a data directory's stored features, unless the outputs are up to date.

    Example: aedtk decode exp/default_linear/1 data/1/test exp/default_linear/1 --feats dump/all.h5
    """
    with importing_torch():
        from aedtk.data.datadir import read_datadir
        from aedtk.detection.decode import decode_set
        from aedtk.detection.detector import load_model
        from aedtk.models.runtime import choose_device

    detector = load_model(model, *(ensemble or ()), device=choose_device(ngpu))
    decode_set(detector, read_datadir(data_dir), feats, out_dir, frame_scores)
