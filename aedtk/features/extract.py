"""Adding to a feature store what it lacks."""

from collections.abc import Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from threading import Event

import numpy as np
import torch

from aedtk.console import progress, say
from aedtk.data.audio import audio_info
from aedtk.data.datadir import DataDir
from aedtk.data.problems import Problems
from aedtk.features.frontend import FrontEnd
from aedtk.features.part import PartWriter, Pending, Recording
from aedtk.features.store import FeatureStore
from aedtk.storage.files import locked


def load_features(store: FeatureStore, data: DataDir, front_end: FrontEnd) -> dict[str, Recording]:
    """The frames of every recording of a data directory. Missing or damaged ones are extracted."""
    found = store.find(data, front_end)
    if len(found) < len(data.audio):
        extract_features(store, data, front_end, verify=True)
        found = store.find(data, front_end)
    return found


def extract_features(
    store: FeatureStore,
    data: DataDir,
    front_end: FrontEnd,
    jobs: int | None = None,
    verify: bool = False,
) -> None:
    """Compute only recordings that are new or have changed. Broken ones are reported together."""
    with locked(store.path):
        store.refresh()
        found, problems, pending = store.find(data, front_end, verify), Problems(), []
        store.save_digests()
        if len(found) == len(data.audio):
            say(f"{store.path} is up to date")
            return
        for id_ in (id_ for id_ in data.audio if id_ not in found):
            with problems.collect():
                info = audio_info(data.audio[id_])
                pending.append(Pending(id_, store.content_key(data, id_) or "", *info))
        problems.check()
        pending.sort(key=lambda each: -each.samples / each.rate)  # so that threads end together
        writer = PartWriter(store.next_part(), front_end, pending)
        _fill(writer, data, front_end, jobs or torch.get_num_threads())
        store.refresh()
    say(f"Wrote {store.path}: {len(pending)} extracted, {len(found)} reused")


def _fill(writer: PartWriter, data: DataDir, front_end: FrontEnd, jobs: int) -> None:
    stopping, problems = Event(), Problems()

    def frames(id_: str) -> Iterator[np.ndarray]:
        for block in front_end.read(data.audio[id_], data.channels.get(id_, "auto")):
            if stopping.is_set():
                raise CancelledError
            yield block

    threads = torch.get_num_threads()
    torch.set_num_threads(max(1, threads // min(jobs, len(writer.recordings))))
    pool = ThreadPoolExecutor(jobs)
    try:
        numbered = enumerate(writer.recordings)
        futures = [pool.submit(writer.fill, at, frames(each.id)) for at, each in numbered]
        for future in progress(futures, "Extracting"):
            with problems.collect():
                future.result()
    finally:
        stopping.set()
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)
    problems.check()
