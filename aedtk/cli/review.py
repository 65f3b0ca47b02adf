import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from aedtk.cli.options import Channel, Detections, MaxFrequency, SearchedAudio, Speed
from aedtk.cli.startup import importing_torch


def review(
    detections: Detections,
    audio: SearchedAudio,
    output: Annotated[
        Path, typer.Option(help="The folder of the verdicts. A review in it goes on.")
    ] = Path("verdicts"),
    model: Annotated[
        Path | None, typer.Option(help="The model that made the detections, or its folder.")
    ] = None,
    examples: Annotated[
        Path | None,
        typer.Option(
            help="A data directory to retrain on, besides the verdicts.",
            show_default="those that search kept with the model",
        ),
    ] = None,
    channel: Channel = "auto",
    max_frequency: MaxFrequency = None,
    speed: Speed = None,
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The page's port.", show_default="a free one")
    ] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page, if this is a terminal.")] = True,
) -> None:
    """Judge detections in a local page, to improve a model or to measure its precision.

    Example: aedtk review found.tsv recordings --model model --output verdicts
    """
    with importing_torch():
        from aedtk.console import say, stdout
        from aedtk.data.audio import check_channel
        from aedtk.experiments.report.view import Scale
        from aedtk.review.archive import read_archive
        from aedtk.review.judging.api import Api
        from aedtk.review.judging.folder import VERDICTS_FILE, check_folder
        from aedtk.review.judging.precision import precision_table
        from aedtk.review.judging.server import Server
        from aedtk.review.judging.session import Session
        from aedtk.storage.files import locked

    check_folder(output)
    with locked(output / VERDICTS_FILE):
        channel = check_channel(channel)
        session = Session(read_archive(detections, audio), output, model, examples, channel)
        server = Server(Api(session, Scale(None, max_frequency, speed)), port)
        print(server.address, flush=True)
        say("Open this address to review. Each verdict is saved at once, and Ctrl-C ends.")
        if browser and sys.stdout.isatty():
            typer.launch(server.address)
        with suppress(KeyboardInterrupt):
            server.run()
    say(f"{output} has {len(session.ledger.verdicts)} verdicts")
    if any(estimate.verdicts for estimate in session.estimates()):
        stdout.print(precision_table("Precision, from the random sample", session.estimates()))
