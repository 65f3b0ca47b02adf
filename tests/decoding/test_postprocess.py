from itertools import groupby

import numpy as np
import pytest

from aedtk.data.events import Event
from aedtk.decoding.postprocess import active_runs, smooth, to_events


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
    assert to_events(active_runs(blocks, thresholds), list("abc"), 0.25, duration) == sorted(
        expected
    )


def test_gaps_are_merged_before_short_events_are_dropped():
    runs = [(0, 0, 1, 0.6), (0, 4, 5, 0.9), (0, 9, 13, 0.7), (1, 5, 10, 0.8)]
    events = to_events(runs, ["a", "b"], 0.1, 9, min_duration=0.5, merge_gap=0.3)
    assert events == [Event(0, 0.5, "a", 0.9), Event(0.5, 1.0, "b", 0.8)]
