"""Writing a feature file."""

import zlib
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from threading import Event
from typing import TypeVar

import h5py
import numpy as np
import torch

from aedtk.config.schema import Features
from aedtk.console import progress, say
from aedtk.data.audio import audio_info
from aedtk.data.datadir import DataDir
from aedtk.data.problems import Problems
from aedtk.errors import UserError
from aedtk.features.build import build_front_end
from aedtk.features.frontend import FrontEnd
from aedtk.features.store import FORMAT_VERSION, DamagedFile, Entry, FeatureFile
from aedtk.storage.files import atomic, locked

T = TypeVar("T")


def extract_features(data: DataDir, path: Path, settings: Features, jobs: int | None) -> None:
    """Bring `path` up to date, computing only recordings that are new or have changed."""
    with locked(path):
        front_end = build_front_end(settings)
        old = _previous_file(path, settings, front_end.digest)
        reusable = {
            name
            for name, audio in data.audio.items()
            if old and name in old.entries and old.is_current(name, audio) and old.is_intact(name)
        }
        if old and reusable == set(data.audio):
            say(f"{path} is up to date")
            return

        def frames_of(name: str) -> Iterable[np.ndarray]:
            if old and name in reusable:
                return [old.frames(name)]
            return front_end.read(data.audio[name])

        with atomic(path) as temporary:
            _write(temporary, data, settings, front_end, frames_of, jobs or torch.get_num_threads())
    say(f"Wrote {path}: {len(data.audio) - len(reusable)} extracted, {len(reusable)} reused")


def _previous_file(path: Path, settings: Features, digest: str) -> FeatureFile | None:
    if not path.exists():
        return None
    if _is_foreign(path):
        raise UserError(f"{path} exists and is not a feature file. Name another, e.g. feats.h5")
    with suppress(DamagedFile):  # a damaged file is made again
        if (old := FeatureFile(path)).settings == settings and old.digest == digest:
            return old
    return None


def _is_foreign(path: Path) -> bool:
    """Whether this is some other file. One with HDF5's suffix that won't open is a damaged one."""
    try:
        with h5py.File(path, "r", locking=False) as file:
            return "format_version" not in file.attrs
    except (OSError, KeyError, RuntimeError):
        return path.suffix not in (".h5", ".hdf5") and not h5py.is_hdf5(path)


def _write(
    path: Path,
    data: DataDir,
    settings: Features,
    front_end: FrontEnd,
    frames_of: Callable[[str], Iterable[np.ndarray]],
    jobs: int,
) -> None:
    """Give each recording the rows that its header asks for, and let threads fill them."""
    stopping = Event()
    infos = _for_each(lambda name: audio_info(data.audio[name]), list(data.audio), 1, stopping)
    starts, total = {}, 0
    for name, info in infos.items():
        starts[name] = total
        total += front_end.frame_count(-(-info.samples * front_end.sample_rate // info.rate))

    # Python does the writing, so that a full disk is an OSError and not a failure inside HDF5.
    # From version 1.10 on, HDF5's own structures have checksums.
    with path.open("w+b") as raw, h5py.File(raw, "w", libver="v110") as file:
        file.attrs.update(format_version=FORMAT_VERSION, hop=front_end.hop)
        # Texts have fixed lengths: damage to the heap of variable ones can make HDF5 loop for ever.
        file.attrs["settings"] = np.bytes_(settings.model_dump_json().encode())
        file.attrs["digest"] = np.bytes_(front_end.digest)
        file["ids"] = np.array([name.encode() for name in infos])
        entries = file.create_dataset("entries", (len(infos), len(Entry._fields)), "<i8")
        frames = file.create_dataset("frames", (total, front_end.width), "<f4")
        entries[-1], frames[-1] = 0, 0  # the first write places a dataset in the file
        entries_at, frames_at = entries.id.get_offset(), frames.id.get_offset()

    def fill(name: str) -> Entry:
        stat, count, checksum = data.audio[name].stat(), 0, 0
        with path.open("r+b") as raw:
            raw.seek(frames_at + starts[name] * front_end.width * 4)
            for block in frames_of(name):
                if stopping.is_set():
                    break
                raw.write(block.data)
                count, checksum = count + len(block), zlib.crc32(block.data, checksum)
        samples, rate = infos[name]
        return Entry(starts[name], count, checksum, rate, samples, stat.st_size, stat.st_mtime_ns)

    longest_first = sorted(infos, key=lambda name: -infos[name].seconds)
    filled = _for_each(fill, longest_first, jobs, stopping)
    with path.open("r+b") as raw:
        raw.seek(entries_at)
        raw.write(np.array([filled[name] for name in infos], "<i8").data)


def _for_each(
    work: Callable[[str], T], names: list[str], jobs: int, stopping: Event
) -> dict[str, T]:
    """Work on recordings in threads, and report all the broken ones together."""
    results, problems = {}, Problems()
    threads = torch.get_num_threads()
    torch.set_num_threads(max(1, threads // min(jobs, len(names))))
    pool = ThreadPoolExecutor(jobs)
    try:
        futures = {name: pool.submit(work, name) for name in names}
        for name in progress(names, "Extracting"):
            with problems.collect():
                results[name] = futures[name].result()
    except BaseException:
        stopping.set()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)
    problems.check()
    return results
