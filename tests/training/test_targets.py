import numpy as np
import pytest

from aedtk.data.excerpts import excerpts_of
from aedtk.events.counts import Reference
from aedtk.training.targets import edge_targets, event_roll


@pytest.mark.parametrize("seed", range(20))
def test_a_frame_is_active_when_an_event_covers_its_middle(roll_of, seed):
    rng = np.random.default_rng(seed)
    start, step = rng.choice([0, 1.37, 3600]), rng.choice([0.01, 0.04, 0.093])
    onsets = start + step * rng.uniform(-20, 70, 12)
    events = [(at, at + step * rng.uniform(1, 20), rng.integers(3)) for at in onsets]
    middles = start + step * (np.arange(50) + 0.5)
    expected = np.zeros((50, 3), bool)
    for onset, offset, label in events:
        expected[:, label] |= (onset <= middles) & (middles < offset)
    assert np.array_equal(roll_of(events, start, step, 50, 3), expected)


@pytest.mark.parametrize(
    ("onset", "offset", "frames"),
    [(1.31, 1.33, [3]), (1.37, 1.39, [3]), (1.33, 1.33, [3]), (0.97, 0.99, []), (2.01, 2.02, [])],
)
def test_an_event_shorter_than_a_frame_marks_the_frame_that_it_is_in(
    roll_of, onset, offset, frames
):
    roll = roll_of([(onset, offset, 0)], 1.0, 0.1, 10, 1)
    assert np.flatnonzero(roll).tolist() == frames


def test_labels_follow_the_models_classes_and_a_tag_fills_its_recording(data_of):
    def rolls(data):
        reference = Reference(excerpts_of(data), ["dog", "cat"])
        return [event_roll(reference.events_in(n), 0, 1, 3, 2).T.tolist() for n in range(2)]

    data, nothing = data_of("x", 3, [[(1, 2, "cat")], []], ["cat", "dog"]), [[0, 0, 0]] * 2
    assert rolls(data) == [[[0, 0, 0], [0, 1, 0]], nothing]
    data.events = None
    assert rolls(data) == [nothing, nothing]
    data.tags = {"x0": ["dog"], "x1": []}
    assert rolls(data) == [[[1, 1, 1], [0, 0, 0]], nothing]


@pytest.mark.parametrize("onset", [1.5, 1.53, 1.55, 1.599])
def test_edge_targets_keep_times_finer_than_a_frame(roll_of, onset):
    events = [(onset, 2.27, 0), (onset, onset, 1)]
    filled, point, onsets, _, offsets, _ = roll_of(events, 1, 0.1, 20, 2, edge_targets).T
    centres = [np.average(1.05 + np.arange(20) / 10, weights=w) for w in (onsets, offsets, point)]
    assert centres == pytest.approx([onset, 2.27, onset])
    assert filled.sum() / 10 == pytest.approx(2.27 - onset)
