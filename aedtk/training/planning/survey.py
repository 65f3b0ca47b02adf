"""A sample of a set's audio, and the frequencies at which its classes stand out."""

from typing import NamedTuple

import numpy as np
import torch

from aedtk.data.audio import read_audio
from aedtk.training.sets import LabelledSet
from aedtk.training.targets import event_roll

SNIPPET_FRAMES = 32
MOST_SAMPLES = 1 << 25
OCTAVES, BANDS_PER_OCTAVE = 10, 2
CONTRAST_DB, EMPTY_DB = 2.5, 80


class Snippet(NamedTuple):
    """`truth` (frames, classes) says what sounds in each of the samples' frames."""

    samples: np.ndarray
    truth: np.ndarray


def sample_audio(source: LabelledSet, rate: int, frame: float, count: int) -> list[Snippet]:
    """Short stretches, most at an event and every class equally often. Always the same ones."""
    rng, events = np.random.default_rng(0), source.reference.events
    by_class = [np.flatnonzero(events.label == label) for label in np.unique(events.label)]
    shares = np.array([excerpt.seconds for excerpt in source.excerpts]) / source.seconds
    seconds, snippets = SNIPPET_FRAMES * frame, []
    count = int(min(count, MOST_SAMPLES / (seconds * rate), 2 * source.seconds / seconds + 4))
    for number, index in enumerate(rng.choice(len(shares), count, p=shares)):
        span = source.excerpts[index][1:3]
        if number % 5:
            event = rng.choice(by_class[(number - number // 5) % len(by_class)])
            index, span = events.recording[event], (events.onset[event], events.offset[event])
        excerpt, data = source.excerpts[index], source.sources[index]
        start = max(excerpt.start, min(rng.uniform(*span) - seconds / 2, excerpt.stop - seconds))
        channel = data.channels.get(excerpt.recording, "auto")
        stop = min(start + seconds, excerpt.stop)
        samples = read_audio(data.audio[excerpt.recording], rate, start, stop, channel)
        if frames := int(len(samples) / rate / frame + 0.5):
            own = source.reference.events_in(index)
            snippets.append(
                Snippet(samples, event_roll(own, start, frame, frames, len(source.classes)))
            )
    return snippets


def occupied_band(snippets: list[Snippet], rate: int, frame: float) -> tuple[float, float] | None:
    """The lowest and highest frequency at which any class differs from the rest of the audio.

    Both are 0 if none does, and there is no band at all in silence.
    """
    hop = max(2, round(frame * rate))
    edges = rate / 2 * 2.0 ** (np.arange(-OCTAVES * BANDS_PER_OCTAVE, 1) / BANDS_PER_OCTAVE)
    size = max(hop, 16)
    band_of_bin = np.searchsorted(edges[1:-1], np.fft.rfftfreq(size, 1 / rate))
    bands, firsts = np.unique(band_of_bin, return_index=True)
    powers = []
    for samples, truth in snippets:
        padded = np.pad(samples, ((size - hop) // 2, size + len(truth)))
        frames = torch.from_numpy(padded).unfold(0, size, hop)[: len(truth)]
        frames = frames - frames.mean(1, keepdim=True)
        spectra = torch.fft.rfft(frames * torch.hann_window(size)).abs().square().numpy()
        powers.append(np.add.reduceat(spectra, firsts, axis=1))
    levels = 10 * np.log10(np.concatenate(powers) + 1e-20)
    truth = np.concatenate(
        [s.truth[: len(power)] for s, power in zip(snippets, powers, strict=True)]
    )
    if levels.max() < -150:
        return None
    contrast = np.zeros(len(bands))
    for active in truth.T[truth.any(0)]:
        if active.all():
            return 0, rate / 2
        own, rest = (np.quantile(levels[rows], [0.5, 0.95], axis=0) for rows in (active, ~active))
        contrast = np.maximum(contrast, np.abs(own - rest).max(0))
    used = bands[(contrast > CONTRAST_DB) & (levels.max(0) > levels.max() - EMPTY_DB)]
    return (edges[used[0]] * (used[0] > bands[0]), edges[used[-1] + 1]) if len(used) else (0, 0)
