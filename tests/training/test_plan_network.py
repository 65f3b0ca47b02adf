"""The network, and its training, follow the labels. The front end is the standard one here."""

import numpy as np
import pytest
import torch

from aedtk.config.draft import Draft
from aedtk.config.schema import Features
from aedtk.data.excerpts import Excerpt
from aedtk.features.build import build_front_end
from aedtk.features.part import Entry, Recording
from aedtk.inference.excerpts import Example
from aedtk.models.network import Network
from aedtk.training.planning.system import plan_system
from aedtk.training.sets import Sets
from aedtk.training.statistics import class_priors, set_normalisation

FRONT_END = build_front_end(Features())
CLASSES = ["short", "long"]


@pytest.fixture
def planned(data_of):
    def plan(recordings=10, seconds=60, event_seconds=2.0, rate=44100, classes=(), config=None):
        events = [(0, min(event_seconds, seconds), "short"), (0, seconds / 2, "long")]
        events += [(0, 1, name) for name in classes]
        train = data_of("train", seconds, [events] * recordings, [*CLASSES, *classes])
        sets = Sets([train], data_of("valid", seconds, [events[:2]], CLASSES))
        return plan_system(Draft(config or {}), sets, FRONT_END, rate)

    return plan


def test_the_shorter_classes_set_the_time_resolution(planned):
    strides = [np.prod(planned(event_seconds=s).model.time_pool) for s in (0.002, 0.01, 2)]
    assert 1 == strides[0] == strides[1] < strides[2]


def test_bands_that_the_recordings_cannot_fill_are_left_out(planned):
    assert [planned(rate=rate).model.bands for rate in (8000, 48000)] == [48, 64]
    frames = np.random.default_rng(0).normal(3, 2, (3001, 64)).astype(np.float32)
    recording = Recording("", frames, Entry(0, len(frames), 0, 8000, 60 * 8000))
    network = Network(planned(), CLASSES)
    set_normalisation(network, [Example(Excerpt("", 0, 60, [], [], True), recording)], FRONT_END)
    np.testing.assert_allclose(network.mean, 3, atol=0.2)
    np.testing.assert_allclose(network.scale[:36], 0.5, atol=0.05)
    assert not network.scale[38:].any()  # Slaney's scale has 4 kHz at 59% of the way to 22 kHz


def test_a_window_is_no_longer_than_the_recordings(planned):
    model = planned(seconds=1).model
    assert 1 <= model.window < 1 + FRONT_END.hop * np.prod(model.time_pool)


def test_small_corpora_get_more_epochs(planned):
    epochs = [planned(recordings=n, seconds=10).train.epochs for n in (1, 10, 100, 1000)]
    assert epochs[0] >= epochs[1] > epochs[2] > epochs[3]


def test_many_classes_get_a_wider_gru_up_to_a_limit(planned):
    counts = 0, 10, 100, 400, 500
    units = [planned(classes=list(map(str, range(n)))).model.gru_units for n in counts]
    assert units[0] == units[1] < units[2] < units[3] == units[4]


def test_a_prior_is_the_share_of_the_labelled_audio_that_a_class_fills(data_of):
    events, classes = [(0, 6, "short"), (0, 30, "long")], [*CLASSES, "tagged", "absent"]
    strong, valid = (data_of(name, 60, [events] * 3, classes) for name in ("train", "valid"))
    weak, unlabelled = (data_of(name, 60, [[]], classes) for name in ("weak", "unlabelled"))
    weak.events, weak.tags, unlabelled.events = None, {"weak0": ["tagged"]}, None
    priors = class_priors(Sets([strong, weak, unlabelled], valid), 0.02)
    assert priors.tolist() == pytest.approx([18 / 240, 90 / 240, 60 / 240, 1e-4])


@pytest.mark.parametrize("head", ["linear", "gru", "chain"])
def test_an_untrained_network_scores_each_class_near_its_prior(planned, head):
    torch.manual_seed(0)
    plan = planned(config={"model.head": head, "chain.order": ["long", "short"]})
    network = Network(plan, CLASSES).eval()
    network.start_at(torch.tensor([0.001, 0.2]))
    with torch.no_grad():
        scores = network.scores(network.encode(torch.randn(1, 200, 64))[0])
    assert scores.mean(0)[:2].tolist() == pytest.approx([0.001, 0.2], rel=0.5)
