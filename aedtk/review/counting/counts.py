"""`aedtk count`: from detections and their audio to a folder of tables, a plot and clips."""

from dataclasses import dataclass
from datetime import datetime, tzinfo
from pathlib import Path
from uuid import uuid4

from aedtk.console import say
from aedtk.data.events import Events
from aedtk.data.region_files import REGIONS_FILE
from aedtk.data.tables import save_csv
from aedtk.errors import UserError, some
from aedtk.review.archive import Archive
from aedtk.review.counting.clips import write_clips
from aedtk.review.counting.recordings import Clocks, Recording, place_recordings, stated_zone
from aedtk.review.counting.tables import detection_rows, hourly_rows, pooled_rows
from aedtk.review.counting.tally import Hours, pooled, tally_hours
from aedtk.storage.folders import update_outputs

PLOTS = ("counts.png", "counts.svg")
OUTPUTS = ("hours.csv", "days.csv", "hour_of_day.csv", "detections.csv", *PLOTS, "clips")


@dataclass
class Counts:
    recordings: list[Recording]
    events: Events
    classes: list[str]
    zone: tzinfo
    hours: Hours

    def save(self, out: Path, clip_margin: float | None) -> None:
        """Replace an earlier run's files. Without a margin, no clips are cut."""
        if out.exists() and not out.is_dir():
            raise UserError(f"--output {out} exists and is not a folder. Name another.")
        # Counting again costs no more than a fingerprint of the audio would, so none is kept.
        update_outputs(out, uuid4().hex, lambda folder: self._write(folder, clip_margin), OUTPUTS)

    def _write(self, folder: Path, clip_margin: float | None) -> None:
        hours, classes = self.hours, self.classes
        days, cycle = pooled(hours, datetime.date), pooled(hours, lambda start: start.hour)
        save_csv(folder / "hours.csv", hourly_rows(hours, classes))
        save_csv(folder / "days.csv", pooled_rows(days, "day", classes))
        save_csv(folder / "hour_of_day.csv", pooled_rows(cycle, "hour", classes))
        save_csv(folder / "detections.csv", detection_rows(self.recordings, self.events, self.zone))
        if any(self.events.values()):
            from aedtk.review.counting.plot import save_plot  # matplotlib is slow to import

            save_plot(hours, self.zone, [folder / name for name in PLOTS])
        if clip_margin is not None:
            write_clips(folder / "clips", self.recordings, self.events, self.zone, clip_margin)


def count_events(
    archive: Archive, clocks: Clocks, zone: tzinfo | None, min_confidence: float = 0
) -> Counts:
    """Only the recordings that the detections mention are known to have been searched."""
    if unsearched := [name for name in archive.audio if name not in archive.events]:
        say(
            f"Left out {len(unsearched)} of {len(archive.audio)} recordings that the detections "
            f"never mention ({some(unsearched, 3)}). If they were searched and hold nothing, "
            "give --unmentioned empty."
        )
    if not archive.events:
        raise UserError("The detections mention no recording, so there is nothing to count.")
    recordings = place_recordings({name: archive.audio[name] for name in archive.events}, clocks)
    zone = zone or clocks.zone or stated_zone(recordings)
    # With no detection at all, the hours that were recorded still get their rows.
    classes = sorted({e.label for listed in archive.events.values() for e in listed}) or [""]
    events = {
        name: [e for e in listed if e.confidence is None or e.confidence >= min_confidence]
        for name, listed in archive.events.items()
    }
    return Counts(recordings, events, classes, zone, tally_hours(recordings, events, zone))


def refuse_partial(detections: Path) -> None:
    """Labels that hold only inside regions, as verdicts do, would be set against all the audio."""
    folder = detections if detections.is_dir() else detections.parent
    if (folder / REGIONS_FILE).exists() and detections in (folder, folder / "events.tsv"):
        raise UserError(
            f"{detections} covers only the stretches in {folder / REGIONS_FILE}, so its counts "
            "would be too low. Count what detect or search wrote."
        )
