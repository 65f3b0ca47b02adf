import numpy as np
import pytest
import soundfile

from aedtk.data.audio import array_blocks, read, read_audio, to_mono
from aedtk.errors import UserError

RATE = 16000


def scene(rng, seconds=6):
    """A few short tones over quiet noise."""
    times = np.arange(seconds * RATE) / RATE
    samples = rng.normal(0, 0.003, len(times))
    for onset in rng.uniform(0, seconds - 0.3, 2):
        sounding = (times > onset) & (times < onset + 0.3)
        samples += 0.2 * np.sin(2 * np.pi * rng.uniform(300, 3000) * times) * sounding
    return samples


def hum(good):
    return 0.4 * np.sin(2 * np.pi * 50 * np.arange(len(good)) / RATE)


def rumble(rng, good):
    spectrum = np.fft.rfft(rng.normal(size=len(good))) / (20 + np.arange(len(good) // 2 + 1))
    return 0.15 * (noise := np.fft.irfft(spectrum)) / noise.std()


FAULTS = {
    "inverted": lambda rng, good: -good,
    "dead": lambda rng, good: 0 * good,
    "stuck": lambda rng, good: 0 * good + 0.3,
    "faint hiss": lambda rng, good: rng.normal(0, 1e-4, len(good)),
    "loud hiss": lambda rng, good: rng.normal(0, 0.2, len(good)),
    "hiss over the sound": lambda rng, good: good + rng.normal(0, 0.1, len(good)),
    "hum": lambda rng, good: hum(good),
    "hum over the sound": lambda rng, good: good + hum(good),
    "rumble": rumble,
}


@pytest.mark.parametrize("fault", FAULTS)
def test_auto_gives_the_good_channel(fault):
    for seed in range(6):
        good = scene(rng := np.random.default_rng(seed))
        pair = [good, FAULTS[fault](rng, good)]
        stereo = np.stack(pair if seed % 2 or fault == "inverted" else pair[::-1], 1)
        padded = np.pad(stereo, [(seed * RATE, 0), (0, 0)]) if seed < 3 else stereo
        np.testing.assert_allclose(to_mono(padded, "a")[-len(good) :], good, atol=1e-6)


@pytest.mark.parametrize("seed", range(6))
def test_auto_is_the_plain_mean_of_ordinary_stereo(seed):
    left = scene(rng := np.random.default_rng(seed))
    noise = rng.normal(0, 0.003, len(left))
    for right in left, 0.1 * left, 0.5 * left + noise, scene(rng), 0.2 * scene(rng), noise:
        stereo = np.stack([left, right], 1)
        assert np.array_equal(to_mono(stereo, "a"), to_mono(stereo, "a", "mix"))


@pytest.mark.parametrize("in_memory", [0, 1 << 22])
@pytest.mark.parametrize("fault", ["inverted", "loud hiss"])
def test_a_file_its_parts_and_its_array_agree(tmp_path, monkeypatch, fault, in_memory):
    monkeypatch.setattr(read, "IN_MEMORY_VALUES", in_memory)
    good = scene(rng := np.random.default_rng(0), 20)
    soundfile.write(
        path := tmp_path / "a.flac", np.stack([good, FAULTS[fault](rng, good)], 1), RATE
    )
    whole = read_audio(path, RATE)
    np.testing.assert_allclose(whole, good, atol=1e-4)
    assert np.array_equal(read_audio(path, RATE, 1, 1.5), whole[16000:24000])
    for dtype in "int16", "float64":
        blocks = array_blocks(soundfile.read(path, dtype=dtype)[0], RATE, 8000)
        assert np.array_equal(np.concatenate(list(blocks)), read_audio(path, 8000))


def test_a_channel_by_number_and_the_plain_mean():
    good = scene(np.random.default_rng(0))
    stereo = np.stack([good, -good], 1)
    np.testing.assert_allclose(to_mono(stereo, "a", "2"), -good, atol=1e-6)
    assert not to_mono(stereo, "a", "mix").any()
    with pytest.raises(UserError, match="a has no channel 3, only 2"):
        to_mono(stereo, "a", "3")
    with pytest.raises(UserError, match="auto, mix or a number from 1"):
        to_mono(stereo, "a", "0")
