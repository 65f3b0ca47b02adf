from itertools import groupby

import numpy as np
import pytest

from aedtk import load_model
from aedtk.data.events import Event
from aedtk.events.decoder import EventDecoder
from aedtk.events.rule import Rule
from aedtk.events.smoothing import smooth


def random_blocks(seed):
    """Scores (frames, 3), and the same cut at random places, with some blocks empty."""
    rng = np.random.default_rng(seed)
    scores = rng.random((rng.integers(1, 120), 3), np.float32)
    return scores, np.split(scores, np.sort(rng.integers(len(scores), size=rng.integers(30))))


def plain_events(column, threshold, label, step, duration):
    events = []
    for active, run in groupby(range(len(column)), lambda at: column[at] > threshold):
        frames = list(run)
        onset, offset = frames[0] * step, min((frames[-1] + 1) * step, duration)
        if active and onset < duration:
            events.append(Event(onset, offset, label, float(column[frames].max())))
    return events


@pytest.mark.parametrize("seed", range(25))
def test_smoothing_a_stream_equals_a_plain_moving_average(seed):
    scores, blocks = random_blocks(seed)
    widths = [0, seed % 4, seed]
    expected = [
        [scores[max(0, at - width) : at + width + 1, k].mean() for k, width in enumerate(widths)]
        for at in range(len(scores))
    ]
    np.testing.assert_allclose(np.concatenate(list(smooth(blocks, widths))), expected, atol=1e-6)


@pytest.mark.parametrize("seed", range(25))
def test_events_from_a_stream_equal_those_of_a_plain_loop(seed):
    scores, blocks = random_blocks(seed)
    thresholds, duration = np.array([0.2, seed / 24, 0.8]), len(scores) * 0.25 - 0.125 * (seed % 3)
    expected = [
        event
        for column, threshold, label in zip(scores.T, thresholds, "abc", strict=True)
        for event in plain_events(column, threshold, label, 0.25, duration)
    ]
    found = EventDecoder("abc", 0.25, [Rule(threshold=t) for t in thresholds]).events(
        blocks, duration
    )
    assert found == sorted(expected)


def test_gaps_are_merged_before_short_events_are_dropped(toy_detector):
    detector = load_model(toy_detector, min_duration=0.2, merge_gap=0.12)
    detector.decoder = EventDecoder(detector.classes, 0.04, [Rule()] * 3)
    scores = np.zeros((20, 3), np.float32)
    scores[0, 0], scores[4, 0], scores[9:13, 0], scores[5:10, 1] = 0.625, 0.875, 0.75, 0.75
    first, second, _ = detector.classes
    assert detector.events([scores], 9) == [
        Event(0, 0.2, first, 0.875),
        Event(0.2, 0.4, second, 0.75),
    ]


@pytest.mark.parametrize("seed", range(10))
def test_an_event_needs_a_peak_and_extends_over_lower_scores(seed):
    scores, blocks = random_blocks(seed)
    threshold = 0.11 + seed / 12
    expected = [
        event
        for column, label in zip(scores.T, "abc", strict=True)
        for event in plain_events(column, threshold / 2, label, 0.25, 1e6)
        if event.confidence > threshold
    ]
    decoder = EventDecoder("abc", 0.25, [Rule("runs", threshold, 0.5)] * 3)
    assert decoder.events(blocks) == sorted(expected)
