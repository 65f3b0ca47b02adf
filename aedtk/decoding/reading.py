"""Reading audio files and computing their frames ahead of the network, in bounded memory."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path

import numpy as np
import torch

from aedtk.data.audio import audio_info, read_blocks
from aedtk.errors import UserError
from aedtk.features.frontend import FrontEnd
from aedtk.runtime import prefetch

FILES_AHEAD = 64
BLOCKS_AHEAD = 8
LONG_SECONDS = 60


class Reading:
    """One file's frames. They end early if the file is broken, and `problem` then says why."""

    def __init__(self, front_end: FrontEnd, path: Path) -> None:
        self.seconds = 0.0
        self.problem: str | None = None
        blocks = self._blocks(front_end, path)
        self.blocks = chain(list(islice(blocks, BLOCKS_AHEAD)), blocks)

    def _blocks(self, front_end: FrontEnd, path: Path) -> Iterator[np.ndarray]:
        try:
            self.seconds = audio_info(path).seconds
            samples = read_blocks(path, front_end.sample_rate)
            # A long file is decoded in a thread of its own, beside the one that makes its frames.
            yield from front_end.stream(
                prefetch(samples) if self.seconds > LONG_SECONDS else samples
            )
        except UserError as error:
            self.problem = str(error)
        except OSError as error:
            self.problem = f"{path}: {error.strerror}. Check its permissions and its disk."


@contextmanager
def read_ahead(
    front_end: FrontEnd, paths: Sequence[Path], jobs: int | None
) -> Iterator[Iterator[Reading]]:
    """The files in order, each begun in a thread. Short ones are finished there too."""
    threads = torch.get_num_threads()
    jobs = jobs or threads
    # This thread keeps its count for the network. Only an encoder has work enough to divide.
    share = max(1, threads // max(1, min(jobs, len(paths)))) if front_end.checkpoint else 1
    pool = ThreadPoolExecutor(jobs, initializer=torch.set_num_threads, initargs=(share,))

    def readings() -> Iterator[Reading]:
        futures = (pool.submit(Reading, front_end, path) for path in paths)
        begun = deque(islice(futures, FILES_AHEAD))
        while begun:
            begun.extend(islice(futures, 1))
            yield begun.popleft().result()

    try:
        yield readings()
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)
