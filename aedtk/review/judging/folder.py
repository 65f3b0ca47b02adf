"""The folder of a review: its verdicts, the data directory that they make, and what was sampled."""

from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from aedtk.data.audio import audio_info, content_digest
from aedtk.data.datadir import DataDir, write_datadir
from aedtk.data.labels import match_names
from aedtk.data.lists import pairs_text, read_wav_scp
from aedtk.data.outputs import FILE_NAMES, replace_files
from aedtk.data.problems import Problems
from aedtk.data.regions import restrict
from aedtk.errors import UserError, some
from aedtk.review.judging.ranking import Strata
from aedtk.review.judging.verdicts import Verdict, as_labels, read_verdicts, save_verdicts
from aedtk.storage.files import write_text

VERDICTS_FILE, RANKINGS_FILE, PRECISION_FILE = "verdicts.tsv", "rankings.json", "precision.csv"


class RankingRecord(BaseModel):
    """What estimates need to know of a ranking, and where a retrained one lies."""

    digest: str
    origin: str  # the digest of the detections that the review began with
    folder: str  # empty for those
    model: str  # its fingerprint, if it is known
    strata: Strata


_RECORDS = TypeAdapter(list[RankingRecord])


def read_rankings(folder: Path) -> list[RankingRecord]:
    """In the order in which they were last reviewed."""
    path = folder / RANKINGS_FILE
    try:
        return _RECORDS.validate_json(path.read_bytes()) if path.exists() else []
    except ValidationError:
        raise UserError(f"{path} is damaged. Delete it, and run `aedtk review` again.") from None


def note_ranking(folder: Path, record: RankingRecord) -> None:
    others = [other for other in read_rankings(folder) if other.digest != record.digest]
    write_text(folder / RANKINGS_FILE, _RECORDS.dump_json([*others, record]).decode() + "\n")


def check_folder(folder: Path) -> None:
    """Refuse a place that holds something other than a review."""
    names = [*FILE_NAMES, RANKINGS_FILE, PRECISION_FILE]
    is_taken = folder.is_file() or any((folder / name).exists() for name in names)
    if is_taken and not (folder / VERDICTS_FILE).exists():
        raise UserError(f"--output {folder} holds other work, which would be lost. Name another.")


class Ledger:
    """`verdicts.tsv` is the record, and the data directory is made from it at every change."""

    def __init__(self, folder: Path, audio: Mapping[str, Path], channel: str = "auto") -> None:
        self.folder, self.audio, self.channel = folder, audio, channel
        self.path = folder / VERDICTS_FILE
        self._durations: dict[str, float] = {}
        self._verdicts: list[Verdict] = []
        self._saved: tuple[int, int] | None = None
        self.save(self.verdicts)  # a kill may have come before the data directory was written

    @property
    def verdicts(self) -> list[Verdict]:
        """In the order given. An edit by hand is taken in, not overwritten."""
        if self.path.exists() and self._version() != self._saved:
            self._verdicts, self._saved = self._read(), self._version()
        return self._verdicts

    def save(self, verdicts: list[Verdict]) -> None:
        data = self.as_data(verdicts)  # first, so that what it refuses isn't kept
        save_verdicts(self.path, verdicts)
        self._verdicts, self._saved = verdicts, self._version()
        if data.audio:
            write_datadir(data)
        else:
            replace_files(self.folder, {})

    def as_data(self, verdicts: list[Verdict]) -> DataDir:
        events, regions = as_labels(verdicts)
        classes = sorted({region.label for listed in regions.values() for region in listed})
        audio = {name: self.audio[name] for name in sorted(events)}
        pairs_text({name: str(path) for name, path in audio.items()})
        durations = {name: self.duration(name) for name in audio}
        regions = {name: restrict(regions[name], [(0, durations[name])]) for name in audio}
        channels = {name: self.channel for name in audio if self.channel != "auto"}
        return DataDir(self.folder, audio, durations, classes, events, None, {}, regions, channels)

    def duration(self, name: str) -> float:
        if name not in self._durations:
            self._durations[name] = audio_info(self.audio[name]).seconds
        return self._durations[name]

    def _version(self) -> tuple[int, int]:
        stat = self.path.stat()
        return stat.st_mtime_ns, stat.st_size

    def _read(self) -> list[Verdict]:
        verdicts = read_verdicts(self.path)
        names = {verdict.recording for verdict in verdicts}
        matches = match_names(names, self.audio)
        before = read_wav_scp(self.folder / "wav.scp", Problems())

        def is_given(name: str) -> bool:  # two recorders' files often have the same names
            was = before.get(name)
            return name in matches and not (was and _differ(was, self.audio[matches[name]]))

        if others := sorted(name for name in names if not is_given(name)):
            raise UserError(
                f"{self.path} has verdicts on recordings that weren't given: {some(others, 3)}. "
                "Give those too, or choose another --output."
            )
        return [verdict._replace(recording=matches[verdict.recording]) for verdict in verdicts]


def _differ(was: Path, given: Path) -> bool:
    return was.exists() and not was.samefile(given) and content_digest(was) != content_digest(given)
