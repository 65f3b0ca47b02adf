"""Small SYNTHETIC corpora of extreme kinds, each with train/, valid/ and test/.

    extremes.py NAME OUT_DIR

They check that the plan's rules hold far from the real corpora. Their scores say nothing of real
audio.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
import soxr
from scipy.signal import lfilter

PARTS = {"train": 1.0, "valid": 0.3, "test": 0.5}


class Corpus(NamedTuple):
    play: Callable  # (rng, rate, seconds) to a list of (onset, label, samples)
    rate: int
    seconds: float
    recordings: int  # for training
    collar: float
    saved_rates: tuple[int, ...] = ()
    tagged: bool = False  # train/ and valid/ have tags in place of events


def harmonics(rng, rate, pitch, amplitudes):
    """A tone whose pitch is given for each sample."""
    phase = 2 * np.pi * np.cumsum(pitch) / rate
    partials = [(k, a) for k, a in enumerate(amplitudes, 1) if k * pitch.max() < rate / 2]
    return sum(a * np.sin(k * phase + rng.uniform(0, 7)) for k, a in partials)


def faded(samples, share=0.05):
    ramp = np.arange(1, len(samples) + 1) / (share * len(samples))
    return samples / samples.std() * np.minimum(1, np.minimum(ramp, ramp[::-1]))


def sweep(rng, rate, seconds, pitches, amplitudes=(1, 0.3)):
    along = np.linspace(0, len(pitches) - 1, round(seconds * rate))
    pitch = np.interp(along, np.arange(len(pitches)), pitches)
    return faded(harmonics(rng, rate, pitch, amplitudes))


def scattered(rng, seconds, gaps, sound):
    """Sounds one after another. `sound()` gives a label, a length and samples."""
    at, events = rng.uniform(*gaps), []
    while True:
        label, length, samples = sound()
        if at + length > seconds:
            return events
        events.append((at, label, samples * 10 ** rng.uniform(-0.4, 0.4)))
        at += length + rng.uniform(*gaps)


def pitches(rng, rate, seconds):
    """Three voices of plucked notes. The 36 classes differ only in pitch, and timbres vary."""
    timbre = rng.uniform(0.2, 1, 12) / np.arange(1, 13) ** rng.uniform(0.5, 1.5)

    def note(lowest):
        number, length = lowest + rng.integers(12), rng.choice([0.2, 0.3, 0.4, 0.8])
        times = np.arange(round(length * rate)) / rate
        pitch = np.full(len(times), 440 * 2 ** ((number - 69 + rng.normal(0, 0.05)) / 12))
        tone = harmonics(rng, rate, pitch, timbre * rng.uniform(0.6, 1, 12))
        return f"note{number}", length, faded(tone * np.exp(-times * rng.uniform(1, 4)), 0.03)

    voices = (scattered(rng, seconds, (0, 0.2), lambda at=at: note(at)) for at in (40, 52, 64))
    return [event for voice in voices for event in voice]


def species(rng, rate, seconds):
    """Sixty calls, a few common and most rare, from two birds at a time."""
    shares = 1 / (np.arange(60) + 5)

    def call():
        number = rng.choice(60, p=shares / shares.sum())
        own = np.random.default_rng([7, number])
        contour = own.uniform(1500, 7000) * np.exp(own.normal(0, 0.2, own.integers(2, 6)))
        contour *= np.exp(rng.normal(0, 0.04) + rng.normal(0, 0.03, len(contour)))
        length = np.exp(own.uniform(-2.5, -0.3) + rng.normal(0, 0.15))
        samples = sweep(rng, rate, length, contour, (1, own.uniform(0, 0.6)))
        trill = own.choice([0, 1]) * np.sin(np.arange(len(samples)) * own.uniform(60, 250) / rate)
        return f"species{number:02}", length, 0.3 * samples * (1 + trill)

    return [event for _ in range(2) for event in scattered(rng, seconds, (0.2, 6), call)]


def gapless(rng, rate, seconds):
    """Twelve vowels and hisses with no gap between them, some repeated, from varying voices."""
    voice, size = rng.uniform(90, 240), rng.uniform(0.92, 1.08)

    def phone():
        number, length = rng.integers(12), rng.uniform(0.04, 0.16)
        own, count = np.random.default_rng([8, number]), round(length * rate)
        pulses = np.diff((np.arange(count + 1) * voice * rng.uniform(0.9, 1.1) / rate) // 1)
        samples = rng.normal(size=count) if number < 3 else pulses
        for formant in own.uniform([250, 900, 2300], [850, 2200, 3400]) * (1 + (number < 3)):
            angle = 2 * np.pi * formant * size * rng.uniform(0.95, 1.05) / rate
            samples = lfilter([1], [1, -1.94 * np.cos(angle), 0.97**2], samples)
        return f"phone{number:02}", count / rate, faded(samples)

    return scattered(rng, seconds, (0, 0), phone)


def calls(kinds, gaps):
    """Sweeps, each kind with its length and its pitches."""

    def play(rng, rate, seconds):
        def call():
            label = rng.choice(list(kinds))
            length, contour = kinds[label]
            length *= rng.uniform(0.7, 1.4)
            return label, length, sweep(rng, rate, length, np.array(contour) * rng.normal(1, 0.02))

        return scattered(rng, seconds, gaps, call)

    return play


BATS = {"steep": (0.003, [1e5, 6e4, 45e3]), "flat": (0.008, [6e4, 46e3, 45e3])}
BATS["high"] = (0.02, [7e4, 82e3, 82e3, 82e3, 68e3])
WHALES = {"downsweep": (1.0, [28, 17]), "moan": (8.0, [17, 16]), "upsweep": (2.0, [15, 35])}
MACHINES = {"pump": (30, [120, 125]), "fan": (60, [400, 390]), "drill": (20, [900, 1100, 900])}
CHIRPS = {"low": (0.3, [900, 1500]), "high": (0.3, [13e3, 15e3]), "middle": (0.4, [3e3, 2e3])}
BEEPS = {"low": (0.5, [500, 700]), "high": (1.0, [2500, 2000]), "warble": (1.5, [1e3, 1.4e3, 1e3])}

CORPORA = {
    "pitches": Corpus(pitches, 22050, 15, 30, 0.05),
    "species": Corpus(species, 32000, 20, 60, 0.05),
    "gapless": Corpus(gapless, 16000, 4, 80, 0.02),
    "bats": Corpus(calls(BATS, (0.02, 0.2)), 250_000, 3, 30, 0.002),
    "whales": Corpus(calls(WHALES, (3, 30)), 100, 300, 20, 0.2),
    "machines": Corpus(calls(MACHINES, (5, 60)), 8000, 300, 20, 1.0),
    "mixed_rates": Corpus(calls(CHIRPS, (0.3, 2)), 48000, 10, 40, 0.05, (8000, 8000, 48000)),
    "long_tags": Corpus(calls(BEEPS, (10, 50)), 8000, 60, 60, 0.2, tagged=True),
}


def write_corpus(name, folder, scale=1.0):
    corpus = CORPORA[name]
    for side, (part, share) in enumerate(PARTS.items()):
        (folder / part / "audio").mkdir(parents=True, exist_ok=True)
        tagged = corpus.tagged and part != "test"
        rows = ["filename\tevent_labels" if tagged else "filename\tonset\toffset\tevent_label"]
        for number in range(round(corpus.recordings * share * scale)):
            rng, file = np.random.default_rng([side, number]), f"{part}{number:03}.wav"
            rate = corpus.saved_rates[number % 3] if corpus.saved_rates else corpus.rate
            audio, events = _record(corpus, rng, rate)
            soundfile.write(folder / part / "audio" / file, audio, rate)
            if tagged:
                rows.append(f"{file}\t{','.join(sorted({label for *_, label in events}))}")
            else:
                rows += [f"{file}\t{a:.6f}\t{b:.6f}\t{label}" for a, b, label in events] or [file]
        (folder / part / ("tags.tsv" if tagged else "events.tsv")).write_text("\n".join(rows))


def _record(corpus, rng, rate):
    """A mixture over coloured noise, and those of its events that `rate` can hold."""
    noise = rng.normal(size=round(corpus.seconds * corpus.rate))
    noise = lfilter([1], [1, -rng.uniform(0, 0.9)], noise)
    audio, events = noise / noise.std() * rng.uniform(0.1, 0.4), []
    for onset, label, samples in corpus.play(rng, corpus.rate, corpus.seconds):
        stretch = audio[round(onset * corpus.rate) :][: len(samples)]
        stretch += samples[: len(stretch)]
        if rate == corpus.rate or soxr.resample(samples, corpus.rate, rate).std() > 0.1:
            events.append((onset, onset + len(samples) / corpus.rate, label))
    audio = soxr.resample(audio, corpus.rate, rate)
    return audio * rng.uniform(0.1, 0.9) / np.abs(audio).max(), sorted(events)


if __name__ == "__main__":
    write_corpus(sys.argv[1], Path(sys.argv[2]))
