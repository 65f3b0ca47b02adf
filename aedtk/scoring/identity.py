"""Which test set and settings a score comes from, so that unlike scores are never pooled."""

import zlib
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from statistics import mode

from aedtk.data.datadir import DataDir, read_datadir
from aedtk.storage.files import fingerprint

KEY = "test_set"  # in score.json
SETTINGS_FILE = ".settings"  # beside it, with a digest from `train`
SAMPLE_BYTES = 4096


def identity(data: DataDir) -> str:
    """Changes with the recordings, their audio and their labels, but not with where they lie."""
    sounds = [_sample(path) for path in data.audio.values()]
    regions = [data.regions] if data.regions else []
    return fingerprint(data.durations, data.events, data.tags, sounds, *regions)


def current_test_sets(data_dir: Path) -> dict[str, str]:
    """Each FOLD/test's identity, but not of one that is left from other recordings than all/'s."""
    everything = read_datadir(data_dir / "all").audio.items()
    folders = [scp.parent for scp in data_dir.glob("*/test/wav.scp")]
    sets = {folder.parent.name: read_datadir(folder) for folder in folders}
    return {fold: identity(data) for fold, data in sets.items() if data.audio.items() <= everything}


def trained_differently(exp_dir: Path, folders: Iterable[Path]) -> list[Path]:
    """The [seedN/]SYSTEM/FOLD whose settings aren't those of most that they'd be averaged with."""
    groups: dict[object, dict[Path, bytes]] = defaultdict(dict)
    for folder in folders:
        *seed, system, fold = folder.parts
        if (record := exp_dir / folder / SETTINGS_FILE).exists():
            groups[bool(seed), system, fold.isdecimal() or fold][folder] = record.read_bytes()
    usual = [(digests, mode(digests.values())) for digests in groups.values()]
    return [folder for digests, most in usual for folder in digests if digests[folder] != most]


def _sample(path: Path) -> tuple[int, int] | None:
    """A file's size and a checksum of its middle. Scoring works without the audio too."""
    try:
        size = path.stat().st_size
        with path.open("rb") as file:
            file.seek(size // 2)
            return size, zlib.crc32(file.read(SAMPLE_BYTES))
    except OSError:
        return None
