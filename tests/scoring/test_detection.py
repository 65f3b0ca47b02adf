from itertools import chain

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from aedtk.data.events import Event, Region
from aedtk.scoring.counts import pool
from aedtk.scoring.detection import EventPair, score_events
from aedtk.scoring.evaluation import EventComparison
from aedtk.scoring.tolerance import DCASE

CLASSES = ["a", "b", "c"]


def random_events(rng, grid):
    """Crowded recordings with same-class overlaps; on a coarse grid, times fall on the collars."""
    return {
        name: [
            Event(onset, onset + rng.integers(0, 1 / grid) * grid, str(rng.choice(CLASSES)))
            for onset in rng.integers(0, 1.5 / grid, rng.integers(0, 12)) * grid
        ]
        for name in ("x", "y", "z")
    }


@pytest.mark.parametrize("seed", range(30))
def test_counts_equal_sed_evals(sed_eval, seed):
    rng = np.random.default_rng(seed)
    grid = [0.1, 0.01, 0.0007][seed % 3]
    reference, hypothesis = random_events(rng, grid), random_events(rng, grid)
    tolerance = DCASE._replace(collar=[0.2, 0.2, 0.1, 0.5][seed % 4], onsets=seed % 5 == 0)
    peers = {
        "segment": sed_eval.sound_event.SegmentBasedMetrics(CLASSES, 1.0),
        "frame": sed_eval.sound_event.SegmentBasedMetrics(CLASSES, 0.01),
        "event": sed_eval.sound_event.EventBasedMetrics(
            CLASSES,
            t_collar=tolerance.collar,
            percentage_of_length=0.2,
            evaluate_offset=not tolerance.onsets,
        ),
    }
    score = score_events(reference, hypothesis, tolerance=tolerance)
    for level, peer in peers.items():
        for name in reference:
            peer.evaluate(
                *(
                    [{"onset": e.onset, "offset": e.offset, "event_label": e.label} for e in side]
                    for side in (reference[name], hypothesis[name])
                )
            )
        ours = score[level]
        for label, row in ours["per_class"].items():
            counts = [peer.class_wise[label][key] for key in ("Nref", "Nsys", "Ntp")]
            assert [row["reference"], row["detected"], row["correct"]] == counts
        keys = ("Nsubs", "Nfn", "Nfp") if level == "event" else "SDI"
        errors = [ours["substitutions"], ours["deletions"], ours["insertions"]]
        assert errors == [peer.overall[key] for key in keys]
        assert ours["error_rate"] == pytest.approx(peer.overall_error_rate()["error_rate"])


def test_a_class_that_is_never_detected_scores_zero():
    score = score_events({"x": [Event(0, 1, "a"), Event(0, 1, "b")]}, {"x": [Event(0, 1, "a")]})
    assert [figures["macro_f1"] for figures in score.values()] == [0.5] * 4


def test_recordings_without_events_count_their_false_alarms():
    reference = {"x": [Event(0, 2, "a")], "quiet": []}
    segment = score_events(reference, {**reference, "quiet": [Event(0, 3, "a")]})["segment"]
    assert (segment["insertions"], segment["error_rate"]) == (3, 1.5)


def test_nothing_on_either_side_is_undefined():
    for figures in score_events({"x": []}, {}).values():
        assert (figures["micro_f1"], figures["macro_f1"]) == (None, None)


def test_events_of_neighbouring_recordings_stay_apart():
    events = {"x": [Event(0, 1, "a")], "y": [Event(0, 1, "a")]}
    assert score_events(events, events)["intersection"]["correct"] == 2


def test_a_long_chain_of_rival_matches_is_resolved():
    clicks = [Event(0.3 * i, 0.3 * i + 0.1, "click") for i in range(3000)]
    late = [Event(e.onset + 0.15, e.offset + 0.15, e.label) for e in clicks]
    # Listed backwards, the greedy start is wrong all along the chain.
    event = score_events({"x": clicks[-2::-1] + clicks[-1:]}, {"x": late})["event"]
    assert event["correct"] == 3000


def test_pooled_folds_equal_one_scoring_of_all_recordings():
    rng = np.random.default_rng(0)
    reference, hypothesis = random_events(rng, 0.1), random_events(rng, 0.1)
    reference["y"].append(Event(0, 4, "rare"))
    folds = [score_events({name: reference[name]}, hypothesis) for name in reference]
    for level, whole in score_events(reference, hypothesis).items():
        assert pool([fold[level] for fold in folds]) == whole


def test_a_dense_train_of_events_is_matched_in_no_time():
    rng = np.random.default_rng(0)
    onsets = np.cumsum(rng.exponential(0.02, 5000)) + 1
    reference, hypothesis = (
        {"x": [Event(t, t + rng.uniform(0, 0.3), "a") for t in np.sort(times)]}
        for times in (onsets, rng.normal(onsets, 0.15))
    )
    assert EventPair(reference, hypothesis).event_figures()["micro_f1"] > 0.99


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("least", [0.5, 0.8])
def test_iou_matches_are_the_best_assignments(seed, least):
    rng = np.random.default_rng(seed)
    reference, hypothesis = ([*chain(*random_events(rng, 0.0007).values())] for _ in "ab")
    hypothesis += [e._replace(offset=e.offset + 0.1) for e in reference[::2]]

    def iou(a, b):
        shared = min(a.offset, b.offset) - max(a.onset, b.onset)
        return (a.label == b.label) * shared / (max(a.offset, b.offset) - min(a.onset, b.onset))

    fits = np.array([[iou(a, b) >= least for b in hypothesis] for a in reference])
    ours = EventPair({"x": reference}, {"x": hypothesis}).iou_counts(least).figures()
    assert ours["correct"] == fits[linear_sum_assignment(fits, maximize=True)].sum() > 0


def roll(stretches, label):
    """Which of 3 s of 10 ms frames the stretches of a class, or of every class, touch."""
    frames = np.zeros(300, bool)
    for stretch in stretches:
        if stretch.label in ("", label):
            frames[int(stretch.onset / 0.01) : int(stretch.offset / 0.01) + 1] = True
    return frames


@pytest.mark.parametrize("seed", range(8))
def test_regions_and_label_sets_equal_plain_arrays(seed):
    rng = np.random.default_rng(seed)

    def off_the_grid(events):  # so that no edge shares a frame with a region's from outside it
        return [Event(e.onset + 0.002, e.offset + 0.008, e.label) for e in events]

    sides = [{n: off_the_grid(own) for n, own in random_events(rng, 0.1).items()} for _ in "ab"]
    regions = {
        "x": [Region(0.151, 0.649), Region(0.451, 1.249, "a"), Region(1.551, 1.849, "b")],
        "y": [Region(0.051, 0.549), Region(0.851, 2.949)],
        "z": [],
    }
    score = EventComparison(*sides, regions=regions).score()

    known, true, said = (
        np.array([[roll(side[name], label) for label in CLASSES] for name in regions])
        for side in (regions, *sides)
    )
    counts = [(marks & known).sum() for marks in (true, said, true & said)]
    assert [score["frame"][key] for key in ("reference", "detected", "correct")] == counts
    frames = score["exact_match"]["frames"]
    assert frames["total"] == known.any(1).sum()
    assert frames["total"] - frames["correct"] == ((true != said) & known).any(1).sum()

    def is_counted(event, name):
        centre = (event.onset + event.offset) / 2
        return any(a <= centre <= b and label in ("", event.label) for a, b, label in regions[name])

    kept = [{n: [e for e in side[n] if is_counted(e, n)] for n in "xy"} for side in sides]
    plain = EventComparison(*kept).score()
    for level in ("suited_event", "event", "iou50", "intersection", "mistakes"):
        assert score[level]["correct"] == plain[level]["correct"]
        assert score[level].get("detected") == plain[level].get("detected")
    same = sum({e.label for e in kept[0][n]} == {e.label for e in kept[1][n]} for n in "xy")
    assert score["exact_match"]["clips"] == {"share": same / 2, "total": 2, "correct": same}


def test_silent_frames_are_right_label_sets():
    sides = {"x": [Event(0, 1, "a")]}, {"x": [Event(0, 1, "a"), Event(0.5, 2, "b")]}
    assert EventComparison(*sides).score()["exact_match"]["frames"]["share"] == 0.25
    assert EventComparison(*sides, None, {"x": 6}).score()["exact_match"]["frames"]["share"] == 0.75


def test_each_mistake_is_named():
    reference = [(0, 1), (2, 3), (3.1, 4), (5, 7), (8, 9), (10, 11), (12, 13)]
    detected = [(0, 1), (2, 4), (5, 5.9), (6.1, 7), (8.4, 9.4), (14, 15)]
    hypothesis = [*(Event(*span, "a") for span in detected), Event(10, 10.9, "b")]
    score = EventComparison({"x": [Event(*s, "a") for s in reference]}, {"x": hypothesis}).score()
    ones = dict.fromkeys(["correct", "split", "misplaced", "confused", "missed", "false_alarms"], 1)
    assert score["mistakes"]["per_class"]["a"] == ones | {"merged": 2}
    assert not any(score["mistakes"]["per_class"]["b"].values())
    assert score["suited_event"]["per_class"]["a"]["count_error"] == -1 / 7


def test_points_are_matched_by_onset_and_their_mistakes_named():
    reference = [Event(t, t, "kick") for t in (1, 2, 3, 4)]
    hypothesis = [Event(1.05, 1.9, "kick"), Event(3.08, 3.08, "kick"), Event(4, 4, "snare")]
    score = EventComparison({"x": reference}, {"x": hypothesis}).score()
    assert (score["suited_event"]["collar"], score["suited_event"]["onsets"]) == (0.05, True)
    outcomes = [score["mistakes"][key] for key in ("correct", "missed", "misplaced", "confused")]
    assert outcomes == [1, 1, 1, 1] and "iou50" not in score
