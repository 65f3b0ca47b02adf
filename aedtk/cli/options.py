"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class Format(StrEnum):
    tsv = "tsv"
    audacity = "audacity"
    raven = "raven"
    json = "json"


ConfigFile = Annotated[
    Path | None, typer.Option("--config", help="YAML settings. Without it, the defaults.")
]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="SECTION.KEY=VALUE", help="Change one setting. Repeatable."),
]
Feats = Annotated[
    list[Path], typer.Option("--feats", help="A file from extract-feats. Repeatable.")
]
Gpus = Annotated[
    int | None,
    typer.Option("--ngpu", min=0, help="GPUs to use; 0 is the CPU. Without it, one if present."),
]
Collar = Annotated[
    float | None,
    typer.Option(
        metavar="SECONDS",
        help="How far an event's onset and offset may be off.",
        show_default="one that suits the events' length",
    ),
]
Onsets = Annotated[bool, typer.Option("--onsets", help="Match events by their onsets alone.")]
ModelFile = Annotated[Path, typer.Argument(help="A model file, or the folder that holds one.")]
Ensemble = Annotated[
    list[Path] | None,
    typer.Option("--ensemble", help="Another model to average scores with. Repeatable."),
]
Detections = Annotated[Path, typer.Argument(help="What detect or search wrote.")]
SearchedAudio = Annotated[
    list[Path],
    typer.Argument(metavar="AUDIO_OR_DIR...", help="The files or folders that were searched."),
]
Channel = Annotated[
    str, typer.Option(metavar="auto|mix|N", help="The channel to hear, counting from 1.")
]
MaxFrequency = Annotated[
    float | None,
    typer.Option(
        min=1, metavar="HZ", help="The top of the spectrograms.", show_default="suits the sound"
    ),
]
Speed = Annotated[
    float | None,
    typer.Option(
        min=0.001,
        max=1000,
        help="The speed of playback: 0.1 is ten times slower and lower.",
        show_default="1, unless the sound is beyond hearing",
    ),
]
DetectionOutput = Annotated[
    Path | None,
    typer.Option("--output", help="A file; for audacity and raven, a folder. Without it, stdout."),
]
DetectionFormat = Annotated[
    Format | None,
    typer.Option(
        "--format", case_sensitive=False, help="Without it, tsv, or json for a .json output."
    ),
]
