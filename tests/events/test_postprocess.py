from itertools import groupby

import numpy as np
import pytest

from aedtk import load_model
from aedtk.data.events import Event
from aedtk.events.postprocess import active_runs, extended, smooth, to_events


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
    reaches = [0, seed % 4, seed]
    expected = [
        [scores[max(0, at - reach) : at + reach + 1, k].mean() for k, reach in enumerate(reaches)]
        for at in range(len(scores))
    ]
    np.testing.assert_allclose(np.concatenate(list(smooth(blocks, reaches))), expected, atol=1e-6)


@pytest.mark.parametrize("seed", range(25))
def test_events_from_a_stream_equal_those_of_a_plain_loop(seed):
    scores, blocks = random_blocks(seed)
    thresholds, duration = np.array([0.2, seed / 24, 0.8]), len(scores) * 0.25 - 0.125 * (seed % 3)
    expected = [
        event
        for column, threshold, label in zip(scores.T, thresholds, "abc", strict=True)
        for event in plain_events(column, threshold, label, 0.25, duration)
    ]
    found = to_events(active_runs(blocks, thresholds), list("abc"), 0.25, duration)
    assert sorted(found) == sorted(expected)


def test_gaps_are_merged_before_short_events_are_dropped(toy_detector):
    detector = load_model(toy_detector, threshold=0.5, min_duration=0.2, merge_gap=0.12)
    scores = np.zeros((20, 3), np.float32)
    scores[0, 0], scores[4, 0], scores[9:13, 0], scores[5:10, 1] = 0.625, 0.875, 0.75, 0.75
    first, second, _ = detector.classes
    assert detector.frame_seconds == 0.04
    assert detector.events([scores], 9) == [
        Event(0, 0.2, first, 0.875),
        Event(0.2, 0.4, second, 0.75),
    ]


@pytest.mark.parametrize("seed", range(10))
def test_an_event_needs_a_peak_and_extends_over_lower_scores(toy_detector, seed):
    """Decoding at one threshold, and tuning at all of them, against the rule as a plain loop."""
    scores, blocks = random_blocks(seed)
    threshold = 0.11 + seed / 12
    detector = load_model(toy_detector, threshold=threshold)
    extend = detector.extensions[:] = 0.5
    expected = [
        event
        for column, label in zip(scores.T, detector.classes, strict=True)
        for event in plain_events(column, threshold * extend, label, 0.04, 1e6)
        if event.confidence > threshold
    ]
    found = detector.events(blocks, 1e6)
    assert [event[2:] for event in found] == [event[2:] for event in sorted(expected)]
    np.testing.assert_allclose([e[:2] for e in found], [e[:2] for e in sorted(expected)])

    # Two copies in a row: an event must not extend from one recording into the next.
    count = len(scores)
    first = np.repeat([0, count], count)
    active = extended(np.tile(scores[:, 0], 2), extend, first, first + count) > threshold
    wanted = np.zeros(count, bool)
    for event in expected:
        if event.label == detector.classes[0]:
            wanted[round(event.onset / 0.04) : round(event.offset / 0.04)] = True
    np.testing.assert_array_equal(active, np.tile(wanted, 2))
