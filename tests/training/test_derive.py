"""The `auto` settings follow the training data."""

import numpy as np
import pytest
import torch

from aedtk.config.schema import Config
from aedtk.data.rolls import SPAN
from aedtk.features.build import build_front_end
from aedtk.features.store import Entry, Recording
from aedtk.models.network import Network
from aedtk.training.derive import class_priors, normalisation, resolve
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


@pytest.mark.parametrize(("classes", "units"), [(2, 64), (32, 64), (100, 200), (500, 256)])
def test_many_classes_get_a_wider_gru(classes, units):
    sets = training_sets()
    sets.classes = list(map(str, range(classes)))
    assert resolve(Config(), sets, FRONT_END).model.gru_units == units


def test_a_prior_is_the_share_of_the_labelled_audio_that_a_class_fills():
    sets = training_sets(recordings=3, seconds=60, event_seconds=6)
    sets.classes += ["tagged", "absent"]
    one = sets.strong.recordings[:1]
    sets.weak = LabelledSet(one, [np.array([(0, np.inf, 2)], SPAN)])
    sets.unlabelled = LabelledSet(one, [np.zeros(0, SPAN)])
    assert class_priors(sets).tolist() == pytest.approx([18 / 240, 90 / 240, 60 / 240, 1e-4])


@pytest.mark.parametrize("head", ["linear", "gru", "chain"])
def test_an_untrained_network_scores_each_class_near_its_prior(head):
    config = resolved()
    config.model.head, config.chain.order = head, ["long", "short"]
    torch.manual_seed(0)
    network = Network(config, ["short", "long"]).eval()
    network.start_at(torch.tensor([0.001, 0.2]))
    with torch.no_grad():
        scores = network.scores(network.encode(torch.randn(1, 200, 64))[0])
    assert scores.mean(0).tolist() == pytest.approx([0.001, 0.2], rel=0.5)
