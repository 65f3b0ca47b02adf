import numpy as np
import pytest

from aedtk.data.events import Event
from aedtk.scoring.counts import pool
from aedtk.scoring.detection import score_events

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
    peers = {
        "segment": sed_eval.sound_event.SegmentBasedMetrics(CLASSES, 1.0),
        "frame": sed_eval.sound_event.SegmentBasedMetrics(CLASSES, 0.01),
        "event": sed_eval.sound_event.EventBasedMetrics(
            CLASSES, t_collar=0.2, percentage_of_length=0.2
        ),
    }
    score = score_events(reference, hypothesis)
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
