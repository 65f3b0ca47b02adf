"""Fitting counts what the scorer counts, and notices labels that are missing."""

import numpy as np
import pytest

from aedtk.data.events import Region
from aedtk.data.excerpts import excerpts_of
from aedtk.events.counts import THRESHOLDS
from aedtk.events.decoder import EventDecoder
from aedtk.events.fitting import Fitting, Goal, Scored
from aedtk.events.partial import partial_labels_note
from aedtk.events.rule import Rule
from aedtk.events.smoothing import smooth
from aedtk.scoring.detection import EventPair
from aedtk.scoring.tolerance import Tolerance
from aedtk.training.targets import edge_targets

FRAME, SECONDS, TOLERANCE = 0.1, 60, Tolerance(0.2)
REGIONS = [Region(2, 20), Region(20, 31, "a"), Region(40, 57)]


def decoder_of(*methods):
    return EventDecoder(["a", "b"], FRAME, [Rule(method, 0.3, length=10) for method in methods])


@pytest.fixture
def unsure(data_of, roll_of):
    """Three recordings, and a network that misses, misplaces and invents some of their events."""
    rng, events, scores = np.random.default_rng(0), [], []
    for _ in range(3):
        played = [(at + label, at + label + 1, label) for at in range(1, 57, 3) for label in (0, 1)]
        events.append([(a, b, "ab"[label]) for a, b, label in played if rng.random() < 0.8])
        scores.append(np.zeros((SECONDS * 10, 6), np.float32))
        for onset, offset, label in played:
            heard = [(onset + rng.choice([0.05, 0.45], p=[0.8, 0.2]), offset - 0.05, label)]
            lowest = 0.4 if (onset, offset, "ab"[label]) in events[-1] else 0.1
            ideal = roll_of(heard, 0, FRAME, SECONDS * 10, 2, edge_targets)
            scores[-1] += rng.uniform(lowest, lowest + 0.6) * ideal
    data = data_of("x", SECONDS, events, "ab")
    return data, dict(zip(data.audio, scores, strict=True))


def fitting_of(decoder, data, scores, goal):
    excerpts = excerpts_of(data)
    return Fitting(decoder, [Scored(scores[e.recording], 0) for e in excerpts], excerpts, goal)


def scorer_of(decoder, data, scores):
    widths = [rule.smoothing for rule in decoder.rules]
    found = {id_: decoder.events(smooth([own], widths), SECONDS) for id_, own in scores.items()}
    return EventPair(data.events, found, data.regions)


@pytest.mark.parametrize("regions", [None, REGIONS])
@pytest.mark.parametrize("methods", [("runs", "runs"), ("edges", "edges"), ("edges", "runs")])
def test_counts_equal_the_scorers_at_every_threshold(unsure, methods, regions):
    data, scores = unsure
    data.regions = regions and dict.fromkeys(data.audio, regions)
    base = decoder_of(*methods)
    fitting = fitting_of(base, data, scores, Goal(TOLERANCE))
    found = fitting.detections(base)
    counts = fitting.reference.event_counts(*found, TOLERANCE)
    segments = fitting.reference.segment_counts(*found, 1.0)
    assert len(set(counts.correct[1])) > 5
    for step in range(0, len(THRESHOLDS), 7):
        threshold = THRESHOLDS[step]
        rules = [r._replace(threshold=threshold, level_share=0.3 / threshold) for r in base.rules]
        scorer = scorer_of(EventDecoder("ab", FRAME, rules), data, scores)
        levels = (counts, scorer.event_counts(TOLERANCE)), (segments, scorer.segment_counts(1.0))
        for ours, theirs in levels:
            assert ours.reference[:, 0].tolist() == theirs.reference.sum(0).tolist()
            assert ours.detected[:, step].tolist() == theirs.detected.sum(0).tolist()
            assert ours.correct[:, step].tolist() == theirs.correct.sum(0).tolist()


@pytest.mark.parametrize("method", ["runs", "edges"])
@pytest.mark.parametrize("aim", [{}, {"precision": 0.7}, {"recall": 0.6}], ids=str)
def test_a_fitted_decoder_gives_the_figures_that_fitting_promised(unsure, method, aim):
    data, scores = unsure
    goal = Goal(TOLERANCE, ("event",), **aim)
    fit = fitting_of(decoder_of(method, method), data, scores, goal).fit()
    counts = scorer_of(fit.decoder, data, scores).event_counts(TOLERANCE)
    correct, wanted, found = (x.sum(0) for x in (counts.correct, counts.reference, counts.detected))
    assert fit.precision == pytest.approx(correct / found)
    assert fit.recall == pytest.approx(correct / wanted)
    assert fit.f1 == pytest.approx(2 * correct / (wanted + found))
    assert min(fit.precision) >= aim.get("precision", 0) and min(fit.recall) >= aim.get("recall", 0)


def test_a_higher_threshold_drops_only_the_less_confident_runs(data_of):
    """With no false alarm to avoid, fitting is free to choose a threshold below the level."""
    scores = np.zeros((100, 2), np.float32)
    scores[10:30], scores[50:70] = 0.4, 0.9
    data = data_of("x", 10, [[(at, at + 2, label) for at in (1, 5) for label in "ab"]], "ab")
    fit = fitting_of(decoder_of("runs", "runs"), data, {"x0": scores}, Goal(TOLERANCE)).fit()
    assert len(fit.decoder.events([scores])) == 4
    assert len(fit.decoder.with_thresholds({"a": 0.8, "b": 0.8}).events([scores])) == 2


def test_classes_that_never_overlap_become_exclusive_where_that_helps(data_of, roll_of):
    events = [(at, at + 2, at % 2) for at in range(1, 57, 3)]
    data = data_of("x", SECONDS, [[(a, b, "ab"[label]) for a, b, label in events]], "ab")
    clean = roll_of(events, 0, FRAME, SECONDS * 10, 2, edge_targets)
    confused = clean.copy()
    for onset, *_ in events:  # the last third of each event goes to the other class
        late = slice(10 * onset + 13, 10 * onset + 23)
        confused[late] = clean[late][:, [1, 0, 3, 2, 5, 4]]
    for scores in (clean, confused):
        fitting = fitting_of(decoder_of("edges", "edges"), data, {"x0": scores}, Goal(TOLERANCE))
        fit = fitting.fit(may_be_exclusive=True)
        assert fit.decoder.exclusive == (scores is confused) and fit.figure > 0.9


@pytest.mark.parametrize(
    ("labelled", "regions", "fires"),
    [
        (range(30), None, False),
        (range(10), None, True),
        (range(0, 30, 2), None, False),  # false alarms between the labels are the network's fault
        (range(10), [Region(0, 20)], False),
        (range(10), [Region(0, 20), Region(0, 60, "b")], False),
    ],
)
def test_labels_that_stop_early_look_partial(data_of, roll_of, labelled, regions, fires):
    played = [(2 * n + 0.5, 2 * n + 1.5, 0) for n in range(30)]
    data = data_of("x", SECONDS, [[(*played[n][:2], "a") for n in labelled]], "ab")
    data.regions = regions and {"x0": regions}
    scored = [Scored(roll_of(played, 0, FRAME, SECONDS * 10, 2, edge_targets), 0)]
    note = partial_labels_note(decoder_of("edges", "edges"), scored, excerpts_of(data))
    assert bool(note) == fires
    assert not note or ("x0 19.5 to 60.0 s" in note and "regions.tsv" in note)
