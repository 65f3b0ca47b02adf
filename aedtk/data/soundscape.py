"""Mixing one soundscape from isolated sounds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from aedtk.data.audio import read_audio
from aedtk.data.events import Event
from aedtk.errors import UserError

FRAME_SECONDS = 0.01
SILENCE_DB = 30  # a frame this far below a sound's loudest is silence
PAUSE_SECONDS = 0.3  # a longer silence inside a sound parts two events
FADE_SECONDS = 0.005
LONGEST_SOURCE_SECONDS = 60
BACKGROUND_RMS = 10 ** (-45 / 20)
PLACING_TRIES = 20


class Trigger(NamedTuple):
    """With this probability, a sound of `effect` starts in the first quarter of one of `cause`."""

    cause: str
    effect: str
    probability: float


@dataclass(frozen=True)
class Mixing:
    """How soundscapes are mixed. A pair is a range, with both ends included."""

    seconds: float = 10
    rate: int = 16000
    sounds: tuple[int, int] = (1, 5)  # in a soundscape, before those that they trigger
    snr: tuple[float, float] = (6, 24)  # dB over the background, while the sound is active
    polyphony: int = 3
    triggers: Sequence[Trigger] = ()


class Sound(NamedTuple):
    samples: np.ndarray  # with an RMS of 1 where it is active
    spans: list[tuple[int, int]]  # where it is active, in samples


class Placed(NamedTuple):
    label: str
    source: Path
    start: int
    snr: float


def load_sound(path: Path, mixing: Mixing) -> Sound:
    """A sound without the silence around it, no longer than a soundscape."""
    samples = read_audio(path, mixing.rate, stop=LONGEST_SOURCE_SECONDS)
    hop = round(FRAME_SECONDS * mixing.rate)
    frames = np.pad(samples - samples.mean(), (0, -len(samples) % hop)).reshape(-1, hop)
    power = np.square(frames).mean(axis=1)
    if not power.max(initial=0) > 1e-12:
        raise UserError(f"{path} is silent. Remove it from the folder.")
    active = np.flatnonzero(power > power.max() * 10 ** (-SILENCE_DB / 10))
    active = active[active < active[0] + round(mixing.seconds * mixing.rate) // hop]
    runs = np.split(active, np.flatnonzero(np.diff(active) - 1 > PAUSE_SECONDS / FRAME_SECONDS) + 1)
    spans = [(int(run[0] - active[0]) * hop, int(run[-1] + 1 - active[0]) * hop) for run in runs]
    sound = frames[active[0] : active[-1] + 1].ravel() / np.sqrt(power[active].mean())
    fade = np.linspace(0, 1, round(FADE_SECONDS * mixing.rate))
    sound[-len(fade) :] *= fade[::-1]  # so that a cut makes no click
    sound[: len(fade) // 5] *= fade[::5][: len(fade) // 5]  # quicker, to keep a sharp attack
    return Sound(sound, spans)


def arrange(
    sources: Mapping[str, Sequence[Path]],
    load: Callable[[Path], Sound],
    mixing: Mixing,
    rng: np.random.Generator,
) -> list[Placed]:
    """Choose sounds and their times. A sound that finds no room within the polyphony is dropped."""
    length, labels = round(mixing.seconds * mixing.rate), list(sources)
    playing = np.zeros(length, np.int16)
    placed: list[Placed] = []

    def draw(label: str, start: int) -> Placed:
        source = sources[label][int(rng.integers(len(sources[label])))]
        return Placed(label, source, start, round(rng.uniform(*mixing.snr), 1))

    for _ in range(rng.integers(mixing.sounds[0], mixing.sounds[1] + 1)):
        cluster = [draw(labels[rng.integers(len(labels))], 0)]
        for sound in cluster:  # grows as sounds trigger others
            for cause, effect, probability in mixing.triggers:
                can_follow = effect in sources and all(effect != other.label for other in cluster)
                has_room = len(cluster) < mixing.polyphony
                if cause == sound.label and can_follow and has_room and rng.random() < probability:
                    delay = rng.integers(load(sound.source).spans[0][1] // 4)
                    cluster.append(draw(effect, sound.start + int(delay)))
        needs = np.zeros(max(s.start + len(load(s.source).samples) for s in cluster), np.int16)
        for sound in cluster:
            needs[sound.start : sound.start + len(load(sound.source).samples)] += 1
        needs = needs[:length]
        for start in rng.integers(length - len(needs) + 1, size=PLACING_TRIES).tolist():
            if (playing[start : start + len(needs)] + needs).max() <= mixing.polyphony:
                playing[start : start + len(needs)] += needs
                placed += [sound._replace(start=start + sound.start) for sound in cluster]
                break
    return placed


def mix(
    placed: Sequence[Placed], background: np.ndarray, load: Callable[[Path], Sound], rate: int
) -> tuple[np.ndarray, list[Event]]:
    """The samples, scaled down if they would clip, and their labels."""
    level = np.sqrt(np.square(background).mean())
    mixture = background * np.float32(BACKGROUND_RMS / max(level, 1e-9))
    events = []
    for label, source, start, snr in placed:
        sound = load(source)
        samples = sound.samples[: max(len(mixture) - start, 0)]
        mixture[start : start + len(samples)] += samples * (BACKGROUND_RMS * 10 ** (snr / 20))
        for first, last in sound.spans:
            onset, offset = (start + first) / rate, min(start + last, len(mixture)) / rate
            if onset < offset:
                events.append(Event(round(onset, 3), round(offset, 3), label))
    return mixture / max(1, np.abs(mixture).max() / 0.99), sorted(events)
