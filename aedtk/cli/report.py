from pathlib import Path
from typing import Annotated

import typer

from aedtk.cli.options import Collar, MaxFrequency, Onsets, Speed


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
    max_frequency: MaxFrequency = None,
    speed: Speed = None,
) -> None:
    """Write one HTML page with a system's curves, confusions and worst errors to listen to.

    Example: aedtk report data/eval/test exp/default_linear/eval
    """
    from aedtk.experiments.report.page import write_report
    from aedtk.experiments.report.view import Scale
    from aedtk.scoring.comparison import ScoreOptions

    output = output or system_dir / "report.html"
    scale = Scale(seconds, max_frequency, speed)
    write_report(reference_dir, system_dir, output, ScoreOptions(collar, onsets), scale)
    print(output)
