from pathlib import Path

import numpy as np
import pytest

from aedtk.data.datadir import DataDir
from aedtk.data.events import Event
from aedtk.data.rolls import SPAN, event_roll, label_spans


@pytest.mark.parametrize("seed", range(20))
def test_a_frame_is_active_when_an_event_covers_its_middle(seed):
    rng = np.random.default_rng(seed)
    start, step = rng.choice([0, 1.37, 3600]), rng.choice([0.01, 0.04, 0.093])
    onsets = start + step * rng.uniform(-20, 70, 12)
    events = [(at, at + step * rng.uniform(1, 20), rng.integers(3)) for at in onsets]
    middles = start + step * (np.arange(50) + 0.5)
    expected = np.zeros((50, 3), bool)
    for onset, offset, label in events:
        expected[:, label] |= (onset <= middles) & (middles < offset)
    assert np.array_equal(event_roll(np.array(events, SPAN), start, step, 50, 3), expected)


@pytest.mark.parametrize(
    ("onset", "offset", "frames"),
    [(1.31, 1.33, [3]), (1.37, 1.39, [3]), (1.33, 1.33, [3]), (0.97, 0.99, []), (2.01, 2.02, [])],
)
def test_an_event_shorter_than_a_frame_marks_the_frame_that_it_is_in(onset, offset, frames):
    roll = event_roll(np.array([(onset, offset, 0)], SPAN), 1.0, 0.1, 10, 1)
    assert np.flatnonzero(roll).tolist() == frames


def test_spans_follow_the_models_classes_and_a_tag_spans_all_time():
    data = DataDir(Path(), {"x": Path(), "y": Path()}, {}, ["cat", "dog"])
    assert [len(spans) for spans in label_spans(data, ["dog", "cat"])] == [0, 0]
    data.events = {"x": [Event(1, 2, "cat")], "y": []}
    assert [spans.tolist() for spans in label_spans(data, ["dog", "cat"])] == [[(1, 2, 1)], []]
    data.events, data.tags = None, {"x": ["dog"], "y": []}
    spans = label_spans(data, ["dog", "cat"])[0]
    assert event_roll(spans, 500, 0.1, 3, 2).tolist() == [[True, False]] * 3
