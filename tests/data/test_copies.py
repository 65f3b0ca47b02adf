import numpy as np
import pytest
import soundfile
import soxr

from aedtk.data.audio import audio_info
from aedtk.data.copies import find_copies

RATE = 16000
TIMES = np.arange(3 * RATE) / RATE


def noise(seed):
    return np.random.default_rng(seed).normal(0, 0.01, len(TIMES))


def tone(hertz, onset=1.5, offset=2):
    return 0.3 * np.sin(2 * np.pi * hertz * TIMES) * (onset < TIMES) * (offset > TIMES)


def copies_in(folder):
    audio = {path.name: path for path in sorted(folder.iterdir())}
    pairs = find_copies(audio, {name: audio_info(path).seconds for name, path in audio.items()})
    return sorted(map(sorted, pairs))


@pytest.mark.parametrize("silent_seconds", [0, 1.2])
@pytest.mark.parametrize(
    ("suffix", "rate", "gain", "delay"),
    [("wav", RATE, 1, 0), ("flac", 44100, -0.5, 0), ("ogg", RATE, 1, 0), ("mp3", 22050, 1, 1105)],
)
def test_a_re_encoding_is_found(tmp_path, suffix, rate, gain, delay, silent_seconds):
    original = (noise(0) + tone(700)) * (silent_seconds <= TIMES)
    soundfile.write(tmp_path / "a.wav", original, RATE)
    soundfile.write(tmp_path / "other.wav", noise(1) + tone(700), RATE)
    copy = np.pad(gain * soxr.resample(original, RATE, rate), (delay, 0))
    soundfile.write(tmp_path / f"b.{suffix}", copy, rate)
    assert copies_in(tmp_path) == [["a.wav", f"b.{suffix}"]]


def test_similar_and_silent_recordings_are_not_copies_but_links_are(tmp_path):
    similar = [noise(seed) + tone(50, 0, 3) for seed in (1, 2)]  # one hum
    similar += [noise(0) + tone(hertz) for hertz in (0, 500, 900, 6000)]  # one background
    similar += [tone(440, 1, 2), tone(440, 1.1, 2.1), 0 * TIMES, 0 * TIMES]
    for number, samples in enumerate(similar):
        soundfile.write(tmp_path / f"{number}.wav", samples, RATE)
    (tmp_path / "hard.wav").hardlink_to(tmp_path / "8.wav")
    (tmp_path / "soft.wav").symlink_to("9.wav")
    assert copies_in(tmp_path) == [["8.wav", "hard.wav"], ["9.wav", "soft.wav"]]
