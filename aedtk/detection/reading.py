"""Reading audio and computing its frames ahead of the network, in bounded memory."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain, islice
from os import PathLike
from pathlib import Path

import numpy as np
import torch

from aedtk.data.audio import AudioInfo, array_blocks, audio_info, read_blocks
from aedtk.errors import UserError
from aedtk.features.frontend import FrontEnd
from aedtk.models.runtime import prefetch

Audio = str | PathLike[str] | np.ndarray | torch.Tensor
FILES_AHEAD = 64
BLOCKS_AHEAD = 8
LONG_SECONDS = 60
MOST_CHANNELS = 64


class Reading:
    """One recording's frames. They end early if it is broken, and `problem` then says why."""

    def __init__(self, front_end: FrontEnd, audio: Audio, rate: int | None, channel: str) -> None:
        self.name = str(audio) if isinstance(audio, str | PathLike) else "The array"
        self.seconds, self.rate, self.channel = 0.0, 0, channel
        self.problem: str | None = None
        blocks = self._blocks(front_end, audio, rate)
        self.blocks = chain(list(islice(blocks, BLOCKS_AHEAD)), blocks)

    def check(self) -> None:
        """Raise the problem, if the frames read so far met one."""
        if self.problem:
            raise UserError(self.problem)

    def _blocks(self, front_end: FrontEnd, audio: Audio, rate: int | None) -> Iterator[np.ndarray]:
        try:
            info, samples = _open(audio, rate, front_end.sample_rate, self.channel)
            self.seconds, self.rate = info.seconds, info.rate
            # A long file is decoded in a thread of its own, beside the one that makes its frames.
            yield from front_end.stream(
                prefetch(samples) if self.seconds > LONG_SECONDS else samples
            )
        except UserError as error:
            self.problem = str(error)
        except OSError as error:
            self.problem = f"{audio}: {error.strerror}. Check its permissions and its disk."


@contextmanager
def read_ahead(
    front_end: FrontEnd,
    audio: Sequence[Audio],
    jobs: int | None,
    rate: int | None = None,
    channel: str = "auto",
) -> Iterator[Iterator[Reading]]:
    """The recordings in order, each begun in a thread. Short ones are finished there too."""
    threads = torch.get_num_threads()
    jobs = jobs or threads
    # This thread keeps its count for the network. Only an encoder has work enough to divide.
    share = 1 if front_end.settings.is_log_mel else max(1, threads // max(1, min(jobs, len(audio))))
    pool = ThreadPoolExecutor(jobs, initializer=torch.set_num_threads, initargs=(share,))

    def readings() -> Iterator[Reading]:
        futures = (pool.submit(Reading, front_end, each, rate, channel) for each in audio)
        begun = deque(islice(futures, FILES_AHEAD))
        while begun:
            begun.extend(islice(futures, 1))
            yield begun.popleft().result()

    try:
        yield readings()
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)


def _open(
    audio: Audio, rate: int | None, target: int, channel: str
) -> tuple[AudioInfo, Iterator[np.ndarray]]:
    """The length, and blocks of mono samples at the rate `target`."""
    if isinstance(audio, str | PathLike):
        return audio_info(Path(audio)), read_blocks(Path(audio), target, channel=channel)
    if not rate or rate < 0:
        raise UserError("An array needs its sample rate: detect(samples, sample_rate=44100).")
    samples = as_samples(audio)
    return AudioInfo(len(samples), rate), array_blocks(samples, rate, target, channel)


def as_samples(audio: np.ndarray | torch.Tensor) -> np.ndarray:
    """(frames,) or (frames, channels)."""
    if isinstance(audio, torch.Tensor):
        audio = (audio.float() if audio.is_floating_point() else audio).numpy(force=True)
        if audio.ndim == 2 and len(audio) <= MOST_CHANNELS < audio.shape[1]:
            audio = audio.T  # torchaudio has the channels first
    audio = np.asarray(audio)
    shaped = audio.ndim == 1 or (audio.ndim == 2 and audio.shape[1] <= MOST_CHANNELS)
    if not audio.size or not shaped or audio.dtype.kind not in "fi":
        raise UserError(
            f"Audio must be floats or signed integers, shaped (frames,) or (frames, channels), "
            f"and not empty. This is {audio.dtype} {audio.shape}; channels first needs `.T`."
        )
    return audio
