from pathlib import Path
from typing import Annotated

import typer


def report(
    reference_dir: Annotated[Path, typer.Argument(help="The data directory that was decoded.")],
    system_dir: Annotated[
        Path, typer.Argument(help="The folder that decode wrote, with train's history.json if any.")
    ],
    output: Annotated[
        Path | None, typer.Option(help="The page to write.", show_default="SYSTEM_DIR/report.html")
    ] = None,
) -> None:
    """Write one HTML page with a system's curves, confusions and worst errors to listen to.

    Example: aedtk report data/eval/test exp/default_chain/eval
    """
    from aedtk.experiments.report.page import write_report

    output = output or system_dir / "report.html"
    write_report(reference_dir, system_dir, output)
    print(output)
