"""Synthesise isolated sounds, one folder a class. No two have the same pitch or length."""

from pathlib import Path

import numpy as np
import soundfile
from corpus import run

from aedtk.console import say
from aedtk.storage.files import atomic

RATE = 16000
SOUNDS_A_CLASS = 40


def harmonics(hertz: np.ndarray, count: int) -> np.ndarray:
    """A buzzy tone that follows a pitch curve."""
    phase = 2 * np.pi * np.cumsum(hertz) / RATE
    return np.sum([np.sin(k * phase) / k for k in range(1, count + 1)], axis=0)


def bell(t: np.ndarray, pitch: float, noise: np.ndarray) -> np.ndarray:
    partials = [np.sin(2 * np.pi * 880 * pitch * ratio * t) for ratio in (1, 2.76, 5.4)]
    return np.sum(partials, axis=0) * np.exp(-2 * t / t[-1])


def bark(t: np.ndarray, pitch: float, noise: np.ndarray) -> np.ndarray:
    within = t * 4 % 1  # four barks a second, each falling in pitch
    return (harmonics(pitch * (480 - 200 * within), 8) + 0.3 * noise) * np.exp(-4 * within)


def bird(t: np.ndarray, pitch: float, noise: np.ndarray) -> np.ndarray:
    within = t * 7 % 1
    return harmonics(pitch * (3000 + 1800 * within), 1) * np.sin(np.pi * within) ** 2


def engine(t: np.ndarray, pitch: float, noise: np.ndarray) -> np.ndarray:
    rumble = harmonics(pitch * (60 + 10 * t), 12) + 0.05 * noise
    return rumble * (1 + 0.4 * np.sin(2 * np.pi * 13 * t))


def siren(t: np.ndarray, pitch: float, noise: np.ndarray) -> np.ndarray:
    return harmonics(pitch * (1000 + 300 * np.sin(2 * np.pi * 1.5 * t)), 3)


SECONDS = {bell: (1, 2), bark: (0.5, 1.5), bird: (0.5, 1.5), engine: (2, 4), siren: (1.5, 3)}


def synthesise(folder: Path) -> None:
    rng = np.random.default_rng(0)
    for sound, seconds in SECONDS.items():
        for number in range(SOUNDS_A_CLASS):
            t = np.arange(round(rng.uniform(*seconds) * RATE)) / RATE
            samples = sound(t, rng.uniform(0.8, 1.25), rng.standard_normal(len(t)))
            with atomic(folder / sound.__name__ / f"{number:02}.wav") as temporary:
                soundfile.write(temporary, 0.5 * samples / np.abs(samples).max(), RATE)
    say(f"Wrote {len(SECONDS) * SOUNDS_A_CLASS} synthetic sounds to {folder}")


if __name__ == "__main__":
    run(synthesise)
