from pathlib import Path

import numpy as np
import pytest
import soundfile

from aedtk.config.draft import Draft
from aedtk.config.loading import load_config
from aedtk.config.schema import Features
from aedtk.events.decoder import EventDecoder
from aedtk.events.rule import Rule
from aedtk.features.logmel import LogMel

EGS = Path(__file__).parents[2] / "egs"


def frames_of(front_end, blocks):
    return np.concatenate(list(front_end.stream(blocks)))


@pytest.mark.parametrize("recipe", ["tut2017", "chime_home", None])
def test_bands_equal_librosas_however_the_blocks_are_cut(recipe):
    librosa = pytest.importorskip("librosa")
    settings = Draft(load_config(recipe and EGS / recipe / "conf" / "paper.yaml")).plan().features
    rate, rng = settings.sample_rate, np.random.default_rng(0)
    samples = (rng.normal(0, 0.05, rate + 123) + np.sin(np.arange(rate + 123) / 7)).astype("f4")
    power = librosa.feature.melspectrogram(
        y=samples,
        sr=rate,
        n_fft=settings.n_fft,
        win_length=round(settings.window * rate),
        hop_length=round(settings.hop * rate),
        n_mels=settings.bands,
    )
    front_end = LogMel(settings)
    for cuts in ([], [0, 0, 1, 2, 3], np.sort(rng.integers(len(samples), size=200))):
        frames = frames_of(front_end, np.split(samples, cuts))
        np.testing.assert_allclose(frames, np.log(power.T + 1e-10), atol=1e-3)
    assert len(frames) == front_end.frame_count(len(samples))


@pytest.mark.parametrize("samples", [1, 159, 160, 161, 512, 3200])
def test_digital_silence_of_any_length_gives_finite_frames(samples):
    front_end = LogMel(Features(sample_rate=16000, window=0.025, hop=0.01, n_fft=512, bands=16))
    frames = frames_of(front_end, [np.zeros(samples, np.float32)])
    assert frames.shape == (1 + samples // 160, 16)
    assert np.isfinite(frames).all()


def test_bands_above_what_was_recorded_are_not_usable():
    librosa = pytest.importorskip("librosa")
    front_end = LogMel(Features(sample_rate=44100, window=0.04, hop=0.02, n_fft=2048, bands=64))
    centres = librosa.mel_frequencies(66, fmax=22050)[1:-1]
    assert front_end.usable_width(16000) == (centres < 8000).sum()
    assert front_end.usable_width(96000) == 64


@pytest.mark.parametrize(
    ("recorded", "analysed", "onset"),
    [
        (recorded, analysed, 7.32)
        for recorded in (16000, 22050, 44100)
        for analysed in (16000, 44100)
    ]
    + [(16000, 22050, 7.32), (22050, 16000, 3600.32)],
)
def test_a_sound_and_its_label_come_back_at_their_time(
    tmp_path, roll_of, recorded, analysed, onset
):
    with soundfile.SoundFile(tmp_path / "a.wav", "w", recorded, 1, "PCM_16") as file:
        file.truncate(round(onset * recorded))  # silence that takes no room on the disk
        file.seek(0, soundfile.SEEK_END)
        file.write(np.r_[0.5 * np.sin(np.arange(recorded) * 0.3), np.zeros(recorded)])
    settings = Features(sample_rate=analysed, window=0.01, hop=0.02, n_fft=1024, bands=8)
    power = np.exp(np.concatenate(list(LogMel(settings).read(tmp_path / "a.wav")))).sum(1)
    heard = (power / power.max())[:, None]
    labelled = roll_of([(onset, onset + 1, 0)], 0, 0.02, len(heard), 1)

    def times(scores):
        (event,) = EventDecoder(["a"], 0.02, [Rule(threshold=0.1)]).events([scores], onset + 2)
        return event[:2]

    assert times(labelled) == pytest.approx((onset, onset + 1), abs=1e-6)
    # Each edge lies in the middle of a window, which therefore holds half of the power.
    assert times(heard) == pytest.approx((onset, onset + 1.02), abs=1e-6)
    assert heard[round(onset / 0.02), 0] == pytest.approx(0.5, abs=0.1)
