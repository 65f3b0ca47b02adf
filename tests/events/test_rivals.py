"""Classes that never overlap in the labels are never reported together."""

from itertools import combinations

import numpy as np
import pytest

from aedtk.data.excerpts import excerpts_of
from aedtk.events.counts import Reference
from aedtk.events.decoder import EventDecoder
from aedtk.events.rivals import Rivalry, learn_rivals
from aedtk.events.rule import Detection, Rule


def turns(label, start, count=30):
    return [(start + 2 * n, start + 2 * n + 0.9, label) for n in range(count)]


@pytest.mark.parametrize(
    ("recordings", "expected"),
    [
        ([turns("a", 0) + turns("b", 1) + turns("c", 0.5)], [[1], [0], []]),
        ([turns("a", 0) + turns("b", 0.8)], [[1], [0], []]),  # edges slip by a tenth
        ([turns("a", 0) + turns("b", 1) + [(0.2, 0.7, "b")]], [[], [], []]),
        ([turns("a", 0), turns("b", 0), turns("c", 0)], [[], [], []]),  # they had no chance
        ([turns("a", 0, 3) + turns("b", 1, 3)], [[], [], []]),  # too few to tell
        ([turns("a", 0) + turns("b", 1), turns("c", 0, 2)], [[1, 2], [0, 2], [0, 1]]),
    ],
)
def test_rivals_are_classes_that_could_have_overlapped_and_did_not(data_of, recordings, expected):
    data = data_of("train", 62, recordings)
    assert learn_rivals(Reference(excerpts_of(data), data.classes)) == expected


def test_the_weaker_rival_is_cut_or_dropped_and_other_classes_are_left_alone():
    strong, other = Detection(10, 20, 0, 0.9), Detection(5, 25, 2, 0.1)
    found = [strong, other, Detection(2, 12, 1, 0.5), Detection(13, 22, 1, 0.8)]
    kept = Rivalry([[1], [0], []]).feed(found, np.full(3, np.inf))
    assert sorted(kept) == [Detection(2, 10, 1, 0.5), other, strong]


@pytest.mark.parametrize("seed", range(12))
def test_rivals_never_overlap_however_the_scores_are_cut(seed):
    rng = np.random.default_rng(seed)
    knots = rng.random((600 // rng.choice([3, 10, 40]), 9)) ** 2
    places = np.linspace(0, len(knots) - 1, 600)
    scores = np.array([np.interp(places, range(len(knots)), k) for k in knots.T], np.float32).T
    rules = [Rule("edges", 0.2, length=length) for length in rng.choice([2, 8, 30], 3)]
    decoder = EventDecoder("abc", 0.1, rules, rivals=[[1], [0, 2], [1]])
    decoder = EventDecoder.from_dict(decoder.to_dict())
    whole = decoder.events([scores])
    together = {
        "".join(sorted(one.label + other.label))
        for one, other in combinations(whole, 2)
        if other.onset < one.offset and one.label != other.label
    }
    assert together <= {"ac"} and whole != EventDecoder("abc", 0.1, rules).events([scores])
    blocks = np.split(scores, range(0, 600, 1 + seed))
    assert decoder.events(blocks) == [pytest.approx(event) for event in whole]


def test_an_event_comes_out_before_the_stream_ends():
    scores = np.zeros((400, 3, 2), np.float32)
    scores[10:20, 0, 0] = scores[10, 1, 0] = scores[20, 2, 0] = 1
    scores[12, 1, 1] = 0.1  # a rival's onset that leads to nothing
    decoder = EventDecoder("ab", 0.1, [Rule("edges", 0.3, length=10)] * 2, rivals=[[1], [0]])
    blocks = iter(np.split(scores.reshape(400, 6), 40))
    assert next(decoder.stream(blocks)).label == "a"
    assert len(list(blocks)) > 30
