import sys
from pathlib import Path
from typing import Annotated

import typer

from aedtk.cli.label_options import Unmentioned
from aedtk.cli.options import Detections, SearchedAudio
from aedtk.errors import UserError


def count(
    detections: Detections,
    audio: SearchedAudio,
    output: Annotated[
        Path | None,
        typer.Option(help="A folder for the tables and the plot. Without it, hours on stdout."),
    ] = None,
    timezone: Annotated[
        str | None,
        typer.Option(
            metavar="ZONE",
            help="The zone of the days and hours, such as Europe/Berlin or UTC+2.",
            show_default="the recorders'",
        ),
    ] = None,
    clock: Annotated[
        str | None,
        typer.Option(metavar="ZONE", help="How the recorders were set, where they don't say."),
    ] = None,
    pattern: Annotated[
        str | None,
        typer.Option(help="How paths give the start and the site: '{site}/*_%Y%m%d_%H%M'."),
    ] = None,
    times: Annotated[
        Path | None, typer.Option(help="A table with the columns filename, start and site.")
    ] = None,
    min_confidence: Annotated[
        float, typer.Option(min=0, max=1, help="Leave out detections below this.")
    ] = 0,
    unmentioned: Annotated[
        Unmentioned,
        typer.Option(help="Recordings that the detections never mention: left out, or silent."),
    ] = Unmentioned.skip,
    clips: Annotated[
        bool, typer.Option("--clips", help="Also cut each detection out as a WAV file.")
    ] = False,
    margin: Annotated[
        float, typer.Option(min=0, max=3600, help="Seconds either side of a clip's detection.")
    ] = 0.5,
) -> None:
    """Count detections by class, site, day and hour, per hour of audio recorded.

    Example: aedtk count found.tsv recordings --timezone Europe/Berlin --output counts
    """
    from aedtk.console import say, stdout
    from aedtk.data.tables import write_csv
    from aedtk.review.archive import read_archive
    from aedtk.review.counting.counts import count_events, refuse_partial
    from aedtk.review.counting.names import Pattern
    from aedtk.review.counting.recordings import Clocks
    from aedtk.review.counting.tables import hourly_rows, totals_table
    from aedtk.review.counting.times_table import read_times
    from aedtk.review.counting.zones import to_zone

    if clips and not output:
        raise UserError("--clips needs a folder to write to. Name one with --output.")
    zone = to_zone(timezone, "--timezone") if timezone else None
    clocks = Clocks({}, Pattern(pattern) if pattern else None)
    clocks = clocks._replace(zone=to_zone(clock, "--clock") if clock else None)
    refuse_partial(detections)
    archive = read_archive(detections, audio)
    if unmentioned is Unmentioned.empty:
        archive = archive._replace(events={name: [] for name in archive.audio} | archive.events)
    if times:
        clocks = clocks._replace(listed=read_times(times, archive.audio))

    counts = count_events(archive, clocks, zone, min_confidence)
    if output:
        counts.save(output, margin if clips else None)
        stdout.print(totals_table(counts.hours, counts.classes))
        say(f"Wrote {output}")
    else:
        write_csv(sys.stdout, hourly_rows(counts.hours, counts.classes))
