from pathlib import Path
from typing import Annotated

import typer

from aedtk.cli.options import Collar, Onsets


def report(
    reference_dir: Annotated[Path, typer.Argument(help="The data directory that was decoded.")],
    system_dir: Annotated[
        Path, typer.Argument(help="The folder that decode wrote, with train's history.json if any.")
    ],
    output: Annotated[
        Path | None, typer.Option(help="The page to write.", show_default="SYSTEM_DIR/report.html")
    ] = None,
    collar: Collar = None,
    onsets: Onsets = False,
    seconds: Annotated[
        float | None,
        typer.Option(min=0.001, help="The excerpts' length.", show_default="suits each error"),
    ] = None,
    max_frequency: Annotated[
        float | None,
        typer.Option(
            min=1,
            metavar="HZ",
            help="The top of the spectrograms.",
            show_default="above the highest active band",
        ),
    ] = None,
    speed: Annotated[
        float | None,
        typer.Option(
            min=0.001,
            max=1000,
            help="The speed of playback: 0.1 is ten times slower and lower.",
            show_default="1, unless the sound is beyond hearing",
        ),
    ] = None,
) -> None:
    """Write one HTML page with a system's curves, confusions and worst errors to listen to.

    Example: aedtk report data/eval/test exp/default_chain/eval
    """
    from aedtk.experiments.report.excerpts import Scale
    from aedtk.experiments.report.page import write_report
    from aedtk.scoring.comparison import ScoreOptions

    output = output or system_dir / "report.html"
    scale = Scale(seconds, max_frequency, speed)
    write_report(reference_dir, system_dir, output, ScoreOptions(collar, onsets), scale)
    print(output)
