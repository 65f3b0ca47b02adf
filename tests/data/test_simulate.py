"""Soundscapes of pure tones, whose labels a spectrogram can check."""

import csv
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

from aedtk.cli.main import app
from aedtk.data.datadir import read_datadir
from aedtk.data.simulate import simulate
from aedtk.data.soundscape import Mixing, Trigger
from aedtk.errors import UserError

RATE = 8000
PITCHES = {"low": 500, "mid": 1500, "high": 3000}
MIXING = Mixing(seconds=4, rate=RATE, sounds=(2, 5), snr=(20, 20), polyphony=2)


@pytest.fixture
def sounds(tmp_path):
    """Tones of 0.3 to 0.7 s at several levels, with silence around them."""
    for label, pitch in PITCHES.items():
        (tmp_path / "sounds" / label).mkdir(parents=True)
        for n in range(5):
            tone = np.sin(2 * np.pi * pitch * np.arange((3 + n) * 1600) / 16000) / (n + 2)
            soundfile.write(tmp_path / "sounds" / label / f"{n}.wav", np.pad(tone, 4000), 16000)
    return tmp_path / "sounds"


def activity(events, label=None):
    middles = np.arange(400) / 100 + 0.005
    chosen = [e for e in events if label in (None, e.label)]
    return sum(((e.onset <= middles) & (middles < e.offset) for e in chosen), np.zeros(400))


def test_labels_match_the_audio_and_the_polyphony_holds(sounds, tmp_path):
    simulate(sounds, tmp_path / "data", 20, MIXING)
    data = read_datadir(tmp_path / "data" / "all", check_audio=True)
    assert max(activity(events).max() for events in data.events.values()) == 2
    for id_, path in data.audio.items():
        spectra = np.abs(np.fft.rfft(soundfile.read(path)[0].reshape(400, 80)))
        for label, pitch in PITCHES.items():
            heard, count = spectra[:, pitch // 100] > 1.5, activity(data.events[id_], label)
            times = [t for e in data.events[id_] if e.label == label for t in e[:2]]
            edges = np.abs(np.arange(400)[:, None] - 100 * np.array(times)).min(1, initial=9) < 2
            clear = ~edges & (count < 2)  # two tones of one pitch may cancel
            assert (heard == (count > 0))[clear].all()


def test_snr(sounds, tmp_path):
    data, _ = simulate(sounds, tmp_path / "data", 5, replace(MIXING, sounds=(1, 1), snr=(9, 9)))
    for id_, path in data.audio.items():
        power = np.square(soundfile.read(path)[0]).reshape(400, 80).mean(axis=1)
        active = activity(data.events[id_]) > 0
        snr = 10 * np.log10(power[active].mean() / power[~active].mean() - 1)
        assert snr == pytest.approx(9, abs=0.7)


def test_a_source_stays_on_one_side(sounds, tmp_path):
    _, folds = simulate(sounds, tmp_path / "data", 60, MIXING)
    assert [len(part.audio) for part in folds["eval"].values()] == [42, 9, 9]
    sides = defaultdict(set)
    with (tmp_path / "data" / "sources.tsv").open() as file:
        for row in csv.DictReader(file, delimiter="\t"):
            sides[row["source"]].add(row["filename"].split("_")[0])
    assert len(sides) == 15
    assert all(len(parts) == 1 for parts in sides.values())


def test_a_trigger_has_its_probability(sounds, tmp_path):
    mixing = replace(MIXING, sounds=(1, 1), triggers=[Trigger("low", "high", 0.7)])
    data, _ = simulate(sounds, tmp_path / "data", 450, replace(mixing, seconds=1))
    with_low = [e for e in data.events.values() if activity(e, "low").any()]
    overlapped = [(activity(e, "low") * activity(e, "high")).any() for e in with_low]
    assert np.mean(overlapped) == pytest.approx(0.7, abs=0.1)


def test_a_pause_inside_a_sound_parts_two_events(tmp_path):
    burst = np.sin(np.arange(1600))
    for name in "a/x.wav", "b/x.wav":
        (tmp_path / "sounds" / name).parent.mkdir(parents=True)
        soundfile.write(tmp_path / "sounds" / name, np.r_[burst, np.zeros(RATE), burst], RATE)
    mixing = replace(MIXING, sounds=(1, 1))
    data, _ = simulate(tmp_path / "sounds", tmp_path / "data", 1, mixing, valid=0, test=0)
    first, second = data.events["train_00000"]
    assert (first.offset - first.onset, second.onset - first.offset) == pytest.approx((0.2, 1))


def test_one_background_is_shared_out_in_time(sounds, tmp_path):
    (tmp_path / "backgrounds").mkdir()
    hum = np.sin(2 * np.pi * np.repeat([200, 800], RATE) * np.arange(2 * RATE) / RATE)
    soundfile.write(tmp_path / "backgrounds" / "hum.wav", hum, RATE)
    mixing = replace(MIXING, sounds=(0, 0))
    data, _ = simulate(sounds, tmp_path / "data", 2, mixing, tmp_path / "backgrounds", 0.5, 0)
    peaks = [np.abs(np.fft.rfft(soundfile.read(p)[0])).argmax() / 4 for p in data.audio.values()]
    assert peaks == [200, 800]


def test_the_command_is_seeded_and_leaves_no_stale_audio(sounds, tmp_path):
    def run(*options):
        arguments = ["simulate", str(sounds), str(tmp_path / "data"), "--seconds", "1", *options]
        CliRunner().invoke(app, [*arguments, "--trigger", "low=mid:.5"], catch_exceptions=False)
        return {path.name: path.read_bytes() for path in (tmp_path / "data" / "audio").iterdir()}

    first = run("--count", "4")
    assert not set(first.values()) & set(run("--count", "7", "--seed", "1").values())
    assert run("--count", "4") == first
    with pytest.raises(UserError, match="cat is not one of the classes"):
        run("--trigger", "low=cat:1")
