"""The same sounds at another gain, beside silence, in other channels and in other containers."""

from dataclasses import replace

import numpy as np
import pytest
import soundfile
import soxr
import torch

from aedtk import UserError, load_model

RATE = 8000


@pytest.fixture(scope="module")
def detector(toy, tmp_path_factory):
    """The small network, with the default treatment of background and dropouts."""
    folder = tmp_path_factory.mktemp("levels")
    toy.train(folder, "model.background=0.3", "augment.dropouts=auto", "train.epochs=15")
    return load_model(folder)


@pytest.fixture(scope="module")
def samples(toy):
    return np.concatenate([soundfile.read(path)[0] for path in toy.read("test").audio.values()])


def assert_same(found, expected, seconds=0.01, delay=0):
    found, expected = (sorted(events, key=lambda e: e.label) for events in (found, expected))
    assert expected and [e.label for e in found] == [e.label for e in expected]
    times = [[event[:2] for event in events] for events in (found, expected)]
    np.testing.assert_allclose(np.subtract(times[0], delay), times[1], atol=seconds)


@pytest.mark.parametrize("gain", [1e-4, 0.01, 32768])
def test_gain_changes_nothing(detector, samples, gain):
    assert_same(detector.detect(gain * samples, RATE), detector.detect(samples, RATE))


def test_digital_silence_causes_nothing_and_changes_nothing_around_it(detector, samples):
    clean, zeros = detector.detect(samples, RATE), np.zeros(RATE)
    assert detector.detect(zeros, RATE) == [] and not detector.scores(zeros, RATE).any()
    assert_same(detector.detect(np.r_[zeros, samples, zeros], RATE), clean, 0.06, delay=1)
    times = np.arange(len(samples)) / RATE
    busy = np.any([(times > e.onset - 0.3) & (times < e.offset + 0.3) for e in clean], 0)
    assert_same(detector.detect(samples * (busy | (times % 1 > 0.4)), RATE), clean, 0.06)


def test_an_inverted_or_a_broken_channel_changes_nothing(detector, samples):
    noise = np.random.default_rng(0).normal(0, 0.3, len(samples))
    for other in (-samples, noise):
        found = detector.detect(np.c_[other, samples], RATE)
        assert_same(found, detector.detect(samples, RATE))


def test_a_named_channel_is_heard_alone(aedtk, toy_detector, samples, tmp_path):
    path, reverse = tmp_path / "two.wav", samples[::-1]
    soundfile.write(path, np.c_[samples, reverse], RATE)
    for channel, own in ((1, samples), (2, reverse)):
        found = load_model(toy_detector, channel=channel).detect(path)
        assert_same(found, load_model(toy_detector).detect(own, RATE))
        rows = aedtk("detect", toy_detector, path, "--channel", channel).stdout.splitlines()
        assert [float(row.split("\t")[1]) for row in rows[1:]] == [e.onset for e in found]
    with pytest.raises(UserError, match="no channel 3"):
        load_model(toy_detector, channel=3).detect(path)


@pytest.mark.parametrize(
    ("rate", "unheard"), [(8000, ""), (4000, "high,"), (2000, "middle, high,")]
)
def test_classes_above_a_recordings_rate_are_named(
    aedtk, toy_detector, samples, tmp_path, rate, unheard
):
    soundfile.write(tmp_path / "slow.wav", soxr.resample(samples, RATE, rate), rate)
    messages = aedtk("detect", toy_detector, tmp_path / "slow.wav").stderr
    assert (f"slow.wav: at {rate} Hz it lacks the bands of {unheard}" in messages) == bool(unheard)


def test_a_tensor_is_taken_as_an_array_is(detector, samples):
    expected, tensor = detector.detect(samples, RATE), torch.tensor(samples, dtype=torch.float32)
    kinds = tensor, tensor[None], tensor.expand(2, -1), tensor[:, None], tensor.half()
    for kind in (*kinds, tensor.clone().requires_grad_(), (tensor * 32767).short()):
        assert_same(detector.detect(kind, RATE), expected)
    with pytest.raises(UserError, match="takes a list"):
        detector.detect_many(tensor[None], RATE)


def test_an_ensemble_of_a_model_and_its_retuned_self_keeps_their_level(detector, tmp_path):
    model = detector.models[0]
    for name, threshold in (("low", 0.02), ("high", 0.6)):
        rules = {"thresholds": [threshold] * 3, "extensions": [0.15 / threshold] * 3}
        replace(model, decoder=model.decoder | rules).save(tmp_path / name)
    for rule in load_model(tmp_path / "low", tmp_path / "high").decoder.rules:
        assert (rule.threshold, rule.level) == pytest.approx((0.31, 0.15))
