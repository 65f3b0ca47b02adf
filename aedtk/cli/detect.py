import os
import sys
from io import BufferedReader
from pathlib import Path
from typing import Annotated, Any, cast

import typer

from aedtk.cli.cluster_options import Backend, JobBackend, Jobs, SlurmOptions, spread_of
from aedtk.cli.options import (
    Channel,
    DetectionFormat,
    DetectionOutput,
    Ensemble,
    Format,
    Gpus,
    ModelFile,
)
from aedtk.cli.startup import importing_torch
from aedtk.errors import UserError

LIVE = "Live audio"
PIPE = Path("-")


def detect(
    model: ModelFile,
    audio: Annotated[
        list[Path] | None,
        typer.Argument(metavar="AUDIO_OR_DIR...", help="Audio files or folders, or - for a pipe."),
    ] = None,
    output: DetectionOutput = None,
    format: DetectionFormat = None,
    threshold: Annotated[
        list[str] | None,
        typer.Option(metavar="VALUE|CLASS=VALUE", help="Replace tuned thresholds. Repeatable."),
    ] = None,
    min_duration: Annotated[
        float, typer.Option(min=0, help="Drop events shorter than this, in seconds.")
    ] = 0,
    merge_gap: Annotated[
        float, typer.Option(min=0, help="Join a class's events at most this many seconds apart.")
    ] = 0,
    channel: Channel = "auto",
    ensemble: Ensemble = None,
    nj: Annotated[
        int | None, typer.Option(min=1, help="Files read at a time. Without it, one a core.")
    ] = None,
    ngpu: Gpus = None,
    jobs: Jobs = None,
    backend: JobBackend = Backend.local,
    slurm_options: SlurmOptions = "",
    microphone: Annotated[
        bool,
        typer.Option("--microphone", help="Listen to the default input.", rich_help_panel=LIVE),
    ] = False,
    delay: Annotated[
        float | None,
        typer.Option(
            help="Seconds from an event's end to its row.",
            show_default="one that gives a file's events",
            rich_help_panel=LIVE,
        ),
    ] = None,
    rate: Annotated[
        int | None,
        typer.Option(
            min=1, help="For a pipe of bare 16-bit samples, in hertz.", rich_help_panel=LIVE
        ),
    ] = None,
    channels: Annotated[
        int,
        typer.Option(min=1, max=64, help="Of bare samples, or a microphone.", rich_help_panel=LIVE),
    ] = 1,
) -> None:
    """Find events in audio files or in live audio. An interrupted run with --output resumes.

    Example: aedtk detect exp/default_linear/eval recordings --format audacity --output found
    """
    from aedtk.detection.destination import Destination, find_recordings

    by_class = dict(map(_class_and_value, threshold or ()))
    audio, destination, spread = audio or [], None, None
    if microphone or PIPE in audio:
        _check_live(len(audio) + microphone, output, format, microphone)
    elif not audio:
        raise UserError("Give audio files or folders, - for a pipe, or --microphone.")
    elif delay is not None or rate or channels > 1:
        raise UserError("--delay, --rate and --channels are for live audio. Leave them out.")
    else:
        spread = spread_of(jobs, backend, slurm_options, ngpu, output)
        destination = Destination(find_recordings(audio), output, format)
    # Reading runs beside the network, so PyTorch's idle threads must soon give up their cores.
    os.environ.setdefault("GOMP_SPINCOUNT", "6000")
    with importing_torch():
        from aedtk.detection.batch import detect_files
        from aedtk.detection.cluster import Cluster
        from aedtk.detection.detector import load_model
        from aedtk.models.runtime import choose_device

    models = [model, *(ensemble or ())]
    options: dict[str, Any] = {
        "threshold": by_class,
        "min_duration": min_duration,
        "merge_gap": merge_gap,
        "channel": channel,
    }
    detector = load_model(*models, **options, device=choose_device(0 if spread else ngpu))
    if not destination:
        from aedtk.data.audio.live import open_microphone, open_pipe
        from aedtk.detection.monitor import print_live_events

        pipe = cast(BufferedReader, sys.stdin.buffer)
        with open_microphone(channels) if microphone else open_pipe(pipe, rate, channels) as stream:
            print_live_events(detector, stream, delay, format or Format.tsv)
    else:
        cluster = Cluster(models, options, *spread) if spread else None
        destination.check_read(detect_files(detector, destination, nj, cluster))


def _check_live(inputs: int, output: Path | None, format: Format | None, microphone: bool) -> None:
    if inputs > 1:
        raise UserError("Live audio comes from one pipe or microphone. Give files in another run.")
    if output or format not in (None, Format.tsv, Format.json):
        raise UserError("Live events go to stdout, as tsv or json. Keep them with `> found.tsv`.")
    if not microphone and sys.stdin.isatty():
        raise UserError("Nothing is piped in. Try `arecord -f cd | aedtk detect MODEL -`.")


def _class_and_value(text: str) -> tuple[str, float]:
    name, _, value = text.rpartition("=")
    try:
        return name.strip(), float(value)
    except ValueError:
        raise UserError(
            f"--threshold {text}: write VALUE or CLASS=VALUE, such as 0.5 or dog=0.7."
        ) from None
