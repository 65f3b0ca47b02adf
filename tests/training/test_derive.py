"""The `auto` settings follow the training data."""

import numpy as np
import pytest

from aedtk.config import Config
from aedtk.config_file import load_config
from aedtk.data.rolls import SPAN
from aedtk.features.frontend import build_front_end
from aedtk.features.store import Entry, Recording
from aedtk.training.derive import class_weights, normalisation, resolve
from aedtk.training.sets import LabelledSet, TrainingSets

FRONT_END = build_front_end(Config().features)


def training_sets(recordings=10, seconds=60, event_seconds=2.0, rate=44100):
    sets = TrainingSets.__new__(TrainingSets)
    sets.classes, sets.hop = ["short", "long"], FRONT_END.hop
    frames = np.random.default_rng(0).normal(3, 2, (1 + round(seconds / sets.hop), 64))
    recording = Recording("", frames, Entry(0, len(frames), 0, rate, seconds * rate, 0, 0))
    spans = np.array([(0, event_seconds, 0), (0, 30, 1)], SPAN)
    sets.strong = LabelledSet([recording] * recordings, [spans] * recordings)
    sets.weak, sets.unlabelled = LabelledSet(), LabelledSet()
    return sets


def resolved(**data):
    return resolve(Config(), training_sets(**data), FRONT_END)


@pytest.mark.parametrize(("event_seconds", "frame"), [(0.05, 0.02), (0.15, 0.04), (30, 0.08)])
def test_the_shortest_class_sets_the_time_resolution(event_seconds, frame):
    assert np.prod(resolved(event_seconds=event_seconds).model.time_pool) * 0.02 == frame


def test_bands_that_the_recordings_cannot_fill_are_left_out():
    assert [resolved(rate=rate).model.bands for rate in (8000, 48000)] == [48, 64]
    mean, scale = normalisation(training_sets(rate=8000), FRONT_END)
    np.testing.assert_allclose(mean, 3, atol=0.2)
    np.testing.assert_allclose(scale[:36], 0.5, atol=0.05)
    assert not scale[38:].any()  # Slaney's scale has 4 kHz at 59% of the way to 22 kHz


def test_a_window_is_no_longer_than_the_recordings():
    assert resolved(seconds=1).model.window == 1.04


def test_small_corpora_get_more_epochs_up_to_a_limit():
    epochs = [resolved(recordings=n, seconds=10).train.epochs for n in (1, 10, 100, 1000)]
    assert epochs[0] == epochs[1] > epochs[2] > epochs[3]


@pytest.mark.parametrize(
    ("event_seconds", "setting", "expected"),
    [
        (30 / 16, "train.rare_weight=0.5", 4),
        (0.01, "train.rare_weight=0.5", 10),
        (0.01, "train.rare_weight=0", 1),
        (0.01, "model.task=tagging", 1),
    ],
)
def test_a_class_weighs_more_the_less_time_it_fills(event_seconds, setting, expected):
    sets = training_sets(event_seconds=event_seconds)
    sets.classes.append("absent")
    config = resolve(load_config(None, [setting]), sets, FRONT_END)
    assert class_weights(config, sets).tolist() == pytest.approx([expected, 1, 1])
