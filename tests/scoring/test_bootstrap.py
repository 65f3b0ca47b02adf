import numpy as np
import pytest
from sklearn import metrics

from aedtk.scoring.bootstrap import Blocks, interval, paired_test, resample
from aedtk.scoring.counts import Counts
from aedtk.scoring.evaluation import TagComparison

TRIALS = 200
TRUE_F1 = 2 * 0.75 / (1 + 0.75 + 0.2)  # of a recall of 0.75, and a false alarm for five events


def simulate(rng, groups, clips=1, recalls=(0.75,)):
    """Each system's replicates on one test set, whose groups differ in size and difficulty."""
    ids = [f"{rng.integers(1 << 40)}/{clip}" for clip in range(groups * clips)]
    blocks = Blocks(ids, {id_: ids[k // clips * clips] for k, id_ in enumerate(ids)})
    rate, ease = rng.gamma(4, 2, (groups, 1)), rng.uniform(-0.2, 0.2, (groups, 1))
    events = rng.poisson(np.repeat(rate, clips, 0), (len(ids), 2))
    for recall in recalls:
        hits = rng.binomial(events, recall + np.repeat(ease, clips, 0))
        clip, label = np.indices(events.shape).reshape(2, -1)
        totals = (events, hits + rng.poisson(0.2 * events), hits)
        counts = Counts(["a", "b"], *(blocks.totals(clip, label, 2, n.ravel()) for n in totals))
        yield resample([blocks.record({"event": counts}, {})])


@pytest.mark.parametrize(("groups", "clips"), [(6, 1), (15, 4), (150, 1)])
def test_intervals_cover_the_truth_95_times_in_100(groups, clips):
    rng = np.random.default_rng(0)
    runs = [next(simulate(rng, groups, clips)) for _ in range(TRIALS)]
    for key in ("event.micro_f1", "event.macro_f1"):
        low, high = np.transpose([interval(run[key]) for run in runs])
        assert 0.91 <= np.mean((low <= TRUE_F1) & (high >= TRUE_F1)) <= 0.985


def test_the_paired_test_is_rarely_fooled_and_finds_a_real_gain():
    rng = np.random.default_rng(0)

    def share_significant(recalls, trials):
        tests = [paired_test(*simulate(rng, 20, 1, recalls)) for _ in range(trials)]
        return np.mean([test["event.micro_f1"]["p"] < 0.05 for test in tests])

    assert 0.015 <= share_significant((0.75, 0.75), TRIALS) <= 0.085
    assert share_significant((0.8, 0.6), 20) >= 0.9


def test_four_recordings_are_too_few():
    assert next(simulate(np.random.default_rng(0), 4)) == {}


def test_a_taggers_replicates_equal_scikit_learns_figures_of_the_resample():
    rng = np.random.default_rng(0)
    truth = rng.random((80, 2)) < 0.4
    values = (0.3 * truth + 0.7 * rng.random(truth.shape)).round(2)
    clips = [f"clip{k}" for k in range(80)]
    tags = {c: np.array(["a", "b"])[row].tolist() for c, row in zip(clips, truth, strict=True)}
    scores = {c: dict(zip("ab", row, strict=True)) for c, row in zip(clips, values, strict=True)}
    stored = TagComparison(tags, scores, None).score()["bootstrap"]["replicates"]
    blocks = Blocks(clips, {})
    for row in (0, 1, 2):
        weights = blocks.weights()[row, blocks.index]
        peer = metrics.average_precision_score(truth, values, sample_weight=weights)
        assert float(stored["tagging.map"].split()[row]) == pytest.approx(peer, abs=1e-5)
