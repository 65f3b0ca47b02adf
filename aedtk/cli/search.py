from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from aedtk.cli.cluster_options import Backend, JobBackend, Jobs, SlurmOptions, spread_of
from aedtk.cli.label_options import with_label_options
from aedtk.cli.options import DetectionFormat, DetectionOutput, Gpus
from aedtk.cli.startup import importing_torch

if TYPE_CHECKING:
    from aedtk.data.labels import LabelOptions


@with_label_options(without=["unlabelled", "unmentioned"])
def search(
    examples: Annotated[
        Path,
        typer.Argument(help="Recordings with a few marked events, or one folder of clips a class."),
    ],
    audio: Annotated[
        list[Path], typer.Argument(metavar="AUDIO_OR_DIR...", help="Audio files, or folders.")
    ],
    output: DetectionOutput = None,
    format: DetectionFormat = None,
    model: Annotated[
        Path | None,
        typer.Option(
            help="The folder for the model.", show_default="search_model, beside --output"
        ),
    ] = None,
    feats: Annotated[
        Path | None,
        typer.Option(
            help="Keeps the audio's features for later searches.",
            show_default="search_features.h5, beside --model",
        ),
    ] = None,
    ngpu: Gpus = None,
    jobs: Jobs = None,
    backend: JobBackend = Backend.local,
    slurm_options: SlurmOptions = "",
    *,
    label_options: "LabelOptions",
) -> None:
    """Find more of each class from a few examples, surest first. Unmarked audio is unknown.

    Example: aedtk search examples recordings --output found.tsv --model model
    """
    from aedtk.detection.destination import Destination, find_recordings
    from aedtk.review.search.examples import read_examples

    spread = spread_of(jobs, backend, slurm_options, ngpu, output)
    marked = read_examples(examples, label_options)
    destination = Destination(find_recordings(audio), output, format, ranked=True)
    with importing_torch():
        from aedtk.detection.cluster import Cluster
        from aedtk.review.search import run

    folder = model or (output or Path("found")).absolute().with_name("search_model")
    cluster = Cluster([folder], {}, *spread) if spread else None
    own_gpus = None if backend is Backend.slurm else ngpu and 1  # a login node may have none
    destination.check_read(run.search(marked, destination, folder, feats, own_gpus, cluster))
