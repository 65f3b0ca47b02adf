"""When and where each recording was made. A table comes first, then a pattern, metadata, a name."""

import os
import re
from collections.abc import Mapping
from datetime import date, datetime, tzinfo
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from aedtk.console import progress, say
from aedtk.data.audio import audio_info
from aedtk.data.problems import Problems
from aedtk.errors import UserError, some
from aedtk.review.counting.metadata import read_metadata
from aedtk.review.counting.names import Named, Pattern, folder_site, usual_name
from aedtk.review.counting.zones import fixed_zone, localise

UNSET_UNTIL = date(2000, 1, 1)  # a clock that lost its power starts on this day, or in 1970
SLACK_SECONDS = 5  # between a name and metadata, and between one recording's end and the next

_TRIGGERED = re.compile(r"\d{8}_\d{6}T\.WAV$")


class Clocks(NamedTuple):
    """What the user says. `zone` is that of times that state none."""

    listed: Mapping[str, Named]
    pattern: Pattern | None = None
    zone: tzinfo | None = None


class Recording(NamedTuple):
    """`seconds` are real ones, of which each is `expansion` in the file."""

    name: str
    path: Path
    site: str
    start: datetime
    seconds: float
    expansion: int = 1

    def timestamp(self, seconds: float = 0) -> float:
        """The POSIX time of a place in the file."""
        return self.start.timestamp() + seconds / self.expansion


def place_recordings(audio: Mapping[str, Path], clocks: Clocks) -> list[Recording]:
    """By site and start. All that can't be placed are reported together."""
    problems, recordings = Problems(), []
    for name, path in progress(audio.items(), "Reading times"):
        with problems.collect():
            recordings.append(_recording(name, path, clocks))
    problems.check()
    recordings.sort(key=lambda recording: (recording.site, recording.timestamp()))
    _say_overlaps(recordings)
    return recordings


def stated_zone(recordings: list[Recording]) -> tzinfo:
    """The one offset that all the recordings state."""
    zones = {fixed_zone(recording.start) for recording in recordings}
    if len(zones) > 1:
        raise UserError(
            f"The recordings' clocks differ: {some(sorted(map(str, zones)))}. "
            "Choose the zone to count in with --timezone, such as Europe/Berlin."
        )
    (zone,) = zones
    say(f"Days and hours are in {zone}, as the recorders' are. For local time, give --timezone.")
    return zone


def _recording(name: str, path: Path, clocks: Clocks) -> Recording:
    seconds, stored, usual = audio_info(path).seconds, read_metadata(path), usual_name(name)
    if _TRIGGERED.search(name):
        raise UserError(
            f"{path} is a triggered recording, whose silences are cut out. Expand it with the "
            "AudioMoth Configuration App, and detect in the result."
        )
    given = clocks.listed.get(name, Named())
    if clocks.pattern and not (given.start and given.site):
        try:
            matched = clocks.pattern.read(path.as_posix())
            given = Named(given.start or matched.start, given.site or matched.site)
        except UserError:
            if not given.start:
                raise
    start = given.start or _own_start(path, stored.start, usual.start)
    if not start.tzinfo:
        if not clocks.zone:
            raise UserError(
                f"{path} starts at {start}, in no stated time zone. Say how the recorder's clock "
                "was set: --clock UTC (usual for AudioMoth), an offset such as --clock UTC+2, or, "
                "if it follows daylight saving, a place such as --clock Europe/Berlin."
            )
        start = localise(start, clocks.zone, str(path))
    site = given.site or folder_site(name) or stored.site or usual.site or _root_name(name, path)
    return Recording(name, path, site, start, seconds / stored.expansion, stored.expansion)


def _own_start(path: Path, stored: datetime | None, named: datetime | None) -> datetime:
    start = stored or named
    if not start:
        raise UserError(
            f"{path} has no start time in its name or its metadata. "
            "Describe the names with --pattern, or list the starts with --times."
        )
    if start.date() <= UNSET_UNTIL:
        raise UserError(
            f"{path} starts at {start}, so its recorder's clock wasn't set. "
            "List the true starts with --times."
        )
    if stored and named:
        apart = (stored.replace(tzinfo=None) - named.replace(tzinfo=None)).total_seconds()
        if abs(apart) > SLACK_SECONDS and not _is_utc_name(stored, apart):
            raise UserError(
                f"{path} starts at {named} by its name, but at {stored} by its metadata. "
                "Trust the names with --pattern '*%Y%m%d_%H%M%S*', or list the starts with --times."
            )
    return start


def _is_utc_name(stored: datetime, apart: float) -> bool:
    offset = stored.utcoffset()
    return offset is not None and abs(apart - offset.total_seconds()) <= SLACK_SECONDS


def _root_name(name: str, path: Path) -> str:
    """The folder that holds all of the audio."""
    return path.parents[name.count("/")].name or os.sep


def _say_overlaps(recordings: list[Recording]) -> None:
    pairs = []
    for _, of_site in groupby(recordings, lambda recording: recording.site):
        latest, end = "", 0.0
        for each in of_site:
            if latest and each.timestamp() < end - SLACK_SECONDS:
                pairs.append(f"{latest} and {each.name}")
            if not latest or each.timestamp() + each.seconds > end:
                latest, end = each.name, each.timestamp() + each.seconds
    if pairs:
        say(
            f"Recordings of one site overlap in time, and all are counted: {some(pairs, 2)}. "
            "If they are from different places, name their sites with --pattern or --times."
        )
