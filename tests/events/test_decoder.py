"""Events from paired edges and from peaks, on scores that are drawn from known events."""

import math
from itertools import combinations

import numpy as np
import pytest

from aedtk.events.decoder import EventDecoder
from aedtk.events.edges import Edge, log_odds
from aedtk.events.pairing import EDGE_WEIGHT, Pairing
from aedtk.events.rule import Rule
from aedtk.training.targets import edge_targets

FRAME = 0.1
EDGES = Rule("edges", 0.3, length=10)


@pytest.fixture
def ideal(roll_of):
    """The scores of a network that has learnt its targets, for two classes."""
    return lambda events, frames=100: roll_of(events, 0, FRAME, frames, 2, edge_targets)


def decoded(scores, rules=(EDGES, EDGES), exclusive=False):
    events = EventDecoder("ab", FRAME, rules, exclusive).events([scores], len(scores) * FRAME)
    return [(event.onset, event.offset, "ab".index(event.label)) for event in events]


def assert_near(found, events, frames):
    assert [event[2] for event in found] == [event[2] for event in events]
    np.testing.assert_allclose(found, events, atol=frames * FRAME)


def best_path(edges, rule):
    """Every choice of edges that alternates onsets and offsets, by the equation in pairing.py."""

    def earnings(path):
        gains = sum(EDGE_WEIGHT * math.log(edge.height / rule.edge_level) for edge in path)
        sums = [edge.odds - edge.frame * log_odds(rule.level) for edge in path]
        return gains + (sum(sums[1::2]) - sum(sums[::2])) / rule.length

    paths = [
        path
        for events in range(len(edges) // 2 + 1)
        for path in combinations(edges, 2 * events)
        if [edge.is_onset for edge in path] == [True, False] * events
    ]
    return [edge.frame for edge in max(paths, key=earnings)]


@pytest.mark.parametrize("seed", range(40))
def test_pairing_finds_the_best_of_all_paths(seed):
    rng = np.random.default_rng(seed)
    rule = Rule("edges", rng.uniform(0.1, 0.5), edge_level=0.2, length=rng.uniform(1, 30))
    gaps, scores = rng.uniform(2, 12, 11), rng.random(11)
    columns = gaps.cumsum(), rng.random(11) < 0.5, rng.uniform(0.02, 1, 11)
    sums = (gaps * log_odds(scores)).cumsum(), (gaps * scores).cumsum()[:, None]
    edges = [Edge(0, *fields) for fields in zip(*columns, *sums, strict=True)]
    pairing = Pairing(rule, [0])
    found = pairing.feed(edges) + pairing.finish()
    assert [time for event in found for time in event[:2]] == best_path(edges, rule)


def rough_scores(rng, frames):
    """Four classes of unsure scores, with stretches of silence and slow fades."""
    knots = rng.random((frames // rng.choice([1, 3, 10, 150]) + 2, 12)) ** 2
    knots *= rng.random((len(knots), 1)) < 0.7
    places = np.linspace(0, len(knots) - 1, frames)
    curves = [np.interp(places, np.arange(len(knots)), column) for column in knots.T]
    return (np.array(curves).T * np.repeat([1, *[rng.choice([0, 1])] * 2], 4)).astype(np.float32)


@pytest.mark.parametrize("exclusive", [False, True])
@pytest.mark.parametrize("seed", [*range(10), 110, 122, 166, 170])  # the last need marks
def test_any_cutting_into_blocks_gives_the_same_events(seed, exclusive):
    rng = np.random.default_rng(seed)
    scores, length = rough_scores(rng, 600), rng.choice([1, 3, 20])
    rules = [Rule(m, 0.2, length=length) for m in ("edges", "runs", "points", "edges")]
    decoder = EventDecoder("abcd", FRAME, rules, exclusive)
    whole = decoder.events([scores])
    assert whole
    for cuts in (range(0, 600, 2 + seed), np.sort(rng.integers(600, size=40))):
        assert decoder.events(np.split(scores, cuts)) == [pytest.approx(event) for event in whole]


@pytest.mark.parametrize("shift", np.arange(7) / 70)
def test_edges_are_finer_than_a_frame(ideal, shift):
    events = [(1 + shift, 2.5 - shift, 0), (2.03, 4.44 + shift, 1)]
    assert_near(decoded(ideal(events)), events, 0.1)


def test_events_at_both_ends_of_a_recording_are_found(ideal):
    events = [(0, 1, 0), (0, 10, 1), (9, 10, 0)]
    assert_near(decoded(ideal(events)), events, 0.5)


@pytest.mark.parametrize("exclusive", [False, True])
def test_neighbours_without_a_gap_are_parted(ideal, exclusive):
    events = [(1, 2.02, 0), (2.02, 2.97, 0), (2.97, 3.55, 1), (3.55, 5, 1), (5, 6, 0)]
    assert_near(decoded(ideal(events), exclusive=exclusive), events, 0.2)


def test_a_long_event_stays_whole_through_a_dip(ideal):
    scores = ideal([(1, 9, 0)])
    scores[40:61, 0] -= 0.85 * np.hanning(21)
    assert_near(decoded(scores, [EDGES._replace(length=80)] * 2), [(1, 9, 0)], 0.1)
    assert len(decoded(scores, [Rule(threshold=0.3)] * 2)) == 2


def test_an_exclusive_event_is_classed_as_a_whole(ideal):
    scores = ideal([(1, 3, 0)])
    scores[16:22, :2] = 0.1, 0.9
    assert [event[2] for event in decoded(scores)].count(1) == 1
    assert_near(decoded(scores, exclusive=True), [(1, 3, 0)], 0.1)


def test_points_come_back_as_points_beside_events(ideal):
    events = [(1.03, 1.03, 0), (1.2, 3, 1), (1.57, 1.57, 0), (9.5, 9.5, 0)]
    found = decoded(ideal(events), [Rule("points", 0.3), EDGES])
    assert_near(found, events, 0.1)
    assert all(onset == offset for onset, offset, label in found if label == 0)


def test_a_stream_gives_an_event_long_before_its_end(ideal):
    blocks = iter(np.split(ideal([(1, 2, 0)], 10_000), 1000))
    assert next(EventDecoder("ab", FRAME, [EDGES] * 2).stream(blocks)).label == "a"
    assert blocks.__length_hint__() > 980


def test_the_stored_form_holds_every_rule():
    rules = [Rule("runs", 0.4, 0.5, 3), Rule("edges", 0.2, 1.5, 0, 0.1, 7), Rule("points", 0.7)]
    decoder = EventDecoder(list("abc"), FRAME, rules, True)
    assert EventDecoder.from_dict(decoder.to_dict()) == decoder
