"""Tuning, with a network whose scores are simply the first three values of each frame."""

import numpy as np
import pytest
import torch
from sklearn.metrics import f1_score

from aedtk.events.counts import THRESHOLDS, frame_counts
from aedtk.features.part import Recording
from aedtk.inference.excerpts import Example
from aedtk.inference.scores import frame_scores
from aedtk.training.sets import Sets
from aedtk.training.validation import Validation

HOP = 0.02


@pytest.fixture
def mirror(small_network):
    def build(*changes):
        network = small_network("model.time_pool=[1, 1]", *changes)
        network.encode, network.scores = (lambda x: x.clone()), (lambda latent: latent[:, :3])
        return network

    return build


@pytest.fixture
def validation(data_of):
    def build(frames, events, seconds):
        labels = [[(a, b, "abc"[label]) for a, b, label in own] for own in events]
        sets = Sets([data_of("train", seconds, labels)], data_of("valid", seconds, labels))
        recordings = [Recording("", x.astype(np.float32), None) for x in frames]
        return Validation(sets, list(map(Example, sets.valid.excerpts, recordings)), HOP)

    return build


def events_and_roll(counts, seconds):
    events = [(3 * n + k, 3 * n + k + 1, k) for k, count in enumerate(counts) for n in range(count)]
    roll = np.zeros((round(seconds / HOP), 3), bool)
    for onset, offset, label in events:
        roll[round(onset / HOP) : round(offset / HOP), label] = True
    return events, roll


def thresholds_of(tuned):
    return [rule.threshold for rule in tuned.decoder.rules]


def f1_curve(scores, truth):
    return frame_counts(scores[:, None], truth[:, None]).f1[0]


def test_the_curve_is_f1_at_each_threshold():
    rng = np.random.default_rng(0)
    scores, truth = np.r_[rng.random(200), 0, 0.5, 1], rng.random(203) < 0.3
    expected = [f1_score(truth, scores > threshold) for threshold in THRESHOLDS]
    assert f1_curve(scores, truth) == pytest.approx(expected)
    assert not f1_curve(np.zeros(3), np.zeros(3, bool)).any()


@pytest.mark.parametrize("tuning", ["frame_f1", "robust", "events"])
def test_each_class_gets_a_threshold_between_its_scores(mirror, validation, tuning):
    events, roll = events_and_roll([100, 100, 100], 300)
    low, high = np.array([0.05, 0.25, 0.45]), np.array([0.35, 0.65, 0.95])
    valid = validation([np.where(roll, high, low)], [events], 300)
    tuned = valid.tune(mirror(f"decode.tuning={tuning}"))
    assert (low < thresholds_of(tuned)).all() and (thresholds_of(tuned) < high).all()
    found = tuned.decoder.events([tuned.scored[0].scores])
    np.testing.assert_allclose([event[:2] for event in found], np.array(sorted(events))[:, :2])


@pytest.mark.parametrize("count", [0, 1])
def test_a_class_with_few_events_or_none_follows_the_others(mirror, validation, count):
    """The one event of the last class was all but missed: only 0.02 would find it."""
    events, roll = events_and_roll([30, 30, count], 90)
    scores = np.where(roll, 0.7, 0.3) + np.random.default_rng(0).normal(0, 0.1, roll.shape)
    scores[:, 2] = np.where(roll[:, 2], 0.03, 0.01)
    tuned = validation([scores.clip(0, 1)], [events], 90).tune(mirror())
    assert all(0.3 <= threshold < 0.7 for threshold in thresholds_of(tuned))
    assert count or tuned.figure == pytest.approx(np.mean(tuned.f1[:2]))


def test_noisy_scores_are_smoothed(mirror, validation):
    events, roll = events_and_roll([30, 30, 30], 90)
    scores = np.where(roll, 0.7, 0.3) + np.random.default_rng(0).normal(0, 0.25, roll.shape)
    valid = validation([scores.clip(0, 1)], [events], 90)
    robust, plain = (valid.tune(mirror(f"decode.tuning={name}")) for name in ("robust", "frame_f1"))
    assert all(rule.smoothing for rule in robust.decoder.rules)
    assert not any(rule.smoothing for rule in plain.decoder.rules)
    assert robust.figure > plain.figure


def test_frames_after_the_end_do_not_count(mirror, validation):
    events, roll = events_and_roll([1, 1, 1], 4)
    scores = np.r_[roll, np.ones((1, 3))]  # the front end adds a frame at 4 s
    valid = validation([scores, scores], [events, events], 4)
    assert valid.tune(mirror("decode.tuning=frame_f1")).f1 == [1, 1, 1]


def test_a_greedy_chain_decodes_with_the_f1_that_tuning_found(small_network, validation):
    changes = "chain.feedback=decision", "chain.order=[c, a, b]", "decode.tuning=frame_f1"
    network = small_network("model.head=chain", "model.time_pool=[1, 1]", *changes)
    with torch.no_grad():
        for weight in network.head.parameters():
            weight *= 8  # spreads the scores, and makes earlier decisions matter
    events, roll = events_and_roll([6, 5, 4], 20)
    frames = np.random.default_rng(0).normal(size=(1001, 16))
    frames[:-1] += 6 * np.pad(roll.repeat(5, 1), ((0, 0), (0, 1)))
    valid = validation([frames], [events], 20)
    tuned = valid.tune(network)
    _, blocks = next(frame_scores([network], HOP, [("", [valid.examples[0].recording.frames])]))
    scores = np.concatenate(list(blocks))[:1000]
    assert network.thresholds.tolist() == pytest.approx(thresholds_of(tuned))
    assert f1_score(roll, scores > thresholds_of(tuned), average=None) == pytest.approx(tuned.f1)
    assert [f1_curve(*pair).max() for pair in zip(scores.T, roll.T, strict=True)] == tuned.f1
