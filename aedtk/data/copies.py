"""Finding links, copies and re-encodings of one recording by how they sound.

A sketch of each file's first second rules most files out. The rest get a sketch of more audio, and
each one's best matches are then compared sample by sample.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from aedtk.console import progress
from aedtk.data.audio import audio_info, read_audio
from aedtk.errors import UserError

PADDING = 0.25  # seconds that an encoder may add
TOP_HERTZ = 4000  # lossy codecs keep the waveform below this, and only the level above it
SKETCH_SIZE = 128
LEAST_SIMILARITY = 0.6
SECONDS = 16  # of the longer sketch, and of each stretch that is compared
QUIET, SILENT = 3e-4, 1e-6  # root mean square
MATCHES = 2

_SIGNS = np.random.default_rng(0).choice(
    np.array([-1, 1], np.int8), TOP_HERTZ * SECONDS + SKETCH_SIZE
)


def find_copies(audio: Mapping[str, Path], durations: Mapping[str, float]) -> list[tuple[str, str]]:
    """Pairs of ids that hold the same audio, enough to connect all. Silence is no one's copy."""
    links = defaultdict(list)
    for id_ in sorted(audio, key=lambda id_: (durations[id_], id_)):
        stat = audio[id_].stat()
        links[(stat.st_dev, stat.st_ino) if stat.st_ino else audio[id_].resolve()].append(id_)
    pairs = [(first, other) for first, *others in links.values() for other in others]

    ids = [first for first, *_ in links.values()]
    gaps = np.diff([-np.inf, *(durations[id_] for id_ in ids), np.inf])
    ids = [id_ for at, id_ in enumerate(ids) if gaps[at : at + 2].min() <= PADDING]
    openings, suspects = {}, set()
    for id_ in progress(ids, "Looking for copies"):
        samples, rate = _excerpt(audio[id_], 0, 1)
        openings[id_] = _sketch(samples, rate, 1)
        if _level(samples) < QUIET:  # an encoder may have kept nothing of it
            suspects.add(id_)
    suspects.update(*_best_matches(openings, durations))
    ids = [id_ for id_ in ids if id_ in suspects]
    longer = {id_: _longer_sketch(audio[id_]) for id_ in progress(ids, "Looking closer")}
    matched = set()
    for one, other in progress(list(_best_matches(longer, durations)), "Comparing"):
        if one not in matched and _same_audio(audio[one], audio[other]):
            matched.add(one)
            pairs.append((one, other))
    return pairs


def _longer_sketch(path: Path) -> np.ndarray:
    seconds = audio_info(path).seconds
    for start in range(0, int(seconds) + 1, SECONDS):
        samples, rate = _excerpt(path, start, SECONDS, 2 * TOP_HERTZ)
        if _level(samples) > SILENT:
            return _sketch(samples, rate, SECONDS)
    return np.zeros(SKETCH_SIZE)


def _sketch(samples: np.ndarray, rate: int, seconds: int) -> np.ndarray:
    """A unit vector from the ripple of one long spectrum, which a delay or a gain leaves alone."""
    fade = np.linspace(1, 0, rate * seconds, dtype=np.float32)[: len(samples)]
    samples = (samples - samples.mean())[: len(fade)] * fade
    spectrum = np.abs(np.fft.rfft(samples, rate * seconds)[: TOP_HERTZ * seconds]) ** 0.5
    runs = spectrum[: len(spectrum) // (16 * seconds) * 16 * seconds].reshape(-1, 16 * seconds)
    ripple = (runs - runs.mean(1, keepdims=True)).ravel()
    ripple = np.pad(ripple * _SIGNS[: len(ripple)], (0, -len(ripple) % SKETCH_SIZE))
    sketch = ripple.reshape(-1, SKETCH_SIZE).sum(0)
    return sketch / (np.linalg.norm(sketch) or 1)


def _best_matches(
    sketches: Mapping[str, np.ndarray], durations: Mapping[str, float]
) -> Iterator[tuple[str, str]]:
    """Each id with the few before it that are as long and most alike. Ids go by length."""
    ids, vectors = list(sketches), np.array(list(sketches.values()), np.float32)
    lengths = np.array([durations[id_] for id_ in ids])
    earliest = np.searchsorted(lengths, lengths - PADDING)
    for top in range(0, len(ids), 256):
        left = earliest[top]
        block = vectors[top : top + 256] @ vectors[left : top + 256].T
        for at, row in enumerate(block, top):
            similarities = row[earliest[at] - left : at - left]
            near = np.flatnonzero(similarities > LEAST_SIMILARITY)
            for other in near[np.argsort(-similarities[near], kind="stable")[:MATCHES]]:
                yield ids[at], ids[earliest[at] + other]


def _same_audio(one: Path, other: Path) -> bool:
    """Judged on all of a short recording, and on the start, middle and end of a long one."""
    infos = audio_info(one), audio_info(other)
    rate, seconds = min(info.rate for info in infos), min(info.seconds for info in infos)
    delay = round((abs(infos[0].seconds - infos[1].seconds) + 0.002) * rate)
    starts = np.linspace(0, max(seconds - SECONDS, 0), min(3, 1 + int(seconds // SECONDS)))
    for start in starts:
        a, b = (_excerpt(path, start, SECONDS, rate)[0] for path in (one, other))
        if max(_level(a), _level(b)) > SILENT and not _same_waveform(*_aligned(a, b, delay), rate):
            return False
    return True


def _aligned(a: np.ndarray, b: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    size = 1 << (max(len(a), len(b)) + most).bit_length()
    correlation = np.fft.irfft(np.fft.rfft(a, size) * np.fft.rfft(b, size).conj())
    lag = int(np.abs(correlation[np.arange(-most, most + 1)]).argmax()) - most
    a, b = a[max(lag, 0) :], b[max(-lag, 0) :]
    return a[: len(b)], b[: len(a)]


def _same_waveform(a: np.ndarray, b: np.ndarray, rate: int) -> bool:
    """A shared background fails in the loud frames, and a shared sound in the other bands."""
    size = min(max(rate // 10, 64), len(a) // 8)
    if size < 8:
        return np.array_equal(a, b)
    x, y = (_spectrogram(samples, size) for samples in (a, b))
    levels = np.log10([np.sum(np.abs(z) ** 2, 1) + 1e-20 for z in (x, y)]) * 10
    loud = (levels > levels.max(1, keepdims=True) - 20).any(0)
    x, y = (z[:, 1 : size * TOP_HERTZ // rate] for z in (x, y))
    power = np.linalg.norm(x, axis=0) * np.linalg.norm(y, axis=0)
    audible = power >= power.max() * 1e-8
    return bool(
        np.ptp((levels[0] - levels[1])[loud]) < 9
        and _coherence(x[loud], y[loud], 1).min() > 0.7
        and np.mean(_coherence(x, y, 0)[audible] > 0.7) > 0.25
    )


def _spectrogram(samples: np.ndarray, size: int) -> np.ndarray:
    frames = np.lib.stride_tricks.sliding_window_view(samples - samples.mean(), size)[:: size // 2]
    return np.fft.rfft(frames * np.hanning(size))


def _coherence(x: np.ndarray, y: np.ndarray, axis: int) -> np.ndarray:
    norms = np.linalg.norm(x, axis=axis) * np.linalg.norm(y, axis=axis)
    return np.abs(np.sum(x * y.conj(), axis)) / (norms + 1e-30)


def _excerpt(path: Path, start: float, seconds: int, rate: int = 0) -> tuple[np.ndarray, int]:
    """Damaged audio counts as silence here. The stage that needs it will name it."""
    rate = rate or audio_info(path).rate
    with suppress(UserError):
        return read_audio(path, rate, start, start + seconds, "mix"), rate
    return np.zeros(1, np.float32), rate


def _level(samples: np.ndarray) -> float:
    return float(samples.std()) if len(samples) else 0
